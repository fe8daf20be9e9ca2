"""Checkpoints written in MMAction2's and PYSKL's form. tools/compare_mmaction2.py checks real ones."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.logging import HistoryBuffer
from torch.nn import functional as F

import actiontk
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.foreign_config import read_config
from actiontk_zoo.layouts import COCO17, NTU25
from actiontk_zoo.mmaction.gcn import convert_stgcnpp
from actiontk_zoo.mmaction.skeletons import OpenMMLabSkeleton
from tests.support.helpers import person, write_ntu_skeleton

NORM_FIELDS = ["running_mean", "running_var", "weight", "bias"]


class Foreign:
    """Makes up weights under the peer's names as a plain forward pass asks for them."""

    def __init__(self):
        self.weights = {}

    def get(self, name, *shape, positive=False):
        return self.weights.setdefault(
            name, torch.rand(shape) + 0.5 if positive else torch.randn(shape) * 0.2
        )

    def norm(self, name, x):
        self.weights[f"{name}.num_batches_tracked"] = torch.tensor(5)
        fields = [
            self.get(f"{name}.{field}", x.shape[1], positive="mean" not in field) for field in NORM_FIELDS
        ]
        return F.batch_norm(x, *fields)

    def plain_conv(self, name, x, channels, kernel=(1, 1), stride=1, bias=True, dilation=1):
        weight = self.get(f"{name}.weight", channels, x.shape[1], *kernel)
        convolve = F.conv2d if len(kernel) == 2 else F.conv3d
        offset = self.get(f"{name}.bias", channels) if bias else None
        return convolve(x, weight, offset, stride, [side // 2 * dilation for side in kernel], dilation)

    def conv(self, name, x, channels, kernel, stride=1, bias=False, dilation=1):
        return self.plain_conv(f"{name}.conv", x, channels, kernel, stride, bias, dilation)

    def unit(self, name, *args, **options):
        return self.norm(f"{name}.bn", self.conv(name, *args, **options))

    def numbered_unit(self, name, x, channels, stride=1):
        return self.norm(f"{name}.1", self.plain_conv(f"{name}.0", x, channels, stride=(stride, 1)))

    def classify(self, name, x):
        return F.linear(x, self.get(f"{name}.weight", 4, x.shape[1]), self.get(f"{name}.bias", 4))

    def gcn(self, clips, head, prefix, blocks, block, slots=1):
        batch, bodies, frames, joints, coordinates = clips.shape
        x = clips.permute(0, 1, 3, 4, 2).reshape(-1, slots * joints * coordinates, frames)
        x = self.norm("backbone.data_bn", x).view(-1, joints, coordinates, frames).permute(0, 2, 3, 1)
        for index, (channels, stride) in enumerate(blocks):
            y = block(f"{prefix}.{index}", x, channels, stride)
            if index and (stride > 1 or channels != x.shape[1]):
                x = self.unit(f"{prefix}.{index}.residual", x, channels, (1, 1), (stride, 1), bias=True)
            x = (y + x if index else y).relu()
        return self.classify(head, x.mean((2, 3)).view(batch, bodies, -1).mean(1))

    def graph_conv(self, name, x, channels, with_edges=None):
        graph = self.get(f"{name}.A", 3, x.shape[3], x.shape[3])
        if with_edges:
            graph = with_edges(graph, self.get(f"{name}.PA", *graph.shape))
        y = self.conv(name, x, 3 * channels, (1, 1), bias=True).unflatten(1, (3, -1))
        return self.norm(f"{name}.bn", torch.einsum("nkctv,kvw->nctw", y, graph))

    def down(self, name, x, channels):
        return x if x.shape[1] == channels else self.numbered_unit(f"{name}.down", x, channels)

    def stgcn(self, clips, head, with_edges=torch.mul):
        def block(name, x, channels, stride):
            y = self.graph_conv(f"{name}.gcn", x, channels, with_edges).relu()
            return self.unit(f"{name}.tcn", y, channels, (9, 1), (stride, 1), bias=True)

        return self.gcn(clips, head, "backbone.gcn", [(4, 1), (4, 1), (8, 2)], block)

    def stgcnpp(self, clips, head, blocks, slots=1):
        def block(name, x, channels, stride):
            x = (self.graph_conv(f"{name}.gcn", x, channels) + self.down(f"{name}.gcn", x, channels)).relu()
            widths, branch = [channels - channels // 6 * 5] + [channels // 6] * 4, f"{name}.tcn.branches"
            parts = [self.numbered_unit(f"{branch}.{n}", x, width).relu() for n, width in enumerate(widths)]
            outputs = [
                self.conv(f"{branch}.{n}.3", parts[n], widths[n], (3, 1), (stride, 1), True, n + 1)
                for n in range(4)
            ]
            outputs.append(F.max_pool2d(parts[4], (3, 1), (stride, 1), (1, 0)))
            outputs.append(self.plain_conv(f"{branch}.5", x, channels // 6, stride=(stride, 1)))
            y = self.norm(f"{name}.tcn.transform.0", torch.cat(outputs, 1)).relu()
            return self.norm(f"{name}.tcn.bn", self.plain_conv(f"{name}.tcn.transform.2", y, channels))

        return self.gcn(clips, head, "backbone.gcn", blocks, block, slots)

    def ctrgcn(self, clips, blocks):
        joints = clips.shape[3]

        def subset(name, k, x, channels):
            own, relations = f"{name}.convs.{k}", 8 if x.shape[1] <= 16 else x.shape[1] // 8
            source, target = (self.plain_conv(f"{own}.conv{n}", x, relations).mean(2) for n in (1, 2))
            refined = self.plain_conv(
                f"{own}.conv4", (source[..., None] - target[:, :, None]).tanh(), channels
            )
            graph = (
                self.get(f"{name}.alpha", 1, positive=True) * refined
                + self.get(f"{name}.A", 3, joints, joints)[k]
            )
            return self.plain_conv(f"{own}.conv3", x, channels) @ graph

        def block(name, x, channels, stride):
            y = self.norm(f"{name}.gcn1.bn", sum(subset(f"{name}.gcn1", k, x, channels) for k in range(3)))
            x = (y + self.down(f"{name}.gcn1", x, channels)).relu()
            width, branch = channels // 4, f"{name}.tcn1.branches"
            parts = [self.numbered_unit(f"{branch}.{n}", x, width).relu() for n in range(3)]
            outputs = [
                self.unit(f"{branch}.{n}.3", parts[n], width, (5, 1), (stride, 1), True, n + 1)
                for n in range(2)
            ]
            outputs.append(self.norm(f"{branch}.2.4", F.max_pool2d(parts[2], (3, 1), (stride, 1), (1, 0))))
            outputs.append(self.numbered_unit(f"{branch}.3", x, width, stride))
            return torch.cat(outputs, 1).relu()

        self.get("backbone.A", 3, joints, joints)
        return self.gcn(clips, "cls_head.fc_cls", "backbone.net", blocks, block, slots=clips.shape[1])

    def slowfast(self, clips):
        def stem(name, x, width, span):
            x = self.unit(f"{name}.conv1", x, width, (span, 7, 7), (1, 2, 2)).relu()
            return F.max_pool3d(x, (1, 3, 3), (1, 2, 2), (0, 1, 1))

        def stage(name, x, index, width, span):
            for block in range((3, 4, 6, 3)[index]):
                prefix, stride = f"{name}.layer{index + 1}.{block}", (1, 2, 2) if index and not block else 1
                y = self.unit(f"{prefix}.conv1", x, width, (span, 1, 1)).relu()
                y = self.unit(f"{prefix}.conv2", y, width, (1, 3, 3), stride).relu()
                y = self.unit(f"{prefix}.conv3", y, 4 * width, (1, 1, 1))
                x = (
                    y + (x if block else self.unit(f"{prefix}.downsample", x, 4 * width, (1, 1, 1), stride))
                ).relu()
            return x

        x = (clips - torch.tensor([123.675, 116.28, 103.53])) / torch.tensor([58.395, 57.12, 57.375])
        names = "backbone.slow_path", "backbone.fast_path"
        slow, fast = stem(names[0], x.movedim(-1, 1)[:, :, ::4], 2, 1), stem(names[1], x.movedim(-1, 1), 1, 5)
        for index, before in enumerate(["conv1", "layer1", "layer2", "layer3"]):
            lateral = self.conv(f"{names[0]}.{before}_lateral", fast, 2 * fast.shape[1], (7, 1, 1), (4, 1, 1))
            slow = stage(names[0], torch.cat([slow, lateral], 1), index, 2 << index, 1 if index < 2 else 3)
            fast = stage(names[1], fast, index, 1 << index, 3)
        return self.classify("cls_head.fc_cls", torch.cat([fast.mean((2, 3, 4)), slow.mean((2, 3, 4))], 1))

    def save(self, config):
        logs = {"log_scalars": {"train/loss": HistoryBuffer([1.0], [1])}, "seed": np.int64(3)}
        torch.save({"meta": {"cfg": config}, "state_dict": self.weights, "message_hub": logs}, "peer.pth")


def logits_of(path, clips):
    with torch.no_grad():
        return Checkpoint.load(Path(path)).build().eval()(clips)


def test_mmaction2_stgcn(cli):
    peer, clips = Foreign(), torch.randn(2, 2, 12, 25, 3)
    expected = peer.stgcn(clips, "cls_head.fc")
    peer.save(
        "import os\nwork_dir = os.mkdir('ran')\n"
        "test_pipeline = [dict(type='GenSkeFeat', feats=['b']),"
        " dict(type='UniformSampleFrames', clip_len=12)]"
    )
    Path("names.txt").write_text("\ufeffwave\r\n\r\nsit\r\nstand\r\nfall\r\n", "utf-8")
    cli("import", "peer.pth", "-o", "ours.pth", "--classes", "names.txt")
    torch.testing.assert_close(logits_of("ours.pth", clips), expected, atol=1e-4, rtol=1e-4)
    meta = Checkpoint.load(Path("ours.pth")).meta
    assert meta.config["test_pipeline"][0]["features"] == ["bone"] and meta.input.shape == (2, 12, 25, 3)
    assert not Path("ran").exists()

    poses = person(20, np.random.default_rng(0))
    write_ntu_skeleton(Path("new.skeleton"), [[(1, pose)] for pose in poses])
    assert cli.json("predict", "ours.pth", "new.skeleton")[0]["label"] in ["wave", "sit", "stand", "fall"]
    assert "ours.pth exists" in cli.error("import", "peer.pth", "-o", "ours.pth")


def test_bare_pyskl_weights_for_coco_joints():
    peer, clips = Foreign(), torch.randn(2, 2, 12, 17, 3)
    expected = peer.stgcn(clips, "cls_head.fc_cls")
    torch.save(peer.weights, "peer.pth")
    actiontk.import_checkpoint("peer.pth", "ours.pth")
    torch.testing.assert_close(logits_of("ours.pth", clips), expected, atol=1e-4, rtol=1e-4)


def imported(config=None):
    """Import peer.pth, and return the stream's config."""
    if config:
        Path("theirs.py").write_text(config)
    actiontk.import_checkpoint("peer.pth", "ours.pth", config=config and "theirs.py")
    return Checkpoint.load(Path("ours.pth")).meta.config


def assert_same_logits(clips, expected):
    torch.testing.assert_close(logits_of("ours.pth", clips), expected, atol=1e-4, rtol=1e-4)


def test_a_graph_with_a_learned_offset():
    peer, clips = Foreign(), torch.randn(2, 2, 12, 18, 3)
    expected = peer.stgcn(clips, "cls_head.fc", with_edges=torch.add)
    peer.save("model = dict(backbone=dict(gcn_adaptive='offset', down_stages=[3]))")
    assert imported()["dataset"]["layout"] == "openpose18"
    assert_same_logits(clips, expected)


def test_stgcnpp_with_any_widths_strides_and_layout():
    peer, clips = Foreign(), torch.randn(2, 2, 12, 4, 3)
    blocks = [(8, 1), (8, 2), (13, 1), (19, 2)]
    expected = peer.stgcnpp(clips, "cls_head.fc", blocks, slots=2)
    peer.save(
        "model = dict(backbone=dict(down_stages=[2, 4],"
        " graph_cfg=dict(layout=dict(num_node=4, inward=[(0, 1), (2, 1), (3, 2)], center=1))))"
    )
    config = imported()
    assert_same_logits(clips, expected)
    assert config["model"]["backbone"]["blocks"] == blocks
    assert Checkpoint.load(Path("ours.pth")).meta.input.layout.bones == ((0, 1), (2, 1), (3, 2))


def test_bare_stgcnpp_weights_give_their_own_bones():
    peer, clips = Foreign(), torch.randn(2, 2, 12, 5, 2)
    peer.get("backbone.gcn.0.gcn.A", 3, 5, 5).mul_(0.1)[1, [0, 1, 1, 3], [1, 2, 3, 4]] = 1
    expected = peer.stgcnpp(clips, "cls_head.fc_cls", [(6, 1), (6, 1), (12, 2)])
    torch.save(peer.weights, "peer.pth")
    config = imported()
    assert_same_logits(clips, expected)
    assert config["model"]["backbone"] == dict(type="STGCNPlusPlus", width=6, depths=[2, 1])
    assert sorted(map(sorted, config["dataset"]["layout"]["bones"])) == [[0, 1], [1, 2], [1, 3], [3, 4]]


PYSKL_CONFIG = """
import os
_base_ = ['base.py', '../elsewhere/runtime.py']
work_dir = os.mkdir('ran')
kind = 'b'
test_pipeline = [
    dict(type='PreNormalize2D', threshold=0, mode='auto'),
    dict(type='GenSkeFeat', dataset='handmp', feats=[kind]),
    dict(type='UniformSample', clip_len=10),
    dict(type='FormatGCNInput', num_person=1),
    dict(type='Collect', keys=['keypoint']),
]
"""


def test_a_config_file_is_read_as_data_with_its_names_and_bases(cli):
    peer, clips = Foreign(), torch.randn(2, 1, 10, 21, 2)
    expected = peer.stgcnpp(clips, "cls_head.fc_cls", [(6, 1), (12, 1)])
    torch.save(peer.weights, "peer.pth")
    Path("base.py").write_text("model = dict(backbone=dict(down_stages=[], graph_cfg={'layout': 'handmp'}))")
    config = imported(PYSKL_CONFIG)
    assert_same_logits(clips, expected)
    assert Checkpoint.load(Path("ours.pth")).meta.input.shape == (1, 10, 21, 2)
    assert config["test_pipeline"][0] == dict(
        type="OpenMMLabSkeleton", features=["bone"], scores=False, image_size=None
    )
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "config, message",
    [
        (PYSKL_CONFIG, "needs its base base.py"),
        ("_base_ = 'theirs.py'", "its own base"),
        ("model: {type: STGCN}", "sets no model"),
        ("model = (", "cannot be read as a Python config"),
        ("a = [0, 0]\n" + "a = [a, a]\n" * 40, "over 200,000 values"),
        ("model = dict(backbone=dict(down_stages=stages()))", "down_stages to code that is not run (line 1)"),
        ("model = dict(backbone=dict(down_stages=[], tcn_ms_cfg=[(3, 2)]))", "sets tcn_ms_cfg"),
        ("model = {}\ntest_pipeline = [dict(type='PadTo')]", "has PadTo"),
    ],
)
def test_a_config_that_cannot_be_followed_is_refused(config, message):
    peer = Foreign()
    peer.stgcnpp(torch.randn(1, 1, 4, 25, 3), "cls_head.fc", [(6, 1)])
    torch.save(peer.weights, "peer.pth")
    with pytest.raises(actiontk.DataError) as error:
        imported(config)
    assert message in str(error.value)


def test_a_cut_or_altered_config_is_read_or_refused():
    rng = np.random.default_rng(0)
    text = PYSKL_CONFIG + "model = dict(backbone=dict(down_stages=[], graph_cfg={'layout': 'handmp'}))"
    peer, outcomes = Foreign(), set()
    peer.stgcnpp(torch.randn(1, 1, 4, 21, 2), "cls_head.fc", [(6, 1)])
    tokens = re.split(r"(\W)", text)
    for _ in range(200):
        altered = list(tokens)
        altered[rng.integers(len(tokens))] = rng.choice(["", "1", "None", "[]", "kind", "\0", "{}", "x()"])
        Path("theirs.py").write_text("".join(altered))
        try:
            outcomes.add(type(convert_stgcnpp(peer.weights, read_config(Path("theirs.py")))).__name__)
        except (actiontk.DataError, ValueError):
            outcomes.add("refused")
    assert outcomes == {"Converted", "refused"}


def test_pyskl_ctrgcn():
    peer, clips = Foreign(), torch.randn(2, 2, 12, 25, 3)
    clips[0, 1] = 0
    expected = peer.ctrgcn(clips, [(16, 1), (32, 2), (32, 1)])
    torch.save({"state_dict": peer.weights, "meta": {"config": "total_epochs = 16"}}, "peer.pth")
    imported()
    assert_same_logits(clips, expected)
    model = Checkpoint.load(Path("ours.pth")).build().eval()
    logits = model(clips, *model.backbone.hints(clips))
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)
    logits.sum().backward()  # It can be fine-tuned.
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


def test_slowfast():
    peer, clips = Foreign(), torch.randint(256, (2, 8, 33, 40, 3), dtype=torch.uint8)
    expected = peer.slowfast(clips)
    peer.save("model = dict(backbone=dict(speed_ratio=4, resample_rate=4))")
    actiontk.import_checkpoint("peer.pth", "ours.pth")
    torch.testing.assert_close(logits_of("ours.pth", clips), expected, atol=1e-3, rtol=1e-3)


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_unusable_checkpoints_are_refused(cli):
    def error(*options):
        return cli.error("import", "peer.pth", "-o", "ours.pth", *options)

    assert "peer.pth cannot be read" in error()
    torch.save({"state_dict": {}, "meta": Payload()}, "peer.pth")
    assert "could run code" in error()
    torch.save({"fc.weight": torch.ones(1)}, "peer.pth")
    assert "No installed backbone" in error()
    peer = Foreign()
    peer.stgcn(torch.randn(1, 1, 4, 25, 3), "cls_head.fc")
    torch.save(peer.weights, "peer.pth")
    Path("names.txt").write_text("a\nb\n")
    assert "4 classes, but names.txt has 2" in error("--classes", "names.txt")
    torch.save(peer.weights | {"backbone.extra": torch.ones(1)}, "peer.pth")
    assert "nearest model is STGCN, but there is no place for backbone.extra" in error()
    peer = Foreign()
    peer.stgcnpp(torch.randn(1, 1, 4, 25, 3), "cls_head.fc", [(6, 1), (6, 1)])
    name = "backbone.gcn.1.tcn.branches.2.3.conv.weight"
    torch.save(peer.weights | {name: torch.ones(1, 1, 5, 1)}, "peer.pth")
    assert f"STGCNPlusPlus, but {name} has the shape (1, 1, 5, 1), where (1, 1, 3, 1)" in error()
    del peer.weights["backbone.gcn.1.gcn.A"]
    torch.save(peer.weights, "peer.pth")
    assert "STGCNPlusPlus, but it has no backbone.gcn.1.gcn.A" in error()
    assert not {"ran", "ours.pth"} & set(os.listdir())


def test_the_peers_normalisation_stands_the_first_pose_upright():
    joints = np.stack([person(6, np.random.default_rng(seed)) for seed in (0, 1)], axis=1)
    joints[:2, 0] = 0  # So the second body leads.
    result = OpenMMLabSkeleton()(actiontk.Skeleton(joints, NTU25), None).joints
    shoulders = result[0, 0, 8] - result[0, 0, 4]
    assert shoulders == pytest.approx([np.linalg.norm(joints[0, 1, 8] - joints[0, 1, 4]), 0, 0], abs=1e-5)
    assert not result[0, 0, 1].any() and not result[:2, 1].any()


def test_2d_joints_scaled_by_their_extent_ignore_doubtful_ones():
    joints = np.random.default_rng(0).uniform(100, 300, (3, 1, 17, 2)).astype(np.float32)
    joints[0, 0, :3] = (50, 80), (350, 320), (900, 900)
    scores = np.full((3, 1, 17), 0.9, np.float32)
    scores[0, 0, 2] = 0.01
    step = OpenMMLabSkeleton(image_size=None, threshold=0.02)
    result = step(actiontk.Skeleton(joints, COCO17, scores), None).joints
    np.testing.assert_allclose(result[0, 0, :3], [(-1, -1, 0.9), (1, 1, 0.9), (0, 0, 0.01)], atol=1e-6)
