"""One result from the runs of several folds or seeds."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from actiontk.evaluation.metrics import Metrics, likely_wrong_labels
from actiontk.evaluation.scores import Scores
from actiontk.runs.result import Result


def pool_folds(folds: Sequence[Result]) -> Result:
    """Join the folds' held-out scores, so that each clip has one row."""
    streams = {name: Scores.concatenate([fold.streams[name] for fold in folds]) for name in folds[0].streams}
    scores = Scores.concatenate([fold.scores for fold in folds])
    summaries = [fold.metrics["data"] for fold in folds]
    untrained = {name for summary in summaries for name in summary["untrained_classes"]}
    data = summaries[0] | {
        "untested_classes": scores.untested_classes(),
        "untrained_classes": [name for name in scores.classes if name in untrained],
        "people_held_out": all(summary["people_held_out"] for summary in summaries),
    }
    runs = [fold.metrics["result"] for fold in folds]
    return Result(streams, scores).with_details(
        result={"top1_std": _top1_std(runs)},
        runs=runs,
        data=data,
        likely_wrong_labels=likely_wrong_labels(scores),
    )


def pool_seeds(seeds: Sequence[Result]) -> Result:
    """Return the first seed's result, with each of its single figures replaced by the mean over the seeds."""
    runs = [seed.metrics["result"] for seed in seeds]
    streams = {name: _mean([seed.metrics["streams"][name] for seed in seeds]) for name in seeds[0].streams}
    return seeds[0].with_details(streams=streams, result=_mean(runs), runs=runs)


def _mean(runs: Sequence[Metrics]) -> dict[str, Any]:
    keys = [key for key in runs[0] if all(isinstance(run.get(key), float) for run in runs)]
    means: dict[str, Any] = {key: statistics.fmean(run[key] for run in runs) for key in keys}
    interval = np.mean([run["top1_interval"] for run in runs], axis=0).tolist()
    return means | {"top1_interval": interval, "top1_std": _top1_std(runs)}


def _top1_std(runs: Sequence[Metrics]) -> float:
    return float(statistics.stdev(run["top1"] for run in runs))
