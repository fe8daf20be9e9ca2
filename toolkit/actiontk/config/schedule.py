"""Stretch a learning-rate schedule to another number of epochs."""

from collections.abc import Callable
from typing import Any

from actiontk.config.literals import Config

_NEVER_ZERO = ("milestones", "step_size", "T_max", "total_steps", "periods")
_TIMES = ("begin", "end", *_NEVER_ZERO)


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
        unit, total = 1, epochs if scheduler.get("by_epoch", True) else epochs * epoch_length
        if scheduler.pop("convert_to_iter_based", False) and scheduler.get("by_epoch", True):
            scheduler["by_epoch"], unit = False, epoch_length
        scheduler.setdefault("end", total)

        def to_steps(key: str, time: float, unit: int = unit) -> int:
            # A decay at step 0 would lower the rate before any training.
            return max(round(time * unit), int(time > 0 and key in _NEVER_ZERO))

        scheduler = _map_times(scheduler, to_steps)
        # A warm-up of under two steps would set its starting rate and never leave it.
        if scheduler["end"] - scheduler.get("begin", 0) >= 2:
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
