"""Each fast layer against a plain form of its formula, in outputs and in gradients."""

import copy
import random

import pytest
import torch
from mmcv.cnn import NonLocal2d
from torch import nn
from torch.nn import functional as F

from actiontk import MapShape
from actiontk_zoo.backbones.ctrgcn import RefinedGraphConv
from actiontk_zoo.backbones.densenet3d import DenseNet3D, Transition
from actiontk_zoo.heads.pooling import SPPHead
from actiontk_zoo.layers.dilated_sampling import DilatedSampling
from actiontk_zoo.layers.graph import GraphConv, spatial_partitions
from actiontk_zoo.layers.non_local import NonLocal
from actiontk_zoo.layers.resnet import Stem, temporal_shift
from actiontk_zoo.layers.temporal import MultiScaleTemporal, TemporalConv, temporal_conv_norm
from actiontk_zoo.layers.video import VideoConv, average_pool, video_conv_norm
from actiontk_zoo.layouts import NTU25
from tests.support.model import scramble


def channels_last(*shape):
    return torch.randn(shape[0], *shape[2:], shape[1], dtype=torch.float64).movedim(-1, 1)


def assert_same(fast, plain, x):
    parameters = list(fast.double().parameters()) if isinstance(fast, nn.Module) else []
    x = x.requires_grad_()
    got, expected = fast(x), plain(x)
    torch.testing.assert_close(got, expected)
    direction = torch.randn_like(got)
    gradients = [torch.autograd.grad(y, [x, *parameters], direction) for y in (got, expected)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("channels", [3, 8])
@pytest.mark.parametrize(
    "kernel, stride",
    [
        ((1, 1, 1), (1, 1, 1)),
        ((1, 1, 1), (1, 2, 2)),
        ((3, 1, 1), (1, 1, 1)),
        ((5, 1, 1), (4, 1, 1)),
        ((1, 3, 3), (1, 2, 2)),
        ((5, 7, 7), (1, 2, 2)),
        ((3, 3, 3), (1, 1, 1)),
    ],
)
def test_video_conv(channels, kernel, stride):
    conv = VideoConv(channels, 5, kernel, stride)
    padding = [side // 2 for side in kernel]
    assert_same(
        conv, lambda x: F.conv3d(x, conv.weight, None, stride, padding), channels_last(2, channels, 7, 9, 6)
    )


@pytest.mark.parametrize("span, width", [(5, 4), (5, 20), (3, 12)])
def test_a_narrow_stem_computed_by_pairs_of_columns(span, width):
    conv, x = VideoConv(3, 8, (span, 7, 7), (1, 2, 2)).double(), channels_last(2, 3, 4, 9, width)
    bias = torch.randn(8, dtype=torch.float64)

    def plain(x, bias=None):
        return F.conv3d(x, conv.weight, bias, conv.stride, conv.padding)

    torch.testing.assert_close(conv.convolve(x, conv.weight, bias), plain(x, bias))  # x needs no gradient.
    assert_same(conv, plain, x)


@pytest.mark.parametrize(
    "layer, shape",
    [(video_conv_norm(4, 6, (3, 3, 3)), (2, 4, 5, 9, 8)), (temporal_conv_norm(4, 6, 9, 2), (2, 4, 11, 7))],
)
def test_folded_normalisation(layer, shape, monkeypatch):
    layer, x = scramble(layer).double().eval(), channels_last(*shape)
    expected = layer.norm(layer.conv(x))
    monkeypatch.setattr(F, "batch_norm", None)  # The folded form must not call it.
    with torch.no_grad():
        torch.testing.assert_close(layer(x), expected)


@pytest.mark.parametrize(
    "conv, kind, shape",
    [
        (VideoConv(4, 6, (5, 3, 3), (2, 1, 1)), nn.Conv3d, (2, 4, 7, 5, 5)),
        (TemporalConv(4, 6, span=3, stride=2, dilation=4), nn.Conv2d, (2, 4, 11, 7)),
    ],
)
def test_a_convolution_is_the_torch_layer_that_its_attributes_describe(conv, kind, shape):
    assert isinstance(conv, kind)
    assert_same(conv, lambda x: kind.forward(conv, x), channels_last(*shape))


class Twice(nn.Module):
    def forward(self, x):
        return 2 * x


class Doubled(nn.Conv2d):
    def forward(self, x):
        return 2 * super().forward(x)


def double_by_subclass(layer):
    conv, layer.conv = layer.conv, Doubled(4, 6, (3, 1), padding=(1, 0), bias=False)
    layer.conv.weight = conv.weight


@pytest.mark.parametrize(
    "double",
    [
        lambda layer: layer.conv.register_forward_hook(lambda _, x, y: 2 * y),
        lambda layer: layer.conv.register_forward_pre_hook(lambda _, x: 2 * x[0]),
        lambda layer: layer.norm.register_forward_pre_hook(lambda _, x: 2 * x[0]),
        lambda layer: setattr(layer.conv, "forward", lambda x: 2 * TemporalConv.forward(layer.conv, x)),
        lambda layer: setattr(layer, "conv", nn.Sequential(layer.conv, Twice())),
        double_by_subclass,
    ],
)
@torch.no_grad()
def test_folding_bypasses_no_hook_or_wrapper(double):
    layer, x = scramble(temporal_conv_norm(4, 6, 3)).double().eval(), channels_last(2, 4, 11, 7)
    expected = layer.norm(2 * layer.conv(x))
    double(layer)
    torch.testing.assert_close(layer(x), expected)


@pytest.mark.parametrize("kernel", [(1, 2, 2), (2, 2, 2), (5, 2, 2)])
def test_average_pool(kernel):
    x = channels_last(2, 3, 5, 7, 6)
    assert_same(lambda x: average_pool(x, kernel), lambda x: F.avg_pool3d(x, kernel, ceil_mode=True), x)


def test_stem():
    stem = scramble(Stem(3, 4, 5, stride=4))
    pool = nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1))
    assert_same(stem, lambda x: pool(stem.conv(x).relu()), channels_last(2, 3, 4, 15, 18))


def test_temporal_shift():
    def plain(x):
        y = x.clone()
        y[:, :4] = 0
        y[:, :2, :-1], y[:, 2:4, 1:] = x[:, :2, 1:], x[:, 2:4, :-1]
        return y

    assert_same(temporal_shift, plain, channels_last(2, 16, 4, 3, 3))


@pytest.mark.parametrize("stride, dilation, frames", [(8, 2, 16), (1, 5, 16), (4, 2, 10), (8, 5, 1)])
def test_dilated_sampling(stride, dilation, frames):
    layer = scramble(DilatedSampling(3, stride, dilation, dropout=0))

    def plain(x):
        y = x
        for kernel, norm in zip(layer.kernels, layer.norms, strict=True):
            weight = kernel.permute(1, 2, 0)[..., None, None]
            y = F.conv3d(y, weight, padding=(dilation, 0, 0), dilation=(dilation, 1, 1))
            y = F.batch_norm(y, None, None, norm.weight, norm.bias, training=True).relu()
        return x[:, :, ::stride] + torch.stack([part.mean(2) for part in y.split(stride, dim=2)], dim=2)

    assert_same(layer, plain, channels_last(2, 3, frames, 5, 4))
    assert_same(
        lambda x: layer._channels_last(x.flatten(3)),
        lambda x: (plain(x) - x[:, :, ::stride]).flatten(3),
        channels_last(2, 3, frames, 5, 4),
    )


@pytest.mark.parametrize("training", [False, True])
def test_dilated_sampling_keeps_channels_last_memory_and_its_values_in_bf16(training):
    layer, x = scramble(DilatedSampling(3, 4, 2, dropout=0)).train(training), channels_last(2, 3, 8, 5, 4)
    expected = layer(x.float())
    with torch.autocast("cpu"):
        got = layer(x.float())
    assert expected.is_contiguous(memory_format=torch.channels_last_3d)
    torch.testing.assert_close(got, expected, atol=0.05, rtol=0.05)


def test_dilated_sampling_normalises_in_channels_last_memory_off_the_cpu():
    layer, strides = DilatedSampling(3, 4, 2, dropout=0.1).to("meta"), []
    for norm in layer.norms:
        norm.register_forward_pre_hook(lambda _, x: strides.append(x[0].stride(1)))
    layer(torch.empty(2, 8, 5, 4, 3, device="meta").movedim(-1, 1))
    assert strides == [1, 1]


def test_partitions_average_over_each_neighbourhood():
    itself, outer, inner = partitions = spatial_partitions(NTU25)
    torch.testing.assert_close(partitions.sum((0, 1)), torch.ones(25))
    shoulder, elbow, wrist = 4, 5, 6
    assert itself[elbow, elbow] == outer[wrist, elbow] == inner[shoulder, elbow] == pytest.approx(1 / 3)


@pytest.mark.parametrize("free", [False, True])
def test_graph_conv(free):
    partitions = spatial_partitions(NTU25)
    layer = scramble(GraphConv(4, 6, partitions, free))

    def plain(x):
        graphs = layer.edges if free else layer.edges * partitions
        weights = layer.mix.weight.chunk(3, dim=1)
        return layer.norm(
            sum(F.conv2d(x, w, b) @ a for w, b, a in zip(weights, layer.bias, graphs, strict=True))
        )

    assert_same(layer, plain, channels_last(3, 4, 5, 25))


def test_refined_graph_conv():
    layer = scramble(RefinedGraphConv(4, 6, spatial_partitions(NTU25)))

    def plain(x):
        embedded = layer.embed(x.movedim(1, -1)).mean(1).chunk(6, dim=-1)
        y = 0
        for k, values in enumerate(layer.values(x).chunk(3, dim=1)):
            difference = embedded[k][:, :, None] - embedded[3 + k][:, None]  # target x source
            graph = (
                layer.alpha * F.linear(difference.tanh(), layer.refine[k, :, :-1], layer.refine[k, :, -1])
                + layer.shared[k].T[..., None]
            )
            y = y + torch.einsum("buvc,bctv->bctu", graph, values)
        return layer.norm(y)

    assert_same(layer, plain, channels_last(3, 4, 5, 25))


@pytest.mark.parametrize("stride", [1, 2])
def test_multi_scale_temporal(stride):
    layer = scramble(MultiScaleTemporal(9, span=5, dilations=(1, 2), stride=stride))

    def plain(x):
        first, second, pooled = layer.reduce(x).relu().split([3, 2, 2], dim=1)
        branches = [
            F.conv2d(first, layer.branches[0].weight, None, (stride, 1), (2, 0)),
            F.conv2d(second, layer.branches[1].weight, None, (stride, 1), (4, 0), (2, 1)),
            F.max_pool2d(pooled, (3, 1), (stride, 1), (1, 0)),
            F.conv2d(x[:, :, ::stride], layer.plain.weight),
        ]
        return layer.norm(torch.cat(branches, dim=1))

    assert_same(layer, plain, channels_last(2, 9, 11, 4))


def test_non_local_equals_mmcvs():
    ours = scramble(NonLocal(8)).double()
    theirs = NonLocal2d(8, mode="embedded_gaussian", use_scale=True, norm_cfg=dict(type="BN")).double()

    def with_our_weights(x):
        weights = {f"conv_out.bn.{name}": value for name, value in ours.norm.named_parameters()}
        weights["conv_out.conv.weight"] = ours.project.weight[..., None, None]
        for index, name in enumerate(["theta", "phi", "g"]):
            weights[f"{name}.conv.weight"] = ours.embed.weight.chunk(3)[index][..., None, None]
            weights[f"{name}.conv.bias"] = ours.embed.bias.chunk(3)[index]
        return torch.func.functional_call(theirs, weights, x.contiguous())

    assert_same(ours, with_our_weights, channels_last(2, 8, 6, 5))


def test_non_local_starts_as_the_identity():
    x = channels_last(2, 8, 6, 5).float()
    assert torch.equal(NonLocal(8)(x), x)


def test_transition():
    layer = scramble(Transition(6, 3, (2, 2, 2)))
    assert_same(
        layer,
        lambda x: F.avg_pool3d(F.conv3d(layer.norm(x).relu(), layer.conv.weight), 2, ceil_mode=True),
        channels_last(2, 6, 4, 5, 6),
    )


@pytest.mark.parametrize("bottleneck, compiled", [(True, False), (False, False), (True, True)])
def test_recomputation_changes_no_result(bottleneck, compiled):
    plain = scramble(DenseNet3D(3, depth=16, growth_rate=3, bottleneck=bottleneck)).double()
    lean = DenseNet3D(3, depth=16, growth_rate=3, bottleneck=bottleneck, memory_efficient=True).double()
    lean.load_state_dict(copy.deepcopy(plain.state_dict()))
    if compiled:
        lean.layers[1].compile(backend="aot_eager", fullgraph=True)
    x = channels_last(2, 3, 4, 8, 9)
    results = []
    for model in (plain, lean):
        (y,) = model(x)
        y.square().sum().backward()
        statistics = {name: value for name, value in model.named_buffers() if "running" in name}
        results.append((y, [value.grad for value in model.parameters()], statistics))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize(
    "pooling, reference", [("average", F.adaptive_avg_pool3d), ("max", F.adaptive_max_pool3d)]
)
@pytest.mark.parametrize("size", [(4, 5, 7), (1, 2, 1), (8, 6, 12)])
def test_pyramid_pooling(pooling, reference, size):
    head = SPPHead([MapShape(3, size)], 2, levels=(3, 2, 1), temporal_levels=(1, 3), pooling=pooling)
    grids = [(time, side, side) for time in (1, 3) for side in (3, 2, 1)]
    assert_same(
        head.pool,
        lambda x: torch.cat([reference(x, grid).flatten(1) for grid in grids], 1),
        channels_last(2, 3, *size),
    )


@pytest.mark.parametrize("kernel", [(3, 3, 3), (1, 3, 3), (1, 7, 7), (5, 1, 1)])
def test_bf16_gradients_are_right_on_maps_of_any_size(kernel):
    """torch's own are not, where the map is narrower than the kernel."""
    rng = random.Random(0)
    for _ in range(40):
        stride = rng.randint(1, 3) if kernel[1] > 1 else 1
        conv = VideoConv(8, 12, kernel, (1, stride, stride))
        x = torch.randn(4, *(rng.choice([1, 2, 2, 3, 5, 8]) for _ in range(3)), 8).movedim(-1, 1)
        with torch.autocast("cpu", torch.bfloat16):
            y = conv(x)
        found, expected = (torch.autograd.grad(z.square().sum(), conv.weight)[0] for z in (y, conv(x)))
        assert y.dtype == torch.bfloat16
        assert (found - expected).abs().max() <= 0.03 * expected.abs().max()
