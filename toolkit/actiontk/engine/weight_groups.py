"""A learning rate and a weight decay for each weight, from ``optim_wrapper.paramwise_cfg``."""

from typing import Any

from mmengine.optim import DefaultOptimWrapperConstructor
from torch import nn
from torch.nn.modules.batchnorm import _NormBase

from actiontk.config.literals import Config
from actiontk.config.schema import check_keys
from actiontk.errors import ConfigError, suggest
from actiontk.models.recognizer import Recognizer

_RULES = {
    "bias_lr_mult": float,
    "bias_decay_mult": float,
    "norm_decay_mult": float,
    "flat_decay_mult": float,
    "layer_decay": float,
    "custom_keys": dict[str, dict[str, float]],
}


def check_paramwise_cfg(optim_wrapper: Config) -> None:
    """Refuse unknown rules, and factors that have no rate or decay to multiply."""
    rules = optim_wrapper.get("paramwise_cfg", {})
    check_keys(rules, _RULES, "optim_wrapper.paramwise_cfg.")
    factors = [key for key in rules if key != "custom_keys"]
    for key, custom in rules.get("custom_keys", {}).items():
        check_keys(custom, {"lr_mult": float, "decay_mult": float}, f"custom_keys.{key}.")
        factors += custom
    for factor in factors:
        base = "weight_decay" if factor.endswith("decay_mult") else "lr"
        if optim_wrapper["optimizer"].get(base) is None:
            raise ConfigError(f"paramwise_cfg has {factor}, so set optim_wrapper.optimizer.{base} too.")


def check_rules_apply(rules: Config, model: Recognizer) -> None:
    """Refuse a rule that would reach no weight, which mmengine would pass over."""
    if "layer_decay" in rules and not model.backbone.layers_by_depth():
        backbone = type(model.backbone).__name__
        raise ConfigError(f"layer_decay needs a backbone that lists its layers, and {backbone} does not.")
    names = [name for name, _ in model.named_parameters()]
    for key in rules.get("custom_keys", {}):
        if not any(key in name for name in names):
            parts = {part for name in names for part in name.split(".") if not part.isdecimal()}
            raise ConfigError(f"custom_keys has {key!r}, which is in no weight's name. {suggest(key, parts)}")


class WeightGroups(DefaultOptimWrapperConstructor):
    """Follows the rules of mmengine's constructor, whose own code fails on Python 3.14."""

    def add_params(self, params: list[dict[str, Any]], module: nn.Module) -> None:
        """Give each weight that is trained a group of its own."""
        layer_rates = self._layer_rates(module)
        for name, weight in module.named_parameters():
            if weight.requires_grad:
                rate, decay = self._factors(name, module.get_submodule(name.rpartition(".")[0]), weight)
                group: dict[str, Any] = {"params": [weight]}
                if self.base_lr is not None:
                    group["lr"] = self.base_lr * rate * layer_rates.get(weight, 1)
                if self.base_wd is not None:
                    group["weight_decay"] = self.base_wd * decay
                params.append(group)

    def _layer_rates(self, model: Any) -> dict[nn.Parameter, float]:
        """Return the factors of ``layer_decay``, which multiplies the rate once for each layer down."""
        if "layer_decay" not in self.paramwise_cfg:
            return {}
        layers = model.backbone.layers_by_depth()
        return {
            weight: self.paramwise_cfg["layer_decay"] ** (len(layers) - depth)
            for depth, layer in enumerate(layers)
            for weight in layer.parameters()
        }

    def _factors(self, name: str, owner: nn.Module, weight: nn.Parameter) -> tuple[float, float]:
        """Return the factors of the rate and the decay. The longest custom key in the name overrules all."""
        rules = self.paramwise_cfg
        keys = sorted(key for key in rules.get("custom_keys", {}) if key in name)
        if keys:
            custom = rules["custom_keys"][max(keys, key=len)]
            return custom.get("lr_mult", 1), custom.get("decay_mult", 1)
        is_norm = isinstance(owner, _NormBase | nn.GroupNorm | nn.LayerNorm)
        is_bias = name.rpartition(".")[2] == "bias"
        rate = rules.get("bias_lr_mult", 1) if is_bias and not is_norm else 1
        for kind, applies in [("norm", is_norm), ("bias", is_bias), ("flat", weight.ndim == 1)]:
            if applies and f"{kind}_decay_mult" in rules:
                return rate, rules[f"{kind}_decay_mult"]
        return rate, 1
