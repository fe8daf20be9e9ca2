"""``actiontk.testing``: each check can fail."""

import itertools
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import actiontk
from actiontk import DataError, Features, Record, Skeleton, Splits, Video, testing
from actiontk_zoo.layouts import NTU25
from tests.support.helpers import person


def video():
    return Video(list(np.random.default_rng(0).integers(0, 256, (4, 8, 8, 3), np.uint8)))


def skeleton():
    rng = np.random.default_rng(0)
    return Skeleton(np.stack([person(8, rng), person(8, rng, x=1)], axis=1), NTU25)


class FaultyNet(actiontk.Backbone):
    accepts, axes = Skeleton, ("body", "time", "joint")

    def __init__(self, fault):
        super().__init__()
        self.fault, self.linear = fault, nn.Linear(3, 4)
        self.spare = nn.Linear(1, 1) if fault == "No gradient reaches backbone.spare" else None
        self.scale = torch.rand(4) if fault == "checkpoint does not restore" else 1

    def hints(self, batch):
        return (torch.tensor(2.0),) * (self.fault == "hints change")

    def forward(self, x, gain=1):
        y = self.linear(x) * self.scale * gain
        match self.fault:
            case "dry run" if not x.is_meta:
                y = y[:, :, 1:]
            case "not finite":
                y = (y * 0).sqrt()
            case "varies":
                y = nn.functional.dropout(y)
            case "rest of its batch":
                y = y - y.mean(0)
        return (y.movedim(-1, 1),)


class FaultyStep(actiontk.Transform):
    def __init__(self, fault):
        self.fault = fault
        self.fixed = fault in ("declared fixed", "cache is keyed")
        self.per_frame, self.sampler = fault == "declared per_frame", fault == "declared a sampler"
        self.extra = {"cache is keyed": np.random.default_rng().random(), "picklable": lambda: None}.get(
            fault
        )

    def __call__(self, clip, rng):
        match self.fault:
            case "changed the clip":
                clip.joints[:] += 1
            case "one clip in training":
                return [clip, clip]
            case "varies":
                return clip.with_joints(clip.joints + np.random.default_rng().random())
            case "declared fixed" if rng:
                return clip.with_joints(clip.joints + rng.random())
            case "declared per_frame" | "declared a sampler":
                return clip.with_joints(clip.joints - clip.joints[0])
            case "in a loader worker" if torch.utils.data.get_worker_info():
                return clip.take(np.array([0]))
        return clip


@dataclass(frozen=True)
class FaultySource(actiontk.Source):
    clip_type = Skeleton
    channels: int
    frames: int = field(repr=False)

    def read(self):
        return Skeleton(np.ones((self.frames, 1, 25, self.channels), np.float32), NTU25)


class FaultyData(actiontk.ActionDataset):
    def __init__(self, fault):
        self.fault = fault

    def examples(self):
        return [video(), skeleton()][self.fault != "lacks a source" :]

    def splits(self, kinds):
        prefix = np.random.default_rng().random() if self.fault == "one listing to the next" else ""
        sources = [FaultySource(3 - (self.fault == "differs from examples"), frames) for frames in (1, 2)]
        return Splits(["a"], [Record(f"{prefix}{k}", 0, {"skeleton": s}) for k, s in enumerate(sources)])


class FaultyFusion(actiontk.Fusion):
    needs_validation = True

    def __init__(self, fault):
        self.fault = fault

    def fit(self, probabilities, labels):
        return {"weights": np.ones(2)} if self.fault == "plain values" else {}

    def __call__(self, probabilities):
        total = probabilities.sum(0)
        return {"overrules": 2 - total, "depends on the other clips": total / total.sum(0)}.get(
            self.fault, total
        )


@dataclass(frozen=True)
class FaultyFile(actiontk.FileSource):
    clip_type = Features
    fault: str | None
    extra: object = None

    def fingerprint(self):
        return "one" if self.fault == "same fingerprint" else super().fingerprint()

    def identity(self):
        return str(self.path) if self.fault == "another identity" else super().identity()

    def read_recording(self):
        return self.read().take(np.arange(1 if self.fault == "fewer frames" else 2))

    def read(self):
        if self.path.read_text() != "sound":
            errors = {"must raise DataError": KeyError(), "does not name the file": DataError("It is bad.")}
            raise errors.get(self.fault, DataError(f"{self.path} is bad."))
        values = np.ones((2, 3), np.float32)
        match self.fault:
            case "another type":
                return video()
            case "clip with frames":
                values = values[:0]
            case "does not restore":
                values = values.astype(np.float64)
            case "varies":
                values *= np.random.default_rng().random()
            case "beside it":
                self.path.with_suffix(".index").touch()
        return Features(values)


class FaultyReader(actiontk.Reader):
    suffixes, automatic = (".npy",), False

    def __init__(self, fault):
        self.fault = fault
        self.automatic = fault == "Another reader"  # But it is not installed, so PoseArray gets the file.
        self.suffixes = (".NPY",) if fault == "lower case" else (".npy",)

    def open(self, path):
        extra = [] if self.fault == "hashable" else None
        return None if self.fault == "must find one clip" else FaultyFile(path, self.fault, extra)


def check_reader(config):
    Path("sample.npy").write_text("sound")
    testing.check_reader(config, "sample.npy")


class FaultyExtractor(actiontk.Extractor):
    accepts, produces = Video, Features

    def __init__(self, fault):
        self.fault, self.gain, self.videos = fault, 1, 0
        self.seed = np.random.default_rng().random() if fault == "cache is keyed" else 0

    def example(self, clip):
        return Features(np.zeros((1, 5 if self.fault == "but the result is" else 24), np.float32))

    def rows(self, frames):
        return self.gain * np.float32(frames)[:, 0].reshape(len(frames), 24)

    def __call__(self, clip):
        values = self.rows(clip.to_array())
        match self.fault:
            case "changed the clip":
                clip.frames[0][:] = 0
            case "it declares":
                return clip
            case "finds nothing":
                values = values[:0]
            case "cache refuses":
                values[0] = np.nan
            case "varies":
                self.gain += 1
            case "in a loader worker" if torch.utils.data.get_worker_info():
                values = values[:1]
        return Features(values, clip.times)

    def start(self, timing):
        self.videos += 1

        def step(seconds, frame):
            values = self.rows([frame])
            faulty = {
                "but a call gives": values[:, :5],
                "second video": values + self.videos,
                "do not resemble": values / 2,
            }
            times = None if self.fault == "with its time" else np.array([seconds])
            return None if self.fault == "skips every" else Features(faulty.get(self.fault, values), times)

        return step

    def load_exported(self, folder):
        self.gain = 1.1 if self.fault == "After load_exported" else 1


class FaultyLoss(actiontk.Loss):
    def __init__(self, fault):
        super().__init__()
        self.fault = fault
        self.extra = {"has weights": nn.Parameter(torch.ones(3)), "stay on the CPU": torch.ones(3)}.get(fault)

    def forward(self, logits, labels):
        losses = nn.functional.cross_entropy(logits, labels, reduction="none")
        match self.fault:
            case "one number":
                return losses
            case "changed the logits":
                logits += 1
            case "No gradient":
                losses = losses.detach()
            case "not finite":
                losses = nn.functional.nll_loss(logits.softmax(1).log(), labels)
            case "lower loss":
                losses = -losses
            case "mean over the rows":
                return losses.sum()
        return losses.mean()


class FaultyMetric(actiontk.Metric):
    def __init__(self, fault):
        self.fault, self.calls = fault, itertools.count()

    def __call__(self, scores):
        value = scores.labels.mean()
        match self.fault:
            case "dict of numbers":
                value = [value]
            case "another has that name":
                return {"clips": 1}
            case "no finite figure":
                value = np.nan
            case "changed the scores":
                scores.probabilities.sort()
            case "one clip":
                value = 1 / (len(scores.ids) - 1)
            case "lacks a class":
                value = 1 / scores.labels.tolist().count(0)
            case "vary":
                value = next(self.calls)
            case "order of the clips":
                value = scores.probabilities[0, 0]
        return {"figure": value}


CHECKS = {
    FaultyNet: (actiontk.BACKBONES, lambda config: testing.check_model(config, "AverageHead", skeleton())),
    FaultyStep: (actiontk.TRANSFORMS, lambda config: testing.check_transform(config, skeleton())),
    FaultyData: (actiontk.DATASETS, testing.check_dataset),
    FaultyFusion: (actiontk.FUSIONS, testing.check_fusion),
    FaultyReader: (actiontk.READERS, check_reader),
    FaultyExtractor: (actiontk.EXTRACTORS, lambda config: testing.check_extractor(config, video())),
    FaultyLoss: (actiontk.LOSSES, testing.check_loss),
    FaultyMetric: (actiontk.METRICS, testing.check_metric),
}
# Each fault is named by a part of the complaint that it must draw.
FAULTS = {
    FaultyNet: "dry run, No gradient reaches backbone.spare, not finite, varies, rest of its batch,"
    " hints change, checkpoint does not restore",
    FaultyStep: "changed the clip, one clip in training, varies, declared fixed, cache is keyed,"
    " declared per_frame, declared a sampler, picklable, in a loader worker",
    FaultyData: "one listing to the next, lacks a source, differs from examples,"
    " fingerprint of a different clip",
    FaultyFusion: "overrules, plain values, depends on the other clips",
    FaultyReader: "lower case, must find one clip, hashable, Another reader, another type, clip with frames,"
    " does not restore, varies, fewer frames, beside it, another identity, same fingerprint,"
    " does not name the file, must raise DataError",
    FaultyExtractor: "cache is keyed, changed the clip, it declares, finds nothing, cache refuses,"
    " but the result is, varies, in a loader worker, skips every, with its time, but a call gives,"
    " second video, do not resemble, After load_exported",
    FaultyLoss: "has weights, one number, changed the logits, No gradient, not finite, lower loss,"
    " mean over the rows, stay on the CPU",
    FaultyMetric: "dict of numbers, another has that name, no finite figure, changed the scores, one clip,"
    " lacks a class, vary, order of the clips",
}


@pytest.mark.parametrize(
    ("cls", "fault"), [(cls, f) for cls, faults in FAULTS.items() for f in faults.split(", ")]
)
def test_a_fault_is_caught(monkeypatch, cls, fault):
    registry, check = CHECKS[cls]
    monkeypatch.setitem(registry.module_dict, "Faulty", cls)
    with pytest.raises(AssertionError, match=fault):
        check(dict(type="Faulty", fault=fault))


@pytest.mark.parametrize("cls", [FaultyReader, FaultyExtractor, FaultyLoss, FaultyMetric])
def test_without_its_fault_a_component_passes(monkeypatch, cls):
    registry, check = CHECKS[cls]
    monkeypatch.setitem(registry.module_dict, "Faulty", cls)
    check(dict(type="Faulty", fault=None))
