"""The outcome of a run: each stream's scores, and their fusion."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from actiontk.config.literals import Config
from actiontk.evaluation.fusion import Missing, fuse_scores
from actiontk.evaluation.metrics import evaluate
from actiontk.evaluation.scores import Scores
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
    strategy = FUSIONS.build(fusion)
    needed = validation if strategy.needs_validation else {}
    held_out = {name: Scores.load(path) for name, path in needed.items() if path.exists()}
    scores, fitted = fuse_scores(streams, strategy, held_out, missing)
    return Result(streams, scores, fusion | ({"fitted": fitted} if fitted else {}), work_dir)
