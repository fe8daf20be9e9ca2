"""What a report reads from a work directory. It needs neither the weights nor the data."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from actiontk.config.literals import Config
from actiontk.errors import DataError
from actiontk.runs.result import Result
from actiontk.runs.work_dir import StreamDir, WorkDir

History = list[dict[str, float]]


@dataclass(frozen=True)
class NamedRun:
    """A run's result, and what the page says around it. While ``unfinished``, its result is one stream's."""

    name: str
    folder: Path
    work_dir: WorkDir
    configs: dict[str, Config]
    histories: dict[str, History]
    result: Result
    unfinished: bool


def open_runs(paths: Sequence[Path]) -> list[NamedRun]:
    """Read runs, and give each a name of its own that does not say where it is."""
    runs = [_open(path) for path in paths]
    if not runs or len({run.folder.resolve() for run in runs}) < len(runs):
        raise DataError("Give at least one run, and each only once.")
    uses = Counter(run.name for run in runs)
    names = [
        run.name if uses[run.name] == 1 else f"{run.folder.resolve().parent.name}/{run.name}" for run in runs
    ]
    return [
        replace(run, name=f"{name} ({number})" if names.count(name) > 1 else name)
        for number, (run, name) in enumerate(zip(runs, names, strict=True), 1)
    ]


def _open(path: Path) -> NamedRun:
    if not path.exists():
        raise DataError(f"There is no run at {path}.")
    folder = path.parent if path.is_file() else path
    stream = StreamDir(folder)
    if path.suffix == ".pth" and not (stream.scores.exists() and stream.final() == path):
        raise DataError(f"{path} has no test scores. Make them with: actiontk test RUN --work-dir NEW_FOLDER")
    parent = WorkDir(folder.resolve().parent)
    is_stream = parent.config.exists() and not WorkDir(folder).config.exists()
    work_dir = parent if is_stream else WorkDir(folder)
    experiment = work_dir.read_experiment()
    result = Result.load(work_dir, folder.resolve().name if is_stream else None)
    name = work_dir.path.resolve().name
    first, *_ = experiment.streams.values()  # The only stream of a config has no name in it.
    return NamedRun(
        "/".join([name, *result.streams]) if is_stream else name,
        folder,
        work_dir,
        {stream: experiment.streams.get(stream, first) for stream in result.streams},
        {stream: _history(work_dir.stream(stream).history) for stream in result.streams},
        result,
        unfinished=bool(experiment.fusion) and not is_stream and not result.fusion,
    )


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
