"""The work directory: what is where, and the guard against overwriting it."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from actiontk.config.experiment import Experiment
from actiontk.config.literals import Config, from_source, to_source
from actiontk.errors import DataError, RunError
from actiontk.files import is_partial, write_text

_DEFAULT_PARENT = Path("work_dirs")
_LOCK = ".lock"
_STATE = "state.json"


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
    def folds(self) -> Path:
        """The folder that has each fold's held-out scores, until the stream is finished."""
        return self.path / "folds"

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
    def named(name: str) -> "list[WorkDir]":
        """Return those of ``work_dirs/NAME``, ``NAME-2``, ... that hold a run, oldest first."""
        numbered = {}
        for path in _DEFAULT_PARENT.glob("*"):
            match = re.fullmatch(rf"{re.escape(name)}(?:-(\d+))?", path.name)
            if match and WorkDir(path).config.is_file():
                numbered[int(match[1] or 1)] = WorkDir(path)
        return [numbered[number] for number in sorted(numbered)]

    @staticmethod
    def create(name: str) -> "WorkDir":
        """Make the next of those folders. Runs that start together get different ones."""
        runs = WorkDir.named(name)
        number = int(runs[-1].path.name.removeprefix(name).lstrip("-") or 1) if runs else 0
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
    def known_clips(self) -> Path:
        """What is kept of the training clips, to tell a clip that is unlike every class."""
        return self.path / "known.npz"

    @property
    def metrics(self) -> Path:
        """The figures of the result, with what its fusion fitted."""
        return self.path / "metrics.json"

    def stream(self, name: str) -> StreamDir:
        """Return a stream's folder."""
        return StreamDir(self.path / name)

    def seeds(self, count: int) -> "list[WorkDir]":
        """Return the runs of so many seeds. The first is this one."""
        return [WorkDir(self.path / seed_folder(index)) for index in range(count)]

    def occupied(self) -> bool:
        """Tell whether anything is here that writing could destroy."""
        if not self.path.is_dir():
            return self.path.exists()
        return any(item.name != _LOCK and not is_partial(item) for item in self.path.iterdir())

    def streams(self) -> dict[str, StreamDir]:
        """Return the folders of the run's streams."""
        # The only stream of a config has no name in it, and its folder is named after its kind of clip.
        names = self.read_config().get("streams") or self.finished_streams()[:1]
        if not names:
            raise RunError(f"{self.path} has not finished. Resume it, or give a checkpoint's path.")
        return {name: self.stream(name) for name in names}

    def finished_streams(self) -> list[str]:
        """Name the streams that have scores. A folder with a dot in its name is a fold's or a seed's run."""
        folders = sorted(path.parent.name for path in self.path.glob("*/scores.npz"))
        return [name for name in folders if "." not in name]

    def read_experiment(self) -> Experiment:
        """Read the saved config as an experiment, without importing any of its components."""
        return Experiment.from_config(self.path.resolve().name, self.read_config())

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
        return _read_json(self.metrics)

    def read_state(self) -> dict[str, Any]:
        """Return what a resume needs beside the config: the number of ``folds``, and the ``bad_clips``."""
        return _read_json(self.path / _STATE)

    def add_bad_clips(self, ids: Collection[str]) -> None:
        """Remember the clips that could not be read, and were left out."""
        if ids:
            self._update_state(bad_clips=sorted({*ids, *self.read_state().get("bad_clips", [])}))

    def check_usable(self, resume: bool) -> bool:
        """Refuse a folder that is in use, unless its run is to be resumed. Tell whether it has such a run."""
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if os.path.exists(path))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            cause = "is read-only" if nearest.is_dir() else "is not a folder"
            raise RunError(f"Cannot write to {self.path}: {nearest} {cause}. Choose another --work-dir.")
        occupied = self.occupied()
        if occupied and not (resume and self.config.is_file()):
            fix = "Pass --resume to continue its run, or choose" if self.config.is_file() else "Choose"
            raise RunError(f"{self.path} is not empty. {fix} another --work-dir.")
        return occupied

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

    def begin(self, experiment: Experiment, folds: int | None = None) -> None:
        """Save the config in a locked folder, and remove what a killed run was writing."""
        for leftover in filter(is_partial, self.path.rglob(".*")):
            leftover.unlink()
        write_text(self.config, to_source(experiment.to_config(), "The complete config of this run."))
        if folds:
            self._update_state(folds=folds)

    def save_metrics(self, metrics: dict[str, Any]) -> None:
        """Write ``metrics.json``, with each list of numbers on one line."""
        text = json.dumps(metrics, indent=2)
        text = re.sub(r"\[\n[-+\d\s.,e]+\]", lambda match: json.dumps(json.loads(match[0])), text)
        write_text(self.metrics, text + "\n")

    def _update_state(self, **values: Any) -> None:
        write_text(self.path / _STATE, json.dumps(self.read_state() | values, indent=2) + "\n")


def seed_folder(index: int) -> str:
    """Name the folder, within a run, of the seed at a position counted from 0. No stream has such a name."""
    return f"seed.{index + 1}" if index else ""


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise DataError(f"{path} is not as actiontk wrote it: {error}.") from error
