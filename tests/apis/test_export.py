import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import actiontk
from tests.support.model import SMALL, save_model, scramble, small_card

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("torch", minversion="2.8")

HEADS = {
    "DenseNet3D": dict(type="SPPHead", temporal_levels=(1, 3)),
    "DilatedSlowFast": dict(type="FlattenHead"),
    "SlowFast": dict(type="FlattenHead"),
}


@pytest.mark.parametrize("backbone", sorted(SMALL.keys() - {"STGCN"}))  # NonLocalSTGCN has all its layers.
def test_exported_model_matches_torch(backbone, tmp_path, cli):
    meta = small_card(backbone, HEADS.get(backbone))
    if backbone == "ResNet3D":
        meta.config["test_pipeline"].append(dict(type="Crop", size=32))
    model = scramble(meta.build()).eval()
    save_model(meta, model, tmp_path / "model.pth")
    assert cli.json("export", "model.pth", "-o", "model.onnx") == {meta.stream: "model.onnx"}

    session = onnxruntime.InferenceSession("model.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == meta.classes
    if meta.stream == "skeleton":
        batches = [torch.randn(5, *meta.input.shape), torch.randn(1, 3, 21, 13, 3)]
    else:
        sizes = {"DenseNet3D": [(37, 53), (120, 160), (7, 9)], "ResNet3D": [(32, 32)]}.get(
            backbone, [(40, 40)]
        )
        batches = [torch.randint(256, (5, 8, *size, 3), dtype=torch.uint8) for size in sizes]
    for batch in batches:
        expected = model(batch).softmax(-1).detach().numpy()
        np.testing.assert_allclose(session.run(None, {"clips": batch.numpy()})[0], expected, atol=1e-4)
    content = (tmp_path / "model.onnx").read_bytes()
    assert b"site-packages" not in content and b"actiontk_zoo/" not in content


def test_nothing_is_overwritten(tiny_run, tmp_path, cli):
    (tmp_path / "model.video.onnx").write_text("mine")
    assert "model.video.onnx exists" in cli.error("export", tiny_run, "-o", "model.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["model.video.onnx"]


def test_a_wrong_export_is_not_saved(tmp_path, monkeypatch):
    from actiontk_zoo.heads.pooling import AverageHead

    pool = AverageHead.pool
    monkeypatch.setattr(AverageHead, "pool", lambda self, x: pool(self, x) + torch.compiler.is_compiling())
    meta = small_card("STGCN")
    save_model(meta, meta.build(), tmp_path / "model.pth")
    with pytest.raises(actiontk.RunError, match="disagree"):
        actiontk.export("model.pth", "model.onnx")
    assert not (tmp_path / "model.onnx").exists()


def test_a_bundle_skips_empty_bodies_with_the_same_result(tmp_path):
    meta = small_card("STGCN")
    frames, joints = meta.input.shape[1:3]
    meta = replace(meta, input=replace(meta.input, shape=(2, frames, joints, 3)))
    model = scramble(meta.build()).eval()
    save_model(meta, model, tmp_path / "model.pth")
    (stream,) = actiontk.load(actiontk.export("model.pth", "bundle")["bundle"]).streams.values()
    for length in (frames, frames + 5):
        batch = torch.randn(3, 2, length, joints, 3)
        batch[0, 0] = batch[1, 1] = batch[2] = 0
        expected = model(batch).softmax(-1).detach().numpy()
        np.testing.assert_allclose(stream.network(batch.numpy()).probabilities, expected, atol=1e-4)
