"""A backbone and a head, as the model that an mmengine runner drives."""

from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor, BaseModel
from mmengine.optim import OptimWrapper
from torch.nn import functional

from actiontk.data.loading import Batch
from actiontk.models.parts import Backbone, Head


class Recognizer(BaseModel):
    """Classifies clips. ``bf16`` turns on autocast, which needs no loss scaler and works on any device."""

    def __init__(self, backbone: Backbone, cls_head: Head, label_smoothing: float = 0.0) -> None:
        super().__init__(data_preprocessor=BaseDataPreprocessor(non_blocking=True))
        self.backbone = backbone
        self.cls_head = cls_head
        self.label_smoothing = label_smoothing
        self.bf16 = False

    def init_weights(self) -> None:
        """Do nothing: components initialise themselves when they are built."""

    def forward(self, inputs: torch.Tensor, *hints: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        """Return float32 logits for clips as the loader stacks them (video is uint8)."""
        x = self.backbone.accepts.to_model(inputs)
        with torch.autocast(x.device.type, torch.bfloat16, enabled=self.bf16):
            logits: torch.Tensor = self.cls_head(self.backbone(x, *hints))
        return logits.float()

    def train_step(self, data: Any, optim_wrapper: OptimWrapper) -> dict[str, torch.Tensor]:
        """Take one optimiser step. The loss stays on the device."""
        with optim_wrapper.optim_context(self):
            batch = self._on_device(data)
            logits = self(batch.inputs[:, 0], *batch.hints)
            loss = functional.cross_entropy(logits, batch.labels, label_smoothing=self.label_smoothing)
        optim_wrapper.update_params(loss)
        return {"loss": loss.detach()}

    def test_step(self, data: Any) -> list[torch.Tensor]:
        """Return each clip's probabilities, averaged over its views."""
        batch = self._on_device(data)
        probabilities = self(batch.inputs.flatten(0, 1), *batch.hints).softmax(-1)
        return list(probabilities.unflatten(0, batch.inputs.shape[:2]).mean(1).cpu())

    val_step = test_step

    def _on_device(self, batch: Batch) -> Batch:
        moved: Batch = self.data_preprocessor(batch)
        return moved
