"""Converting a torch module to ONNX."""

import importlib.util
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from actiontk.errors import ActionTKError, RunError

if TYPE_CHECKING:
    import torch

_OPSET = 18
_OLDEST_TORCH = "2.8"


def require_exporter() -> None:
    """Refuse to export without the libraries for it."""
    import torch

    missing = [name for name in ("onnx", "onnxruntime", "onnxscript") if not importlib.util.find_spec(name)]
    if missing:
        raise ActionTKError(f"Exporting needs the onnx extra: pip install {' '.join(missing)}")
    if torch.__version__ < _OLDEST_TORCH:
        raise ActionTKError(f"Exporting needs torch {_OLDEST_TORCH} or later, not {torch.__version__}.")


def to_onnx(
    module: "torch.nn.Module",
    example: "torch.Tensor",
    free_axes: Mapping[int, str],
    names: Sequence[str] = ("input", "output"),
    metadata: Mapping[str, str] | None = None,
) -> bytes:
    """Return a module of one input as the content of an ONNX file.

    Args:
        module: The module, in eval mode.
        example: An input to trace. torch fixes an axis whose size is 1, so each free axis is larger.
        free_axes: The name of each axis of the input whose size may vary.
        names: The name of the input, then that of each output.
        metadata: Text to store in the file.
    """
    import onnx
    import torch

    try:
        with quiet(), _no_stack_traces():
            program = torch.onnx.export(
                module,
                (example,),
                input_names=list(names[:1]),
                output_names=list(names[1:]),
                dynamic_shapes=[dict.fromkeys(free_axes, torch.export.Dim.AUTO)],
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
            )
    except Exception as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise RunError(f"torch cannot export the model: {cause}") from error
    assert program is not None
    model = program.model_proto
    dimensions = model.graph.input[0].type.tensor_type.shape.dim
    renamed = {dimensions[axis].dim_param: name for axis, name in free_axes.items()}
    for value in (*model.graph.input, *model.graph.output, *model.graph.value_info):
        for dimension in value.type.tensor_type.shape.dim:
            if dimension.dim_param and dimension.dim_param in renamed:
                dimension.dim_param = renamed[dimension.dim_param]
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of this installation.
    onnx.helper.set_model_props(model, dict(metadata or {}))
    content: bytes = model.SerializeToString()
    return content


@contextmanager
def _no_stack_traces() -> Iterator[None]:
    """Spare torch the recording of where each node came from. Older versions ignore the setting."""
    from torch.fx import config

    before = getattr(config, "do_not_emit_stack_traces", False)
    config.do_not_emit_stack_traces = True
    try:
        yield
    finally:
        config.do_not_emit_stack_traces = before


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the exporter's notes on its own internals."""
    before, handlers = logging.root.manager.disable, list(logging.root.handlers)
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
        # ONNX Runtime's tools add a handler, as if the program had asked for it.
        logging.root.handlers[:] = handlers
