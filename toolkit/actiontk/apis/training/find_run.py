"""Which work directory a training goes to."""

import os
from collections.abc import Sequence
from pathlib import Path

from actiontk.apis.training.plan import History, Listing, plan
from actiontk.config.experiment import Experiment
from actiontk.engine.resume import check_unchanged, last_checkpoints
from actiontk.errors import ActionTKError
from actiontk.files import PathLike
from actiontk.runs.work_dir import WorkDir


def find_work_dir(
    experiment: Experiment, given: PathLike | None, resume: bool, streams: Sequence[str]
) -> WorkDir | None:
    """Return the folder that was chosen or is to be resumed; or None if a new one is to be made.

    Of the runs with the experiment's name, it resumes the newest with the same data: at the same place, or
    else with the same content.
    """
    if chosen := given or experiment.work_dir:
        return WorkDir(Path(chosen).expanduser())
    runs = WorkDir.named(experiment.name)[::-1] if resume else []
    for run in runs:
        if data_roots(run.read_experiment()) == data_roots(experiment):
            return run
    if not runs:
        return None
    listing = Listing.of(experiment, streams)
    return next((run for run in runs if _has_moved(run, experiment, listing)), None)


def is_data_gone(experiment: Experiment) -> bool:
    """Tell whether a data set's folder is no longer there."""
    return not all(os.path.exists(root) for root in data_roots(experiment))


def data_roots(experiment: Experiment) -> set[str]:
    """Return where an experiment's data sets are."""
    roots = (stream.get("dataset", {}).get("root") for stream in experiment.streams.values())
    return {str(root) for root in roots if root}


def _has_moved(run: WorkDir, experiment: Experiment, listing: Listing) -> bool:
    """Tell whether the listed clips are a run's own, though they lie elsewhere."""
    try:
        part, *_ = plan(experiment, listing, History.of(experiment, run), run.read_state().get("folds"), 1)
        saved = last_checkpoints(part.within(run), experiment)
        check_unchanged(part.within(run), experiment, saved, part.streams)
    except ActionTKError:
        return False
    by_content = any(saved[name].version > 1 for name in part.streams if name in saved)
    return by_content or (bool(saved) and is_data_gone(run.read_experiment()))
