"""The work directory: what is where, and the guard against overwriting it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from actiontk.config.experiment import Experiment
from actiontk.config.literals import Config, from_source, to_source
from actiontk.errors import DataError, RunError, some
from actiontk.files import is_partial, write_text

_DEFAULT_PARENT = Path("work_dirs")
_LOCK = ".lock"
# These may change on a resume, since none of them changes the result.
_INCIDENTAL = re.compile(
    r"(^|\.)(dataset\.root|test_dataloader|env_cfg|log_level|visualizer|default_hooks\.logger"
    r"|compile|find_unused_parameters|num_workers|persistent_workers|prefetch_factor)(\.|$)"
)


@dataclass(frozen=True)
class StreamDir:
    """One stream's folder. The stream is finished once it has scores."""

    path: Path

    @property
    def scores(self) -> Path:
        """The test scores."""
        return self.path / "scores.npz"

    @property
    def val_scores(self) -> Path:
        """The validation scores, if there is such a split."""
        return self.path / "val_scores.npz"

    @property
    def history(self) -> Path:
        """A JSON list of each epoch's number, loss, learning rate, seconds and validation accuracy."""
        return self.path / "history.json"

    @property
    def best(self) -> Path:
        """The checkpoint that did best in validation, if the config asks for one."""
        return self.path / "best.pth"

    def epoch(self, number: int) -> Path:
        """Return the checkpoint after that many epochs."""
        return self.path / f"epoch_{number}.pth"

    def epochs(self) -> list[Path]:
        """Return the epochs' checkpoints, oldest first."""
        numbers = [path.stem.removeprefix("epoch_") for path in self.path.glob("epoch_*.pth")]
        return [self.epoch(number) for number in sorted(map(int, filter(str.isdecimal, numbers)))]

    def prune(self, keep: int) -> None:
        """Delete all but the newest ``keep`` of those; none if it is not positive."""
        for old in self.epochs()[: -max(keep, 0)]:
            old.unlink()

    def final(self) -> Path:
        """Return the checkpoint that stands for the stream: the best if one was chosen, else the last."""
        if self.best.exists():
            return self.best
        if not (epochs := self.epochs()):
            raise DataError(f"{self.path} has no checkpoint.")
        return epochs[-1]


@dataclass(frozen=True)
class WorkDir:
    """A run's folder: ``config.py``, ``metrics.json``, the fused scores, and a folder for each stream."""

    path: Path

    @staticmethod
    def latest(name: str) -> "WorkDir | None":
        """Return the last of ``work_dirs/NAME``, ``NAME-2``, ... that holds a run."""
        pattern = re.compile(rf"{re.escape(name)}(?:-(\d+))?")
        runs = [WorkDir(path) for path in _DEFAULT_PARENT.glob("*")]
        numbered = {
            int(match[1] or 1): run
            for run in runs
            if (match := pattern.fullmatch(run.path.name)) and run.config.is_file()
        }
        return numbered[max(numbered)] if numbered else None

    @staticmethod
    def create(name: str) -> "WorkDir":
        """Make the next of those folders. Runs that start together get different ones."""
        latest = WorkDir.latest(name)
        number = int(latest.path.name.removeprefix(name).lstrip("-") or 1) if latest else 0
        while True:
            number += 1
            path = _DEFAULT_PARENT / (f"{name}-{number}" if number > 1 else name)
            try:
                path.mkdir(parents=True)
            except OSError as error:
                if os.path.lexists(path):
                    continue
                raise RunError(f"Cannot write to {path}: {error.strerror}.") from error
            return WorkDir(path)

    @property
    def config(self) -> Path:
        """The resolved config."""
        return self.path / "config.py"

    @property
    def scores(self) -> Path:
        """The scores of the result: fused, or the only stream's."""
        return self.path / "scores.npz"

    @property
    def metrics(self) -> Path:
        """The figures of the result, with what its fusion fitted."""
        return self.path / "metrics.json"

    def stream(self, name: str) -> StreamDir:
        """Return a stream's folder."""
        return StreamDir(self.path / name)

    def occupied(self) -> bool:
        """Tell whether anything is here that writing could destroy."""
        if not self.path.is_dir():
            return self.path.exists()
        return any(item.name != _LOCK and not is_partial(item) for item in self.path.iterdir())

    def streams(self) -> dict[str, StreamDir]:
        """Return the folders of the run's streams."""
        names = self.read_config().get("streams")
        if not names:  # The only stream is named after its kind of clip.
            names = [item.name for item in sorted(self.path.iterdir()) if StreamDir(item).scores.exists()][:1]
        if not names:
            raise RunError(f"{self.path} has not finished. Resume it, or give a checkpoint's path.")
        return {name: self.stream(name) for name in names}

    def read_config(self) -> Config:
        """Read the saved config as data. A downloaded run's code is never executed."""
        if not self.config.is_file():
            raise DataError(f"{self.path} is not a run: it has no config.py.")
        try:
            return from_source(self.config.read_text("utf-8"))
        except (OSError, SyntaxError, ValueError) as error:
            raise DataError(f"{self.config} is not as actiontk wrote it: {error}.") from error

    def read_metrics(self) -> dict[str, Any]:
        """Return what ``metrics.json`` holds; nothing if the run has not got that far."""
        try:
            return dict(json.loads(self.metrics.read_bytes()))
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError) as error:
            raise DataError(f"{self.metrics} is not as actiontk wrote it: {error}.") from error

    def check_usable(self, experiment: Experiment, resume: bool) -> None:
        """Refuse a folder that is in use, unless it is to be resumed with the same config."""
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if os.path.exists(path))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            cause = "is read-only" if nearest.is_dir() else "is not a folder"
            raise RunError(f"Cannot write to {self.path}: {nearest} {cause}. Choose another --work-dir.")
        if not self.occupied():
            return
        if not (resume and self.config.is_file()):
            cure = "Pass --resume to continue its run, or choose" if self.config.is_file() else "Choose"
            raise RunError(f"{self.path} is not empty. {cure} another --work-dir.")
        saved, given = _flatten(self.read_config()), _flatten(experiment.to_config())
        changed = [
            key for key in given | saved if saved.get(key) != given.get(key) and not _INCIDENTAL.search(key)
        ]
        if changed:
            changes = some([f"{key} was {saved.get(key)!r}, not {given.get(key)!r}" for key in changed], 2)
            raise RunError(
                f"Cannot resume {self.path} with a changed config: {changes}.\n"
                f"To continue it as it was, train {self.config} with --work-dir {self.path} --resume."
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder, and hold it against other processes."""
        lock = filelock.FileLock(self.path / _LOCK)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except filelock.Timeout as error:
            raise RunError(f"Another run is using {self.path}.") from error
        except OSError as error:
            raise RunError(f"Cannot write to {self.path}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def begin(self, experiment: Experiment, resume: bool) -> None:
        """Save the config in a locked folder, and remove what a killed run was writing."""
        self.check_usable(experiment, resume)
        for leftover in filter(is_partial, self.path.rglob(".*")):
            leftover.unlink()
        write_text(self.config, to_source(experiment.to_config(), "The complete config of this run."))

    def save_metrics(self, metrics: dict[str, Any]) -> None:
        """Write ``metrics.json``, with each list of numbers on one line."""
        text = json.dumps(metrics, indent=2)
        text = re.sub(r"\[\n[-+\d\s.,e]+\]", lambda match: json.dumps(json.loads(match[0])), text)
        write_text(self.metrics, text + "\n")


def _flatten(value: Any, key: str = "") -> dict[str, Any]:
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {key: value}
    nested = (_flatten(item, f"{key}.{name}".lstrip(".")) for name, item in value.items())
    return {path: leaf for leaves in nested for path, leaf in leaves.items()}
