"""The outcome of a run: each stream's scores, and their fusion."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from actiontk.config.literals import Config
from actiontk.errors import DataError, some
from actiontk.evaluation.fusion import Missing, apply_fusion
from actiontk.evaluation.metrics import evaluate
from actiontk.evaluation.scores import Scores
from actiontk.evaluation.stored_fusion import fit_fusion, restore_fusion
from actiontk.plugins.registries import FUSIONS
from actiontk.runs.work_dir import WorkDir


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
    held_out = {}
    if FUSIONS.class_of(fusion).needs_validation:
        held_out = {name: Scores.load(path) for name, path in validation.items() if path.exists()}
    stored = fit_fusion(fusion, list(streams), next(iter(streams.values())).classes, held_out, missing)
    tested = {clip for scores in streams.values() for clip in scores.ids}
    if shared := sorted(tested & {clip for scores in held_out.values() for clip in scores.ids}):
        raise DataError(f"{fusion['type']} is never fitted on test clips, but validation has {some(shared)}.")
    scores = apply_fusion(streams, restore_fusion(stored), missing)
    fitted = stored.get("fitted")
    return Result(streams, scores, fusion | ({"fitted": fitted} if fitted else {}), work_dir)
