"""Running extractors on a long or live video, frame by frame."""

from collections.abc import Iterable, Mapping

from actiontk.data.clip_info import Timing
from actiontk.data.clips import Clip
from actiontk.data.extractor import FrameStep
from actiontk.data.video.frames import Frame
from actiontk.loading.extraction import Extraction

Results = dict[str, Clip]  # By the settings of the extraction that gave each.


class Follower:
    """Gives each frame to the extractors that can follow a video. Each runs once, however many need it.

    Args:
        extractions: The extractions, each with the timing of its results in training.
        given: The settings of extractions whose results the caller passes to ``push``.
    """

    def __init__(self, extractions: Iterable[tuple[Extraction, Timing]], given: Iterable[str] = ()) -> None:
        extractions = list(extractions)
        self._timings = {extraction.settings: timing for extraction, timing in extractions}
        self._given = set(given)
        self._steps: dict[str, tuple[FrameStep, Extraction]] = {}  # Each comes after those that it needs.
        self.latest: Results = {}
        for extraction, _ in extractions:
            self._start(extraction)

    def follows(self, extraction: Extraction) -> bool:
        """Tell whether ``push`` gives this extraction's results."""
        return extraction.settings in self._steps or extraction.settings in self._given

    def push(self, seconds: float, frame: Frame, given: Mapping[str, Clip] | None = None) -> Results:
        """Take the next frame. Return a clip of one frame from each extractor that did not skip it."""
        results = dict(given or {})
        self.latest |= results
        for settings, (step, extraction) in self._steps.items():
            needed = [self.latest.get(each.settings) for each in extraction.needs]
            if any(clip is None for clip in needed):
                continue
            result = step(seconds, frame, *needed)
            if result is not None:
                results[settings] = self.latest[settings] = result
        return results

    def _start(self, extraction: Extraction) -> None:
        for needed in extraction.needs:
            self._start(needed)
        if self.follows(extraction) or not all(map(self.follows, extraction.needs)):
            return
        step = extraction.loaded.start(self._timings.get(extraction.settings, Timing()))
        if step is not None:
            self._steps[extraction.settings] = step, extraction
