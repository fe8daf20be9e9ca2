"""What a training step runs: the model, compiled or distributed as the config and the job ask."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from actiontk.config.literals import Config
from actiontk.engine.dist import world_size


class Compiled(nn.Module):
    """A compiled model, for which the number of clips and the lengths of the hints may vary."""

    def __init__(self, model: nn.Module, options: Mapping[str, Any]) -> None:
        super().__init__()
        self.model = torch.compile(model, **options)

    def forward(self, *tensors: torch.Tensor) -> Any:
        """Run the model."""
        for tensor in tensors:
            torch._dynamo.maybe_mark_dynamic(tensor, 0)
        return self.model(*tensors)


def wrap_for_training(model: nn.Module, config: Config) -> nn.Module:
    """Return a wrapper for the steps. Hooks, validation and checkpoints use the model itself."""
    options = config.get("compile", False)
    if options is not False:
        model = Compiled(model, {} if options is True else options)
    if world_size() > 1:
        device = next(model.parameters()).device
        model = DistributedDataParallel(
            model,
            device_ids=[device] if device.type == "cuda" else None,
            find_unused_parameters=config.get("find_unused_parameters", False),
        )
    return model
