"""The models that gave a run's scores, as far as they can still be loaded."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from actiontk.console import logger
from actiontk.errors import PluginError
from actiontk.evaluation.fusion import Fusion, apply_fusion
from actiontk.evaluation.scores import Scores
from actiontk.evaluation.stored_fusion import restore_fusion
from actiontk.inference.run_predictor import load_run
from actiontk.inference.stream import Stream
from actiontk.models.device import select_device
from actiontk.runs.result import Result, fit_to_validation
from actiontk.runs.run import Run
from actiontk.runs.work_dir import WorkDir

Rows = NDArray[np.float64]  # Trials x classes.


class Scorer:
    """One work directory's streams and fusion, with the scores that they gave.

    Attributes:
        problems: Why each stream that was asked for could not be loaded. The words name no path.
    """

    def __init__(self, work_dir: WorkDir, result: Result) -> None:
        self.work_dir, self.result = work_dir, result
        self.problems: dict[str, str] = {}
        self._streams: dict[str, Stream] = {}

    def stream(self, name: str) -> Stream | None:
        """Load a stream once. Where that fails, return None and add to ``problems``."""
        if name not in self._streams and name not in self.problems:
            self._load(name)
        return self._streams.get(name)

    def saved(self, name: str, clip: str) -> NDArray[np.floating]:
        """Return the probabilities that a stream gave a clip when it was tested."""
        scores = self.result.streams[name]
        return np.asarray(scores.probabilities[scores.ids.index(clip)])

    def fuse(self, clip: str, trials: Mapping[str, Rows]) -> Scores:
        """Fuse trials on a clip, in their order. A stream that has none keeps its saved scores."""
        count = len(next(iter(trials.values())))
        ids = [f"{number:09}" for number in range(count)]
        streams = {}
        for name, scores in self.result.streams.items():
            rows = trials[name] if name in trials else np.tile(self.saved(name, clip), (count, 1))
            labels = np.full(count, scores.labels[scores.ids.index(clip)])
            streams[name] = Scores(ids, labels, scores.classes, rows)
        return apply_fusion(streams, self._fusion)

    @cached_property
    def _fusion(self) -> Fusion:
        config = {key: value for key, value in (self.result.fusion or {}).items() if key != "fitted"}
        validation = {name: self.work_dir.stream(name).val_scores for name in self.result.streams}
        return restore_fusion(fit_to_validation(config, self.result.streams, validation, "drop"))

    def _load(self, name: str) -> None:
        folder = self.work_dir.stream(name)
        problem = "its weights are not in the run's folder"
        try:
            checkpoint = folder.final()
            problem = "its weights could not be loaded"
            (stream,) = load_run(Run.open(checkpoint), select_device(None)).streams.values()
            problem = "its pretrained model could not be loaded"
            for extraction in stream.extraction.with_needs() if stream.extraction else ():
                _ = extraction.loaded
        except Exception as error:  # A plugin may raise anything.
            logger.info(f"The report cannot explain the stream {name!r}. {error}")
            self.problems[name] = "it needs a missing plugin" if isinstance(error, PluginError) else problem
        else:
            self._streams[name] = stream


def find_scorers(work_dir: WorkDir, result: Result) -> list[Scorer]:
    """Return the models behind a result. After ``--folds`` these are the folds', and not the last model."""
    if not work_dir.read_state().get("folds"):
        return [Scorer(work_dir, result)]
    folds = [WorkDir(path) for path in sorted(work_dir.path.glob("fold.*"))]
    return [Scorer(fold, Result.load(fold)) for fold in folds if fold.finished_streams()]
