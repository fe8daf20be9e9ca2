"""Options are checked against a constructor, however its annotations are written."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import pytest
from torch import nn

import actiontk
from actiontk.plugins.options import check_options, parameters

if TYPE_CHECKING:
    from collections.abc import Sequence
    from decimal import Decimal


class Typed(nn.Module):
    def __init__(
        self,
        enabled: bool = True,
        unknown: Decimal | None = None,
        sizes: Sequence[int] = (),
        depth: Literal[1, 2] = 1,
        gains: dict[str, float] | None = None,
        bare=False,
    ): ...


class Child(Typed):
    def __init__(self, extra: int = 0, **options: Any): ...


class Wrapper(actiontk.Backbone):
    def __init__(self, name: str = "", **inner_options: Any): ...


@dataclass
class Fields:
    enabled: bool = True


def check(cls, **options):
    check_options(cls.__name__, parameters(cls), options)


@pytest.mark.parametrize("cls", [Typed, Child])
@pytest.mark.parametrize(
    "option",
    [dict(enabled="false"), dict(sizes=[1.5]), dict(depth=True), dict(gains={"a": "1"}), dict(bare="no")],
)
def test_annotations_that_are_text_are_checked(cls, option):
    check(cls, enabled=False, unknown=3, sizes=[1], depth=2, gains={"a": 1}, bare=True)
    with pytest.raises(actiontk.ConfigError, match=f"option '{next(iter(option))}' must be"):
        check(cls, **option)


def test_a_dataclass_is_checked():
    with pytest.raises(actiontk.ConfigError, match="must be bool"):
        check(Fields, enabled="false")


def test_only_a_wrappers_own_keywords_take_any_name():
    check(Wrapper, name="a", drop_rate=0.1)
    with pytest.raises(actiontk.ConfigError, match="must be str"):
        check(Wrapper, name=1)
    for cls in (Child, actiontk.Backbone):
        with pytest.raises(actiontk.ConfigError, match="has no option 'drop_rate'"):
            check(cls, drop_rate=0.1)


def test_deferred_annotations_may_name_what_only_a_type_checker_imports():
    source = "class Late:\n def __init__(self, a: Fraction = 1, b: Sequence[int] = (), c: int = 1): pass"
    exec(compile(source, "plugin.py", "exec", dont_inherit=True), names := {"__name__": "plugin"})
    valid = parameters(names["Late"])
    check_options("Late", valid, {"a": "anything", "b": [1], "c": 2})
    for wrong in ({"b": ["x"]}, {"c": "x"}):
        with pytest.raises(actiontk.ConfigError, match="must be"):
            check_options("Late", valid, wrong)
