"""One trained stream: from a clip to probabilities, exactly as in testing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from actiontk.config.stream_parts import build_pipeline
from actiontk.data.clips import Clip
from actiontk.evaluation.fusion import Probabilities
from actiontk.inference.network import Network, NetworkOutput
from actiontk.inference.read_options import read_options
from actiontk.loading.extraction import Extraction
from actiontk.loading.follower import Results
from actiontk.models.task import task_of
from actiontk.runs.model_meta import ModelMeta


class Stream:
    """An extractor, if any, a test pipeline and a network. A clip that does not suit them raises ValueError.

    Attributes:
        kind: The kind of clip that a user gives it.
        origin: Equal for streams whose pipelines start from the same clip.
    """

    def __init__(self, meta: ModelMeta, network: Network, extraction: Extraction | None) -> None:
        self.meta, self.network, self.extraction = meta, network, extraction
        self.task = task_of(meta.config)
        self.kind = extraction.extractor.accepts.kind if extraction else network.kind
        self.origin = extraction.settings if extraction else self.kind
        self.read_options = read_options(meta)
        self.pipeline = build_pipeline(meta.config)
        self.pipeline.set_training_fps(meta.timing.fps)
        if meta.reader is None:
            self.pipeline.keep_stored_pixels()

    def prepare(self, clip: Clip, extracted: Results) -> Clip:
        """Run the extractor and the pipeline's fixed steps. Streams share results through ``extracted``."""
        if self.extraction:
            clip = self.extraction.apply(clip, extracted)
        return self.pipeline.prepared(clip)

    def views(self, prepared: Clip) -> NDArray[Any]:
        """Return the network's input for a clip that has been through ``prepare``."""
        self._check(prepared)
        return np.ascontiguousarray(self.pipeline.finish(prepared, None))

    def probabilities(self, prepared: Clip) -> Probabilities:
        """Classify a clip that has been through ``prepare``."""
        views = self.views(prepared)
        if prepared.is_empty:
            return self.task.neutral(len(self.meta.classes))
        return self.task.merge_views(self.run(views).probabilities).astype(np.float64)

    def moment_probabilities(self, window: Clip) -> Probabilities:
        """Label each frame of a window. The last class is "no action"."""
        self._check(window)
        view = self.pipeline.window(window, None).to_array()
        return np.asarray(self.run(np.ascontiguousarray(view[None])).probabilities[0], np.float64)

    def run(self, views: NDArray[Any]) -> NetworkOutput:
        """Run the network, and explain why if it cannot take these views."""
        shape, trained = views.shape[1:], self.meta.input
        mismatch = f"it becomes {'x'.join(map(str, shape))}, and the model was built for {trained}"
        if shape[-1] != trained.shape[-1]:
            parts = "coordinates" if trained.layout else "channels"
            raise ValueError(f"{mismatch}: it has other {parts} than the training clips")
        if self.network.fixed_size and shape != trained.shape:
            raise ValueError(mismatch)
        try:
            output = self.network(views)
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(cause if shape == trained.shape else f"{mismatch}: {cause}") from error
        if not np.isfinite(output.probabilities).all():
            raise ValueError("the model's output for it is not finite")
        return output

    def _check(self, clip: Clip) -> None:
        layout, trained = getattr(clip, "layout", None), self.meta.input.layout
        if layout != trained:
            found, needed = (getattr(item, "name", None) for item in (layout, trained))
            raise ValueError(f"the model reads the layout {needed!r}, not {found!r}")
        if len(clip) == 0:
            raise ValueError("it has no frames")
