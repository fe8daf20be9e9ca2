"""A backbone and a head, as the model that an mmengine runner drives."""

from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import nn
from torch.nn import functional

from actiontk.loading.dataloader import Batch
from actiontk.models.base import Backbone, Head

if TYPE_CHECKING:  # Importing it takes a second, and prediction has no use for it.
    from mmengine.optim import OptimWrapper


class Precision(NamedTuple):
    """``fp32`` or ``bf16`` for each mode. bf16 is autocast, which needs no loss scaler, on any device."""

    training: str = "fp32"
    inference: str = "fp32"

    def __str__(self) -> str:
        return "/".join(dict.fromkeys(self))


class Recognizer(nn.Module):
    """Classifies clips."""

    def __init__(self, backbone: Backbone, cls_head: Head, label_smoothing: float = 0.0) -> None:
        super().__init__()
        self.backbone = backbone
        self.cls_head = cls_head
        self.label_smoothing = label_smoothing
        self.precision = Precision()

    def forward(self, inputs: torch.Tensor, *hints: torch.Tensor) -> torch.Tensor:
        """Return float32 logits for clips as the loader stacks them (video is uint8)."""
        x = self.backbone.normalize(inputs)
        precision = self.precision.training if self.training else self.precision.inference
        with torch.autocast(x.device.type, torch.bfloat16, enabled=precision == "bf16"):
            logits: torch.Tensor = self.cls_head(self.backbone(x, *hints))
        return logits.float()

    def train_step(
        self,
        data: Batch,
        optim_wrapper: "OptimWrapper",
        wrapped: nn.Module | None = None,
        weight: float = 1.0,
    ) -> dict[str, torch.Tensor]:
        """Take one optimiser step. The loss stays on the device.

        ``wrapped`` is this model compiled or distributed, and ``weight`` multiplies the loss.
        """
        model = self if wrapped is None else wrapped
        with optim_wrapper.optim_context(model):
            batch = self._on_device(data)
            logits = model(batch.inputs[:, 0], *batch.hints)
            loss = weight * functional.cross_entropy(
                logits, batch.labels, label_smoothing=self.label_smoothing
            )
        optim_wrapper.update_params(loss)
        return {"loss": loss.detach()}

    def test_step(self, data: Batch) -> list[torch.Tensor]:
        """Return each clip's probabilities, averaged over its views."""
        batch = self._on_device(data)
        probabilities = self(batch.inputs.flatten(0, 1), *batch.hints).softmax(-1)
        return list(probabilities.unflatten(0, batch.inputs.shape[:2]).mean(1).cpu())

    val_step = test_step

    def _on_device(self, batch: Batch) -> Batch:
        return batch.to(next(self.parameters()).device)
