"""Folders of splits and of people, above and below those of the classes."""

import itertools
from pathlib import Path

import pytest

from actiontk import DataError
from tests.support.own_data import from_folder, records, summary
from tests.support.pose import touch


def tree(pattern):
    for label, p, take in itertools.product(["jump", "wave"], range(3), range(2)):
        name, split = ["anna", "ben", "cy"][p], ["train", "train", "test"][p]
        touch(Path("clips"), pattern.format(label=label, p=p, name=name, split=split) + f"/{take}.mp4")


def assert_right(splits):
    assert splits.classes == ["jump", "wave"]
    assert len(records(splits)) == 12
    assert all(splits.classes[record.label] in record.id for record in records(splits))
    assert len({record.group for record in records(splits)}) == 3


@pytest.mark.parametrize(
    "pattern",
    [
        "Person {p}/{label}",
        "{label}/Person {p}",
        "S0{p}/{label}",
        "videos/{label}/p{p}",
        "{split}/subject_{p}/{label}",
        "my data/{split}/{label}/user{p}",
        "subject{p}/{split}/{label}",
        "{label}/{name} at {label}ing",
    ],
)
def test_the_classes_are_found_at_any_level(pattern):
    tree(pattern)
    splits = from_folder()
    assert_right(splits)
    assert "split" not in pattern or all("test" in record.id for record in splits.test)


@pytest.mark.parametrize(("pattern", "level"), [("{name}/{label}", 2), ("{label}/{name}", 1)])
def test_two_readings_are_refused_until_an_option_picks_one(pattern, level):
    tree(pattern)
    with pytest.raises(DataError, match=rf"dataset\.class_level=N.*{level} for jump, wave") as raised:
        from_folder()
    assert f"{3 - level} for anna, ben, cy" in str(raised.value)
    for options in [dict(class_level=level), dict(classes=["jump", "wave"]), dict(group="anna|ben|cy")]:
        assert_right(from_folder(**options))


def test_one_class_spelled_two_ways(tmp_path):
    touch(
        tmp_path / "clips",
        "train/sit down/1.mp4",
        "train/wave/2.mp4",
        "test/sit_down/3.mp4",
        "test/Sit-Down/4.mp4",
    )
    splits = from_folder()
    assert len(splits.classes) == 2
    assert {label for _, label in summary(splits)["test"]} == {splits.classes[0]}
