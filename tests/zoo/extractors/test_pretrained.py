"""Frozen transformers, on tiny random models in the format of the real ones."""

import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch

from actiontk import LAYOUTS, DataError, Skeleton, Timing, Video
from actiontk_zoo.extractors.person_crop import crop_around, person_boxes
from actiontk_zoo.extractors.pretrained import PretrainedFeatures
from tests.support.hub import MEAN, MODELS, STD, save_tiny_model

FRAMES = np.random.default_rng(0).integers(256, size=(4, 32, 32, 3), dtype=np.uint8)
PERSON = dict(type="BlazePose")


@pytest.fixture
def folder(tmp_path):
    save_tiny_model("dinov2", tmp_path / "model")
    return tmp_path / "model"


def loaded(folder, **options):
    extractor = PretrainedFeatures(str(folder), **{"frames": 4, "size": None} | options)
    assert all(path.is_file() for path in extractor.weights())
    extractor.load("cpu")
    return extractor


def standing(box, frames=4):
    """A skeleton whose joints are at a box's two corners."""
    joints = np.resize(np.float32(box), (34, 2))[:33]
    return Skeleton(np.tile(joints, (frames, 1, 1, 1)), LAYOUTS["mediapipe33"])


def by_hand(family, model, pixels):
    """Which view to compare, and its values from the library's own model."""
    if family == "clip":
        return 0, model.vision_model(pixels).pooler_output
    if family == "timesformer":
        return 1, model.base_model(pixels[None]).last_hidden_state[0, 1:].view(16, 4, -1).mean(0)
    if family in ("videomae", "vjepa2"):
        tokens = model.base_model(pixels[None]).last_hidden_state[0]
        return 1, torch.nn.functional.layer_norm(tokens, (24,)).view(2, 16, -1).mean(1)
    return 0, model.base_model(pixels).last_hidden_state[:, 0]


@pytest.mark.parametrize("family", MODELS)
def test_each_family_gives_its_own_tokens_after_its_own_normalisation(family, tmp_path):
    model = save_tiny_model(family, tmp_path)
    pixels = torch.from_numpy((FRAMES / 255 - MEAN) / STD).float().movedim(-1, 1)
    with torch.no_grad():
        view, expected = by_hand(family, model, pixels)
    features = loaded(tmp_path)(Video(FRAMES, [0, 1, 2, 3]))
    np.testing.assert_allclose(features.values[:, view], expected, atol=1e-4)
    assert features.times.tolist() == ([0, 1, 2, 3] if len(expected) == 4 else [0, 2])
    # Another size, and fewer frames than a video model takes.
    assert loaded(tmp_path, size=50)(Video(FRAMES[:1])).frame_shape == (2, 24)


def test_a_rate_gives_features_along_a_long_clip(folder):
    video = Video(np.resize(FRAMES, (200, 32, 32, 3)), np.arange(200) / 10)
    np.testing.assert_allclose(loaded(folder, fps=2)(video).times, np.arange(40) / 2)
    np.testing.assert_allclose(loaded(folder)(video).times, [2.5, 7.5, 12.5, 17.5], atol=0.8)


def test_the_persons_views_see_only_the_person(folder):
    frames = np.random.default_rng(0).integers(256, size=(4, 100, 200, 3), dtype=np.uint8)
    changed = frames.copy()
    changed[:, :, 100:] = 0
    extractor, person = loaded(folder, person=PERSON), standing([20, 30, 40, 70])
    first, second = (extractor(Video(each), person).values for each in (frames, changed))
    assert first.shape[:2] == extractor.example(Video(frames)).values.shape[:2] == (4, 7)
    np.testing.assert_allclose(first[:, 2:], second[:, 2:], atol=1e-6)
    assert not np.allclose(first[:, :2], second[:, :2], atol=1e-3)


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ([90, 30, 110, 70], (74, 24, 52, 52)),
        ([-50, 30, 20, 70], (0, 24, 52, 52)),  # Partly outside.
        ([50, 1, 150, 99], (35, 0, 130, 100)),  # A square would not fit.
        ([0, 0, 0, 0], (50, 0, 100, 100)),  # Nobody.
    ],
)
def test_a_crop_stays_in_the_frame(box, expected):
    places = np.dstack(np.indices((100, 200))[::-1])
    crop = crop_around(places, person_boxes(standing(box)), np.zeros(4))
    assert (*crop[0, 0], *crop.shape[1::-1]) == expected


def test_frame_by_frame_and_exported_give_the_same(folder, tmp_path):
    extractor, person = loaded(folder, person=PERSON), standing([5, 5, 15, 20])
    expected = extractor(Video(FRAMES), person).values
    step = extractor.start(Timing(4, 2.0, 2.0))
    steps = [step(index / 4, FRAMES[index // 2], person.take(np.arange(1))) for index in range(8)]
    assert steps[1::2] == [None] * 4
    np.testing.assert_allclose(np.concatenate([each.values for each in steps[::2]]), expected, atol=1e-5)

    pytest.importorskip("onnxruntime")
    pytest.importorskip("torch", minversion="2.8")
    extractor.export(tmp_path)
    shutil.rmtree(folder)
    exported = PretrainedFeatures(str(folder), frames=4, person=PERSON)
    exported.load_exported(tmp_path)
    np.testing.assert_allclose(exported(Video(FRAMES), person).values, expected, atol=1e-4)


def test_a_config_cannot_name_code_or_other_weights(folder):
    expected = loaded(folder)(Video(FRAMES)).values
    (folder / "theirs.py").write_text("raise SystemExit('it ran')")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoModel": "theirs.Model", "AutoConfig": "theirs.Config"}
    config["transformers_weights"] = "other.safetensors"
    config["attn_implementation"] = config["_attn_implementation_internal"] = "not a kernel"
    (folder / "config.json").write_text(json.dumps(config))
    np.testing.assert_array_equal(loaded(folder)(Video(FRAMES)).values, expected)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda at: (at / "model.safetensors").rename(at / "pytorch_model.bin"), "has no model.safetensors"),
        (lambda at: (at / "model.safetensors").write_text("junk"), "model.safetensors cannot be read"),
        (lambda at: safetensors.torch.save_file({"a": torch.ones(1)}, at / "model.safetensors"), "lacks"),
        (lambda at: (at / "config.json").write_text("{"), "config.json cannot be read as JSON"),
        (lambda at: (at / "preprocessor_config.json").write_text("{}"), "must give image_mean"),
        (lambda at: edit_config(at, model_type="bert"), "of type 'bert'. These work: dinov2"),
        (lambda at: edit_config(at, hidden_size=48), "the weights that config.json describes"),
    ],
)
def test_a_folder_that_is_not_such_a_model_is_explained(folder, spoil, message):
    spoil(folder)
    with pytest.raises(DataError, match=message):
        loaded(folder)
