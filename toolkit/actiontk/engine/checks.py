"""The settings of the parts that mmengine builds (optimiser, schedulers, hooks), checked before training."""

from collections.abc import Collection
from typing import Any

import torch
from mmengine import hooks
from mmengine.optim import ReduceOnPlateauParamScheduler, build_optim_wrapper
from mmengine.registry import (
    HOOKS,
    LOG_PROCESSORS,
    MODELS,
    OPTIM_WRAPPER_CONSTRUCTORS,
    OPTIMIZERS,
    PARAM_SCHEDULERS,
    VISBACKENDS,
    VISUALIZERS,
    Registry,
)
from mmengine.runner import LogProcessor
from torch import nn

from actiontk.config.literals import Config
from actiontk.config.schedule import in_whole_steps, schedulers_of
from actiontk.engine.evaluator import ScoreMetric, build_evaluator, check_monitors
from actiontk.engine.optim_wrapper import has_own_constructor, optim_wrapper_config
from actiontk.engine.precise_bn import PreciseBNHook
from actiontk.engine.weight_groups import check_paramwise_cfg, check_rules_apply
from actiontk.errors import ConfigError, suggest
from actiontk.loading.batch_augments import build_batch_augments
from actiontk.loading.samplers import build_sampler
from actiontk.loading.split_data import SplitData
from actiontk.models.objective import build_objective
from actiontk.models.task import task_of
from actiontk.plugins.options import ANY_OTHER, parameters
from actiontk.plugins.registries import LOSSES
from actiontk.runs.model_meta import ModelMeta

_TRIAL_EPOCH_LENGTH = 100
_SAFE_TO_BUILD_TWICE = (hooks.EMAHook, hooks.EarlyStoppingHook, hooks.LoggerHook, PreciseBNHook)


def check_training_setup(stream: Config) -> None:
    """Refuse unknown names and options, then try the optimiser and schedule on a toy model."""
    _check_names(OPTIMIZERS, stream["optim_wrapper"]["optimizer"])
    if has_own_constructor(stream):
        _registered(OPTIM_WRAPPER_CONSTRUCTORS, stream["optim_wrapper"]["constructor"])
    else:
        check_paramwise_cfg(stream["optim_wrapper"])
    for scheduler in schedulers_of(stream):
        _check_names(PARAM_SCHEDULERS, scheduler, extra=["convert_to_iter_based"])
    for hook in _hooks_of(stream):
        _check_names(HOOKS, hook, extra=["priority"])
    _check_checkpoint_hook(stream)
    if visualizer := stream.get("visualizer"):
        _check_names(VISUALIZERS, {"type": "Visualizer"} | visualizer)
        backends = visualizer.get("vis_backends") or []
        for backend in backends if isinstance(backends, list | tuple) else [backends]:
            _check_names(VISBACKENDS, backend, extra=["name"])
    if stream["model"].get("loss"):
        LOSSES.class_of(stream["model"]["loss"])
    build_sampler(stream["train_dataloader"])
    build_batch_augments(stream.get("batch_augments", []))
    if not build_evaluator(stream):  # Otherwise the figures' names are known only once there are scores.
        check_monitors(
            stream, validation_watchers(stream), [f"accuracy/{n}" for n in task_of(stream).metrics]
        )
    _try_on_a_toy(stream)


def check_against_model(meta: ModelMeta, train: SplitData, val: SplitData | None = None) -> None:
    """Refuse a loss, a metric's name or a rule for the weights that does not suit the model or the data."""
    config = meta.config
    if val and config.get("val_evaluator"):
        metric = ScoreMetric(val, task_of(config), build_evaluator(config))
        check_monitors(config, validation_watchers(config), metric.names())
    rules = {} if has_own_constructor(config) else config["optim_wrapper"].get("paramwise_cfg", {})
    if not (rules or config["model"].get("loss")):
        return
    with torch.device("meta"):
        model = meta.build()
    counts = train.class_counts(config["train_dataloader"])
    build_objective(config["model"], task_of(config), model.cls_head, counts, torch.device("cpu"))
    check_rules_apply(rules, model)


def validation_watchers(stream: Config) -> list[Config]:
    """Return the hooks and schedulers that act on a validation metric."""
    stoppers = [
        hook
        for hook in stream.get("custom_hooks", [])
        if issubclass(_registered(HOOKS, hook["type"]), hooks.EarlyStoppingHook)
    ]
    reducers = [
        scheduler
        for scheduler in schedulers_of(stream)
        if issubclass(_registered(PARAM_SCHEDULERS, scheduler["type"]), ReduceOnPlateauParamScheduler)
    ]
    return stoppers + reducers


def _hooks_of(stream: Config) -> list[Config]:
    return [stream["default_hooks"]["logger"], *stream.get("custom_hooks", [])]


def _check_checkpoint_hook(stream: Config) -> None:
    """Refuse any hook but ours for checkpoints, since it would not run, or would overwrite ours."""
    named = [hook["type"] for hook in _hooks_of(stream)]
    others = [name for name in named if issubclass(_registered(HOOKS, name), hooks.CheckpointHook)]
    chosen = stream["default_hooks"]["checkpoint"].get("type")
    if chosen and _registered(HOOKS, chosen) is not hooks.CheckpointHook:
        others.append(f"The replaced {chosen}")
    if others:
        raise ConfigError(
            f"{others[0]} cannot be used: actiontk writes checkpoints itself, by default_hooks.checkpoint."
            " To add to them, write a hook with before_save_checkpoint."
        )


def _try_on_a_toy(stream: Config) -> None:
    toy = nn.Linear(1, 1)
    epochs = stream["train_cfg"]["max_epochs"]
    settings = optim_wrapper_config(stream)
    for key in ("constructor", "paramwise_cfg"):  # These need the real model.
        settings.pop(key, None)
    part = "optim_wrapper"
    try:
        wrapper = build_optim_wrapper(toy, settings)
        wrapper.update_params(toy.bias.sum())
        part = "param_scheduler"
        for scheduler in in_whole_steps(schedulers_of(stream), epochs, _TRIAL_EPOCH_LENGTH):
            PARAM_SCHEDULERS.build(scheduler, default_args={"optimizer": wrapper})
        for hook in _hooks_of(stream):
            part = hook["type"]
            _try_hook(hook, toy, epochs)
        part = "log_processor"
        LOG_PROCESSORS.build({"type": LogProcessor} | stream.get(part, {}))
        part = "compile"
        if isinstance(stream.get(part), dict):
            torch.compile(toy, **stream[part])
    except (ValueError, TypeError, AssertionError, KeyError, RuntimeError) as error:
        raise ConfigError(f"{part} is wrong: {error}") from error


def _try_hook(config: Config, toy: nn.Module, epochs: int) -> None:
    if _registered(HOOKS, config["type"]) not in _SAFE_TO_BUILD_TWICE:
        return
    hook = HOOKS.build({key: value for key, value in config.items() if key != "priority"})
    if isinstance(hook, hooks.EMAHook):
        MODELS.build(hook.ema_cfg, default_args={"model": toy})
        if hook.begin_epoch > epochs:
            raise ValueError(f"it begins at epoch {hook.begin_epoch}, and the run has {epochs}")


def _registered(registry: Registry, name: str) -> type:
    """Return the class of that name. Unlike the registry's own lookup, this never imports a dotted path."""
    if name not in registry.module_dict:
        registry.import_from_location()
    if name not in registry.module_dict:
        raise ConfigError(
            f"There is no {registry.name} named {name!r}. {suggest(name, registry.module_dict)}"
        )
    cls: type = registry.module_dict[name]
    return cls


def _check_names(registry: Registry, config: Any, extra: Collection[str] = ()) -> None:
    if not isinstance(config, dict):
        raise ConfigError(f"Write a {registry.name} as dict(type='Name', ...), not {config!r}.")
    name = str(config.get("type"))
    valid = {*parameters(_registered(registry, name)), *extra, "type"}
    unknown = [key for key in config if key not in valid]
    if unknown and ANY_OTHER not in valid:
        raise ConfigError(f"{name} has no option {unknown[0]!r}. {suggest(unknown[0], valid)}")
