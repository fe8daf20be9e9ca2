"""The default for videos from end to end, on synthetic clips with no person and a tiny random DINOv2."""

from pathlib import Path

import numpy as np

import actiontk
from actiontk import Scores
from tests.support.helpers import write_video
from tests.support.hub import save_tiny_model
from tests.support.motion import moving_square


def test_only_the_direction_matters_and_predict_gives_the_scores(real_data, tmp_path, monkeypatch):
    monkeypatch.setenv("ACTIONTK_MODELS", str(real_data / "blazepose"))
    save_tiny_model("dinov2", tmp_path / "tiny")
    rows, rng = ["video,label,split"], np.random.default_rng(0)
    for number in range(16):
        label, dx = [("left", -2), ("right", 2)][number % 2]
        frames = moving_square(dx, 0, 4, (rng.integers(20, 110), rng.integers(10, 80)), seed=number)
        write_video(Path(f"{number}.mp4"), frames, rate=15)
        rows.append(f"{number}.mp4,{label},{'train' if number < 12 else 'test'}")
    Path("clips.csv").write_text("\n".join(rows))
    options = {"streams.appearance.extractor.model": str(tmp_path / "tiny"), "fusion.folds": 2}
    actiontk.train("clips.csv", work_dir="run", epochs=10, device="cpu", cfg_options=options)

    scores = Scores.load("run/scores.npz")
    assert scores.probabilities.argmax(1).tolist() == scores.labels.tolist()
    predictor = actiontk.load("run", device="cpu")
    for clip, expected in zip(scores.ids, scores.probabilities, strict=True):
        prediction = predictor.predict(Path(clip).with_suffix(".mp4"))
        np.testing.assert_allclose(prediction.probabilities, expected, atol=1e-4)
        assert prediction.streams["skeleton"].tolist() == [0.5, 0.5]
