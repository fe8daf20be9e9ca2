"""Drawing a test split, and folds."""

import random
from collections import Counter
from dataclasses import dataclass

import pytest

from actiontk import Record, Source, Splits
from actiontk.data.folds import fold_numbers
from actiontk.data.problems import summarise


@dataclass(frozen=True)
class Footage(Source):
    content: str

    def read(self):
        raise NotImplementedError


def clip(name, label=0, group=None, content=None, **segment):
    return Record(name, label, {"video": Footage(content or name)}, group, **segment)


def tested(records, seed=0):
    return {record.id for record in Splits("abc", records).with_test_split(0.2, seed).test}


tested.__test__ = False


def people(names):
    return [clip(f"{name} {label}", label, name) for name in names for label in range(3)]


def test_added_people_move_no_training_clip_into_the_test_split():
    rng, moved, shares = random.Random(0), 0, []
    for _ in range(200):
        names = ["".join(rng.choices("abcdefgh", k=8)) for _ in range(11)]
        before, after = tested(people(names[:9])), tested(people(names))
        moved += bool({record.id for record in people(names[:9])} & after - before)
        shares.append(len(before) / 27)
    assert moved <= 2  # Only where the limit on the share had kept somebody in training.
    assert sum(shares) / len(shares) == pytest.approx(0.2, abs=0.04)
    assert min(shares) > 0 and max(shares) <= 0.6


def test_numbered_people_give_nearly_the_share_and_seeds_take_turns():
    records = people([f"s{number}" for number in range(1, 41)])
    sides = [tested(records, seed) for seed in range(5)]
    assert all(7 <= len(side) / 3 <= 9 for side in sides)
    assert sorted(name for side in sides for name in side) == sorted(record.id for record in records)


def test_without_groups_content_decides_and_names_do_not():
    records = [clip(f"c{number}", number % 3) for number in range(90)]
    renamed = [clip(f"new {record.id}", record.label, content=record.id) for record in records[::-1]]
    assert {f"new {name}" for name in tested(records)} == tested(renamed)
    more = [clip(f"c{number}", number % 3) for number in range(150)]
    assert tested(more) & {record.id for record in records} == tested(records)


def test_copies_and_segments_of_a_recording_stay_together():
    copies = [clip(f"{number} {copy}", content=f"c{number}") for number in range(20) for copy in range(2)]
    segments = [
        clip(f"r{number} {start}", 1, span=(start, start + 1), recording={"video": Footage(f"r{number}")})
        for number in range(20)
        for start in range(2)
    ]
    sizes = Counter(name.split()[0] for name in tested(copies + segments))
    assert set(sizes.values()) == {2}


def test_validation_takes_the_nearest_share_and_seeds_differ():
    records = people("abcde")
    held = [Splits("abc", records).hold_out(0.2, seed).val for seed in range(5)]
    assert sorted(record.group for val in held for record in val) == sorted("abcde" * 3)
    # Each person lacks a class, and has few clips of the others.
    uneven = [record for number, record in enumerate(people("abcde")) if number % 4]
    assert len({record.group for record in Splits("abc", uneven).hold_out(0.2).val}) == 1


def test_folds_keep_groups_whole_and_classes_even():
    rng = random.Random(0)
    for _ in range(50):
        count = rng.randrange(2, 6)
        records = [clip(f"c{n}", rng.randrange(3), rng.choice([None, *"pqrs"])) for n in range(40)]
        folds = fold_numbers(records, count)
        assert set(folds) == set(range(count))
        pairs = {(record.group, fold) for record, fold in zip(records, folds, strict=True) if record.group}
        assert len(pairs) == len({group for group, _ in pairs})
    ungrouped = [clip(f"c{number}", number % 3) for number in range(36)]
    cells = Counter(zip(fold_numbers(ungrouped, 4), (record.label for record in ungrouped), strict=True))
    assert set(cells.values()) == {3}


def test_many_problems_are_summarised_by_kind():
    problems = [f"list.csv, line {n}: there is no file clips/{n}.mp4." for n in range(20_000)]
    lines = summarise([*problems, "list.csv, line 7: it has no label."])
    assert lines[:4] == [*problems[:3], "... and 19,997 more like these."]
    assert "it has no label" in lines[4] and len(lines) == 6
