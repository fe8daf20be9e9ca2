"""Checks for plugin authors. Every built-in component passes them.

Each takes a component as a config names it: ``"Name"`` or ``dict(type="Name", ...)``. A broken promise raises
``AssertionError``; a component that cannot even be built raises the error that a user would get.
"""

from actiontk.testing.dataset import check_dataset
from actiontk.testing.extractor import check_extractor
from actiontk.testing.fusion import check_fusion
from actiontk.testing.loss import check_loss
from actiontk.testing.metric import check_metric
from actiontk.testing.model import check_model
from actiontk.testing.reader import check_reader
from actiontk.testing.transform import check_transform

__all__ = [
    "check_dataset",
    "check_extractor",
    "check_fusion",
    "check_loss",
    "check_metric",
    "check_model",
    "check_reader",
    "check_transform",
]
