"""Checkpoints written in MMAction2's and PYSKL's form. tools/compare_mmaction2.py checks real ones."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.logging import HistoryBuffer
from torch.nn import functional as F

import actiontk
from actiontk.runs.checkpoint import Checkpoint
from actiontk_zoo.layouts import NTU25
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

    def conv(self, name, x, channels, kernel, stride=1, bias=False):
        weight = self.get(f"{name}.conv.weight", channels, x.shape[1], *kernel)
        convolve = F.conv2d if len(kernel) == 2 else F.conv3d
        offset = self.get(f"{name}.conv.bias", channels) if bias else None
        return convolve(x, weight, offset, stride, [side // 2 for side in kernel])

    def unit(self, name, *args, **options):
        return self.norm(f"{name}.bn", self.conv(name, *args, **options))

    def classify(self, name, x):
        return F.linear(x, self.get(f"{name}.weight", 4, x.shape[1]), self.get(f"{name}.bias", 4))

    def stgcn(self, clips, head):
        batch, bodies, _, joints, _ = clips.shape
        x = self.norm("backbone.data_bn", clips.flatten(0, 1).flatten(2).transpose(1, 2))
        x = x.unflatten(1, (joints, 3)).permute(0, 2, 3, 1)
        for index, (channels, stride) in enumerate([(4, 1), (4, 1), (8, 2)]):
            name = f"backbone.gcn.{index}"
            graph = self.get(f"{name}.gcn.A", 3, joints, joints) * self.get(
                f"{name}.gcn.PA", 3, joints, joints
            )
            y = self.conv(f"{name}.gcn", x, 3 * channels, (1, 1), bias=True).unflatten(1, (3, -1))
            y = self.norm(f"{name}.gcn.bn", torch.einsum("nkctv,kvw->nctw", y, graph)).relu()
            y = self.unit(f"{name}.tcn", y, channels, (9, 1), (stride, 1), bias=True)
            if stride > 1:
                x = self.unit(f"{name}.residual", x, channels, (1, 1), (stride, 1), bias=True)
            x = (y + x if index else y).relu()
        return self.classify(head, x.mean((2, 3)).view(batch, bodies, -1).mean(1))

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
    assert "backbone.extra" in error()
    assert not {"ran", "ours.pth"} & set(os.listdir())


def test_the_peers_normalisation_stands_the_first_pose_upright():
    joints = np.stack([person(6, np.random.default_rng(seed)) for seed in (0, 1)], axis=1)
    joints[:2, 0] = 0  # So the second body leads.
    result = OpenMMLabSkeleton()(actiontk.Skeleton(joints, NTU25), None).joints
    shoulders = result[0, 0, 8] - result[0, 0, 4]
    assert shoulders == pytest.approx([np.linalg.norm(joints[0, 1, 8] - joints[0, 1, 4]), 0, 0], abs=1e-5)
    assert not result[0, 0, 1].any() and not result[:2, 1].any()
