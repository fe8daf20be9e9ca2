"""A finished run, read without importing mmengine's runner."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from actiontk.config.experiment import Experiment
from actiontk.config.literals import Config
from actiontk.errors import DataError, RunError, some
from actiontk.evaluation.scores import Scores
from actiontk.evaluation.stored_fusion import StoredFusion, fit_fusion, is_restorable
from actiontk.files import PathLike
from actiontk.plugins.registries import FUSIONS
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.work_dir import StreamDir, WorkDir


@dataclass(frozen=True)
class Run:
    """Trained streams, and the experiment that they make up."""

    experiment: Experiment
    checkpoints: dict[str, Checkpoint]

    @staticmethod
    def open(path: PathLike, stream: str | None = None) -> "Run":
        """Read a work directory, one stream's folder or a checkpoint. None of them gets to run code."""
        path = Path(path).expanduser()
        checkpoints, fusion = read_checkpoints(path, stream)
        for checkpoint in checkpoints.values():
            checkpoint.require_plugins()
        streams = {name: checkpoint.meta.config for name, checkpoint in checkpoints.items()}
        experiment = Experiment(path.stem, streams, None if stream else fusion)
        if stream:
            experiment.stream_name(stream)
        return Run(experiment, checkpoints)

    def with_options(self, options: Mapping[str, Any]) -> "Run":
        """Apply overrides, such as another data set or more test views."""
        experiment = self.experiment.with_options(options).completed()
        checkpoints = {
            name: replace(checkpoint, meta=replace(checkpoint.meta, config=experiment.streams[name]))
            for name, checkpoint in self.checkpoints.items()
        }
        return Run(experiment, checkpoints)

    @property
    def validation_scores(self) -> dict[str, Path]:
        """Where each stream's validation scores are, if it has any."""
        return {
            name: StreamDir(checkpoint.path.parent).val_scores
            for name, checkpoint in self.checkpoints.items()
        }

    def stored_fusion(self) -> StoredFusion | None:
        """Return the run's fusion with what it fitted, as ``restore_fusion`` takes it, if it has one."""
        config, streams = self.experiment.fusion, list(self.checkpoints)
        if config is None:
            return None
        first = next(iter(self.checkpoints.values()))
        fusion = FUSIONS.class_of(config)
        if not fusion.needs_validation:
            return fit_fusion(config, streams, first.meta.classes, {})
        paths = {name: path for name, path in self.validation_scores.items() if path.exists()}
        saved = dict(WorkDir(first.path.parent.parent).read_metrics().get("fusion", {}))
        fitted = saved.pop("fitted", None)
        usable = fitted and is_restorable(fusion) and saved == json.loads(json.dumps(config))
        rounded = first.version == 1  # Its stored values were meant only for reading.
        if usable and not (rounded and len(paths) == len(streams)):
            return {"config": config, "streams": streams, "fitted": fitted}
        validation = {name: Scores.load(path) for name, path in paths.items()}
        return fit_fusion(config, streams, first.meta.classes, validation)


def read_checkpoints(path: Path, stream: str | None = None) -> tuple[dict[str, Checkpoint], Config | None]:
    """Return a path's checkpoints by stream, and their fusion. If ``stream`` is there, only that one."""
    if not path.exists():
        raise DataError(f"There is no run or checkpoint at {path}.")
    if path.is_file() or StreamDir(path).epochs():
        only = Checkpoint.load(path if path.is_file() else StreamDir(path).final())
        return {only.meta.stream: only}, None
    work_dir = WorkDir(path)
    folders = work_dir.streams()
    if stream in folders:
        folders = {stream: folders[stream]}
    if waiting := [name for name, folder in folders.items() if not folder.scores.exists()]:
        raise RunError(f"{path} has not finished {some(waiting)}. Resume it, or give a checkpoint's path.")
    checkpoints = {name: Checkpoint.load(folder.final()) for name, folder in folders.items()}
    config = work_dir.read_config()
    for name, checkpoint in checkpoints.items():  # The data may have moved since a stream finished.
        match config | config.get("streams", {}).get(name, {}):
            case {"dataset": {"root": root}}:
                checkpoint.meta.config["dataset"]["root"] = root
    return checkpoints, config.get("fusion")
