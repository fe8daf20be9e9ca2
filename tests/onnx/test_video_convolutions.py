"""3D convolutions that are rewritten in 2D, against torch's."""

import random

import numpy as np
import pytest
import torch

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

from actiontk.onnx.video_convolutions import convolve_by_frame  # noqa: E402


def model_of(conv, size):
    helper = onnx.helper
    weights = [onnx.numpy_helper.from_array(p.detach().numpy(), name) for name, p in conv.named_parameters()]
    names = ["x", *(weight.name for weight in weights)]
    node = helper.make_node("Conv", names, ["y"], strides=conv.stride, pads=2 * conv.padding)
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", conv.in_channels, *size])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph([node], "conv", [x], [y], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)


def test_the_results_stay_the_same():
    rng, rewritten = random.Random(0), 0
    for _ in range(60):
        span, side, stride = rng.choice([1, 3, 5]), rng.choice([1, 3, 7]), rng.choice([1, 2])
        conv = torch.nn.Conv3d(
            rng.choice([3, 8, 16]),
            rng.choice([5, 8, 32]),
            (span, side, side),
            stride=(rng.choice([1, 1, 2]), stride, stride),
            padding=(span // 2, side // 2, side // 2),
            bias=rng.random() < 0.5,
        )
        size = rng.randint(1, 5), rng.randint(5, 9), rng.choice([9, 16, 24])
        model, x = model_of(conv, size), torch.randn(2, conv.in_channels, *size)
        convolve_by_frame(model.graph)
        rewritten += len(model.graph.node) > 1
        (found,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x.numpy()})
        np.testing.assert_allclose(found, conv(x).detach().numpy(), atol=1e-5)
    assert 15 < rewritten < 60
