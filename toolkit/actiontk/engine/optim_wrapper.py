"""A stream's optimiser, inside mmengine's wrapper."""

import copy
from typing import Any

import torch
from mmengine.optim import OptimWrapper, build_optim_wrapper

from actiontk.config.literals import Config
from actiontk.engine.weight_groups import WeightGroups
from actiontk.errors import ConfigError
from actiontk.models.recognizer import Recognizer

_FUSED = ("Adam", "AdamW")  # Fused SGD fails when a weight gets its first gradient after the first step.
_DEFAULT_CONSTRUCTOR = "DefaultOptimWrapperConstructor"
_SCALER = "loss_scaler"


class NonBlockingOptimWrapper(OptimWrapper):
    """Clips gradients without reading their norm back, which would make the host wait for the device.

    It also scales the loss for fp16, on any device. mmengine's wrapper for that refuses the CPU.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.scaler = torch.GradScaler("cpu", enabled=False)

    def accumulate(self, loss: torch.Tensor) -> None:
        """Add the gradient of one part of a batch. The last part goes to ``update_params``."""
        self.scaler.scale(self.scale_loss(loss)).backward()

    def backward(self, loss: torch.Tensor, **options: Any) -> None:
        """Compute the gradients."""
        super().backward(self.scaler.scale(loss), **options)

    def step(self, **options: Any) -> None:
        """Update the weights, unless a gradient in fp16 has overflowed."""
        if self.clip_grad_kwargs:
            self.scaler.unscale_(self.optimizer)
            weights = [weight for group in self.optimizer.param_groups for weight in group["params"]]
            self.clip_func(weights, **self.clip_grad_kwargs)
        self.scaler.step(self.optimizer, **options)
        self.scaler.update()

    def state_dict(self) -> dict[str, Any]:
        """Return the optimiser's state, and the loss scale if there is one."""
        state: dict[str, Any] = super().state_dict()
        return state | {_SCALER: self.scaler.state_dict()} if self.scaler.is_enabled() else state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore the state. A run may continue on a device of another precision."""
        state = dict(state_dict)
        if scale := state.pop(_SCALER, None):
            self.scaler.load_state_dict(scale)
        super().load_state_dict(state)


def has_own_constructor(stream: Config) -> bool:
    """Tell whether the config names a constructor, which then interprets ``paramwise_cfg``."""
    return bool(stream["optim_wrapper"].get("constructor", _DEFAULT_CONSTRUCTOR) != _DEFAULT_CONSTRUCTOR)


def optim_wrapper_config(stream: Config) -> Config:
    """Return ``optim_wrapper`` with the rate scaled if asked, and a fused optimiser where there is one."""
    wrapper: Config = copy.deepcopy(stream["optim_wrapper"])
    wrapper["type"] = NonBlockingOptimWrapper
    if not has_own_constructor(stream):
        wrapper["constructor"] = WeightGroups
    optimizer = wrapper["optimizer"]
    if optimizer["type"] in _FUSED and not optimizer.get("foreach"):
        optimizer.setdefault("fused", True)
    scaling = stream.get("auto_scale_lr", {})
    if scaling.get("enable"):
        if "base_batch_size" not in scaling or "lr" not in optimizer:
            raise ConfigError("auto_scale_lr needs its base_batch_size, and the optimizer's lr.")
        clips = stream["train_dataloader"]["batch_size"] * wrapper.get("accumulative_counts", 1)
        optimizer["lr"] *= clips / scaling["base_batch_size"]
    return wrapper


def build_optimizer(model: Recognizer, stream: Config) -> NonBlockingOptimWrapper:
    """Build the optimiser of a model that is on its device and has its precision."""
    try:
        wrapper = build_optim_wrapper(model, optim_wrapper_config(stream))
    except (ValueError, TypeError, AssertionError, KeyError) as error:
        raise ConfigError(f"optim_wrapper is wrong: {error}") from error
    if not isinstance(wrapper, NonBlockingOptimWrapper):
        if type(wrapper) is not OptimWrapper:
            raise ConfigError(
                f"optim_wrapper.constructor must return an OptimWrapper, not {type(wrapper).__name__}."
            )
        settings = copy.deepcopy(stream["optim_wrapper"])
        wrapper = NonBlockingOptimWrapper(
            wrapper.optimizer, settings.get("accumulative_counts", 1), settings.get("clip_grad")
        )
    if model.precision.training == "fp16":
        wrapper.scaler = torch.GradScaler(model.device.type)
    return wrapper
