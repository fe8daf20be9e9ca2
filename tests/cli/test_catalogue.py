"""``list`` and ``info``."""

import inspect
import json
import os
import subprocess
import sys
from importlib.metadata import distribution

import pytest

from actiontk.plugins import registries
from actiontk.plugins.describe import DERIVED_ARGUMENTS
from actiontk.plugins.discovery import PLURALS, discover
from actiontk.plugins.options import parameters
from tests.support.plugin import site_fixture  # noqa: F401

TRAP = '''
open("ran", "w").close()
class Base:
    def __init__(self, in_channels, depth: int, *, act="relu"): ...
class Trap(Base):
    """A net that must not run.

    More about it.
    """
    def __init__(self, layout, width: int = 2 * 8, **options): ...
'''


def test_json_lists_every_entry_point(cli):
    rows = cli.json("list")
    declared = {
        (point.group.removeprefix("actiontk."), point.name)
        for point in distribution("actiontk").entry_points
        if point.group.startswith("actiontk.")
    }
    own = [row for row in rows if row["distribution"] == "actiontk"]
    assert sorted((PLURALS[row["kind"]], row["name"]) for row in own) == sorted(declared)
    assert all(row["summary"] for row in own)
    assert cli.json("list", "MODELS") == [row for row in rows if row["kind"] in ("backbone", "head")]
    assert cli.json("list", "fusions") == [row for row in rows if row["kind"] == "fusion"]
    assert all(
        row.keys() >= {"name", "kind", "distribution", "summary"} for row in cli.json("list", "plugins")
    )


@pytest.mark.parametrize("entry", [e for e in discover().entries if e.kind != "config"], ids=lambda e: e.name)
def test_info_read_from_source_matches_the_real_class(cli, entry):
    info = cli.json("info", entry.qualified_name)
    cls = registries.REGISTRIES[entry.kind].require(entry.qualified_name)
    derived = DERIVED_ARGUMENTS.get(entry.kind, ())
    assert info["description"] == inspect.cleandoc(cls.__doc__)
    assert {option["name"]: option["default"] is None for option in info["options"]} == {
        name: parameter.default is parameter.empty
        for name, parameter in parameters(cls).items()
        if name not in derived
    }


def test_neither_runs_a_plugin_nor_imports_a_heavy_library(site, tmp_path):
    site.install("acme-trap", TRAP, backbones=["Trap"], configs=["trap_config"])
    script = """
import sys
from actiontk.cli import main
for args in ["list"], ["list", "plugins"], ["info", "Trap"], ["info", "trap_config"], ["info", "SlowFast"]:
    main([*args, "--json"], standalone_mode=False)
assert not sys.modules.keys() & {"torch", "mmengine", "numpy", "acme_trap", "actiontk_zoo"}
"""
    environment = os.environ | {"PYTHONPATH": str(site.path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    rows, plugins, trap, config, _ = map(json.loads, printed.splitlines())
    assert not (tmp_path / "ran").exists()
    assert {row["name"]: row["summary"] for row in rows}["Trap"] == "A net that must not run."
    assert {row["name"]: row["summary"] for row in plugins}["acme-trap"] == "1 backbone, 1 config"
    assert [tuple(option.values()) for option in trap["options"]] == [
        ("width", "int", "2 * 8"),
        ("depth", "int", None),
        ("act", "", "'relu'"),
    ]
    assert config["file"] == str(site.path / "acme_trap.py")


def test_info_for_people(cli):
    assert "temporal_kernel" in cli("info", "NonLocalSTGCN").stdout
    assert 'fusion = dict(type="SoftmaxSum")' in cli("info", "sv_gcn_demo").stdout
    assert cli("info", "BlazePose").stdout.startswith("BlazePose: an extractor from actiontk")
    loss = cli("info", "FocalLoss").stdout
    assert 'model = dict(loss=dict(type="FocalLoss"))' in loss and "class_counts" not in loss
    assert "Did you mean 'SlowFast'?" in cli.error("info", "slowfast")
