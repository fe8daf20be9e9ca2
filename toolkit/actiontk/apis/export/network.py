"""One stream's network as ONNX, checked against ONNX Runtime."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from actiontk.config.stream_parts import build_pipeline
from actiontk.data.clips import Skeleton, Video
from actiontk.data.features import Features
from actiontk.data.input_spec import InputSpec
from actiontk.data.moments import WINDOW_MOMENTS
from actiontk.errors import RunError
from actiontk.models.build import blank_batch
from actiontk.models.inference_model import InferenceModel
from actiontk.models.recognizer import Recognizer
from actiontk.onnx.exporter import to_onnx
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.model_meta import ModelMeta

_TOLERANCE = 1e-3
_TRIAL_FRAMES = [(480, 640), (720, 540)]


class _Probabilities(nn.Module):
    """A model without its embedding."""

    def __init__(self, model: InferenceModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, clips: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.model(clips)[0],)


def export_network(checkpoint: Checkpoint, embedding: bool) -> bytes:
    """Return a network from views to probabilities, and to embeddings too if they are wanted."""
    meta, recognizer = checkpoint.meta, checkpoint.build()
    inference = InferenceModel(recognizer, recognizer.task.outputs(len(meta.classes)))
    model = (inference if embedding else _Probabilities(inference)).eval()
    free, (example, *others) = _free_axes(meta, recognizer)
    if embedding:
        recognizer.backbone.precompute(blank_batch(meta.input, 1))
    names = ["clips", "probabilities", *["embeddings"] * embedding]
    try:
        content = to_onnx(model, _random(example, 2), {0: "batch"} | free, names, _metadata(meta))
    except RunError as error:
        raise RunError(f"{checkpoint.path}: {error}") from error
    _verify(content, model, [_random(example, 1), *(_random(spec, 3) for spec in others)], checkpoint)
    return content


def without_paths(value: Any) -> Any:
    """Return a part of a config with each absolute path, such as a model's folder, cut to its name."""
    if isinstance(value, dict):
        return {key: without_paths(item) for key, item in value.items()}
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _metadata(meta: ModelMeta) -> dict[str, str]:
    steps = "the extractor, then test_pipeline" if meta.config.get("extractor") else "test_pipeline"
    facts = {
        "classes": meta.classes,
        "test_pipeline": meta.config["test_pipeline"],
        "extractor": without_paths(meta.config.get("extractor")),
        "input": f"Not raw frames, but a clip's views after {steps}: {meta.input.dtype} views x {meta.input}."
        " Average the probabilities over the views. A bundle does all this itself.",
    }
    layout = {"layout": meta.input.layout.json} if meta.input.layout else {}
    return {key: json.dumps(value) for key, value in facts.items()} | layout


def _free_axes(meta: ModelMeta, model: Recognizer) -> tuple[dict[int, str], list[InputSpec]]:
    """Name a batch's axes that may vary. Also return an input to trace, then others to check.

    torch fixes an axis whose size is 1 anywhere in the traced model, so that input is large enough.
    """
    spec, axes = meta.input, {}
    shapes = [spec.shape, spec.shape]
    if issubclass(model.backbone.accepts, Skeleton):
        axes, shapes = {1: "bodies", 2: "frames"}, [(2, 64, *spec.shape[2:]), spec.shape]
    elif issubclass(model.backbone.accepts, Features) and not model.cls_head.fixed_size:
        axes, shapes = {1: "frames"}, [(WINDOW_MOMENTS, *spec.shape[1:]), spec.shape]
    elif issubclass(model.backbone.accepts, Video) and not model.cls_head.fixed_size:
        pipeline = build_pipeline(meta.config)
        blanks = [Video([np.zeros((*size, 3), np.uint8)]) for size in _TRIAL_FRAMES]
        shapes = [pipeline.finish(pipeline.prepared(blank), None).shape[1:] for blank in blanks]
        if shapes[0] != shapes[1] or model.cls_head.axes:  # Uncropped frames, or a head made for them.
            frames, (_, height, width, channels) = shapes[0][0], spec.shape
            sizes = [(max(height, 96), max(width, 128)), (height, width), (height + 13, width + 6)]
            axes, shapes = {2: "height", 3: "width"}, [(frames, *size, channels) for size in sizes]
    return axes, [replace(spec, shape=shape) for shape in shapes]


def _verify(content: bytes, model: nn.Module, batches: list[torch.Tensor], checkpoint: Checkpoint) -> None:
    import onnxruntime

    problem = f"The export of {checkpoint.path} is not saved, since onnxruntime"
    try:
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        outputs = [session.run(None, {"clips": batch.numpy()})[0].ravel() for batch in batches]
    except Exception as error:
        raise RunError(f"{problem} cannot run it: {error}") from error
    with torch.no_grad():
        # In logarithms, so that a confident model's small probabilities count too.
        expected = np.log(np.concatenate([model(batch)[0].numpy().ravel() for batch in batches]) + 1e-30)
    if not np.allclose(np.log(np.concatenate(outputs) + 1e-30), expected, rtol=_TOLERANCE, atol=_TOLERANCE):
        raise RunError(f"{problem} and torch disagree on its output.")


def _random(spec: InputSpec, clips: int) -> torch.Tensor:
    batch, generator = blank_batch(spec, clips), torch.Generator().manual_seed(clips)
    return (
        batch.normal_(0, 0.3, generator=generator)
        if batch.is_floating_point()
        else batch.random_(generator=generator)
    )
