"""A backbone and a head, as the model that an mmengine runner drives."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from actiontk.loading.batch import Batch
from actiontk.models.base import Backbone, Head
from actiontk.models.memory import in_fewest_parts
from actiontk.models.objective import Objective
from actiontk.models.sync_batch_norm import RowWeights, SyncBatchNorm, share_statistics
from actiontk.models.task import Task

if TYPE_CHECKING:  # Importing it takes a second, and prediction has no use for it.
    from mmengine.optim import OptimWrapper

_AUTOCAST_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}


class Precision(NamedTuple):
    """``fp32``, ``bf16`` or ``fp16`` for each mode. The last two use autocast, on any device."""

    training: str = "fp32"
    inference: str = "fp32"

    def __str__(self) -> str:
        return "/".join(dict.fromkeys(self))


class Recognizer(nn.Module):
    """Classifies clips.

    Attributes:
        objective: What ``train_step`` minimises. Prediction needs none.
        parts: The number of parts in which ``train_step`` takes a batch, so that each fits in memory.
        row_weights: Set when batch statistics are shared between processes.
    """

    def __init__(self, backbone: Backbone, cls_head: Head, task: Task) -> None:
        super().__init__()
        self.backbone = backbone
        self.cls_head = cls_head
        self.task = task
        self.precision = Precision()
        self.objective = Objective(task, nn.functional.cross_entropy)
        self.parts = 1
        self.row_weights: RowWeights | None = None

    def forward(self, inputs: torch.Tensor, *hints: torch.Tensor) -> torch.Tensor:
        """Return float32 logits for clips as the loader stacks them (video is uint8)."""
        x = self.backbone.normalize(inputs)
        with self.autocast(x.device):
            logits: torch.Tensor = self.cls_head(self.backbone(x, *hints))
        return logits.float()

    def autocast(self, device: torch.device) -> AbstractContextManager[object]:
        """Return the context in which the backbone and the head run at this mode's precision."""
        precision = self.precision.training if self.training else self.precision.inference
        dtype = _AUTOCAST_TYPES.get(precision)
        return torch.autocast(device.type, dtype, enabled=dtype is not None)

    def share_batch_statistics(self) -> None:
        """Make batch normalisation use the whole batch of a job, and not only this process's share."""
        row_weights = RowWeights()
        share_statistics(self.backbone, row_weights, "backbone")
        share_statistics(self.cls_head, row_weights, "head")
        if any(isinstance(module, SyncBatchNorm) for module in self.modules()):
            self.row_weights = row_weights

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
        *earlier, (last, last_share) = data.split(self.parts, self.backbone.hints)
        losses = []
        for part, share in earlier:
            with model.no_sync() if isinstance(model, DistributedDataParallel) else nullcontext():
                loss = self._loss(model, part, weight * share)
                optim_wrapper.accumulate(loss)
            losses.append(loss.detach())
        with optim_wrapper.optim_context(model):
            loss = self._loss(model, last, weight * last_share)
        optim_wrapper.update_params(loss)
        return {"loss": sum(losses, loss.detach())}

    def training_logits(self, model: nn.Module, batch: Batch, weight: float) -> torch.Tensor:
        """Run ``model``, which is or wraps this one, on a training batch that is on its device."""
        if self.row_weights:
            self.row_weights.update(self.backbone.common_rows(*batch.hints), weight > 0, batch.inputs.device)
        logits: torch.Tensor = model(batch.inputs[:, 0], *batch.hints)
        return logits

    def test_step(self, data: Batch) -> list[torch.Tensor]:
        """Return each clip's probabilities, merged over its views."""
        views = data.inputs.flatten(0, 1)

        def probabilities(parts: int) -> torch.Tensor:
            if parts == 1:
                return self._probabilities(views, data.hints)
            chunks = views.tensor_split(parts)
            return torch.cat([self._probabilities(chunk, self.backbone.hints(chunk)) for chunk in chunks])

        by_view, _ = in_fewest_parts(probabilities, len(views))
        by_clip = by_view.unflatten(0, data.inputs.shape[:2]).numpy(force=True)
        return [torch.from_numpy(self.task.merge_views(clip)) for clip in by_clip]

    val_step = test_step

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return next(self.parameters()).device

    def _loss(self, model: nn.Module, data: Batch, weight: float) -> torch.Tensor:
        batch = data.to(self.device)
        return weight * self.objective(self.training_logits(model, batch, weight), batch)

    def _probabilities(self, views: torch.Tensor, hints: tuple[torch.Tensor, ...]) -> torch.Tensor:
        inputs = [tensor.to(self.device, non_blocking=True) for tensor in (views, *hints)]
        return self.task.activate(self(*inputs))
