import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import actiontk
from actiontk import Timing, Video
from actiontk_zoo.extractors.blazepose.extractor import BlazePose
from actiontk_zoo.extractors.blazepose.network import Network
from actiontk_zoo.extractors.blazepose.object_detector import ObjectDetector

WIDTH = 180


@pytest.fixture
def blazepose(models):
    def load(**options):
        extractor = BlazePose(**options)
        extractor.load("cpu")
        return extractor

    return load


@pytest.fixture
def weizmann(real_data):
    """Return a video's frames, and MediaPipe's joints for them."""

    def read(name, frames):
        action = name.partition("_")[2]
        video = actiontk.read_video(next((real_data / "weizmann" / action).glob(f"{name}.*")))
        return video[frames], np.load(real_data / "weizmann-poses" / action / f"{name}.npy")[frames, :, :2]

    return read


def timed(frames, fps=12.5):
    return Video(list(frames), np.arange(len(frames)) / fps)


def distance(skeleton, body, reference):
    return np.median(np.linalg.norm(skeleton.joints[:, body, :, :2] - reference, axis=-1))


@pytest.mark.parametrize("options", [{"people": 0}, {"people": 201}, {"fps": 0}, {"max_frames": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(actiontk.ConfigError, match=next(iter(options))):
        actiontk.EXTRACTORS.build({"type": "BlazePose", **options})


def test_joints_match_mediapipe(blazepose, weizmann):
    frames, reference = weizmann("lena_skip", slice(10, 40, 2))
    skeleton = blazepose()(timed(frames))
    assert distance(skeleton, 0, reference) < 1
    assert skeleton.ids.tolist() == [[0, -1]] * len(frames)
    assert skeleton.layout.name == "mediapipe33"


def test_another_machines_rounding_does_not_grow_along_a_track(blazepose, weizmann, monkeypatch):
    frames, _ = weizmann("lena_skip", slice(10, 40, 2))
    expected = blazepose()(timed(frames))
    exact = Network.__call__
    monkeypatch.setattr(
        Network, "__call__", lambda *args: [np.nextafter(out, np.inf) for out in exact(*args)]
    )
    np.testing.assert_allclose(blazepose()(timed(frames)).joints, expected.joints, atol=0.01)


@pytest.mark.parametrize("count", [2, 4])
def test_videos_side_by_side_give_steady_tracks(blazepose, weizmann, count):
    names = ["eli_jack", "daria_walk", "ido_wave2", "lena_pjump"][:count]
    videos, references = zip(*(weizmann(name, slice(16, 36, 2)) for name in names), strict=True)
    skeleton = blazepose(people=count + 1)(timed(np.concatenate(videos, axis=2)))
    assert (skeleton.ids == [*range(count), -1]).all()
    for place, body in enumerate(np.argsort(skeleton.joints[0, :count, 0, 0])):
        assert distance(skeleton, body, references[place] + [place * WIDTH, 0]) < 2


def test_a_distant_person_is_found(blazepose, weizmann):
    frames, reference = weizmann("eli_jack", slice(0, 16, 2))
    large = [cv2.copyMakeBorder(frame, 400, 176, 700, 400, cv2.BORDER_REPLICATE) for frame in frames]
    assert distance(blazepose(people=1)(timed(large)), 0, reference + np.array([700, 400])) < 2


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (120, 160)])
def test_noise_gives_an_empty_skeleton(blazepose, size):
    video = Video(list(np.random.default_rng(0).integers(0, 256, (2, *size, 3), np.uint8)))
    skeleton = blazepose()(video)
    assert skeleton.is_empty
    assert skeleton.times is None
    assert skeleton.joints.shape == BlazePose().example(video).joints.shape == (2, 2, 33, 3)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"fps": 15}, [0, 2, 4, 6, 8]),
        ({"max_frames": 3}, [0, 3, 6]),
        ({"fps": 7.5, "max_frames": 5}, [0, 4, 8]),
    ],
)
@pytest.mark.parametrize("has_times", [True, False])
def test_skipped_frames_leave_the_right_times(options, kept, has_times, monkeypatch):
    class Nobody:
        def push(self, frame, time):
            return []

    monkeypatch.setattr(BlazePose, "tracker", lambda self: Nobody())
    frames = list(np.zeros((9, 8, 8, 3), np.uint8))
    skeleton = BlazePose(**options)(timed(frames, 30) if has_times else Video(frames))
    np.testing.assert_allclose(skeleton.times * 30, kept)


def test_an_exported_model_follows_live_frames_as_it_does_a_clip(blazepose, weizmann, monkeypatch):
    video = timed(weizmann("daria_walk", slice(20, 28))[0], 25)
    extractor = blazepose(fps=15)
    extractor.export(Path())
    monkeypatch.delenv("ACTIONTK_MODELS")
    exported = BlazePose(fps=15)
    exported.load_exported(Path())
    step = exported.start(Timing())
    results = [step(seconds, frame) for seconds, frame in video.timed()]
    assert results[1::2] == [None] * 4
    whole = extractor(video)
    assert whole.present[:, 0].all()
    for name in ("joints", "scores", "times", "ids"):
        joined = np.concatenate([getattr(result, name) for result in results[::2]])
        np.testing.assert_array_equal(joined, getattr(whole, name))


def test_pruning_changes_no_output(models):
    path = BlazePose().weights()[1]
    image = np.random.default_rng(0).random((256, 256, 3), np.float32)
    whole = Network(path, range(5))(image)
    for ours, position in zip(Network(path, [3, 0])(image), [3, 0], strict=True):
        np.testing.assert_array_equal(ours, whole[position])


def test_it_needs_neither_torch_nor_transformers(models):
    code = (
        "import sys, actiontk; actiontk.EXTRACTORS.build({'type': 'BlazePose'}).load('cpu');"
        "print({'torch', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_an_object_detector_gives_the_boxes_of_people():
    """On a tiny model with synthetic weights, which sees one class in the middle of any frame."""
    from transformers import YolosConfig, YolosForObjectDetection

    sizes = dict(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
    config = YolosConfig(
        **sizes, image_size=[32, 32], num_detection_tokens=1, id2label={0: "cat", 1: "Person"}
    )
    model = YolosForObjectDetection(config)
    torch.nn.init.zeros_(model.bbox_predictor.layers[-1].weight)
    processor = {"image_processor_type": "YolosImageProcessor", "size": {"height": 32, "width": 32}}
    for label, expected in [(0, []), (1, [(20, 10, 60, 30)])]:
        model.class_labels_classifier.layers[-1].bias.data = 10 * torch.eye(3)[label]
        model.save_pretrained("tiny")
        Path("tiny/preprocessor_config.json").write_text(json.dumps(processor))
        assert ObjectDetector("tiny", "cpu")(np.zeros((40, 80, 3), np.uint8)) == expected

    Path("tiny/model.safetensors").rename("tiny/pytorch_model.bin")
    with pytest.raises(actiontk.DataError, match=r"no model\.safetensors"):
        ObjectDetector("tiny", "cpu")
