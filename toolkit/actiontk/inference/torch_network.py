"""A checkpoint's network, on torch."""

from typing import Any

import torch
from numpy.typing import NDArray

from actiontk.inference.network import Network, NetworkOutput
from actiontk.models.device import precision_on
from actiontk.models.inference_model import InferenceModel
from actiontk.runs.checkpoint import Checkpoint


class TorchNetwork(Network):
    """A checkpoint's model on a device."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        meta = checkpoint.meta
        self.model = checkpoint.build().to(device).eval()
        self.model.precision = precision_on(device, meta.config["precision"], self.model.backbone)
        self.kind = self.model.backbone.accepts.kind
        self.fixed_size = self.model.cls_head.fixed_size
        self._device = device
        self._inference = InferenceModel(self.model, self.model.task.outputs(len(meta.classes)))

    def __call__(self, views: NDArray[Any]) -> NetworkOutput:
        """Run the network."""
        batch = torch.from_numpy(views)
        with torch.inference_mode():
            inputs = [tensor.to(self._device) for tensor in (batch, *self.model.backbone.hints(batch))]
            return NetworkOutput(*(output.numpy(force=True) for output in self._inference(*inputs)))
