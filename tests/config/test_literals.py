"""Configs as text, and values typed on the command line."""

import ast
import math
import random
from pathlib import Path

import numpy as np
import pytest
from mmengine.config import DictAction

from actiontk import ConfigError
from actiontk.config.literals import from_source, parse_value, plain, to_source

LETTERS = "ab_ 1'\"\\\n\t#{}[](),=.é\u00b5\ufb01\u2028\0\udc80"
KEYS = ["type", "class", "None", "a b", "", "\u00b5", "\ufb01le", "_x", 3, -1, (1, 2), None]
NUMBERS = [0, -7, 10**30, 0.1, -1e-9, 3.0, math.inf, -math.inf, True, False, None]


def random_value(rng, depth=0):
    kind = rng.randrange(5 if depth < 4 else 2)
    if kind == 0:
        return rng.choice(NUMBERS)
    if kind == 1:
        return "".join(rng.choices(LETTERS, k=rng.randrange(12)))
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(5))]
    return [items, tuple(items), dict(zip(rng.sample(KEYS, len(items)), items, strict=True))][kind - 2]


def test_written_configs_read_back_the_same_with_and_without_running_them():
    rng = random.Random(0)
    for _ in range(400):
        config = {"model": random_value(rng), "dataset": random_value(rng)}
        docstring = "".join(rng.choices(LETTERS, k=9))
        text, variables = to_source(config, docstring), {}
        exec(text.encode(), variables)
        assert repr(from_source(text)) == repr(config) == repr({key: variables[key] for key in config})
        # From the syntax tree, since Python 3.13 changes the white space of __doc__.
        assert ast.get_docstring(ast.parse(text), clean=False) == docstring.replace("\udc80", "?")


def test_any_value_can_be_typed_as_python_writes_it():
    rng = random.Random(1)
    for _ in range(400):
        value = random_value(rng)
        typed = to_source({"x": value}, "").partition("x = ")[2]
        assert repr(parse_value(typed)) == repr(value)


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_no_typed_text_crashes():
    rng = random.Random(2)
    for _ in range(2000):
        typed = "".join(rng.choices([*"[](){},:=*-'\"#. 1aé", "dict(", "None"], k=rng.randrange(8)))
        value = parse_value(typed)
        assert "'" in typed or '"' in typed or not isinstance(value, str) or value in typed


def test_long_values_get_a_line_an_item():
    steps = [{"type": "UniformSample", "frames": 8}] * 4
    assert to_source({"a": steps[:1], "b": steps}, "Doc.").splitlines() == [
        '"""Doc."""',
        "",
        'a = [dict(type="UniformSample", frames=8)]',
        "b = [",
        *['    dict(type="UniformSample", frames=8),'] * 4,
        "]",
    ]


@pytest.mark.parametrize(
    "text", ["import os", "a = open('made', 'w')", "a = b", "a = dict(**b)", "a = {**b}", "a = {[1]: 2}"]
)
def test_reading_a_saved_config_runs_nothing(text):
    with pytest.raises(ValueError, match="line 1 is code"):
        from_source(text)
    assert not Path("made").exists()


@pytest.mark.parametrize(
    "typed",
    [
        *["3", "-2", "1e-3", "0.5", "true", "False", "None", "abc", "data/ntu", "[1,2]", "(1,2)", "[1, 2]"],
        *["[a,b]", "(a,b)", "[(1,2),(3,4)]", "[[a,b],[c,true]]", "[clips/a.mp4,b.mp4]"],
    ],
)
def test_typed_values_mean_what_they_do_in_mmengine(typed):
    assert repr(parse_value(typed)) == repr(DictAction._parse_iterable(typed))


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("dict(type=SGD, nesterov=true)", {"type": "SGD", "nesterov": True}),
        ("{skeleton: 2, video: 1}", {"skeleton": 2, "video": 1}),
        ('{"a": null}', {"a": None}),
        ("3,2,1", (3, 2, 1)),
        ("joint,bone", ("joint", "bone")),
        (" TRUE\r", True),
        ("'2024'", "2024"),
        *[
            (text, text)
            for text in ["run#2", "5#2", "my clips", "2024-10-12", "C:\\data", "\ufb01le", "..", ""]
        ],
    ],
)
def test_other_typed_values(typed, value):
    assert repr(parse_value(typed)) == repr(value)


def test_plain_converts_what_it_can_and_names_the_rest():
    given = {"a": np.float32(0.5), "b": np.arange(2), "c": Path("x"), "d": range(2)}
    assert repr(plain(given)) == repr({"a": 0.5, "b": [0, 1], "c": "x", "d": [0, 1]})
    for value in (object(), dict, math.nan, np.float32("nan"), {1}):
        with pytest.raises(ConfigError, match=r"model\.backbone must be a number"):
            plain({"model": {"backbone": value}})
