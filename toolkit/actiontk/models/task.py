"""Tasks: everything that depends on the kind of answer that a model gives. This needs no torch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from actiontk.data.dataset import Record
from actiontk.data.moments import UNLABELLED
from actiontk.errors import ConfigError, suggest
from actiontk.evaluation.metrics import accuracies
from actiontk.evaluation.scores import Scores

if TYPE_CHECKING:
    import torch

_SMOOTHING, _LARGEST_CHANGE = 0.15, 4.0  # As in MS-TCN. The change is in a log-probability.


class Task(ABC):
    """A kind of answer: its targets, loss, activation, metrics and decoding.

    Attributes:
        default_loss: The loss for a config that names none.
        metrics: The titles of the figures by which a checkpoint may be chosen. The first is the main one.
        logit_axes: The axes of a head's output, between the batch and the classes.
        labels_moments: It is trained on whole recordings, and gives each moment of one a label.
    """

    default_loss: ClassVar[Mapping[str, Any]]
    metrics: ClassVar[Mapping[str, str]]
    logit_axes: ClassVar[tuple[str, ...]]
    labels_moments: ClassVar[bool] = False

    @property
    def main_metric(self) -> str:
        """The name of the figure that progress lines and the history show."""
        return next(iter(self.metrics))

    def outputs(self, num_classes: int) -> int:
        """Return the size of the last axis of a head's output."""
        return num_classes

    def penalty(self, logits: "torch.Tensor") -> "torch.Tensor | float":
        """Return what is added to the loss, whatever the targets."""
        return 0.0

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
    logit_axes: ClassVar[tuple[str, ...]] = ()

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


class TimelineTask(ClipTask):
    """One label for each moment, with "no action" after the classes. A cut clip gets its moments' mean.

    A head gives logits from each of its stages. All are trained, and the last is the answer.
    """

    logit_axes = ("stage", "time")
    labels_moments = True

    def outputs(self, num_classes: int) -> int:
        """Add "no action"."""
        return num_classes + 1

    def penalty(self, logits: "torch.Tensor") -> "torch.Tensor":
        """Penalise changes from one moment to the next, up to a limit that lets an action begin."""
        logs = logits.log_softmax(-1)
        changes = logs[:, :, 1:] - logs[:, :, :-1].detach()
        return _SMOOTHING * changes.square().clamp(max=_LARGEST_CHANGE**2).mean()

    def loss_inputs(
        self, logits: "torch.Tensor", targets: "torch.Tensor"
    ) -> tuple["torch.Tensor", "torch.Tensor"]:
        """Make a row of each labelled moment in each stage. A clip's label holds for all its moments."""
        labels = targets.reshape(len(logits), 1, -1).expand(logits.shape[:-1])
        labelled = labels != UNLABELLED
        return logits[labelled], labels[labelled]

    def activate(self, logits: "torch.Tensor") -> "torch.Tensor":
        """Apply a softmax to the last stage."""
        return logits[:, -1].softmax(-1)

    def merge_views(self, probabilities: NDArray[np.floating]) -> NDArray[np.floating]:
        """Average the views and the moments, and leave out "no action"."""
        actions = probabilities[..., :-1].mean((0, 1)) + np.finfo(np.float32).tiny
        return np.asarray(actions / actions.sum())


DEFAULT_TASK = "clip"
TASKS: dict[str, Task] = {DEFAULT_TASK: ClipTask(), "timeline": TimelineTask()}


def task_of(stream: Mapping[str, Any]) -> Task:
    """Return the task that a stream's config names, or else the clip task."""
    name = stream.get("task", DEFAULT_TASK)
    if not isinstance(name, str) or name not in TASKS:
        raise ConfigError(f"There is no task named {name!r}. {suggest(str(name), TASKS)}")
    return TASKS[name]
