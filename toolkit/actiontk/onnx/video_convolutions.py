"""Rewriting 3D convolutions in 2D, where ONNX Runtime's kernels are much faster. The results stay the same.

The frames become a batch of images, and those that a kernel spans become channels. Where there are too few
channels for the fast 8-bit kernel, neighbouring columns become channels too.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

# The fast 8-bit kernel needs at least this many output channels, and a multiple of this many input channels.
_FEWEST_OUTPUTS = 16
_INPUT_MULTIPLE = 4
_SMALL_KERNEL = 3


def convolve_by_frame(graph: onnx.GraphProto) -> None:
    """Rewrite each 3D convolution that would gain, and whose input has a fixed length and size."""
    shapes = {value.name: value.type.tensor_type.shape.dim for value in (*graph.input, *graph.value_info)}
    replacements, old_parameters = {}, set()
    for conv, parameters in _video_convolutions(graph):
        size = [axis.dim_value for axis in shapes.get(conv.input[0], [])[2:]]
        if not size or not all(size):  # A free axis has a size of 0.
            continue
        new = _by_frame(conv, size, *map(numpy_helper.to_array, parameters))
        if new:
            replacements[conv.output[0]] = new.nodes
            old_parameters.update(conv.input[1:])
            graph.initializer.extend(new.constants)
    nodes = [new for node in graph.node for new in replacements.get(node.output[0], [node])]
    graph.ClearField("node")
    graph.node.extend(nodes)
    unused = old_parameters - {name for node in nodes for name in node.input}
    for tensor in [tensor for tensor in graph.initializer if tensor.name in unused]:
        graph.initializer.remove(tensor)


def slow_in_8_bits(graph: onnx.GraphProto) -> list[str]:
    """Name the 3D convolutions, such as a narrow stem, that take several times longer in 8 bits."""
    return [
        conv.name
        for conv, (weight, *_) in _video_convolutions(graph)
        if _is_narrow(*weight.dims[:2]) and weight.dims[-1] > _SMALL_KERNEL
    ]


def _video_convolutions(graph: onnx.GraphProto) -> list[tuple[onnx.NodeProto, list[onnx.TensorProto]]]:
    """List the 3D convolutions whose parameters are constants, each with its weight and any bias."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    return [
        (node, [tensors[name] for name in node.input[1:]])
        for node in graph.node
        if node.op_type == "Conv"
        and set(node.input[1:]) <= tensors.keys()
        and len(tensors[node.input[1]].dims) == 5
    ]


def _is_narrow(outputs: int, inputs: int) -> bool:
    return outputs < _FEWEST_OUTPUTS or inputs % _INPUT_MULTIPLE != 0


class _Nodes:
    """New nodes and their constants, named after a prefix."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operation: str, *inputs: str | Sequence[int] | NDArray[Any], **options: Any) -> str:
        """Add a node, whose inputs are names or constants. Return its output's name."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        name = f"{self.prefix}_{operation}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, names, [name], name, **options))
        return name

    def _constant(self, value: Sequence[int] | NDArray[Any]) -> str:
        name = f"{self.prefix}_constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _by_frame(
    conv: onnx.NodeProto, size: Sequence[int], weight: NDArray[Any], bias: NDArray[Any] | None = None
) -> _Nodes | None:
    """Return the nodes that replace a convolution, or None to keep it."""
    options = {item.name: helper.get_attribute_value(item) for item in conv.attribute}
    frames, height, width = size
    outputs, inputs, span, rows, side = weight.shape
    time_stride, row_stride, stride = options.get("strides", [1, 1, 1])
    is_plain = options.get("group", 1) == time_stride == max(options.get("dilations", [1])) == 1
    is_centred = options.get("pads", [0] * 6) == [(length - 1) / 2 for length in (span, rows, side)] * 2
    count = 1  # Output columns that are computed together.
    while _is_narrow(count * outputs, count * stride * inputs):
        count *= 2
    columns = count * stride
    if not (is_plain and is_centred) or width % columns or count == rows == side == 1:
        return None

    new = _Nodes(conv.output[0])
    x = new.add("Transpose", conv.input[0], perm=[0, 2, 3, 4, 1])
    x = new.add("Reshape", x, [-1, frames, height, width // columns, columns * inputs])
    if span > 1:
        x = new.add("Pad", x, [0, span // 2, 0, 0, 0] * 2)
        shifted = [new.add("Slice", x, [start], [start + frames], [1]) for start in range(span)]
        x = new.add("Concat", *shifted, axis=4)
    x = new.add("Reshape", x, [-1, height, width // columns, span * columns * inputs])
    x = new.add("Transpose", x, perm=[0, 3, 1, 2])
    weight, left = _image_weight(weight, stride, count)
    biases = [] if bias is None else [np.tile(bias, count)]
    pads = [rows // 2, left, rows // 2, weight.shape[3] - 1 - left]
    x = new.add("Conv", x, weight, *biases, strides=[row_stride, 1], pads=pads)
    x = new.add("Transpose", x, perm=[0, 2, 3, 1])
    x = new.add("Reshape", x, [-1, frames, math.ceil(height / row_stride), width // stride, outputs])
    new.add("Transpose", x, perm=[0, 4, 1, 2, 3])
    new.nodes[-1].output[0] = conv.output[0]
    return new


def _image_weight(weight: NDArray[Any], stride: int, count: int) -> tuple[NDArray[Any], int]:
    """Return the 2D kernel that gives ``count`` columns at once, and its padding on the left."""
    outputs, inputs, span, rows, side = weight.shape
    columns = count * stride
    left = math.ceil(side // 2 / columns)
    starts = [left * columns - side // 2 + index * stride for index in range(count)]
    groups = math.ceil((starts[-1] + side) / columns)
    shifted = np.zeros((count, outputs, inputs, span, rows, groups * columns), weight.dtype)
    for index, start in enumerate(starts):
        shifted[index, ..., start : start + side] = weight
    grouped = shifted.reshape(count * outputs, inputs, span, rows, groups, columns)
    by_channel = grouped.transpose(0, 2, 5, 1, 3, 4)  # outputs x span x columns x inputs x rows x groups
    return by_channel.reshape(count * outputs, -1, rows, groups), left
