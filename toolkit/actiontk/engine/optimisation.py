"""Check the parts that mmengine builds (optimiser, schedulers, hooks) before any stream trains."""

import copy
from collections.abc import Collection
from typing import Any

from mmengine.optim import build_optim_wrapper
from mmengine.registry import HOOKS, OPTIMIZERS, PARAM_SCHEDULERS, VISBACKENDS, Registry
from torch import nn

from actiontk.config.literals import Config
from actiontk.config.schedule import in_whole_steps, schedulers_of
from actiontk.errors import ConfigError, suggest
from actiontk.plugins.options import parameters

_TRIAL_EPOCH_LENGTH = 100


def check_training_setup(stream: Config) -> None:
    """Refuse unknown names and options, then try the optimiser and schedule on a toy model."""
    _check_names(OPTIMIZERS, stream["optim_wrapper"]["optimizer"])
    for scheduler in schedulers_of(stream):
        _check_names(PARAM_SCHEDULERS, scheduler, extra=["convert_to_iter_based"])
    for hook in [stream["default_hooks"]["logger"], *stream.get("custom_hooks", [])]:
        _check_names(HOOKS, hook, extra=["priority"])
    for backend in (stream.get("visualizer") or {}).get("vis_backends") or []:
        _check_names(VISBACKENDS, backend)
    try:
        wrapper = build_optim_wrapper(nn.Linear(1, 1), copy.deepcopy(stream["optim_wrapper"]))
        epochs = stream["train_cfg"]["max_epochs"]
        for scheduler in in_whole_steps(schedulers_of(stream), epochs, _TRIAL_EPOCH_LENGTH):
            PARAM_SCHEDULERS.build(scheduler, default_args={"optimizer": wrapper})
    except (ValueError, TypeError, AssertionError, KeyError) as error:
        raise ConfigError(f"optim_wrapper or param_scheduler is wrong: {error}") from error


def _check_names(registry: Registry, config: dict[str, Any], extra: Collection[str] = ()) -> None:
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
