"""Holding a validation split out of the training clips."""

import random
from collections import Counter

import pytest

from actiontk import ConfigError, DataError, Record, Splits


def splits_of(clips):
    """Make training clips from (label, group) pairs."""
    return Splits(
        list("abcde"), [Record(f"c{i}", label, {}, group) for i, (label, group) in enumerate(clips)]
    )


def labels(records):
    return Counter(record.label for record in records)


def test_without_groups_each_class_gives_its_share():
    held = splits_of([(0, None)] * 50 + [(1, None)] * 10 + [(2, None)] * 2 + [(3, None)]).hold_out(0.2)
    assert labels(held.val) == {0: 10, 1: 2, 2: 1}


def test_people_move_whole():
    held = splits_of([(label, f"p{person}") for label in range(5) for person in range(10)]).hold_out(0.2)
    assert sorted(Counter(record.group for record in held.val).values()) == [5, 5]


def test_groups_within_classes_are_stratified():
    clips = [(label, f"{label}-{video}") for label in range(5) for video in range(5) for _ in range(3)]
    assert labels(splits_of(clips).hold_out(0.2).val) == dict.fromkeys(range(5), 3)


@pytest.mark.parametrize("big", "abcde")
def test_the_share_is_one_of_clips_not_of_groups(big):
    clips = [(0, group) for group in "abcde" for _ in range(80 if group == big else 5)]
    assert len(splits_of(clips).hold_out(0.2).val) == 20


def test_no_group_is_on_both_sides_no_class_is_lost_and_order_does_not_matter():
    rng = random.Random(0)
    for _ in range(200):
        groups = [None, None, *(f"g{number}" for number in range(rng.randrange(12)))]
        splits = splits_of([(rng.randrange(5), rng.choice(groups)) for _ in range(rng.randrange(30, 60))])
        share = rng.uniform(0.01, 0.99)
        held = splits.hold_out(share)
        assert sorted(r.id for r in [*held.train, *held.val]) == sorted(r.id for r in splits.train)
        assert {r.group for r in held.train} & {r.group for r in held.val} <= {None}
        assert held.val
        assert labels(held.train).keys() == labels(splits.train).keys()
        assert Splits(splits.classes, splits.train[::-1]).hold_out(share).val == held.val[::-1]


@pytest.mark.parametrize("clips", [[(0, "p"), (0, "p"), (1, "p")], [(0, None), (1, None)]])
def test_too_little_data_is_refused(clips):
    with pytest.raises(DataError, match="Validation needs"):
        splits_of(clips).hold_out(0.2)


def test_a_data_sets_own_validation_split_is_never_replaced():
    with pytest.raises(ConfigError, match="split of its own"):
        splits_of([(0, None)] * 9).hold_out(0.2).hold_out(0.2)
