"""No clip or person that a model or its ancestors trained on is scored, whatever becomes of the files."""

import hashlib
import random
import shutil
from pathlib import Path

import pytest
import torch

import actiontk
from actiontk import Record, VideoFile
from actiontk.data.identity import identify
from actiontk.engine.trainer import StreamJob
from actiontk.runs.clip_set import ClipSet
from tests.support.engine import files, train, write_config
from tests.support.runs import BY_PERSON, ONE, PEOPLE, add_clips, add_people, people_in, write_clip

EVERY_CLIP = {"dataset.test_share": 1}


@pytest.fixture
def trained_on(monkeypatch):
    """The bytes of every file that any training has been given."""
    found, run = set(), StreamJob.run

    def record(job, folder, device):
        found.update(clip.sources["skeleton"].path.read_bytes() for clip in job.data["train"].records)
        run(job, folder, device)

    monkeypatch.setattr(StreamJob, "run", record)
    return found


def shake(root, rng):
    """Rename, move, copy and add clips. Return where they are now."""
    for path in sorted(Path(root).rglob("*.npy")):
        new = path.with_name(f"{rng.randrange(10**9)}.npy")
        rng.choice([shutil.move, shutil.move, shutil.copy, lambda *_: None])(path, new)
    for folder in sorted(Path(root).iterdir()):
        for _ in range(3):
            write_clip(folder / f"{rng.randrange(10**9)}.npy", rng.random())
        folder.rename(folder.with_name(rng.choice([str.upper, str.lower])(folder.name)))
    return rng.choice([shutil.move, shutil.copytree])(root, f"{root}+")


@pytest.mark.parametrize("seed", range(3))
def test_no_trained_clip_is_ever_scored(seed, trained_on):
    rng, root, parent = random.Random(seed), "clips", None
    add_clips(range(6), site=seed)

    def scored(result):
        return {Path(root, f"{clip}.npy").read_bytes() for clip in result.scores.ids}

    for run in ("first", "second", "third"):
        options = dict(dataset__root=root, dataset__seed=rng.randrange(5), load_from=parent)
        assert not scored(train(ONE, run, **options)) & trained_on
        root, parent = shake(root, rng), run
        assert not scored(actiontk.test(run, data_root=root)) & trained_on
        result = actiontk.test(run, data_root=root, cfg_options=EVERY_CLIP)
        contents = [path.read_bytes() for path in Path(root).rglob("*.npy")]
        assert scored(result) == set(contents) - trained_on
        assert result.metrics["data"]["left_out"]["trained"] == sum(each in trained_on for each in contents)


def test_a_renamed_class_or_a_list_of_the_same_files_keeps_the_test_clips():
    add_clips(range(10), classes=["sit down", "wave"])
    ids = train(ONE).scores.ids
    Path("clips/sit down").rename("clips/Sit_Down")
    assert sorted(actiontk.test("run").scores.ids) == sorted(
        clip.replace("sit down", "Sit_Down") for clip in ids
    )
    rows = [f"{path},{path.parent.name}" for path in Path("clips").rglob("*.npy")]
    Path("all.csv").write_text("\n".join(["path,label", *rows]))
    result = actiontk.test("run", data_root="all.csv", cfg_options=EVERY_CLIP | {"dataset.type": "ClipList"})
    assert len(result.scores.ids) == len(ids)
    assert f"Left out: {20 - len(ids)} clips that the model had been trained on." in result.caveats


def test_fine_tuning_scores_no_person_that_an_ancestor_knew():
    add_people(PEOPLE[:5])
    train(ONE, "old", dataset__test_groups="anna", **BY_PERSON)
    add_people(PEOPLE[:7], root="later", takes=[2])
    for seed in range(3):
        result = train(
            ONE, f"new{seed}", load_from="old", dataset__root="later", dataset__seed=seed, **BY_PERSON
        )
        assert not people_in(result.scores.ids) & set(PEOPLE[1:5])
        assert result.metrics["data"]["people_held_out"]
        assert actiontk.test(f"new{seed}").scores.ids == result.scores.ids
    result = actiontk.test("old", data_root="later", cfg_options={"dataset.test_groups": ["boris", "goran"]})
    assert people_in(result.scores.ids) == {"goran"}
    assert result.metrics["data"]["left_out"]["trained_group"] == 2


def test_numbered_people_of_unrelated_data_are_scored_with_a_caveat():
    options = {"dataset.group": r"^(s\d)_"}
    add_people(["s1", "s2", "s3"])
    assert train(ONE, **options).caveats == []
    add_people(["s1", "s2", "s3"], root="elsewhere", takes=[2])
    result = actiontk.test("run", data_root="elsewhere", cfg_options=EVERY_CLIP)
    assert len(result.scores.ids) == 6
    assert "Test people may have been seen" in result.caveats[0]


def test_a_segment_is_known_where_it_overlaps(tmp_path):
    (path := tmp_path / "long.mp4").write_text("footage")
    whole = {"video": VideoFile(path)}
    trained = [Record("t", 0, whole, span=span, recording=whole) for span in [(2, 4), (3, 6), (10, 12)]]
    spans = {(0, 2): False, (1, 2.5): True, (6, 10): False, (4.5, 5): True, (11, 99): True, (12, 99): False}
    others = [Record("o", 0, whole, span=span, recording=whole) for span in spans] + [Record("w", 0, whole)]
    identify(trained + others)
    known = ClipSet.from_tensors(ClipSet.of(trained, "video").to_tensors())
    assert [known.has_content(record) for record in others] == [*spans.values(), True]


def test_resume_finds_the_run_of_the_same_data_and_leaves_others_alone():
    config = write_config(ONE, "clips.py")
    for site in "ab":
        add_clips(range(5), f"site_{site}/clips", site=site)

    def resumed(root, work_dir=None):
        return train(config, work_dir, resume=True, dataset__root=root).work_dir.name

    assert resumed("site_a/clips") == "clips"
    before = files("work_dirs/clips"), Path("work_dirs/clips/config.py").read_text()
    assert resumed("site_b/clips") == "clips-2"
    with pytest.raises(actiontk.RunError, match="clips or their labels have changed"):
        resumed("site_b/clips", "work_dirs/clips")
    assert (files("work_dirs/clips"), Path("work_dirs/clips/config.py").read_text()) == before
    shutil.move("site_a", "moved")
    assert resumed("site_a/clips") == resumed("moved/clips") == "clips"


def unfinish(run):
    for name in ("scores.npz", "metrics.json", "skeleton/scores.npz", "skeleton/epoch_2.pth"):
        Path(run, name).unlink()


KEEP = dict(epochs=2, default_hooks__checkpoint__max_keep_ckpts=-1)


def test_swapped_class_folders_are_refused_on_resume():
    add_clips(range(5), "clips/train")
    add_clips([5], "clips/test")
    train(ONE, **KEEP)
    unfinish("run")
    for old, new in ["ac", "ba", "cb"]:
        Path("clips/train", old).rename(Path("clips/train", new))
    with pytest.raises(actiontk.RunError, match="clips or their labels have changed"):
        train(ONE, resume=True, **KEEP)


def test_a_version_1_run_keeps_the_split_that_it_had(monkeypatch):
    add_people(PEOPLE[:6])
    earlier = []

    def earlier_split(splits, share, seed):
        earlier[:] = splits.train[:4] + splits.train[7:]
        return actiontk.Splits(splits.classes, list(earlier), test=splits.train[4:7])

    with monkeypatch.context() as patch:
        patch.setattr(actiontk.Splits, "with_test_split", earlier_split)
        ids = train(ONE, "reference", **KEEP, **BY_PERSON).scores.ids
    shutil.copytree("reference", "run")
    names = [int.from_bytes(hashlib.sha256(clip.id.encode()).digest()[:7], "big") for clip in earlier]
    digest = hashlib.sha256(repr([(clip.id, clip.label) for clip in earlier]).encode()).hexdigest()
    for path in Path("run").rglob("*.pth"):
        content = torch.load(path, weights_only=True)
        del content["meta"]["lineage"]
        content["meta"] |= {"training_clips": torch.tensor(names), "data_digest": digest}
        torch.save(content | {"format_version": 1}, path)
    result = actiontk.test("run")
    assert result.scores.ids == ids
    assert "Test people may have been seen" in result.caveats[0]
    shutil.copytree("clips", "copy")
    copied = actiontk.test("run", data_root="copy", cfg_options=EVERY_CLIP)
    assert copied.metrics["data"]["maybe_trained"] == 9
    unfinish("run")
    assert sorted(train(ONE, resume=True, **KEEP, **BY_PERSON).scores.ids) == sorted(ids)
    old, new = (torch.load(f"{run}/skeleton/epoch_2.pth")["state_dict"] for run in ("reference", "run"))
    torch.testing.assert_close(new, old, rtol=0, atol=0)
