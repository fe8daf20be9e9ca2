"""The outcome of a run: each stream's scores, and their fusion."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from actiontk.config.literals import Config
from actiontk.engine.workdir import StreamDir, WorkDir
from actiontk.errors import ConfigError, DataError, some
from actiontk.evaluation.fusion import Missing, fuse_scores
from actiontk.evaluation.metrics import evaluate
from actiontk.evaluation.scores import Scores
from actiontk.files import PathLike
from actiontk.registries import FUSIONS


@dataclass(frozen=True)
class Result:
    """Each stream's scores, and ``scores``: the fused ones, or the only stream's."""

    streams: Mapping[str, Scores]
    scores: Scores
    fusion: Config | None = None
    work_dir: Path | None = None

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """What ``metrics.json`` holds."""
        streams = {name: evaluate(scores) for name, scores in self.streams.items()}
        fusion = {"fusion": self.fusion} if self.fusion else {}
        return {"streams": streams, "result": evaluate(self.scores)} | fusion

    def save(self, work_dir: WorkDir) -> None:
        """Write the result's scores and the metrics."""
        self.scores.save(work_dir.scores)
        work_dir.save_metrics(self.metrics)


def combine(
    streams: Mapping[str, Scores],
    fusion: Config | None,
    validation: Mapping[str, Path],
    work_dir: Path | None = None,
    missing: Missing = "error",
) -> Result:
    """Fuse streams, if there is a fusion. ``validation`` says where their validation scores would be."""
    if fusion is None:
        (only,) = streams.values()
        return Result(streams, only, None, work_dir)
    strategy = FUSIONS.build(fusion)
    needed = validation if strategy.needs_validation else {}
    held_out = {name: Scores.load(path) for name, path in needed.items() if path.exists()}
    scores, fitted = fuse_scores(streams, strategy, held_out, missing)
    return Result(streams, scores, fusion | ({"fitted": fitted} if fitted else {}), work_dir)


def fuse(
    inputs: PathLike | Sequence[PathLike],
    fusion: str | Mapping[str, Any] = "SoftmaxSum",
    *,
    validation: Sequence[PathLike] = (),
    missing: Missing = "error",
) -> Result:
    """Fuse score files, streams' folders or runs (all their streams), joined by clip id.

    Args:
        inputs: What to fuse.
        fusion: A fusion's name, or its config.
        validation: For a fitted fusion, a validation score file for each stream. By default,
            ``val_NAME.npz`` beside each ``NAME.npz``.
        missing: What to do with clips that some streams lack: refuse, ``drop`` them, or score them with
            the streams that have them (``partial``).
    """
    if missing not in ("error", "drop", "partial"):
        raise ConfigError(f"missing must be 'error', 'drop' or 'partial', not {missing!r}.")
    items = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    files = [file for item in items for file in _score_files(Path(item).expanduser())]
    if not files:
        raise ConfigError("Give the score files or runs to fuse.")
    if repeated := [file for file, count in Counter(map(Path.resolve, files)).items() if count > 1]:
        raise DataError(f"Give each stream once, but {some(repeated)} is repeated.")
    config = {"type": fusion} if isinstance(fusion, str) else dict(fusion)
    if validation and not FUSIONS.class_of(config).needs_validation:
        raise ConfigError(f"{config['type']} fits nothing, so it has no use for validation scores.")
    if absent := [path for path in validation if not Path(path).expanduser().is_file()]:
        raise DataError(f"There are no validation scores at {some(absent)}.")
    if validation and len(validation) != len(files):
        raise ConfigError(
            f"Give a validation file for each of the {len(files)} streams, not {len(validation)}."
        )
    names = _short_names(files)
    beside = [file.with_name(f"val_{file.name}") for file in files]
    held_out = [Path(path).expanduser() for path in validation] or beside
    streams = {name: Scores.load(file) for name, file in zip(names, files, strict=True)}
    return combine(streams, config, dict(zip(names, held_out, strict=True)), missing=missing)


def _score_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    run = WorkDir(path)
    if not run.config.exists():
        return [StreamDir(path).scores]
    return [folder.scores for folder in run.streams().values()]


def _short_names(files: Sequence[Path]) -> list[str]:
    """Name streams by as few parts of their paths as tell them apart."""
    paths = [file.resolve() for file in files]
    parts = [(path.parent if path.stem == "scores" else path.with_suffix("")).parts for path in paths]
    for depth in range(1, max(map(len, parts))):
        if len(set(names := ["/".join(path[-depth:]) for path in parts])) == len(names):
            return names
    return [str(path) for path in paths]
