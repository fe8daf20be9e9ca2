"""The public names. ``__init__.py`` reads this list, and imports each when it is first used."""

from actiontk.data.clips import Clip as Clip
from actiontk.data.clips import Indices as Indices
from actiontk.data.clips import Skeleton as Skeleton
from actiontk.data.clips import Video as Video
from actiontk.data.dataset import ActionDataset as ActionDataset
from actiontk.data.dataset import Record as Record
from actiontk.data.dataset import Splits as Splits
from actiontk.data.frames import Frame as Frame
from actiontk.data.layouts import Layout as Layout
from actiontk.data.pipeline import Rng as Rng
from actiontk.data.pipeline import Transform as Transform
from actiontk.data.sources import FileSource as FileSource
from actiontk.data.sources import Source as Source
from actiontk.data.sources import VideoFile as VideoFile
from actiontk.data.video import read_video as read_video
from actiontk.engine.results import Result as Result
from actiontk.engine.results import fuse as fuse
from actiontk.engine.testing import test as test
from actiontk.engine.training import train as train
from actiontk.errors import ActionTKError as ActionTKError
from actiontk.errors import ConfigError as ConfigError
from actiontk.errors import DataError as DataError
from actiontk.errors import IncompatibleError as IncompatibleError
from actiontk.errors import PluginError as PluginError
from actiontk.errors import RunError as RunError
from actiontk.errors import some as some
from actiontk.evaluation.fusion import Fusion as Fusion
from actiontk.evaluation.fusion import Probabilities as Probabilities
from actiontk.evaluation.metrics import evaluate as evaluate
from actiontk.evaluation.metrics import precision_recall as precision_recall
from actiontk.evaluation.scores import Scores as Scores
from actiontk.models.parts import VIDEO_AXES as VIDEO_AXES
from actiontk.models.parts import Backbone as Backbone
from actiontk.models.parts import Head as Head
from actiontk.models.parts import MapShape as MapShape
from actiontk.registries import BACKBONES as BACKBONES
from actiontk.registries import DATASETS as DATASETS
from actiontk.registries import FUSIONS as FUSIONS
from actiontk.registries import HEADS as HEADS
from actiontk.registries import TRANSFORMS as TRANSFORMS

__version__: str
