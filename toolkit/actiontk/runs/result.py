"""The outcome of a run: each stream's scores, their fusion, and what limits their meaning."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from actiontk.config.literals import Config
from actiontk.errors import DataError, some
from actiontk.evaluation.fusion import Missing, apply_fusion
from actiontk.evaluation.metrics import evaluate
from actiontk.evaluation.scores import Scores
from actiontk.evaluation.stored_fusion import StoredFusion, fit_fusion, restore_fusion
from actiontk.plugins.registries import FUSIONS
from actiontk.runs.caveats import caveats
from actiontk.runs.work_dir import WorkDir


@dataclass(frozen=True)
class Result:
    """Each stream's scores, and ``scores``: the fused ones, or the only stream's.

    Attributes:
        fusion: The fusion's config, with what it ``fitted``.
        details: The parts of ``metrics`` that the test scores alone do not give.
    """

    streams: Mapping[str, Scores]
    scores: Scores
    fusion: Config | None = None
    work_dir: Path | None = None
    details: Mapping[str, Any] = field(default_factory=dict, kw_only=True)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """What ``metrics.json`` holds."""
        streams = {name: evaluate(scores) for name, scores in self.streams.items()}
        metrics: dict[str, Any] = {"streams": streams, "result": evaluate(self.scores)}
        if self.fusion:
            metrics["fusion"] = self.fusion
        metrics = _merged(metrics, self.details)
        return metrics | {"caveats": caveats(metrics), "notes": self.notes}

    @property
    def caveats(self) -> list[str]:
        """Sentences that limit what the figures mean, such as that test people may have been seen."""
        return list(self.metrics["caveats"])

    @property
    def notes(self) -> list[str]:
        """The warnings that were logged on the way, such as that a column was not used."""
        return list(self.details.get("notes", []))

    def with_details(self, **details: Any) -> "Result":
        """Add to what ``metrics`` holds."""
        return replace(self, details=_merged(self.details, details))

    def save(self, work_dir: WorkDir) -> None:
        """Write the result's scores and the metrics."""
        self.scores.save(work_dir.scores)
        work_dir.save_metrics(self.metrics)

    @staticmethod
    def load(work_dir: WorkDir, stream: str | None = None) -> "Result":
        """Read a run's result, or one stream's. Until a run is fused, ``scores`` are its first stream's."""
        folders = {stream: work_dir.stream(stream)} if stream else work_dir.streams()
        streams = {name: Scores.load(own.scores) for name, own in folders.items() if own.scores.exists()}
        if not streams:
            raise DataError(
                f"{work_dir.path} has no test scores. Make them with: actiontk test RUN --work-dir NEW_FOLDER"
            )
        saved = work_dir.read_metrics()
        if stream is None and list(saved.get("streams", ())) == list(streams) == list(folders):
            scores = Scores.load(work_dir.scores) if "fusion" in saved else next(iter(streams.values()))
            return Result(streams, scores, saved.get("fusion"), work_dir.path, details=saved)
        shared: dict[str, Any] = {key: saved[key] for key in ("data", "notes") if key in saved}
        return Result(streams, next(iter(streams.values())), None, work_dir.path, details=shared)


def fit_to_validation(
    fusion: Config, streams: Mapping[str, Scores], validation: Mapping[str, Path], missing: Missing = "error"
) -> StoredFusion:
    """Fit a fusion to the validation scores at these paths, if it needs that. They may hold no test clip."""
    held_out = {}
    if FUSIONS.class_of(fusion).needs_validation:
        held_out = {name: Scores.load(path) for name, path in validation.items() if path.exists()}
    stored = fit_fusion(fusion, list(streams), next(iter(streams.values())).classes, held_out, missing)
    if shared := sorted(_ids(streams.values()) & _ids(held_out.values())):
        raise DataError(f"{fusion['type']} is never fitted on test clips, but validation has {some(shared)}.")
    return stored


def combine(streams: Mapping[str, Scores], fusion: StoredFusion | None, missing: Missing = "error") -> Result:
    """Fuse streams. Without a fusion, the result is the first."""
    if fusion is None:
        return Result(streams, next(iter(streams.values())))
    return Result(streams, apply_fusion(streams, restore_fusion(fusion), missing), describe_fusion(fusion))


def describe_fusion(fusion: StoredFusion) -> Config:
    """Return a fusion's config with what it fitted, as ``metrics.json`` has it."""
    return dict(fusion["config"]) | ({"fitted": fusion["fitted"]} if fusion.get("fitted") else {})


def _ids(streams: Iterable[Scores]) -> set[str]:
    return {clip for scores in streams for clip in scores.ids}


def _merged(base: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in more.items():
        both_nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if both_nested else value
    return merged
