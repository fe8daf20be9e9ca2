"""Fuse score files, streams or runs."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from actiontk.console import show_messages
from actiontk.errors import ConfigError, DataError, some
from actiontk.evaluation.fusion import Missing
from actiontk.evaluation.scores import Scores
from actiontk.files import PathLike
from actiontk.plugins.registries import FUSIONS
from actiontk.runs.notes import collect_notes
from actiontk.runs.result import Result, combine, fit_to_validation
from actiontk.runs.work_dir import StreamDir, WorkDir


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
    with show_messages(), collect_notes() as notes:
        stored = fit_to_validation(config, streams, dict(zip(names, held_out, strict=True)), missing)
        return combine(streams, stored, missing).with_details(notes=notes)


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
