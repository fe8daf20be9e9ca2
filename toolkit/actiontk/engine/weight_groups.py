"""A learning rate and a weight decay for each weight, from ``optim_wrapper.paramwise_cfg``."""

from typing import Any

from mmengine.optim import DefaultOptimWrapperConstructor
from torch import nn
from torch.nn.modules.batchnorm import _NormBase


class WeightGroups(DefaultOptimWrapperConstructor):
    """Follows the rules of mmengine's constructor, whose own code fails on Python 3.14."""

    def add_params(self, params: list[dict[str, Any]], module: nn.Module) -> None:
        """Give each weight that is trained a group of its own."""
        for name, weight in module.named_parameters():
            if weight.requires_grad:
                rate, decay = self._factors(name, module.get_submodule(name.rpartition(".")[0]), weight)
                group: dict[str, Any] = {"params": [weight]}
                if self.base_lr is not None:
                    group["lr"] = self.base_lr * rate
                if self.base_wd is not None:
                    group["weight_decay"] = self.base_wd * decay
                params.append(group)

    def _factors(self, name: str, owner: nn.Module, weight: nn.Parameter) -> tuple[float, float]:
        """Return the factors of the rate and the decay. The longest custom key in the name overrules all."""
        rules = self.paramwise_cfg
        if keys := sorted(key for key in rules.get("custom_keys", {}) if key in name):
            custom = rules["custom_keys"][max(keys, key=len)]
            return custom.get("lr_mult", 1), custom.get("decay_mult", 1)
        kinds = {
            "norm": isinstance(owner, _NormBase | nn.GroupNorm | nn.LayerNorm),
            "bias": name.rpartition(".")[2] == "bias",
            "dwconv": isinstance(owner, nn.Conv2d) and owner.groups == owner.in_channels,
            "flat": weight.ndim == 1,
        }
        decays = (rules.get(f"{kind}_decay_mult") for kind, applies in kinds.items() if applies)
        rate = rules.get("bias_lr_mult", 1) if kinds["bias"] and not kinds["norm"] else 1
        return rate, next((decay for decay in decays if decay is not None), 1)
