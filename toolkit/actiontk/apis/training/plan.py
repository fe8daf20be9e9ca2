"""What ``train`` is to do: one run, or one for each fold or seed, each with its splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from actiontk.apis.preflight import check_experiment, check_fusable, check_validation
from actiontk.apis.stream_data import list_splits, require_clips
from actiontk.config.experiment import Experiment
from actiontk.config.stream_spec import StreamSpec, naming_stream
from actiontk.data.dataset import Splits
from actiontk.data.folds import cross_validation, pooled
from actiontk.engine.resume import last_checkpoints, read_ancestors
from actiontk.errors import ConfigError
from actiontk.runs.leaks import Seen, describe_split, leave_out_seen
from actiontk.runs.lineage import Generation, read_lineage
from actiontk.runs.work_dir import WorkDir, seed_folder


@dataclass(frozen=True)
class Listing:
    """The streams that are to be trained, with their clips. ``bad`` counts the clips that were left out."""

    specs: dict[str, StreamSpec]
    splits: dict[str, Splits]
    bad: int

    @staticmethod
    def of(experiment: Experiment, names: Sequence[str]) -> "Listing":
        """Check the config and list the clips."""
        specs = {name: spec for name, spec in check_experiment(experiment).items() if name in names}
        skipped: list[str] = []
        splits = list_splits(specs, skipped=skipped)
        for name, spec in specs.items():
            require_clips(spec, splits[name], "train", "test")
            with naming_stream(name, experiment):
                check_validation(experiment, spec, splits[name])
        check_fusable(splits)
        return Listing(specs, splits, len(skipped))


@dataclass(frozen=True)
class History:
    """What lies behind a run: each stream's ``ancestors`` and, if it is resumed, the splits that it had."""

    ancestors: dict[str, list[Generation]]
    own: list[Generation]

    @staticmethod
    def of(experiment: Experiment, run: WorkDir | None) -> "History":
        """Read it from the run's checkpoints, and from those to fine-tune."""
        saved = last_checkpoints(run, experiment)
        own = [generation for checkpoint in saved.values() for generation in read_lineage(checkpoint)[-1:]]
        return History(read_ancestors(experiment, saved), own)


@dataclass(frozen=True)
class Part:
    """One training of the streams.

    Attributes:
        folder: Where it is saved, within the work directory. Empty for the model that ``predict`` uses.
        summary: What ``metrics.json`` says of its data.
    """

    folder: str
    experiment: Experiment
    streams: dict[str, tuple[StreamSpec, Splits]]
    ancestors: Mapping[str, Sequence[Generation]]
    summary: dict[str, Any]

    @property
    def splits(self) -> Splits:
        """The first stream's splits. All the streams have the same test clips."""
        _, splits = next(iter(self.streams.values()))
        return splits

    def within(self, run: WorkDir) -> WorkDir:
        """Return the part's own work directory."""
        return WorkDir(run.path / self.folder)


def check_repeats(folds: int | None, seeds: int) -> None:
    """Refuse numbers of folds and seeds that make no sense."""
    if folds is not None and folds < 2:
        raise ConfigError(f"--folds must be at least 2, not {folds}.")
    if seeds < 1:
        raise ConfigError(f"--seeds must be at least 1, not {seeds}.")
    if folds and seeds > 1:
        raise ConfigError("Give --folds or --seeds, not both. To repeat a cross-validation, change --seed.")


def plan(
    experiment: Experiment, listing: Listing, history: History, folds: int | None, seeds: int
) -> list[Part]:
    """Return the parts in the order of their training. None scores a clip that an ancestor was trained on."""
    seen = Seen()
    for name, splits in listing.splits.items():
        for generation in (each for own in history.ancestors.values() for each in own):
            seen.add(pooled(splits) if folds else splits, experiment.streams[name]["dataset"], generation)

    def part(folder: str, splits: Mapping[str, Splits], left_out: Mapping[str, int], offset: int = 0) -> Part:
        own = _with_later_seed(experiment, offset)
        specs = {name: StreamSpec(own.streams[name]) for name in splits} if offset else listing.specs
        summary = describe_split(next(iter(splits.values())), seen)
        summary["left_out"] = {**left_out, "bad": listing.bad}
        streams = {name: (specs[name], splits[name]) for name in splits}
        return Part(folder, own, streams, history.ancestors, summary)

    if folds:
        left_out = {"trained": len(seen.trained), "trained_group": len(seen.same_group - seen.trained)}
        *held_out, last = cross_validation(listing.splits, folds, seen.trained | seen.same_group)
        parts = [part(f"fold.{number}", own, left_out) for number, own in enumerate(held_out, 1)]
        return [*parts, part("", last, left_out)]
    kept, left_out = leave_out_seen(listing.splits, seen, redraw=True)
    for name, splits in kept.items():
        if history.own:
            kept[name] = history.own[0].restore_sides(splits, experiment.streams[name]["dataset"])
    return [part(seed_folder(offset), kept, left_out, offset) for offset in range(seeds)]


def _with_later_seed(experiment: Experiment, offset: int) -> Experiment:
    streams = {}
    for name, config in experiment.streams.items():
        randomness = config["randomness"] | {"seed": (config["randomness"]["seed"] + offset) % 2**32}
        streams[name] = config | {"randomness": randomness}
    return replace(experiment, streams=streams)
