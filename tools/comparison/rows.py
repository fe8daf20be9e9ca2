"""What is compared."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

Options = dict[str, Any]


class Row(NamedTuple):
    """A task with its options. The baseline is the peer, unless ``baseline`` gives other options of ours.

    With ``same_allocator``, the baseline also gets the setting of glibc's allocator that actiontk makes.
    """

    title: str
    task: str
    options: Options
    baseline: Options | None = None
    only_ours: Options | None = None
    same_allocator: bool = False


def agreements(data: Path) -> Iterator[Row]:
    """Yield the models that the peer trains briefly, and whose logits must be the same here."""
    skeletons = {"data": str(data / "skeletons")}
    yield Row("ST-GCN agreement", "agreement", skeletons | {"model": "STGCN"})
    yield Row("ST-GCN++ agreement", "agreement", skeletons | {"model": "STGCNPlusPlus"})
    sizes = dict(base_channels=20, ch_ratio=1.5, num_stages=4, inflate_stages=[2, 4], down_stages=[3, 4])
    options = skeletons | {
        "model": "STGCNPlusPlus",
        "backbone": sizes | {"data_bn_type": "MVC"},
        "features": 45,
    }
    yield Row("ST-GCN++ agreement, other sizes", "agreement", options)
    yield Row("SlowFast agreement", "agreement", {"data": str(data / "256p"), "model": "SlowFast"})


def rows(data: Path, device: str, workers: int) -> Iterator[Row]:
    """Yield what is timed."""
    on = {"device": device}
    videos = 8 if device == "cuda" else 2
    skeleton = {"model": "STGCN", "data": str(data / "skeletons"), "batch": 16}
    large, small = ({"model": "SlowFast", "data": str(data / n), "batch": videos} for n in ("1080p", "256p"))
    for title, options in [("ST-GCN epoch", skeleton), ("SlowFast epoch from 1080p", large)]:
        for suffix, first in [("", False), (", first, with a cold cache", True)]:
            yield Row(title + suffix, "epoch", options | on | {"workers": workers, "first": first})
    for title, model, batch, train in [
        ("ST-GCN inference, batch 16", "STGCN", 16, False),
        ("ST-GCN inference, batch 1", "STGCN", 1, False),
        ("ST-GCN training step", "STGCN", 16, True),
        ("ST-GCN++ training step", "STGCNPlusPlus", 16, True),
        ("SlowFast training step", "SlowFast", videos, True),
        ("SlowFast inference", "SlowFast", videos, False),
    ]:
        options = on | {"model": model, "batch": batch, "train": train}
        yield Row(title, "step", options)
        if device == "cpu":
            yield Row(f"{title}, our allocator on both sides", "step", options, same_allocator=True)
        if device == "cpu" and train and model != "STGCNPlusPlus":
            yield Row(f"{title}, ours in bf16", "step", options, only_ours={"precision": "bf16"})
    if device == "cpu":
        yield from _bundle_rows(str(data / "skeletons"), str(data / "256p"))
    dilated = on | {"model": "DilatedSlowFast", "batch": videos, "train": True}
    title = "DilatedSlowFast step, against our SlowFast"
    yield Row(title, "step", dilated, {"model": "SlowFast"}, same_allocator=True)
    for frames in (100, 300):
        options = on | {"frames": frames, "plain": False}
        yield Row(f"Non-local block, {frames} frames, against mmcv", "non_local", options, {"plain": True})
    for title, form in [("DenseNet3D step", "fast"), ("DenseNet3D step, memory option", "lean")]:
        options = on | {"form": form, "depth": 20, "growth_rate": 12}
        yield Row(f"{title}, against plain", "densenet", options, {"form": "plain"})
    for title, options in [
        ("Video loader, 1080p", large),
        ("Video loader, 256p", small),
        ("Skeleton loader", skeleton),
    ]:
        yield Row(title, "loader", options | {"workers": 0})
    parsing = {"data": skeleton["data"], "plain": False}
    yield Row("Reading .skeleton files, against line by line", "parse", parsing, {"plain": True})


def _bundle_rows(skeletons: str, videos: str) -> Iterator[Row]:
    for title, model, data in [("ST-GCN", "STGCN", skeletons), ("SlowFast", "SlowFast", videos)]:
        for peer, ours in [("torch", "int8"), ("onnx", "int8"), ("onnx", "fp32")]:
            options = {"model": model, "data": data, "form": peer}
            row_title = f"{title} {ours} bundle, against the peer in {peer}"
            yield Row(row_title, "onnx_inference", options, only_ours={"form": ours})
    options = {"model": "STGCN", "data": skeletons, "form": "fp32"}
    yield Row("predict of one skeleton, bundle against run", "predict_command", options, {"form": "run"})
