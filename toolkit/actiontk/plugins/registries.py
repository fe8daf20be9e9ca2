"""The registries, one for each kind of component."""

from typing import TYPE_CHECKING

from actiontk.plugins.registry import PluginRegistry

if TYPE_CHECKING:  # A base class is imported only with a component of its kind, since some need torch.
    from actiontk.data.dataset import ActionDataset
    from actiontk.data.pipeline import Transform
    from actiontk.evaluation.fusion import Fusion
    from actiontk.models.base import Backbone, Head

BACKBONES: "PluginRegistry[Backbone]" = PluginRegistry("backbone", "Backbone")
HEADS: "PluginRegistry[Head]" = PluginRegistry("head", "Head")
DATASETS: "PluginRegistry[ActionDataset]" = PluginRegistry("dataset", "ActionDataset")
TRANSFORMS: "PluginRegistry[Transform]" = PluginRegistry("transform", "Transform")
FUSIONS: "PluginRegistry[Fusion]" = PluginRegistry("fusion", "Fusion")
