"""Third-party plugins, sound and broken."""

import json
import shutil
from pathlib import Path

import pytest

import actiontk
from actiontk import BACKBONES, FUSIONS, PluginError, testing
from tests.support.plugin import forget, site_fixture  # noqa: F401

SOUND = """
import actiontk
class {name}(actiontk.Fusion):
    '''Trust the first stream.'''
    def __call__(self, probabilities):
        return probabilities[0]
"""
# The source of a backbone, what its message says, and what doctor's cure says.
BROKEN = {
    "raises": ("raise RuntimeError('no licence')", "RuntimeError: no licence", "pip uninstall acme-nets"),
    "exits": ("import sys; sys.exit(3)", "SystemExit: 3", "pip uninstall acme-nets"),
    "syntax": ("class Acme(:", "SyntaxError", "pip uninstall acme-nets"),
    "dependency": ("import absent_library.nn", "No module named 'absent_library'", "'absent_library'"),
    "no class": ("", "has no attribute 'Acme'", "pip uninstall acme-nets"),
    "wrong base": ("class Acme: pass", "must subclass actiontk.Backbone", "pip uninstall acme-nets"),
    "unfinished": ("import actiontk\nclass Acme(actiontk.Backbone): pass", "must define accepts", "Fix"),
}
PIPELINE = [dict(type="UniformSample", frames=8)]


def faults(cli, status):
    findings = json.loads(cli("doctor", "--json", status=status).stdout)
    return [finding for finding in findings if "acme" in finding["name"] + finding["detail"]]


@pytest.mark.parametrize(("source", "cause", "cure"), BROKEN.values(), ids=BROKEN)
def test_a_broken_plugin_breaks_only_its_own_runs(site, cli, tiny_run, source, cause, cure):
    site.install("acme-nets", source, backbones=["Acme"])
    assert {"Acme", "STGCN"} <= {row["name"] for row in cli.json("list", "backbones")}
    assert cli.json("info", "Acme")["distribution"] == "acme-nets"
    assert cli.json("fuse", tiny_run)["clips"] == 16

    message = cli.error("train", "stgcn_ntu_cv", "--cfg-options", "model.backbone.type=Acme")
    assert "'Acme' from acme-nets 1.2" in message and cause in message and message.count("\n") == 1
    # A message that lists the fitting backbones has to load them all.
    message = cli.error("train", "stgcn_ntu_cv", "--cfg-options", "dataset.type=KTH")
    assert "DenseNet3D" in message and "Acme" not in message

    (finding,) = faults(cli, status=1)
    assert finding["status"] == "problem" and cause in finding["detail"] and cure in finding["cure"]


def test_a_dependency_that_only_the_constructor_needs(site):
    source = SOUND.format(name="Late") + "    def __init__(self): import absent_library"
    site.install("acme-late", source, fusions=["Late"])
    with pytest.raises(PluginError, match=r"'Late' from acme-late 1\.2 .*'absent_library'"):
        FUSIONS.build(dict(type="Late"))


def test_an_abstract_class_is_named_with_what_it_lacks(site):
    site.install("acme", "import actiontk\nclass Half(actiontk.Fusion): pass", fusions=["Half"])
    with pytest.raises(PluginError, match=r"'Half' from acme 1\.2 must define __call__"):
        FUSIONS.build(dict(type="Half"))


@pytest.mark.parametrize("decorator", ["", "actiontk.FUSIONS.register_module(module=Max, force=True)"])
def test_a_built_in_keeps_its_name(site, cli, decorator):
    site.install("acme", SOUND.format(name="Max") + decorator, fusions=["Max"])
    site.install("acme-configs", "dataset = dict(type='KTH')", configs=["sv_gcn_demo"])
    assert FUSIONS.require("acme.Max").__module__ == "acme"
    assert FUSIONS.require("Max").__module__.startswith("actiontk_zoo.")
    assert cli.json("info", "sv_gcn_demo")["distribution"] == "actiontk"
    assert {"Max", "acme.Max"} <= {row["name"] for row in cli.json("list", "fusions")}
    cures = [finding["cure"] for finding in faults(cli, status=0) if finding["status"] == "warning"]
    assert cures == ["To use this one, write acme.Max.", "To use this one, write acme-configs.sv_gcn_demo."]


def test_register_module_adds_a_name_but_never_takes_one(monkeypatch):
    monkeypatch.setattr(BACKBONES, "module_dict", {})

    @BACKBONES.register_module()
    class Mine(actiontk.Backbone):
        accepts = actiontk.Video

    assert BACKBONES.require("Mine") is Mine and "Mine" in BACKBONES.names()
    with pytest.raises(PluginError, match="already a backbone 'STGCN' from actiontk"):
        BACKBONES.register_module("STGCN", module=Mine, force=True)


def test_the_user_chooses_between_rivals(site, cli, tiny_run):
    for name in "acme-one", "acme-two":
        site.install(
            name,
            SOUND.format(name="First") + "actiontk.FUSIONS.register_module(module=First)",
            fusions=["First"],
        )
    assert FUSIONS.require("Acme_Two.First").__module__ == "acme_two"
    result = cli.json("fuse", tiny_run, "--fusion", "acme-one.First")
    assert result["confusion"] == result["streams"]["skeleton"]["confusion"]
    assert "Write 'acme-one.First' or 'acme-two.First'" in cli.error("fuse", tiny_run, "--fusion", "First")


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("entry_points.txt", b"[actiontk.fusions]\nFirst\n", ""),
        ("entry_points.txt", b"[actiontk.fusions]\nFirst = not a module\n", "MODULE:CLASS"),
        ("entry_points.txt", b"[actiontk.fusions]\nFirst = .acme:First\n", "MODULE:CLASS"),
        ("entry_points.txt", b"[actiontk.fusions]\n\xff\xfe = acme:First\n", "utf-8"),
        ("METADATA", b"", "lacks a name"),
    ],
)
def test_malformed_metadata_hides_only_its_own_components(site, cli, tiny_run, file, content, cause):
    metadata = site.install("acme", SOUND.format(name="First"), fusions=["First"])
    (metadata / file).write_bytes(content)
    listed = cli("list", "fusions")
    assert "SoftmaxSum" in listed.stdout and "First" not in listed.stdout
    assert str(metadata) in listed.stderr and cause in listed.stderr
    assert str(metadata) in cli.error("fuse", tiny_run, "--fusion", "First")
    assert [finding["status"] for finding in faults(cli, status=1)] == ["problem"]


@pytest.mark.parametrize("source", ["model = undefined", "raise SystemExit"])
def test_doctor_reads_a_plugins_configs(site, cli, source):
    site.install("acme", source, configs=["acme_recipe"])
    (finding,) = faults(cli, status=1)
    assert finding["name"] == "plugin acme" and finding["status"] == "problem"


def test_a_new_kind_of_clip_fuses_with_a_built_in_stream(site, cli):
    source = (Path(__file__).parents[1] / "support" / "inertial_plugin.py").read_text()
    metadata = site.install("acme-wearables", source, backbones=["InertialNet"], datasets=["Wearables"])
    testing.check_dataset("Wearables")
    testing.check_model(
        "InertialNet", "AverageHead", actiontk.DATASETS.build(dict(type="Wearables")).examples()[1]
    )
    config = dict(
        dataset=dict(type="Wearables"),
        streams=dict(
            skeleton=dict(model=dict(backbone=dict(type="STGCN", width=8, depths=[1]))),
            inertial=dict(model=dict(backbone=dict(type="InertialNet"))),
        ),
        fusion=dict(type="Product"),
        model=dict(cls_head=dict(type="AverageHead")),
        train_pipeline=PIPELINE,
        test_pipeline=PIPELINE,
        train_dataloader=dict(batch_size=8),
        optim_wrapper=dict(optimizer=dict(type="Adam", lr=0.03)),
        train_cfg=dict(max_epochs=8),
    )
    metrics = actiontk.train(config, work_dir="run", device="cpu").metrics
    assert [stream["top1"] for stream in metrics["streams"].values()] == [0.5, 0.5]
    assert metrics["result"]["top1"] == 1
    assert "No player for inertial clips" in actiontk.write_report("run/inertial").read_text("utf-8")

    shutil.rmtree(metadata)
    forget()
    assert "needs the plugin acme-wearables (it was made with 1.2). Install it." in cli.error("test", "run")
