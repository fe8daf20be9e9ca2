"""Which parts of a config may change when a run is resumed."""

import re
from typing import Any

from actiontk.config.experiment import Experiment
from actiontk.config.literals import Config
from actiontk.errors import RunError, some
from actiontk.runs.work_dir import WorkDir

# None of these changes what has been trained so far.
_INCIDENTAL = re.compile(
    r"(^|\.)(dataset\.root|(test|val)_dataloader|test_evaluator|env_cfg|log_level|visualizer|skip_bad_clips"
    r"|default_hooks\.logger|compile|sync_bn|find_unused_parameters|num_workers"
    r"|persistent_workers|prefetch_factor)(\.|$)"
)


def check_resumable(run: WorkDir, experiment: Experiment, folds: int | None) -> Experiment:
    """Refuse to resume a run with changes to a stream that has begun. Return the experiment to go on with."""
    begun = [name for name in experiment.streams if _has_begun(run, name)]
    saved = run.read_experiment()
    saved_folds = run.read_state().get("folds")
    if saved_folds != folds:
        was = f"--folds {saved_folds}" if saved_folds else "no --folds"
        raise RunError(f"Cannot resume {run.path}, which began with {was}.")
    if not _has_begun(run, "*"):
        return experiment
    experiment = _with_saved_batch_sizes(experiment, saved, begun)
    waiting = tuple(f"streams.{name}." for name in experiment.streams if name not in begun)
    then, now = _flatten(run.read_config()), _flatten(experiment.to_config())
    changed = [
        key
        for key in now | then
        if then.get(key) != now.get(key) and not _INCIDENTAL.search(key) and not key.startswith(waiting)
    ]
    if changed:
        changes = some([f"{key} was {then.get(key)!r}, not {now.get(key)!r}" for key in changed], 2)
        raise RunError(
            f"Cannot resume {run.path} with a changed config: {changes}.\n"
            f"To continue it as it was, train {run.config} with --work-dir {run.path} --resume."
        )
    return experiment


def _has_begun(run: WorkDir, stream: str) -> bool:
    """Tell whether a stream has saved anything, in the run itself or in one of its folds or seeds."""
    files = ("epoch_*.pth", "scores.npz")
    patterns = [f"{folder}{stream}/{file}" for folder in ("", "*.*/") for file in files]
    return any(any(run.path.glob(pattern)) for pattern in patterns)


def _with_saved_batch_sizes(experiment: Experiment, saved: Experiment, begun: list[str]) -> Experiment:
    """Let a new ``--batch-size`` reach only the streams that had not begun when it was first given."""
    sizes = {name: _batch_size(saved.streams[name]) for name in begun if name in saved.streams}
    others = {name: size for name, size in sizes.items() if size != _batch_size(experiment.streams[name])}
    if len(others) == len(experiment.streams):
        return experiment
    options = {f"streams.{name}.train_dataloader.batch_size": size for name, size in others.items()}
    return experiment.with_options(options) if options else experiment


def _batch_size(stream: Config) -> Any:
    return stream.get("train_dataloader", {}).get("batch_size")


def _flatten(value: Any, key: str = "") -> dict[str, Any]:
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {key: value}
    leaves: dict[str, Any] = {}
    for name, item in value.items():
        leaves |= _flatten(item, f"{key}.{name}".lstrip("."))
    return leaves
