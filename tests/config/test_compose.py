"""``compose``, and what every command promises."""

import json
import shutil
from pathlib import Path

import pytest

import actiontk
from actiontk import BACKBONES, Backbone, Video
from actiontk.cli import main
from actiontk.config.experiment import flag_options, load_experiment
from actiontk.config.literals import from_source
from actiontk.config.stream_spec import StreamSpec
from tests.support.compose import register
from tests.support.helpers import TINY, as_arguments

KTH = ["compose", "--dataset", "KTH"]
STREAMS = ["compose", "--stream", "skeleton=stgcn_ntu_cv", "--stream", "video=densenet3d_spp_kth"]


def written(name="out.py"):
    return from_source(Path(name).read_text())


def streams(config="out.py", **options):
    return load_experiment(config, options).streams


def test_named_components_give_a_short_config_that_stands_alone(cli):
    Path("kth").mkdir()
    names = ["--backbone", "DilatedSlowFast", "--head", "SPPHead"]
    result = cli(*KTH, *names, "--data-root", "kth", "-o", "out.py")
    text, config = Path("out.py").read_text(), written()
    assert text.startswith('"""DilatedSlowFast with SPPHead on KTH."""')
    assert len(text.splitlines()) < 35
    assert text in result.stdout
    assert config["dataset"] == {"type": "KTH", "root": str(Path("kth").absolute())}
    assert config["model"]["backbone"] == {"type": "DilatedSlowFast"}
    assert config["model"]["cls_head"] == {"type": "SPPHead"}
    assert not {"_base_", "default_hooks"} & config.keys()


@pytest.mark.parametrize("recipe", ["recipe_skeleton", "recipe_video", "recipe_densenet3d"])
def test_a_recipes_own_backbone_gets_the_whole_recipe_and_the_options(recipe):
    (plain,) = streams(recipe, dataset={"type": "NTU"}).values()
    options = {"cfg_options": {"dataset.classes": 120}, "epochs": 7, "batch_size": 3}
    config = actiontk.compose("out.py", dataset="NTU", backbone=plain["model"]["backbone"]["type"], **options)
    assert streams() == streams(config) == streams(recipe, dataset={"type": "NTU"}, **flag_options(**options))


def test_a_composed_config_trains_as_it_is(cli):
    names = ["--dataset", "StickFigures", "--backbone", "STGCN"]
    cli("compose", *names, "--epochs", 1, *as_arguments(TINY), "-o", "configs/out.py")
    result = cli.json("train", "configs/out.py", "--device", "cpu")
    assert result["result"]["clips"] == 2 * len(result["result"]["classes"])
    assert json.loads(Path("work_dirs/out/metrics.json").read_text()) == result


def test_a_head_that_needs_one_size_gets_it_from_clips_of_any_shape():
    shapes = set()
    for dataset in ("KTH", "NTU", "StickFigures"):
        (stream,) = streams(
            actiontk.compose(dataset=dataset, backbone="DenseNet3D", head="FlattenHead")
        ).values()
        shapes.update(StreamSpec(stream).inputs())
    assert len(shapes) == 1


def test_a_data_set_alone_gets_a_stream_for_each_kind_of_clip():
    assert list(streams(actiontk.compose(dataset="NWUCLA"))) == ["skeleton"]
    assert actiontk.compose(dataset="UTDMHAD", fusion="Max", epochs=3) == {
        "dataset": {"type": "UTDMHAD"},
        "train_cfg": {"max_epochs": 3},
        "streams": {"skeleton": "recipe_skeleton", "video": "recipe_video"},
        "fusion": {"type": "Max"},
    }


def test_from_a_config_only_the_changes_are_written(cli):
    cli("compose", "--from", "stgcn_ntu_cv", "--backbone", "NonLocalSTGCN", "--epochs", 50, "-o", "out.py")
    assert written() == {
        "_base_": ["stgcn_ntu_cv"],
        "model": {"backbone": {"type": "NonLocalSTGCN"}},
        "param_scheduler": [{"type": "MultiStepLR", "milestones": [10, 20, 30, 40], "gamma": 0.1}],
        "train_cfg": {"max_epochs": 50},
    }


@pytest.mark.parametrize(
    ("base", "options"),
    [
        ("sv_gcn_demo", {}),
        ("sv_gcn_demo", {"train_cfg.max_epochs": 3, "streams.video.model.backbone.width": 8}),
        ("sv_gcn_demo", {"streams.video.train_cfg.max_epochs": 3, "param_scheduler.0.start_factor": 0.5}),
        ("sv_gcn_demo", {"dataset.type": "UTDMHAD", "streams.video.dataset.video": "color"}),
        ("sv_gcn_demo", {"fusion": {"type": "WeightedSum", "weights": [2, 1]}, "work_dir": "there"}),
        ("sv_gcn_utd", {"dataset": {"_delete_": True, "type": "UTDMHAD"}}),
        (
            "densenet3d_spp_demo",
            {"model.cls_head.pooling": "max", "dataset.type": "KTH", "work_dir": "there"},
        ),
    ],
)
def test_a_config_composed_from_another_means_the_same_as_its_overrides(base, options):
    actiontk.compose("out.py", base=base, cfg_options=options)
    composed, expected = load_experiment("out.py", {}), load_experiment(base, options)
    assert vars(composed) == vars(expected) | {"name": "out"}


def test_streams_are_referred_to_and_share_one_data_set(cli):
    result = cli(*STREAMS, "--dataset", "NTU", "--fusion", "Product", "-o", "out.py")
    assert written() == {
        "dataset": {"type": "NTU", "root": "data/ntu", "protocol": "cross_view"},
        "streams": {"skeleton": "stgcn_ntu_cv", "video": "densenet3d_spp_kth"},
        "fusion": {"type": "Product"},
    }
    assert "differ" not in result.stderr
    assert "data sets differ" in cli(*STREAMS).stderr


def test_a_config_moves_with_the_files_that_it_names():
    actiontk.compose("project/a.py", dataset="StickFigures", backbone="STGCN")
    parts = {"joint": "project/a.py", "bone": Path("project/a.py")}
    bones = {"streams.bone.model.cls_head.dropout": 0.25}
    config = actiontk.compose("project/more/two.py", streams=parts, cfg_options=bones)
    actiontk.compose("project/child.py", base="project/more/two.py")
    expected = streams(config)
    assert [stream["model"]["cls_head"].get("dropout") == 0.25 for stream in expected.values()] == [
        False,
        True,
    ]
    shutil.move("project", "elsewhere")
    assert streams("elsewhere/more/two.py") == streams("elsewhere/child.py") == expected


def test_without_a_file_the_config_is_printed(cli):
    text, value = cli(*KTH).stdout, cli.json(*KTH)
    assert json.loads(json.dumps(from_source(text))) == value
    assert not list(Path().iterdir())


def test_an_existing_file_is_never_overwritten(cli):
    Path("out.py").write_text("mine")
    assert "out.py exists" in cli.error(*KTH, "-o", "out.py")
    assert Path("out.py").read_text() == "mine"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["compose"], "Give a data set (--dataset), a config (--from) or streams"),
        (["compose", "--dataset", "kth"], "Did you mean 'KTH'?"),
        ([*KTH, "--backbone", "SlowFats"], "Did you mean 'SlowFast'?"),
        ([*KTH, "--backbone", "STGCN"], "STGCN reads skeleton clips, but KTH has only video clips; use "),
        ([*KTH, "--head", "SPP_Head"], "Did you mean 'SPPHead'?"),
        ([*KTH, "--fusion", "Max"], "Max fuses several streams"),
        ([*KTH, "--cfg-options", "dataset.rot=x"], "KTH has no option 'rot'. Did you mean 'root'?"),
        ([*KTH, "--cfg-options", "model.backbone.in_channels=3"], "it follows from the data"),
        ([*KTH, "--cfg-options", "model.backbone=3"], "model.backbone must be dict"),
        ([*KTH, "--cfg-options", "dataset=3"], "3 has no part named 'type'"),
        (["compose", "--from", "recipe_video"], "lacks 'dataset'"),
        (["compose", "--from", "stgcn_ntu_cv", "--backbone", "SlowFast"], "works on skeleton clips"),
        ([*STREAMS, "--from", "stgcn_ntu_cv"], "not from both"),
        ([*STREAMS, "--fusion", "WeightedSum", "--cfg-options", "fusion.weights=[1]"], "one weight for each"),
    ],
)
def test_a_mistake_gets_one_plain_line_and_no_file(cli, args, message):
    error = cli.error(*args, "--json", "-o", "out.py")
    assert message in error
    assert error.count("\n") == 1
    assert not list(Path().iterdir())


def test_a_new_kind_of_clip_is_told_to_bring_a_recipe(cli, monkeypatch):
    class Radar(Video):
        kind = "radar"

    class RadarNet(Backbone):
        accepts = Radar

    register(monkeypatch, BACKBONES, RadarNet)
    assert "'recipe_radar'" in cli.error(*KTH, "--backbone", "RadarNet")
    assert "'recipe_radar'" in cli(*KTH, "--backbone", "RadarNet", "--matrix").stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["compose", "--backbon", "STGCN"], "--backbone"),
        (["train", "x", "--epoch", "3"], "--epochs"),
        (["compos"], "compose"),
        ([*KTH, "--cfg-options", "width"], "'width' is not of the form KEY=VALUE"),
        ([*KTH, "--epochs", "0"], "not in the range"),
        ([*STREAMS, "--stream", "video=x"], "a name of its own"),
        (["compose", "--matrix", "--fusion", "Max"], "--matrix writes no config"),
    ],
)
def test_a_mistyped_command_line_is_refused_with_the_nearest_valid_one(cli, args, message):
    result = cli(*args, status=2)
    assert message in result.stderr.partition("Error: ")[2]
    assert result.stdout == ""


def test_debug_gives_the_traceback(cli):
    for args in (["--debug", "compose"], ["compose", "--debug"]):
        with pytest.raises(actiontk.ConfigError):
            cli(*args)


@pytest.mark.parametrize("command", sorted(main.commands))
def test_every_command_takes_json(cli, command):
    assert "--json" in cli(command, "--help").stdout


def test_what_a_config_prints_does_not_spoil_the_json(cli, capfd):
    native = "import os\nos.system('echo native')"
    Path("noisy.py").write_text(f"_base_ = 'densenet3d_spp_demo'\nprint('hello')\n{native}")
    result = cli("compose", "--from", "noisy.py", "--json")
    assert json.loads(result.stdout) == {"_base_": [str(Path("noisy.py").absolute())]}
    assert "hello" in result.stderr
    out, err = capfd.readouterr()
    assert out == "" and "native" in err
