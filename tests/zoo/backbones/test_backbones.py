from pathlib import Path

import pytest
import safetensors.torch
import torch
from torch.nn import functional as F

import actiontk
from actiontk.data.input_spec import InputSpec
from actiontk.models.build import blank_batch, build_recognizer
from actiontk.models.recognizer import Precision
from actiontk.plugins.discovery import discover
from actiontk.runs.checkpoint import Checkpoint
from actiontk_zoo.backbones.resnet3d import ResNet3D
from actiontk_zoo.backbones.slowfast import DilatedSlowFast, SlowFast
from actiontk_zoo.layouts import NTU25
from tests.support.model import SKELETON, SLOWFAST, SMALL, save_model, scramble, small_card

NTU = InputSpec((2, 100, 25, 3), "float32", NTU25)
VIDEO = InputSpec((32, 224, 224, 3), "uint8", None)
SKELETON_BACKBONES = [name for name, options in SMALL.items() if options is SKELETON]


def test_every_built_in_has_a_small_form():
    tested_apart = {"FeatureSequence", "PoseDescriptors", "PretrainedTransformer", "SkeletonSequence"}
    built_in = {e.name for e in discover().of_kind("backbone") if e.distribution == "actiontk"}
    assert SMALL.keys() == built_in - tested_apart


@pytest.mark.parametrize(
    "backbone, head, spec, classes, millions",
    [
        (dict(type="STGCN"), "AverageHead", NTU, 60, "3.1"),
        (dict(type="STGCNPlusPlus"), "AverageHead", NTU, 60, "1.4"),
        (dict(type="CTRGCN"), "AverageHead", NTU, 60, "1.4"),
        (dict(type="SlowFast"), "AverageHead", VIDEO, 400, "34.5"),
        (dict(type="ResNet3D"), "AverageHead", VIDEO, 1000, "11.69"),
        (dict(type="ResNet3D", depth=50), "AverageHead", VIDEO, 1000, "25.56"),
        (dict(type="DenseNet3D", growth_rate=12), "SPPHead", VIDEO, 6, "0.11"),
        (dict(type="DenseNet3D", growth_rate=24), "SPPHead", VIDEO, 6, "0.43"),
        (dict(type="DenseNet3D", bottleneck=False, compression=1), "SPPHead", VIDEO, 6, "0.6"),
    ],
)
def test_parameter_counts_are_the_published_ones(backbone, head, spec, classes, millions):
    with torch.device("meta"):
        model = build_recognizer({"backbone": backbone, "cls_head": {"type": head}}, spec, classes)
    count = sum(value.numel() for value in model.parameters()) / 1e6
    assert f"{count:.{len(millions.partition('.')[2])}f}" == millions


@pytest.mark.parametrize("pathways", ["slow", "fast"])
@pytest.mark.parametrize("frames", [32, 29])
def test_every_frame_has_a_gradient_through_each_dilated_pathway(pathways, frames):
    def frames_used(backbone):
        x = torch.randn(2, 3, frames, 16, 16, requires_grad=True)
        # In training, batch statistics would give every frame a gradient, however it is sampled.
        backbone(3, **SLOWFAST | dict(alpha=8, pathways=pathways)).eval()(x)[0].sum().backward()
        return int(x.grad.any(0).any(0).flatten(1).any(1).sum())

    assert frames_used(DilatedSlowFast) == frames
    assert frames_used(SlowFast) == (4 if pathways == "slow" else frames)


@pytest.mark.parametrize("backbone", SKELETON_BACKBONES)
@torch.no_grad()
def test_skipping_empty_bodies_is_exact(backbone):
    model = scramble(small_card(backbone).build()).eval()
    x = torch.randn(4, 2, 8, 13, 3)
    x[0, 1] = x[2, 0] = x[3] = 0
    for _ in range(2):
        for batch in (x, x[:1], x[3:], x[:, :, :5]):
            torch.testing.assert_close(model(batch, *model.backbone.hints(batch)), model(batch))
        scramble(model)  # The kept features of an empty body must not outlive the weights.


@torch.no_grad()
def test_a_hook_also_reaches_the_empty_body():
    model = scramble(small_card("STGCN").build()).eval()
    x = torch.randn(1, 2, 8, 13, 3)
    x[0, 1] = 0
    before = model(x, *model.backbone.hints(x))
    model.backbone.blocks[1].temporal.conv.register_forward_hook(lambda _, inputs, output: output + 1)
    assert not torch.allclose(model(x), before)
    torch.testing.assert_close(model(x, *model.backbone.hints(x)), model(x))


def test_a_pyramid_takes_any_frame_size_and_a_clip_ignores_its_batch():
    model = scramble(small_card("DenseNet3D", dict(type="SPPHead")).build()).eval()
    for size in [(120, 160), (240, 320), (37, 53), (1, 1)]:
        batch = torch.randint(256, (2, 2, *size, 3), dtype=torch.uint8)
        with torch.no_grad():
            torch.testing.assert_close(model(batch)[1:], model(batch[1:]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("backbone", SMALL)
def test_bf16_stays_close_and_has_gradients(backbone):
    meta = small_card(backbone)
    model = meta.build()
    batch = blank_batch(meta.input, 4)
    batch = batch.normal_() if batch.is_floating_point() else batch.random_()
    exact = model.eval()(batch)
    model.precision = Precision("bf16", "bf16")
    torch.testing.assert_close(model(batch), exact, atol=0.05, rtol=0.05)
    model.train()(batch).sum().backward()
    assert all(value.grad.isfinite().all() for value in model.parameters())


def image_resnet(width=8):
    """The weights of a two-stage ResNet-10 under their usual names, and that network written out."""
    weights = {}
    convs = {
        ("conv1", "bn1"): (width, 3, 7, 7),
        ("layer1.0.conv1", "layer1.0.bn1"): (width, width, 3, 3),
        ("layer1.0.conv2", "layer1.0.bn2"): (width, width, 3, 3),
        ("layer2.0.conv1", "layer2.0.bn1"): (2 * width, width, 3, 3),
        ("layer2.0.conv2", "layer2.0.bn2"): (2 * width, 2 * width, 3, 3),
        ("layer2.0.downsample.0", "layer2.0.downsample.1"): (2 * width, width, 1, 1),
    }
    fields = ["running_mean", "running_var", "weight", "bias"]
    for (conv, norm), shape in convs.items():
        weights[f"{conv}.weight"] = torch.randn(shape) * 0.2
        weights |= {f"{norm}.{field}": torch.rand(shape[0]) + 0.3 for field in fields}

    def layer(index, x, stride=1):
        (conv, norm), shape = list(convs.items())[index]
        x = F.conv2d(x, weights[f"{conv}.weight"], None, stride, shape[-1] // 2)
        return F.batch_norm(x, *(weights[f"{norm}.{field}"] for field in fields))

    def network(x):
        x = F.max_pool2d(layer(0, x, 2).relu(), 3, 2, 1)
        x = (layer(2, layer(1, x).relu()) + x).relu()
        return (layer(4, layer(3, x, 2).relu()) + layer(5, x, 2)).relu()

    return weights, network


@pytest.mark.parametrize("backbone, options", [(ResNet3D, dict(temporal="conv")), (SlowFast, dict(alpha=1))])
def test_imagenet_weights_treat_each_frame_as_an_image(backbone, options):
    weights, network = image_resnet()
    safetensors.torch.save_file(weights, "image.safetensors")
    model = backbone(3, depth=10, width=8, stages=2, pretrained="image.safetensors", **options).eval()
    model.load_pretrained()
    x = torch.randn(1, 3, 4, 32, 32)
    torch.testing.assert_close(
        model(x)[0][0].transpose(0, 1), network(x[0].transpose(0, 1)), atol=1e-3, rtol=1e-3
    )


def test_frozen_steps_keep_their_weights_and_statistics():
    torch.save(image_resnet()[0], "image.pth")
    model = ResNet3D(3, depth=10, width=8, stages=2, pretrained="image.pth", frozen=2)
    model.load_pretrained()
    before = {name: value.clone() for name, value in model.state_dict().items()}
    model.train()(torch.randn(2, 3, 4, 32, 32))[0].square().sum().backward()
    torch.optim.SGD(model.parameters(), lr=1).step()
    for name, value in model.state_dict().items():
        assert torch.equal(value, before[name]) == name.startswith(("resnet.0", "resnet.1")), name


def test_loaded_weights_are_frozen_and_random_ones_are_not():
    model = ResNet3D(3, depth=10, width=8, stages=2, frozen=2)
    assert all(value.requires_grad for value in model.parameters())
    model.freeze_loaded()
    for name, value in model.named_parameters():
        assert value.requires_grad == name.startswith("resnet.2"), name
    assert [step.training for step in model.train().resnet] == [False, False, True]


def test_wrong_imagenet_weights_are_named(monkeypatch):
    def refused(source):
        with pytest.raises(actiontk.DataError) as error:
            ResNet3D(3, depth=10, width=16, stages=2, pretrained=source).load_pretrained()
        return str(error.value)

    torch.save(image_resnet()[0], "narrow.pth")
    assert "conv1.weight of shape (16, 3, 7, 7)" in refused("narrow.pth")
    torch.save({"conv1.weight": print}, "code.pth")
    assert "could run code" in refused("code.pth")
    assert "absent.safetensors cannot be read" in refused("absent.safetensors")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "model.backbone.pretrained=FILE" in refused("nobody/no-such-model")


def test_fine_tuning_keeps_the_frozen_steps_of_the_loaded_weights():
    meta = small_card("ResNet3D")
    before = scramble(meta.build())
    save_model(meta, before, Path("start.pth"))
    options = {
        "model.backbone.frozen": 2,
        "dataset.train_clips": 1,
        "dataset.test_clips": 1,
        "train_dataloader.num_workers": 0,
    }
    actiontk.train(meta.config, work_dir="run", epochs=1, load_from="start.pth", cfg_options=options)
    after = Checkpoint.load(next(Path("run").glob("*/epoch_1.pth"))).build().backbone.state_dict()
    for name, value in before.backbone.state_dict().items():
        assert torch.equal(value, after[name]) == name.startswith(("resnet.0", "resnet.1")), name
