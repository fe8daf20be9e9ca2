"""A cache key follows the code that a component reaches and the values that it holds, and nothing else."""

import functools
import importlib
import os
import re
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

import actiontk
from actiontk.loading import code_hash
from actiontk.loading.cache_key import cache_key, describe


class Holder(actiontk.Transform):
    def __init__(self, held):
        self.held = held

    def __call__(self, clip, rng):
        return clip


def network(number):
    torch.manual_seed(number)
    return torch.nn.Sequential(torch.nn.Conv2d(3, 2, 1), torch.nn.BatchNorm2d(2))


def cycle(number):
    node = SimpleNamespace(lock=threading.Lock(), number=number)
    node.itself = [node]
    return node


HELD = {
    "network": network,
    "mode": lambda number: torch.nn.Dropout().train(bool(number)),
    "tensor": lambda number: torch.eye(70, dtype=torch.bfloat16).index_fill(0, torch.tensor(35), number),
    "array in an object": lambda number: SimpleNamespace(values=[np.r_[np.zeros(2000), number, np.ones(9)]]),
    "closure": lambda number: lambda value: value + number,
    "lambda": lambda number: [lambda value: value + 1, lambda value: value + 2][number],
    "partial": lambda number: functools.partial(np.clip, a_max=number),
    "method": lambda number: network(number).forward,
    "set": lambda number: {"a", "b", "c", number},
    "pattern": lambda number: re.compile(f"{number}"),
    "generator": np.random.default_rng,
    "cycle": cycle,
}


@pytest.mark.parametrize("name", HELD)
def test_the_key_follows_what_is_held(name):
    first, again, other = (describe(Holder(HELD[name](number))) for number in (0, 0, 1))
    assert first == again != other


def test_an_object_with_hidden_state_is_never_taken_for_another():
    step = Holder(cv2.createCLAHE(2))
    assert describe(step) == describe(step)
    assert len({describe(Holder(cv2.createCLAHE(limit))) for limit in range(5)}) == 5


def test_a_class_without_a_file_is_never_taken_for_its_next_version():
    def defined(result):
        names = {"__name__": "notebook", "Holder": Holder}
        exec(f"class Step(Holder):\n def __call__(self, clip, rng): return {result}", names)
        return describe(names["Step"](0))

    assert defined(1) != defined(2)


def test_the_key_is_the_same_in_another_process():
    script = f"from {__name__} import *; print(describe(Holder([make(0) for make in HELD.values()])))"
    environment = os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": str(Path(__file__).parents[2])}
    found = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert found.strip() == describe(Holder([make(0) for make in HELD.values()]))


def test_the_code_of_a_source_within_a_source_counts():
    @dataclass(frozen=True)
    class Wrapper(actiontk.Source):
        clip_type = actiontk.Video
        inner: actiontk.Source = field(repr=False)

        def read(self):
            return self.inner.read()

    inners = [actiontk.VideoFile(Path("a")), actiontk.VideoFile(Path("b")), actiontk.FrameFolder(Path("a"))]
    first, same_code, other_code = (cache_key(Wrapper(inner), "") for inner in inners)
    assert first == same_code != other_code


PLUGIN = {
    "edited/__init__.py": "VERSION = 'version'",
    "edited/step.py": '''
import actiontk
from beside import helper
from . import whole
from .amounts import AMOUNT, TABLE

class Step(actiontk.Transform):
    """docstring"""
    def __call__(self, clip: 'annotation', rng):  # comment
        from edited.late import late
        if not clip:
            raise ValueError('message')
        return 'body', AMOUNT, TABLE, helper(), late(), whole.member

class Other:
    value = 'neighbour'
''',
    "edited/amounts.py": "BASE = 'constant'\nAMOUNT = BASE * 2\nSPARE = 'unused'\n"
    "TABLE = {}\nTABLE[0] = 'side effect'\n@TABLE.setdefault\ndef entry(): return 'registered'",
    "edited/late.py": "def late(): return 'late import'",
    "edited/whole.py": "member = 'module member'",
    "beside.py": "def helper(): return 'own file'",
}
MATTERS = ["body", "constant", "side effect", "registered", "late import", "module member", "own file"]
HARMLESS = ["version", "docstring", "annotation", "comment", "message", "neighbour", "unused"]


@pytest.mark.parametrize("edit", MATTERS + HARMLESS)
def test_only_edits_to_the_code_that_a_plugin_reaches_change_its_key(edit, monkeypatch):
    Path("edited").mkdir()
    monkeypatch.syspath_prepend(Path.cwd())
    keys = []
    for new in (edit, f"{edit} edited"):
        for name, code in PLUGIN.items():
            Path(name).write_text(re.sub(f"(?<=['\"]){edit}|(?<=# ){edit}", new, code))
        importlib.invalidate_caches()
        keys.append(describe(importlib.import_module("edited.step").Step()))
        for name in [name for name in sys.modules if name.partition(".")[0] in ("edited", "beside")]:
            del sys.modules[name]  # As in a new process.
        code_hash._statements.cache_clear()
        code_hash._file.cache_clear()
    assert (keys[0] != keys[1]) == (edit in MATTERS)
