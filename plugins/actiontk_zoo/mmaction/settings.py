"""Look settings up in an MMAction2 or PYSKL config."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Settings = Mapping[str, Any]


def backbone_settings(config: Settings) -> Settings:
    """Return ``model.backbone``, or nothing if the config has none."""
    return option(option(config, "model", {}), "backbone", {})


def testing_steps(config: Settings) -> list[Settings]:
    """Return the steps of the test pipeline, or else of the first pipeline that the config has."""
    data: Settings = option(config, "data", {})
    stated: list[Any] = option(config, "test_pipeline", [])
    for place in (config.get("test_dataloader"), data.get("test"), stated, config):
        for value in _nested(place):
            if isinstance(value, list | tuple) and any(_type(step).startswith("Format") for step in value):
                return _checked(value)
    return _checked(stated)


def step_named(steps: list[Settings], prefix: str) -> Settings:
    """Return the first step whose type starts so, or nothing."""
    return next((step for step in steps if _type(step).startswith(prefix)), {})


def option[T](settings: Settings, name: str, default: T) -> T:
    """Return a setting, which must be of the default's kind."""
    value: T = settings.get(name, default)
    kinds: dict[type, Any] = {list: list | tuple, tuple: list | tuple, float: int | float}
    if not isinstance(value, kinds.get(type(default), type(default))):
        raise ValueError(f"its config sets {name} to {value!r}, where a value such as {default!r} is needed")
    return value


def require_defaults(settings: Settings, **defaults: Any) -> None:
    """Refuse settings that change the result, but neither show in the weights nor exist here."""
    for name, default in defaults.items():
        if _as_lists(settings.get(name, default)) != _as_lists(default):
            raise ValueError(
                f"its config sets {name} to {settings[name]!r}, and only {default!r} exists here"
            )


def _checked(steps: Sequence[Any]) -> list[Settings]:
    for step in steps:
        if not isinstance(step, Mapping):
            raise ValueError(f"a step of its test pipeline is {step!r}")
    return list(steps)


def _type(step: Any) -> str:
    return str(step.get("type")) if isinstance(step, Mapping) else ""


def _as_lists(value: Any) -> Any:
    return [_as_lists(item) for item in value] if isinstance(value, list | tuple) else value


def _nested(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _nested(item)
