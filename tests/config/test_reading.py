"""Config files: inheritance, streams, and mistakes in them."""

import random
import shutil
from pathlib import Path

import pytest
from mmengine.config import Config

from actiontk import ConfigError, PluginError
from actiontk.apis.preflight import check_experiment
from actiontk.config.config_file import read_file
from actiontk.config.experiment import Experiment, load_experiment, read_experiment
from actiontk.config.literals import from_source, to_source
from actiontk.config.locate import locate
from actiontk.config.merge import difference, merge
from actiontk.plugins.discovery import discover

BASE = """
frames = 8
model = dict(backbone=dict(type="A", depth=10, inner=dict(x=1, y=2)), cls_head=dict(type="H"))
train_pipeline = [dict(type="S", frames=frames)]
"""


def write(name, text):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def streams_of(text):
    return load_experiment(write("child.py", text), {}).streams


def random_tree(rng, depth=0, types=("A",)):
    tree = {"type": rng.choice(types)} if rng.random() < 0.5 else {}
    for key in rng.sample("abcd", rng.randrange(4)):
        tree[key] = random_tree(rng, depth + 1, types) if key in "ab" and depth < 3 else [rng.randrange(3)]
    return tree


@pytest.mark.parametrize(
    "child",
    [
        "model = dict(backbone=dict(depth=18, inner=dict(x=3)))",
        "model = dict(backbone=dict(type='A', width=4))",
        "model = dict(backbone=dict(_delete_=True, type='B'))",
        "train_pipeline = [dict(type='T')]",
        "test_pipeline = {{_base_.train_pipeline}}",
        "test_pipeline = [dict(type='S', frames={{ _base_.frames }})]",
        "test_pipeline = [dict(type='S', frames=_base_.model.backbone.depth * 2)]",
        "_base_.model.backbone.depth = 50",
        "_base_.train_pipeline[0].frames = 4",
        "import math\nsize = math.isqrt(16)\ntest_pipeline = [dict(type='S', frames=size)]",
    ],
)
def test_inheritance_agrees_with_mmengine(child):
    write("parts/base.py", BASE)
    write("parts/other.py", "train_cfg = dict(max_epochs=3)")
    path = write("child.py", f"_base_ = ['parts/base.py', 'parts/other.py']\n{child}\n")
    theirs = Config.fromfile(path, lazy_import=False).to_dict()
    assert read_file(path) == {key: theirs[key] for key in theirs.keys() - {"frames", "size", "math"}}


def test_merging_agrees_with_mmengine_while_no_type_changes():
    rng = random.Random(0)
    for _ in range(200):
        base, child = random_tree(rng), random_tree(rng)
        assert merge(base, child) == Config._merge_a_into_b(child, base)


def test_merging_a_difference_gives_the_target():
    rng = random.Random(1)
    for _ in range(500):
        base, target = (random_tree(rng, types="AB") for _ in range(2))
        assert merge(base, difference(base, target)) == target
        assert difference(base, base) == {}


def test_a_new_type_drops_the_old_types_options():
    write("base.py", BASE)
    config = read_file(write("child.py", "_base_ = 'base.py'\nmodel = dict(backbone=dict(type='B', k=1))"))
    assert config["model"] == {"backbone": {"type": "B", "k": 1}, "cls_head": {"type": "H"}}


@pytest.mark.parametrize("name", discover().names("config"))
def test_every_packaged_config_works_and_survives_being_saved(name):
    missing = {"dataset.type": "StickFigures"} if name.startswith(("recipe_", "default_")) else {}
    if name in ("recipe_features", "recipe_timeline_features"):
        missing["extractor.type"] = "MotionFeatures"
    experiment = load_experiment(name, missing)
    assert check_experiment(experiment).keys() == experiment.streams.keys()
    saved = write("config.py", to_source(experiment.to_config(), ""))
    assert load_experiment(saved, {}).streams == experiment.streams
    assert Experiment.from_config(name, from_source(saved.read_text())).completed() == experiment


@pytest.mark.parametrize("name", ["stgcn_ntu_cv", "sv_gcn_ntu_cs", "sv_gcn_demo"])
def test_a_packaged_config_can_be_inherited_from_or_copied(name):
    original = load_experiment(name, {}).streams
    assert streams_of(f"_base_ = '{name}'") == original
    assert load_experiment({"_base_": [f"{name}.py"]}, {}).streams == original
    assert load_experiment(Config({"_base_": name}), {}).streams == original
    assert load_experiment(shutil.copy(locate(name), "mine.py"), {}).streams == original


def test_files_as_windows_saves_them():
    text = "_base_ = 'stgcn_ntu_cv'\r\ndataset = dict(root='/données')\r\n"
    Path("MINE.PY").write_bytes(text.encode("utf-8-sig"))
    assert load_experiment("MINE.PY", {}).streams["skeleton"]["dataset"]["root"] == "/données"


def test_a_shared_dataset_replaces_each_streams_own():
    streams = streams_of(
        "dataset = dict(type='NTU', classes=120)\nfusion = dict(type='Max')\n"
        "streams = dict(a='stgcn_ntu_cv', b='densenet3d_kth')"
    )
    assert [stream["dataset"] for stream in streams.values()] == [{"type": "NTU", "classes": 120}] * 2


def test_a_child_changes_the_dataset_of_every_stream():
    for stream in load_experiment("sv_gcn_ntu_cs", {}).streams.values():
        assert stream["dataset"]["protocol"] == "cross_subject"
        assert stream["dataset"]["root"] == str(Path("data/ntu").absolute())


@pytest.mark.parametrize(
    "text",
    [
        "_base_ = 'sv_gcn_demo'\nrandomness = dict(seed=1)\n"
        "streams = dict(video=dict(randomness=dict(seed=2)))",
        "_base_ = 'sv_gcn_demo'\n_base_.randomness.seed = 1\n_base_.streams.video.randomness.seed = 2",
        "_base_ = ['sv_gcn_demo', 'seed.py']\nstreams = dict(video=dict(randomness=dict(seed=2)))",
        "randomness = dict(seed=1)\nfusion = dict(type='Max')\n"
        "streams = dict(skeleton='stgcn_ntu_cv',"
        " video=dict(_base_='slowfast_ntu_cv', randomness=dict(seed=2)))",
    ],
)
def test_what_is_written_inside_a_stream_beats_the_shared_keys(text):
    write("seed.py", "randomness = dict(seed=1)")
    seeds = {name: stream["randomness"]["seed"] for name, stream in streams_of(text).items()}
    assert seeds == {"skeleton": 1, "video": 2}


def test_a_child_can_replace_one_stream_or_all():
    replaced = streams_of("_base_ = 'sv_gcn_ntu_cv'\nstreams = dict(skeleton='stgcn_ntu_cs')")
    assert [s["model"]["backbone"]["type"] for s in replaced.values()] == ["STGCN", "DilatedSlowFast"]
    assert list(streams_of("_base_ = 'sv_gcn_ntu_cv'\nstreams = dict(_delete_=True, a='stgcn_ntu_cs')")) == [
        "a"
    ]


def test_shared_epochs_stretch_each_streams_schedule():
    streams = streams_of("_base_ = 'sv_gcn_ntu_cv'\ntrain_cfg = dict(max_epochs=10)")
    assert streams["skeleton"]["param_scheduler"][0]["milestones"] == [2, 4, 6, 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "train_pipline = []",
            r"child\.py: Unknown config key 'train_pipline'. Did you mean 'train_pipeline'",
        ),
        ("train_pipline = []\ntest_pipeline = train_pipline", "Did you mean 'train_pipeline'"),
        ("train_cfg = dict(max_epoch=3)", "'train_cfg.max_epoch'. Did you mean 'max_epochs'"),
        ("train_cfg = dict(max_epochs='3')", "train_cfg.max_epochs must be int, not '3'"),
        ("frames = 4", "Unknown config key 'frames'"),  # It would not change the base's pipeline.
        ("model = dict(backbone=object())", "model.backbone must be a number"),
        ("x = 1\nmodel = dict(a=y)", r"child\.py, line 3, cannot be read. NameError"),
        ("model = dict(", "SyntaxError.*line 2"),
        ("streams = dict()", "streams are empty"),
        ("streams = ['stgcn_ntu_cv']", "streams must be dict"),
        ("streams = dict(a=3)", "'a' must be a dict, or a config's path"),
        ("streams = {'../a': 'stgcn_ntu_cv'}", "A stream's name is letters"),
        ("streams = dict(a='sv_gcn_demo')", "'a' must be a single-stream config"),
        ("streams = dict(a='child.py')", "inherits from itself"),
        ("streams = dict(a=dict(modle={}))", "'streams.a.modle'. Did you mean 'model'"),
    ],
)
def test_mistakes_are_named(text, message):
    write("base.py", BASE)
    with pytest.raises(ConfigError, match=message):
        read_experiment(write("child.py", f"_base_ = 'base.py'\n{text}"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("_base_ = 'child.py'", "inherits from itself"),
        ("_base_ = 'stgcn_ntu_vc'", "Did you mean 'stgcn_ntu_c"),
        ("_base_ = 'child'", "Did you mean 'child.py'"),
        ("_base_ = [3]", "_base_ must be a config's path"),
        ("_base_ = ['a' + '.py']", "write _base_ as plain text"),
        ("", "lacks 'dataset'"),
        ("streams = dict(a='stgcn_ntu_cv', b='stgcn_ntu_cv')", "needs a fusion"),
    ],
)
def test_incomplete_configs_are_refused(text, message):
    with pytest.raises(ConfigError, match=message):
        streams_of(text)


def test_a_failing_custom_import_gives_its_real_cause(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    write("my_parts.py", "import a_missing_dependency")
    with pytest.raises(PluginError, match=r"'my_parts' failed.*a_missing_dependency"):
        streams_of("_base_ = 'stgcn_ntu_cv'\ncustom_imports = dict(imports=['my_parts'])")
