"""The registries, one for each kind of component."""

from typing import TYPE_CHECKING, Any

from actiontk.plugins.registry import PluginRegistry

if TYPE_CHECKING:  # A base class is imported only with a component of its kind, since some need torch.
    from actiontk.data.dataset import ActionDataset
    from actiontk.data.extractor import Extractor
    from actiontk.data.pipeline import Transform
    from actiontk.data.reader import Reader
    from actiontk.evaluation.fusion import Fusion
    from actiontk.evaluation.metric import Metric
    from actiontk.models.base import Backbone, Head
    from actiontk.models.loss import Loss

BACKBONES: "PluginRegistry[Backbone]" = PluginRegistry("backbone", "Backbone")
HEADS: "PluginRegistry[Head]" = PluginRegistry("head", "Head")
DATASETS: "PluginRegistry[ActionDataset]" = PluginRegistry("dataset", "ActionDataset")
TRANSFORMS: "PluginRegistry[Transform]" = PluginRegistry("transform", "Transform")
FUSIONS: "PluginRegistry[Fusion]" = PluginRegistry("fusion", "Fusion")
READERS: "PluginRegistry[Reader]" = PluginRegistry("reader", "Reader")
EXTRACTORS: "PluginRegistry[Extractor]" = PluginRegistry("extractor", "Extractor")
LOSSES: "PluginRegistry[Loss]" = PluginRegistry("loss", "Loss")
METRICS: "PluginRegistry[Metric]" = PluginRegistry("metric", "Metric")

REGISTRIES: dict[str, PluginRegistry[Any]] = {
    registry.kind: registry
    for registry in (BACKBONES, HEADS, DATASETS, READERS, EXTRACTORS, TRANSFORMS, LOSSES, METRICS, FUSIONS)
}
