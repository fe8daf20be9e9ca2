"""Fine-tuning transformers, on tiny random models in the format of the real ones."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import actiontk
from actiontk import IncompatibleError, Scores, Video
from actiontk.testing import check_model
from actiontk_zoo.backbones.pretrained import PretrainedTransformer
from actiontk_zoo.extractors.pretrained import PretrainedFeatures
from tests.support.helpers import write_video
from tests.support.hub import MODELS, save_tiny_model

FRAMES = np.random.default_rng(0).integers(256, size=(4, 32, 32, 3), dtype=np.uint8)


@pytest.mark.parametrize("family", MODELS)
def test_it_starts_as_the_frozen_model_and_all_of_it_trains(family, tmp_path):
    save_tiny_model(family, tmp_path)
    check_model(dict(type="PretrainedTransformer", pretrained=str(tmp_path)), "AverageHead", Video(FRAMES))
    backbone = PretrainedTransformer(str(tmp_path)).eval()
    backbone.load_pretrained()
    _, patches = backbone(backbone.normalize(torch.from_numpy(FRAMES[None])))
    frozen = PretrainedFeatures(str(tmp_path), frames=4, size=None)
    frozen.load("cpu")
    expected = frozen(Video(FRAMES)).values[:, 1]
    np.testing.assert_allclose(patches.detach().mean((0, 3, 4)).T, expected, atol=1e-4)
    first, *blocks = backbone.layers_by_depth()
    assert ("Embeddings" in type(first).__name__, len(blocks)) == (True, 2)


def test_a_model_of_fixed_size_says_what_it_takes(tmp_path):
    save_tiny_model("videomae", tmp_path)
    with pytest.raises(IncompatibleError, match="takes 4 frames of 32x32 pixels"):
        options = {"model.backbone.pretrained": str(tmp_path)}
        actiontk.compose(dataset="KTH", backbone="PretrainedTransformer", cfg_options=options)


def test_a_checkpoint_predicts_without_the_models_files():
    save_tiny_model("vit", Path("vit"))
    rng = np.random.default_rng(0)
    for number in range(6):
        frames = rng.integers(256, size=FRAMES.shape, dtype=np.uint8)
        write_video(Path("clips", "ab"[number % 2], f"{number}.mp4"), frames)
    pipeline = [dict(type="UniformSample", frames=2)]
    options = {"model.backbone.type": "PretrainedTransformer", "model.backbone.pretrained": "vit"}
    options |= {"train_pipeline": pipeline, "test_pipeline": pipeline}
    actiontk.train("clips", work_dir="run", epochs=1, device="cpu", cfg_options=options)
    shutil.rmtree("vit")
    assert "layer_decay" in Path("run/config.py").read_text()
    scores = Scores.load("run/scores.npz")
    (video,) = Path("clips").glob(f"*/{Path(scores.ids[0]).stem}.mp4")
    prediction = actiontk.load("run", device="cpu").predict(video)
    assert prediction.score == pytest.approx(scores.probabilities[0].max(), abs=1e-5)
