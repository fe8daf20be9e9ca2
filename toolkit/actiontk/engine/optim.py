"""Names that have moved to ``checks`` and ``optim_wrapper``."""

from actiontk.engine.checks import check_training_setup, validation_watchers
from actiontk.engine.optim_wrapper import optim_wrapper_config

__all__ = ["check_training_setup", "optim_wrapper_config", "validation_watchers"]
