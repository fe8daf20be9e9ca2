"""The parts that mmengine builds (optimiser, schedulers, hooks): their settings, checked before training."""

import copy
from collections.abc import Collection
from typing import Any

import torch
from mmengine.optim import OptimWrapper, build_optim_wrapper
from mmengine.registry import (
    HOOKS,
    LOG_PROCESSORS,
    MODELS,
    OPTIMIZERS,
    PARAM_SCHEDULERS,
    VISBACKENDS,
    VISUALIZERS,
    Registry,
)
from torch import nn

from actiontk.config.literals import Config
from actiontk.config.schedule import in_whole_steps, schedulers_of
from actiontk.engine import precise_bn  # noqa: F401 - fills the registry that hooks are checked against
from actiontk.engine.weight_groups import WeightGroups
from actiontk.errors import ConfigError, suggest
from actiontk.plugins.options import parameters

_TRIAL_EPOCH_LENGTH = 100
_FUSED = ("Adam", "AdamW")  # Fused SGD fails when a weight gets its first gradient after the first step.
_TRIED_HOOKS = ("EMAHook", "EarlyStoppingHook", "LoggerHook", "PreciseBNHook")  # Safe to build twice.
_METRICS = ("accuracy/top1", "accuracy/mean_class")


class NonBlockingOptimWrapper(OptimWrapper):
    """Clips gradients without reading their norm back, which would make the host wait for the device."""

    def _clip_grad(self) -> None:
        weights = [weight for group in self.optimizer.param_groups for weight in group["params"]]
        self.clip_func(weights, **self.clip_grad_kwargs)


def optim_wrapper_config(stream: Config) -> Config:
    """Return ``optim_wrapper`` with the rate scaled if asked, and a fused optimiser where there is one."""
    wrapper: Config = copy.deepcopy(stream["optim_wrapper"])
    wrapper |= {"type": NonBlockingOptimWrapper, "constructor": WeightGroups}
    optimizer = wrapper["optimizer"]
    if optimizer["type"] in _FUSED and not optimizer.get("foreach"):
        optimizer.setdefault("fused", True)
    if (scaling := stream.get("auto_scale_lr", {})).get("enable"):
        if "base_batch_size" not in scaling or "lr" not in optimizer:
            raise ConfigError("auto_scale_lr needs its base_batch_size, and the optimizer's lr.")
        clips = stream["train_dataloader"]["batch_size"] * wrapper.get("accumulative_counts", 1)
        optimizer["lr"] *= clips / scaling["base_batch_size"]
    return wrapper


def check_training_setup(stream: Config) -> None:
    """Refuse unknown names and options, then try the optimiser and schedule on a toy model."""
    _check_names(OPTIMIZERS, stream["optim_wrapper"]["optimizer"])
    for scheduler in schedulers_of(stream):
        _check_names(PARAM_SCHEDULERS, scheduler, extra=["convert_to_iter_based"])
    for hook in [stream["default_hooks"]["logger"], *stream.get("custom_hooks", [])]:
        _check_names(HOOKS, hook, extra=["priority"])
    if visualizer := stream.get("visualizer"):
        _check_names(VISUALIZERS, {"type": "Visualizer"} | visualizer)
        backends = visualizer.get("vis_backends") or []
        for backend in backends if isinstance(backends, list | tuple) else [backends]:
            _check_names(VISBACKENDS, backend, extra=["name"])
    for watcher in validation_watchers(stream):
        if (monitor := watcher.get("monitor")) not in _METRICS:
            raise ConfigError(
                f"{watcher['type']} cannot monitor {monitor!r}. {suggest(str(monitor), _METRICS)}"
            )
    _try_on_a_toy(stream)


def validation_watchers(stream: Config) -> list[Config]:
    """Return the hooks and schedulers that act on a validation metric."""
    parts = [*stream.get("custom_hooks", []), *schedulers_of(stream)]
    return [part for part in parts if part["type"].startswith(("EarlyStoppingHook", "ReduceOnPlateau"))]


def _try_on_a_toy(stream: Config) -> None:
    from mmengine.runner import LogProcessor  # Only here, since predicting has no use for the runner.

    toy, part = nn.Linear(1, 1), "optim_wrapper"
    try:
        wrapper = build_optim_wrapper(toy, optim_wrapper_config(stream))
        wrapper.update_params(toy.bias.sum())
        part, epochs = "param_scheduler", stream["train_cfg"]["max_epochs"]
        for scheduler in in_whole_steps(schedulers_of(stream), epochs, _TRIAL_EPOCH_LENGTH):
            PARAM_SCHEDULERS.build(scheduler, default_args={"optimizer": wrapper})
        for hook in [stream["default_hooks"]["logger"], *stream.get("custom_hooks", [])]:
            if (part := hook["type"]) in _TRIED_HOOKS:
                built = HOOKS.build({key: value for key, value in hook.items() if key != "priority"})
                if part == "EMAHook":
                    MODELS.build(built.ema_cfg, default_args={"model": toy})
                    if built.begin_epoch > epochs:
                        raise ValueError(f"it begins at epoch {built.begin_epoch}, and the run has {epochs}")
        part = "log_processor"
        LOG_PROCESSORS.build({"type": LogProcessor} | stream.get(part, {}))
        part = "compile"
        if isinstance(stream.get(part), dict):
            torch.compile(toy, **stream[part])
    except (ValueError, TypeError, AssertionError, KeyError, RuntimeError) as error:
        raise ConfigError(f"{part} is wrong: {error}") from error


def _check_names(registry: Registry, config: Any, extra: Collection[str] = ()) -> None:
    if not isinstance(config, dict):
        raise ConfigError(f"Write a {registry.name} as dict(type='Name', ...), not {config!r}.")
    name = str(config.get("type"))
    if name not in registry.module_dict:
        registry.import_from_location()
    if (cls := registry.module_dict.get(name)) is None:
        raise ConfigError(
            f"There is no {registry.name} named {name!r}. {suggest(name, registry.module_dict)}"
        )
    if name in ("EMAHook", "ProfilerHook"):  # They pass options that they do not name on to others.
        return
    valid = {*parameters(cls), *extra, "type"}
    if unknown := [key for key in config if key not in valid]:
        raise ConfigError(f"{name} has no option {unknown[0]!r}. {suggest(unknown[0], valid)}")
