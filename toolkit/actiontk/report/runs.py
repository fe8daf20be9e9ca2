"""What a report reads from a work directory. It needs neither the weights nor the data."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from actiontk.config.experiment import Experiment
from actiontk.config.literals import Config
from actiontk.errors import DataError
from actiontk.evaluation.scores import Scores
from actiontk.runs.result import Result
from actiontk.runs.work_dir import StreamDir, WorkDir

History = list[dict[str, float]]


@dataclass(frozen=True)
class ScoredRun:
    """A run's scored streams. While it is ``unfinished``, its result is the first of them."""

    name: str
    folder: Path
    configs: dict[str, Config]
    histories: dict[str, History]
    result: Result
    unfinished: bool


def open_runs(paths: Sequence[Path]) -> list[ScoredRun]:
    """Read runs, and give each a name of its own that does not say where it is."""
    runs = [_open(path) for path in paths]
    if not runs or len({run.folder.resolve() for run in runs}) < len(runs):
        raise DataError("Give at least one run, and each only once.")
    uses = Counter(run.name for run in runs)
    names = [f"{run.folder.resolve().parent.name}/" * (uses[run.name] > 1) + run.name for run in runs]
    return [
        replace(run, name=f"{name} ({number})" if names.count(name) > 1 else name)
        for number, (run, name) in enumerate(zip(runs, names, strict=True), 1)
    ]


def _open(path: Path) -> ScoredRun:
    if not path.exists():
        raise DataError(f"There is no run at {path}.")
    folder = path.parent if path.is_file() else path
    if path.suffix == ".pth" and not (
        StreamDir(folder).scores.exists() and StreamDir(folder).final() == path
    ):
        raise _unscored(path)
    parent = WorkDir(folder.resolve().parent)
    one_stream = parent.config.exists() and not WorkDir(folder).config.exists()
    work_dir = parent if one_stream else WorkDir(folder)
    experiment = Experiment.from_config(work_dir.path.resolve().name, work_dir.read_config())
    folders = {folder.resolve().name: StreamDir(folder)} if one_stream else work_dir.streams()
    streams = {name: Scores.load(own.scores) for name, own in folders.items() if own.scores.exists()}
    if not streams:
        raise _unscored(path)
    needs_fusion = bool(experiment.fusion) and not one_stream
    fusion = _applied_fusion(work_dir) if needs_fusion and len(streams) == len(folders) else None
    result = Result(streams, Scores.load(work_dir.scores) if fusion else next(iter(streams.values())), fusion)
    first, *_ = experiment.streams.values()  # The only stream of a config has no name in it.
    return ScoredRun(
        "/".join([experiment.name, *streams]) if one_stream else experiment.name,
        folder,
        {name: experiment.streams.get(name, first) for name in streams},
        {name: _history(folders[name].history) for name in streams},
        result,
        unfinished=needs_fusion and not fusion,
    )


def _unscored(path: Path) -> DataError:
    return DataError(f"{path} has no test scores. Make them with: actiontk test RUN --work-dir NEW_FOLDER")


def _applied_fusion(work_dir: WorkDir) -> Config | None:
    """Return the fusion behind the run's scores, with what it fitted. A run that stopped early has none."""
    path = work_dir.path / "metrics.json"
    try:
        return dict(json.loads(path.read_bytes())["fusion"])
    except (FileNotFoundError, KeyError):
        return None
    except (OSError, ValueError, TypeError) as error:
        raise DataError(f"{path} is not as actiontk wrote it: {error}.") from error


def _history(path: Path) -> History:
    if not path.exists():
        return []
    try:
        return [
            {"epoch": int(row["epoch"])} | {key: float(row[key]) for key in row if row[key] is not None}
            for row in json.loads(path.read_bytes())
        ]
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise DataError(f"{path} is not a training history: {error}. Remove it to go without.") from error
