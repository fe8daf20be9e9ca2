"""The steps that need a run's whole model: what it keeps of its training clips, and its timelines' scores."""

from collections.abc import Sequence

import torch

from actiontk.apis.known_clips import fit_known_clips
from actiontk.apis.recordings import make_timelines, with_timeline_figures
from actiontk.apis.training.plan import Listing, Part
from actiontk.data.dataset import SPLITS, Record, Splits, has_recordings
from actiontk.errors import IncompatibleError
from actiontk.evaluation.scores import Scores
from actiontk.inference.predictor import Predictor
from actiontk.inference.run_predictor import load_run
from actiontk.runs.result import Result
from actiontk.runs.run import Run
from actiontk.runs.work_dir import WorkDir


def use_full_model(parts: Sequence[Part], run: WorkDir, result: Result, device: torch.device) -> Result:
    """Save what tells unknown clips, and add the timelines of every part's test recordings to the result."""
    if len(result.streams) < len(parts[0].experiment.streams):
        return result
    timelines = []
    for part in parts:
        _, splits = next(iter(part.streams.values()))
        if part.folder and not has_recordings(splits.test):
            continue
        trained = Run.open(part.within(run).path)
        try:
            predictor = load_run(trained, device)
        except IncompatibleError:  # Its streams read different data, so no input serves them all.
            return result
        if not all(stream.kind in splits.train[0].sources for stream in predictor.streams.values()):
            splits = _with_every_kind(splits, part)
        _keep_known_clips(predictor, trained, splits.train, part.within(run))
        tested = set(result.scores.ids)
        timelines += make_timelines(
            predictor, splits, [record for record in splits.test if record.id in tested]
        )
    if timelines:
        result = with_timeline_figures(result, timelines)
        result.save(run)
    return result


def _with_every_kind(splits: Splits, part: Part) -> Splits:
    """Add the other streams' sources to records that were listed for ``--stream`` alone."""
    listed = Listing.of(part.experiment, list(part.experiment.streams)).splits
    whole = {record.id: record for record in next(iter(listed.values())).records}
    sides = {side: [whole[own.id] for own in getattr(splits, side) if own.id in whole] for side in SPLITS}
    return Splits(splits.classes, sides["train"], sides["val"], sides["test"])


def _keep_known_clips(predictor: Predictor, trained: Run, records: Sequence[Record], run: WorkDir) -> None:
    if any(checkpoint.meta.reader is None for checkpoint in trained.checkpoints.values()):
        return  # A model of format version 1 goes on predicting as it did.
    held_out = {name: Scores.load(path) for name, path in trained.validation_scores.items() if path.exists()}
    predictor.known_clips = fit_known_clips(predictor, records, held_out)
    if predictor.known_clips:
        predictor.known_clips.save(run.known_clips)
