"""Export trained streams to ONNX, and check each file against onnxruntime before it is written."""

import importlib.util
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from actiontk.data.clips import Skeleton, Video
from actiontk.data.input_spec import InputSpec
from actiontk.data.pipeline import Pipeline
from actiontk.errors import ActionTKError, ConfigError, RunError
from actiontk.files import PathLike, atomic_write, require_new
from actiontk.models.build import blank_batch
from actiontk.models.recognizer import Recognizer
from actiontk.plugins.registries import TRANSFORMS
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.model_meta import ModelMeta
from actiontk.runs.run import Run

_INPUT, _OUTPUT = "clips", "probabilities"
_TOLERANCE = 1e-3
_OPSET = 18
_OLDEST_TORCH = "2.8"
_TRIAL_FRAMES = [(480, 640), (720, 540)]


def export(run: PathLike, output: PathLike, *, stream: str | None = None) -> dict[str, Path]:
    """Write each stream of a run as an ONNX model from raw clips to probabilities. Return the files.

    Args:
        run: A work directory, a stream's folder or a checkpoint.
        output: A new ``.onnx`` file. Several streams go to ``NAME.STREAM.onnx``.
        stream: Export only this stream.
    """
    if missing := [
        name for name in ("onnx", "onnxruntime", "onnxscript") if not importlib.util.find_spec(name)
    ]:
        raise ActionTKError(f"Exporting needs the onnx extra: pip install {' '.join(missing)}")
    if torch.__version__ < _OLDEST_TORCH:
        raise ActionTKError(f"Exporting needs torch {_OLDEST_TORCH} or later, not {torch.__version__}.")
    path = Path(output).expanduser()
    if path.suffix.lower() != ".onnx":
        raise ConfigError(f"An ONNX file's name ends in .onnx, unlike {path}.")
    checkpoints = Run.open(run, stream).checkpoints
    files = {
        name: path.with_suffix(f".{name}.onnx") if len(checkpoints) > 1 else path for name in checkpoints
    }
    for file in files.values():
        require_new(file)
    models = {name: _convert(checkpoint) for name, checkpoint in checkpoints.items()}
    for name, content in models.items():
        with atomic_write(files[name]) as target:
            target.write(content)
    return files


class _Deployed(nn.Module):
    """A recogniser that ends in probabilities."""

    def __init__(self, model: Recognizer) -> None:
        super().__init__()
        self.model = model

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.model(clips)
        return logits.softmax(-1)


def _convert(checkpoint: Checkpoint) -> bytes:
    import onnx

    meta, recognizer = checkpoint.meta, checkpoint.build()
    model = _Deployed(recognizer).eval()
    free, (example, *others) = _free_axes(meta, recognizer)
    axes = {0: "batch"} | free
    try:
        with _quiet():
            program = torch.onnx.export(
                model,
                (_random(example, 2),),
                input_names=[_INPUT],
                output_names=[_OUTPUT],
                dynamic_shapes=[dict.fromkeys(axes, torch.export.Dim.AUTO)],
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
            )
    except Exception as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise RunError(f"torch cannot export the model in {checkpoint.path}: {cause}") from error
    assert program is not None
    proto = program.model_proto
    for axis, name in axes.items():
        if (dimension := proto.graph.input[0].type.tensor_type.shape.dim[axis]).dim_param:
            dimension.dim_param = name
    proto.graph.output[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    for node in proto.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of this installation.
    facts = {"classes": meta.classes, "test_pipeline": meta.config["test_pipeline"]}
    layout = {"layout": meta.input.layout.json} if meta.input.layout else {}
    onnx.helper.set_model_props(proto, {key: json.dumps(value) for key, value in facts.items()} | layout)
    content: bytes = proto.SerializeToString()
    _verify(content, model, [_random(example, 1), *(_random(spec, 3) for spec in others)], checkpoint.path)
    return content


def _free_axes(meta: ModelMeta, model: Recognizer) -> tuple[dict[int, str], list[InputSpec]]:
    """Name a batch's axes that may vary. Also return an input to trace, then others to check.

    torch fixes an axis whose size is 1 anywhere in the traced model, so that input is large enough.
    """
    spec, axes = meta.input, {}
    shapes = [spec.shape, spec.shape]
    if issubclass(model.backbone.accepts, Skeleton):
        axes, shapes = {1: "bodies", 2: "frames"}, [(2, 64, *spec.shape[2:]), spec.shape]
    elif issubclass(model.backbone.accepts, Video) and not model.cls_head.fixed_size:
        pipeline = Pipeline([TRANSFORMS.build(step) for step in meta.config["test_pipeline"]])
        blanks = [Video([np.zeros((*size, 3), np.uint8)]) for size in _TRIAL_FRAMES]
        shapes = [pipeline.finish(pipeline.prepared(blank), None).shape[1:] for blank in blanks]
        if shapes[0] != shapes[1] or model.cls_head.axes:  # Uncropped frames, or a head made for them.
            frames, (_, height, width, channels) = shapes[0][0], spec.shape
            sizes = [(max(height, 96), max(width, 128)), (height, width), (height + 13, width + 6)]
            axes, shapes = {2: "height", 3: "width"}, [(frames, *size, channels) for size in sizes]
    return axes, [replace(spec, shape=shape) for shape in shapes]


def _verify(content: bytes, model: nn.Module, batches: list[torch.Tensor], source: Path) -> None:
    import onnxruntime

    problem = f"The export of {source} is not saved, since onnxruntime"
    try:
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        outputs = [session.run(None, {_INPUT: batch.numpy()})[0] for batch in batches]
    except Exception as error:
        raise RunError(f"{problem} cannot run it: {error}") from error
    with torch.no_grad():
        # In logarithms, so that a confident model's small probabilities count too.
        expected = np.log(np.concatenate([model(batch).numpy() for batch in batches]) + 1e-30)
    if not np.allclose(np.log(np.concatenate(outputs) + 1e-30), expected, rtol=_TOLERANCE, atol=_TOLERANCE):
        raise RunError(f"{problem} and torch disagree on its output.")


def _random(spec: InputSpec, clips: int) -> torch.Tensor:
    batch, generator = blank_batch(spec, clips), torch.Generator().manual_seed(clips)
    return (
        batch.normal_(0, 0.3, generator=generator)
        if batch.is_floating_point()
        else batch.random_(generator=generator)
    )


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the exporter's notes on its own internals. The result is checked instead."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
