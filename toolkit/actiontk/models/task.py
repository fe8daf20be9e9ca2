"""Tasks: everything that depends on the kind of answer that a model gives. This needs no torch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from actiontk.data.dataset import Record
from actiontk.errors import ConfigError, suggest
from actiontk.evaluation.metrics import accuracies
from actiontk.evaluation.scores import Scores

if TYPE_CHECKING:
    import torch


class Task(ABC):
    """A kind of answer: its targets, loss, activation, metrics and decoding.

    Attributes:
        default_loss: The loss for a config that names none.
        metrics: The titles of the figures by which a checkpoint may be chosen. The first is the main one.
        logit_axes: The axes of a head's output, between the batch and the classes.
    """

    default_loss: ClassVar[Mapping[str, Any]]
    metrics: ClassVar[Mapping[str, str]]
    logit_axes: ClassVar[tuple[str, ...]]

    @property
    def main_metric(self) -> str:
        """The name of the figure that progress lines and the history show."""
        return next(iter(self.metrics))

    @abstractmethod
    def targets(self, records: Sequence[Record]) -> NDArray[np.int64]:
        """Return what the model should answer for each record."""

    @abstractmethod
    def loss_inputs(
        self, logits: "torch.Tensor", targets: "torch.Tensor"
    ) -> tuple["torch.Tensor", "torch.Tensor"]:
        """Return a batch's answers as a loss takes them: rows x classes, and each row's class."""

    @abstractmethod
    def activate(self, logits: "torch.Tensor") -> "torch.Tensor":
        """Turn logits into probabilities."""

    @abstractmethod
    def merge_views(self, probabilities: NDArray[np.floating]) -> NDArray[np.floating]:
        """Turn the probabilities of a clip's views, along the first axis, into the clip's."""

    @abstractmethod
    def neutral(self, num_classes: int) -> NDArray[np.float64]:
        """Return the probabilities of a clip that has nothing to classify."""

    @abstractmethod
    def evaluate(self, scores: Scores) -> dict[str, float]:
        """Return a split's figures, which include those in ``metrics``."""

    @abstractmethod
    def decode(self, probabilities: NDArray[np.floating]) -> NDArray[np.intp]:
        """Return class numbers along the last axis, from the most to the least likely."""


class ClipTask(Task):
    """One label for each clip."""

    default_loss: ClassVar[Mapping[str, Any]] = {"type": "CrossEntropy"}
    metrics: ClassVar[Mapping[str, str]] = {"top1": "top-1", "mean_class": "mean class"}
    logit_axes = ()

    def targets(self, records: Sequence[Record]) -> NDArray[np.int64]:
        """Return each record's class number."""
        return np.array([record.label for record in records], np.int64)

    def loss_inputs(
        self, logits: "torch.Tensor", targets: "torch.Tensor"
    ) -> tuple["torch.Tensor", "torch.Tensor"]:
        """Return them as they are, since each clip is a row."""
        return logits, targets

    def activate(self, logits: "torch.Tensor") -> "torch.Tensor":
        """Apply a softmax."""
        return logits.softmax(-1)

    def merge_views(self, probabilities: NDArray[np.floating]) -> NDArray[np.floating]:
        """Average the views."""
        return np.asarray(probabilities.mean(0))

    def neutral(self, num_classes: int) -> NDArray[np.float64]:
        """Favour no class."""
        return np.full(num_classes, 1 / num_classes)

    def evaluate(self, scores: Scores) -> dict[str, float]:
        """Return the accuracies."""
        return accuracies(scores)

    def decode(self, probabilities: NDArray[np.floating]) -> NDArray[np.intp]:
        """Rank the classes. A tie goes to the first."""
        return np.argsort(-probabilities, axis=-1, kind="stable")


DEFAULT_TASK = "clip"
TASKS: dict[str, Task] = {DEFAULT_TASK: ClipTask()}


def task_of(stream: Mapping[str, Any]) -> Task:
    """Return the task that a stream's config names, or else the clip task."""
    name = stream.get("task", DEFAULT_TASK)
    if not isinstance(name, str) or name not in TASKS:
        raise ConfigError(f"There is no task named {name!r}. {suggest(str(name), TASKS)}")
    return TASKS[name]
