"""A folder or a file of clips in place of a config."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import actiontk
from actiontk import DATASETS, ActionDataset, ConfigError, DataError, Record, Splits
from actiontk.apis.resolve import fetch_weights, resolve
from actiontk.config.experiment import load_experiment
from tests.support.compose import blank_video, register
from tests.support.helpers import numbered_frames, person, write_video

ONE_MODEL = {"_base_": "recipe_video"}


class Counted(ActionDataset):
    """Reads NAME.count, a file that holds its number of training clips."""

    def __init__(self, root: str, both: bool = False):
        self.root, self.both = Path(root), both

    @classmethod
    def options_for(cls, path):
        return {"root": str(path)} if path.suffix == ".count" else None

    def examples(self):
        return DATASETS.build({"type": "StickFigures"}).examples() if self.both else [blank_video()]

    def splits(self, kinds):
        return Splits(["a"], [Record(str(number), 0, {}) for number in range(int(self.root.read_text()))])


@pytest.fixture
def counted(monkeypatch):
    register(monkeypatch, DATASETS, Counted)
    Path("mine.count").write_text("500")
    return "mine.count"


@pytest.fixture
def clips():
    for label in ("sit", "walk"):
        for take in range(5):
            write_video(Path("my clips", label, f"{label}{take}.mp4"), numbered_frames(4 + take))
    return "my clips"


def recipe(kind, **options):
    return load_experiment(f"recipe_{kind}", {"dataset.type": "KTH"} | options).streams[kind]


def test_a_config_is_just_loaded_and_a_packaged_name_wins_over_a_folder():
    Path("sv_gcn_demo").mkdir()
    options = {"train_cfg.max_epochs": 2}
    assert resolve("sv_gcn_demo", options) == load_experiment("sv_gcn_demo", options)
    assert resolve({"_base_": "sv_gcn_demo"}, {}).streams == load_experiment("sv_gcn_demo", {}).streams


def test_each_kind_of_clip_gets_its_recipe(counted, capsys):
    experiment = resolve(counted, {"dataset.both": True})
    dataset = {"type": "Counted", "root": str(Path(counted).absolute()), "both": True}
    assert experiment.streams == {kind: recipe(kind) | {"dataset": dataset} for kind in ("skeleton", "video")}
    assert (experiment.name, experiment.fusion) == ("mine", {"type": "SoftmaxSum"})
    said = capsys.readouterr().err
    assert all(stream["model"]["backbone"]["type"] in said for stream in experiment.streams.values())


def test_videos_alone_get_the_default_of_several_streams(counted):
    experiment = resolve(counted, {})
    assert experiment.fusion == {"type": "FittedProduct"}
    extractors = {name: stream["extractor"] for name, stream in experiment.streams.items()}
    assert list(extractors) == ["skeleton", "appearance", "motion", "direction"]
    # Equal settings are what lets streams share a result.
    assert extractors["appearance"]["person"] == extractors["skeleton"]
    assert extractors["motion"] == extractors["direction"]


@pytest.mark.parametrize(
    "options",
    [
        ONE_MODEL,
        {"model.backbone.pretrained": None},
        {"model.backbone.type": "ResNet3D"},
        {"model.cls_head.type": "SPPHead"},
        {"train_pipeline.UniformSample.frames": 4},
        {"load_from": "earlier"},
        {"load_from": "earlier/video"},
        {"load_from": "earlier/video/epoch_1.pth"},
    ],
)
def test_options_about_one_model_select_the_recipe(counted, options):
    Path("earlier/video").mkdir(parents=True)
    Path("earlier/video/epoch_1.pth").touch()
    (stream,) = resolve(counted, options, "cpu").streams.values()
    assert stream["model"]["backbone"]["type"] == "ResNet3D"


def test_all_missing_weights_are_named_at_once_with_a_way_to_go_on(counted, monkeypatch):
    def missing(self):
        raise DataError(f"Fetch {type(self).__name__}.")

    for name in ("BlazePose", "PretrainedFeatures"):
        monkeypatch.setattr(actiontk.EXTRACTORS.require(name), "weights", missing)
    with pytest.raises(DataError, match=r"^Fetch BlazePose.\nFetch PretrainedFeatures.\n.*") as caught:
        fetch_weights(resolve(counted, {}), counted)
    key, value = str(caught.value).split()[-1].removesuffix(".").split("=")
    fetch_weights(resolve(counted, {key: value}), counted)


@pytest.mark.parametrize(("count", "factor"), [(0, 4), (9, 4), (125, 2), (2000, 0.5), (50_000, 0.25)])
def test_epochs_suit_the_size_of_the_data_and_the_schedule_follows(counted, count, factor):
    Path(counted).write_text(str(count))
    stream = resolve(counted, ONE_MODEL).streams["video"]
    epochs = stream["train_cfg"]["max_epochs"]
    assert 0 <= epochs - recipe("video")["train_cfg"]["max_epochs"] * factor < 1
    assert stream["param_scheduler"] == recipe("video", **{"train_cfg.max_epochs": epochs})["param_scheduler"]


def test_given_epochs_win(counted):
    Path(counted).write_text("9")
    given = resolve(counted, {"train_cfg.max_epochs": 3}).streams.values()
    assert {stream["train_cfg"]["max_epochs"] for stream in given} == {3}
    streams = resolve(counted, {"dataset.both": True, "streams.video.train_cfg.max_epochs": 3}).streams
    scaled = 4 * recipe("skeleton")["train_cfg"]["max_epochs"]
    assert [stream["train_cfg"]["max_epochs"] for stream in streams.values()] == [scaled, 3]


@pytest.mark.parametrize("options", [{}, ONE_MODEL, {"dataset.both": True}])
def test_compose_saves_the_same_default(counted, options):
    Path(counted).write_text("90")
    actiontk.compose("configs/mine.py", base=counted, cfg_options=options)
    assert load_experiment("configs/mine.py", {}) == resolve(counted, options)


@pytest.mark.parametrize(
    "error", [RuntimeError("no licence"), DataError("no licence"), SystemExit("no licence")]
)
def test_a_broken_plugin_is_heard_of_only_when_nothing_else_reads_the_path(counted, monkeypatch, error):
    class Broken(Counted):
        @classmethod
        def options_for(cls, path):
            raise error

    register(monkeypatch, DATASETS, Broken)
    assert resolve(counted, {}).streams["motion"]["dataset"]["type"] == "Counted"
    Path("notes.doc").touch()
    with pytest.raises(actiontk.ActionTKError, match="no licence"):
        resolve("notes.doc", {})


def test_the_user_chooses_between_rival_plugins(counted, monkeypatch):
    register(monkeypatch, DATASETS, type("Rival", (Counted,), {}))
    with pytest.raises(ConfigError, match=r"Counted and Rival can read mine\.count"):
        resolve(counted, {})
    assert resolve(counted, {"dataset.type": "Rival"}).streams["motion"]["dataset"]["type"] == "Rival"


def test_a_file_that_nothing_reads_is_refused():
    Path("config.yaml").touch()
    with pytest.raises(ConfigError, match=r"config\.yaml is not a config \(a \.py file\)"):
        resolve("config.yaml", {})


def test_a_run_is_explained(tiny_run):
    for folder in (tiny_run, tiny_run / "video"):
        with pytest.raises(ConfigError, match=f"(?s)holds a run.*--work-dir {tiny_run} --resume"):
            resolve(folder, {})
    with pytest.raises(ConfigError, match=r"is a checkpoint.*--load-from"):
        resolve(next(tiny_run.glob("video/*.pth")), {})


def test_a_folder_of_videos_is_only_read_and_gives_one_result_however_it_is_named(clips, monkeypatch):
    shutil.copy(actiontk.__file__, Path(clips, "config.py"))  # This alone does not make it a run.
    before = sorted(Path().rglob("*"))
    experiment = resolve(clips, {})
    assert (experiment.name, experiment.streams["motion"]["dataset"]["type"]) == (clips, "ClipFolder")
    assert resolve(f"./{clips}/", {}) == resolve(Path(clips).absolute(), {}) == experiment
    assert sorted(Path().rglob("*")) == before
    monkeypatch.chdir(clips)
    assert resolve(".", {}) == experiment


def test_a_plugin_takes_a_folder_from_a_built_in_only_when_named(clips, monkeypatch, capsys):
    Path("few.count").write_text("5")
    greedy = type("Greedy", (Counted,), {"options_for": staticmethod(lambda path: {"root": "few.count"})})
    register(monkeypatch, DATASETS, greedy)
    assert resolve(clips, {}).streams["motion"]["dataset"]["type"] == "ClipFolder"
    assert "ClipFolder and Greedy can read" in capsys.readouterr().err
    named = resolve(clips, {"dataset.type": "Greedy", "train_cfg.max_epochs": 1})
    assert named.streams["motion"]["dataset"]["type"] == "Greedy"


def test_a_list_with_both_columns_trains_two_streams_and_resumes(cli):
    rows, rng = ["video,skeleton,label"], np.random.default_rng(0)
    for number in range(6):
        write_video(Path(f"{number}.mp4"), numbered_frames(4 + number))
        np.save(f"{number}.npy", person(4 + number, rng))
        rows.append(f"{number}.mp4,{number}.npy,{'ab'[number % 2]}")
    Path("both.csv").write_text("\n".join(rows))
    command = ["train", "both.csv", "--epochs", 1, "--device", "cpu", "--cfg-options", "dataset.layout=ntu25"]
    command.append("streams.video.model.backbone.pretrained=None")
    result = cli.json(*command)
    assert (list(result["streams"]), result["fusion"]) == (["skeleton", "video"], {"type": "SoftmaxSum"})
    assert cli(*command, "--resume").stderr.count("already finished") == 2
    assert [path.name for path in Path("work_dirs").iterdir()] == ["both"]


@pytest.mark.parametrize(("device", "side"), [("cpu", 112), ("cuda", 224)])
def test_the_default_is_sized_for_the_device(counted, device, side):
    composed = actiontk.compose(dataset="KTH", device=device)
    for stream in (composed, resolve(counted, {"model.backbone.type": "ResNet3D"}, device).streams["video"]):
        assert stream["train_pipeline"][-1]["size"] == stream["test_pipeline"][-1]["size"] == side
