"""One trained stream: from a clip to probabilities, exactly as in testing."""

import numpy as np
import torch

from actiontk.config.stream_spec import build_extractor
from actiontk.data.clips import Clip
from actiontk.data.pipeline import Pipeline
from actiontk.evaluation.fusion import Probabilities
from actiontk.inference.read_options import read_options
from actiontk.loading.dataloader import Batch
from actiontk.loading.extraction import Extraction
from actiontk.models.device import precision_on
from actiontk.plugins.registries import TRANSFORMS
from actiontk.runs.checkpoint import Checkpoint


class Stream:
    """A checkpoint's model with its test pipeline. A clip that does not suit them raises ``ValueError``."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        self.meta = checkpoint.meta
        config = self.meta.config
        self.pipeline = Pipeline([TRANSFORMS.build(step) for step in config["test_pipeline"]])
        self.model = checkpoint.build().to(device).eval()
        self.model.precision = precision_on(device, config["precision"], self.model.backbone)
        self.pipeline.set_training_fps(self.meta.timing.fps)
        extractor = build_extractor(config)
        self.extraction = Extraction(extractor, str(device)) if extractor else None
        self.kind = (extractor or self.model.backbone).accepts.kind  # The kind that a user gives it.
        self.read_options = read_options(self.meta)

    def probabilities(self, prepared: Clip) -> Probabilities:
        """Classify a clip that has been through the pipeline's fixed steps."""
        if (layout := getattr(prepared, "layout", None)) != self.meta.input.layout:
            found, needed = (getattr(item, "name", None) for item in (layout, self.meta.input.layout))
            raise ValueError(f"the model reads the layout {needed!r}, not {found!r}")
        if len(prepared) == 0:
            raise ValueError("it has no frames")
        if prepared.is_empty:
            return np.full(len(self.meta.classes), 1 / len(self.meta.classes))
        views = torch.from_numpy(np.ascontiguousarray(self.pipeline.finish(prepared, None)))
        shape, trained = tuple(views.shape[1:]), self.meta.input.shape
        mismatch = f"it becomes {'x'.join(map(str, shape))}, and the model was built for {self.meta.input}"
        if shape[-1] != trained[-1]:
            parts = "coordinates" if layout else "channels"
            raise ValueError(f"{mismatch}: it has other {parts} than the training clips")
        if self.model.cls_head.fixed_size and shape != trained:
            raise ValueError(mismatch)
        unlabelled = torch.zeros(1, dtype=torch.int64)
        try:
            with torch.inference_mode():
                batch = Batch(views[None], self.model.backbone.hints(views), unlabelled, unlabelled)
                (row,) = self.model.test_step(batch)
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(cause if shape == trained else f"{mismatch}: {cause}") from error
        if not row.isfinite().all():
            raise ValueError("the model's output for it is not finite")
        return row.double().numpy()
