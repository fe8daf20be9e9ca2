"""The check of a data set."""

from typing import Any

from actiontk.data.input_spec import InputSpec
from actiontk.plugins.registries import DATASETS
from actiontk.testing.common import (
    Component,
    check_sources_in_worker,
    config_of,
    content,
    read_checked,
    require,
)

_CLIPS_READ = 3  # From each split.


def check_dataset(dataset: Component) -> None:
    """Check a data set's records, and read the first few clips of each split. Its data must be in place."""
    built = DATASETS.build(config_of(dataset))
    examples = {clip.kind: clip for clip in built.examples()}
    require(bool(examples), "examples() must return a clip for each kind on offer.")
    splits = built.splits(set(examples))
    splits.check(config_of(dataset)["type"])
    require(bool(splits.train or splits.test), "It has no clips.")
    again = DATASETS.build(config_of(dataset)).splits(set(examples))
    require(
        splits == again, "Its records differ from one listing to the next. Sort them, and seed any split."
    )
    parts = splits.train, splits.val, splits.test
    for record in (record for part in parts for record in part):
        require(examples.keys() <= record.sources.keys(), f"{record.id} lacks a source for a kind on offer.")
    first_records = [record for part in parts for record in part[:_CLIPS_READ]]
    sources = [(kind, record.sources[kind]) for record in first_records for kind in examples]
    cached: dict[str, list[Any]] = {}
    for kind, source in sources:
        clip = read_checked(source)
        require(clip.kind == kind, f"{source} must read a {kind} clip.")
        found, promised = InputSpec.of(clip), InputSpec.of(examples[kind])
        require(
            (found.shape[-1], found.dtype, found.layout)
            == (promised.shape[-1], promised.dtype, promised.layout),
            f"{source} differs from examples() in its channels, type or layout.",
        )
        require(
            cached.setdefault(source.fingerprint(), content([clip])) == content([clip]),
            f"{source} has the fingerprint of a different clip, so the cache would confuse them.",
        )
    check_sources_in_worker([source for _, source in sources])
