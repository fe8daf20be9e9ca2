"""What a stream starts from, and refusing to resume a run whose data has changed."""

from collections.abc import Mapping
from pathlib import Path

from actiontk.config.experiment import Experiment
from actiontk.config.stream_spec import StreamSpec
from actiontk.data.dataset import Splits
from actiontk.errors import DataError, RunError, some
from actiontk.evaluation.scores import Scores
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.lineage import Generation, read_lineage, was_trained_on
from actiontk.runs.run import read_checkpoints
from actiontk.runs.work_dir import StreamDir, WorkDir


def last_checkpoints(run: WorkDir | None, experiment: Experiment) -> dict[str, Checkpoint]:
    """Return the last checkpoint of each stream that has one, with those of finished streams first."""
    if run is None:
        return {}
    names = sorted(experiment.streams, key=lambda name: not run.stream(name).scores.exists())
    return {name: _last_checkpoint(run.stream(name)) for name in names if run.stream(name).epochs()}


def read_ancestors(experiment: Experiment, saved: Mapping[str, Checkpoint]) -> dict[str, list[Generation]]:
    """Return, for each stream, the trainings that lie behind the weights that it starts from."""
    ancestors: dict[str, list[Generation]] = {}
    for name, config in experiment.streams.items():
        ancestors[name] = []
        if name in saved:
            ancestors[name] = read_lineage(saved[name])[:-1]
        elif config.get("load_from"):
            checkpoints, _ = read_checkpoints(Path(config["load_from"]).expanduser(), name)
            for checkpoint in checkpoints.values():
                ancestors[name] += read_lineage(checkpoint)
    return ancestors


def check_unchanged(
    run: WorkDir,
    experiment: Experiment,
    saved: Mapping[str, Checkpoint],
    streams: Mapping[str, tuple[StreamSpec, Splits]],
) -> None:
    """Refuse to go on with other clips or labels than a run's checkpoints were trained and scored on."""
    for name, (spec, splits) in streams.items():
        if name in saved and not was_trained_on(saved[name], splits, spec.kind):
            raise RunError(
                f"Cannot resume from {saved[name].path}: the training clips or their labels have changed,"
                " or the test clips have. Start a new run, without --resume or in another --work-dir."
            )
    waiting = [name for name in streams if not run.stream(name).scores.exists()]
    for name in experiment.streams:
        if waiting and run.stream(name).scores.exists():
            _check_scored_clips(run.stream(name), streams[waiting[0]][1])


def _last_checkpoint(folder: StreamDir) -> Checkpoint:
    saved = folder.epochs()
    try:
        return Checkpoint.load(saved[-1])
    except DataError as error:
        start = saved[-2].name if len(saved) > 1 else "the start"
        raise DataError(f"{error} Restore it, or move it away to continue from {start}.") from error


def _check_scored_clips(folder: StreamDir, splits: Splits) -> None:
    """Refuse to train a stream that could not be fused with this finished one."""
    if not splits.test:
        return  # The last model of a cross-validation, whose scores are those of the folds.
    scored = Scores.load(folder.scores)
    then = {(str(clip), str(scored.classes[n])) for clip, n in zip(scored.ids, scored.labels, strict=True)}
    now = {(str(record.id), str(splits.classes[record.label])) for record in splits.test}
    bad = WorkDir(folder.path.parent).read_state().get("bad_clips", [])
    if changed := {clip for clip, _ in then ^ now} - set(bad):
        raise RunError(
            f"Cannot resume: since {folder.path} was scored, the test clips or their labels have changed:"
            f" {some(sorted(changed))}."
        )
