"""Quantising an ONNX file to 8 bits."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
from numpy.typing import NDArray
from onnxruntime import quantization

from actiontk.onnx.exporter import quiet
from actiontk.onnx.video_convolutions import convolve_by_frame, slow_in_8_bits


def quantise_file(path: Path, views: Sequence[NDArray[Any]] | None) -> None:
    """Take a convolution's ranges from calibration clips, and find a transformer's as it runs."""
    model = onnx.load(path)
    has_convolutions = any(node.op_type == "Conv" for node in model.graph.node)
    with tempfile.TemporaryDirectory() as folder, quiet():
        result = Path(folder, path.name)
        # 7-bit weights, since the 8-bit products overflow on x86 processors without VNNI.
        options = {"per_channel": True, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}
        if views is not None and has_convolutions:
            convolve_by_frame(model.graph)
            rewritten = Path(folder, "rewritten.onnx")
            onnx.save(model, rewritten)
            quantization.quantize_static(
                rewritten,
                result,
                _Calibration(views),
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_exclude=slow_in_8_bits(model.graph),
                **options,
            )
        else:
            quantization.quantize_dynamic(path, result, op_types_to_quantize=["MatMul"], **options)
        path.write_bytes(result.read_bytes())


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, views: Sequence[NDArray[Any]]) -> None:
        self._inputs = iter({"clips": view} for view in views)

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(self._inputs, None)
