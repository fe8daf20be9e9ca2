"""Every public name is on a docs page."""

import re
from pathlib import Path

import pytest

import actiontk
from actiontk import testing, utils

DOCS = Path(__file__).parents[2] / "docs"
# `Name`, `Name(...)` or `Name.member` as inline code, or the name after its module's anywhere.
MENTION = re.compile(r"(?<=`)(?=(\w+)[`(.])|\b(?:actiontk|utils|testing)\.(?=(\w+))")


@pytest.mark.parametrize("module", [actiontk, utils, testing], ids=lambda module: module.__name__)
def test_every_public_name_is_documented(module):
    text = "\n".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    documented = {name for names in MENTION.findall(text) for name in names}
    assert module.__all__
    assert sorted(set(module.__all__) - documented) == []
