"""The registries, one for each kind of component."""

from actiontk.data.dataset import ActionDataset
from actiontk.data.pipeline import Transform
from actiontk.evaluation.fusion import Fusion
from actiontk.models.parts import Backbone, Head
from actiontk.plugins.registry import PluginRegistry

BACKBONES: PluginRegistry[Backbone] = PluginRegistry("backbone", Backbone)
HEADS: PluginRegistry[Head] = PluginRegistry("head", Head)
DATASETS: PluginRegistry[ActionDataset] = PluginRegistry("dataset", ActionDataset)
TRANSFORMS: PluginRegistry[Transform] = PluginRegistry("transform", Transform)
FUSIONS: PluginRegistry[Fusion] = PluginRegistry("fusion", Fusion)
