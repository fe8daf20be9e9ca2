"""What training minimises: a loss, applied to a batch as the task and the config ask."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from actiontk.errors import ConfigError, PluginError
from actiontk.loading.batch import Batch
from actiontk.models.base import Head
from actiontk.models.task import Task
from actiontk.plugins.options import parameters, signature
from actiontk.plugins.registries import LOSSES

_RECIPES_LOSS = {
    "type": "CrossEntropy",
    "class_weight": "auto",
}  # It is inherited, so a head may overrule it.


@dataclass(frozen=True)
class Objective:
    """A loss function, and the label smoothing that it does not apply itself."""

    task: Task
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
    label_smoothing: float = 0.0

    def __call__(self, logits: torch.Tensor, batch: Batch) -> torch.Tensor:
        """Return a batch's loss. Mixed clips count for both of their labels."""
        loss = self._loss(logits, batch.labels)
        if batch.mixed_labels is not None:
            loss = (1 - batch.mixed_share) * loss + batch.mixed_share * self._loss(logits, batch.mixed_labels)
        return loss + self.task.penalty(logits)

    def _loss(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        rows, labels = self.task.loss_inputs(logits, targets)
        loss = self.loss(rows, labels)
        if not isinstance(loss, torch.Tensor) or loss.ndim:
            name = getattr(self.loss, "__qualname__", type(self.loss).__name__)
            raise PluginError(f"The loss {name} must return a tensor that holds one number.")
        if not self.label_smoothing:
            return loss
        uniform_loss = -rows.log_softmax(-1).mean()
        return (1 - self.label_smoothing) * loss + self.label_smoothing * uniform_loss


def build_objective(
    model: Mapping[str, Any], task: Task, head: Head, class_counts: Sequence[int], device: torch.device
) -> Objective:
    """Use the head's own loss if it has one, else ``model.loss``, else the task's."""
    smoothing = model.get("label_smoothing", 0.0)
    head_loss = getattr(head, "loss", None)
    if callable(head_loss):
        if model.get("loss") not in (None, _RECIPES_LOSS):
            raise ConfigError(f"{type(head).__name__} has a loss of its own, so remove model.loss.")
        try:
            signature(head_loss).bind("logits", "labels")
        except TypeError as error:
            raise PluginError(f"{type(head).__name__}.loss must take logits and labels: {error}.") from error
        return Objective(task, head_loss, smoothing)
    config = model.get("loss") or task.default_loss
    # An output that is no class, such as "no action", counts as the commonest one.
    counts = [*class_counts, *[max(class_counts)] * (task.outputs(len(class_counts)) - len(class_counts))]
    loss: nn.Module = LOSSES.build(
        config, num_classes=len(counts), class_counts=counts, label_smoothing=smoothing
    )
    if any(weight.requires_grad for weight in loss.parameters()):
        raise PluginError(
            f"The loss {config['type']} has weights, which would be neither trained nor saved."
            " Put them in a head, and give that a loss method."
        )
    smooths_itself = "label_smoothing" in parameters(type(loss))
    return Objective(task, loss.to(device), 0.0 if smooths_itself else smoothing)
