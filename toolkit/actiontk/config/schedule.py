"""Stretch a learning-rate schedule to another number of epochs."""

import math
from collections.abc import Callable
from typing import Any

from actiontk.config.literals import Config

_NEVER_ZERO = ("milestones", "step_size", "T_max", "total_steps", "periods")
_TIMES = ("begin", "end", *_NEVER_ZERO)
_RESTORE_IN_LAST_STEP = ("Constant", "Linear")  # The warm-ups, for the rate or the momentum.


def schedulers_of(stream: Config) -> list[Config]:
    """Return ``param_scheduler`` as a list, however it was written."""
    schedulers = stream.get("param_scheduler") or []
    return [schedulers] if isinstance(schedulers, dict) else list(schedulers)


def stretch(schedule: Any, factor: float) -> Any:
    """Make a scheduler, or a list of them, ``factor`` times as long. Times may become fractions."""
    if isinstance(schedule, list | tuple):
        return [stretch(scheduler, factor) for scheduler in schedule]
    if not isinstance(schedule, dict):
        return schedule
    stretched = _map_times(schedule, lambda _, time: _tidy(time * factor))
    match schedule:
        case {"type": "ExponentialLR", "gamma": float(gamma)}:  # It has no times, but ends at the same rate.
            stretched["gamma"] = gamma ** (1 / factor)
    return stretched


def in_whole_steps(schedulers: list[Config], epochs: int, epoch_length: int) -> list[Config]:
    """Round a schedule for mmengine, which never reaches a time that is not a whole step."""
    result = []
    for original in schedulers:
        scheduler = dict(original)
        if scheduler.get("end", math.inf) <= scheduler.get("begin", 0):
            raise ValueError(f"{scheduler['type']} must end after it begins")
        by_epoch = scheduler.get("by_epoch", True)
        scheduler.setdefault("end", epochs if by_epoch else epochs * epoch_length)
        unit = 1
        if scheduler.pop("convert_to_iter_based", False) and by_epoch:
            scheduler["by_epoch"], unit = False, epoch_length

        def to_steps(key: str, time: float, unit: int = unit) -> int:
            # A decay at step 0 would lower the rate before any training.
            return max(round(time * unit), int(time > 0 and key in _NEVER_ZERO))

        scheduler = _map_times(scheduler, to_steps)
        steps = scheduler["end"] - scheduler.get("begin", 0)
        is_whole = original.get("end", 0) % 1 == 0
        if steps < (1 if is_whole else 2):
            continue  # Fewer epochs have squeezed this phase out.
        if steps == 1 and scheduler["type"].startswith(_RESTORE_IN_LAST_STEP):
            scheduler["end"] += 1  # Or it would set its starting rate and never leave it.
        result.append(scheduler)
    return result


def _map_times(scheduler: Config, function: Callable[[str, float], float]) -> Config:
    def convert(key: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [convert(key, item) for item in value]
        return function(key, value) if isinstance(value, int | float) else value

    return {key: convert(key, value) if key in _TIMES else value for key, value in scheduler.items()}


def _tidy(time: float) -> float:
    rounded = round(time, 6)
    return int(rounded) if rounded == int(rounded) else rounded
