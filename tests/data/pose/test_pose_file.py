"""The path that all skeleton formats share: scores, layouts, people and times."""

import math

import numpy as np
import pytest

from actiontk import LAYOUTS, DataError, PoseSegment, ReadOptions, VideoSegment
from actiontk.utils import settle_options
from tests.support.pose import counting_video, dump, figure, frame_numbers, mmpose, open_clip, openpose, save
from tests.support.video import ffmpeg, needs_ffmpeg

# Somebody standing, in metres, with z up.
H36M = [
    *[
        (0, 0, 0.9),
        (-0.1, 0, 0.9),
        (-0.1, 0, 0.5),
        (-0.1, 0, 0.1),
        (0.1, 0, 0.9),
        (0.1, 0, 0.5),
        (0.1, 0, 0.1),
    ],
    *[
        (0, 0, 1.15),
        (0, 0, 1.4),
        (0, 0.05, 1.55),
        (0, 0, 1.7),
        (0.2, 0, 1.4),
        (0.25, 0, 1.1),
        (0.25, 0, 0.85),
    ],
    *[(-0.2, 0, 1.4), (-0.25, 0, 1.1), (-0.25, 0, 0.85)],
]
FACE = [(0, 0.1, 1.6), (0.03, 0.08, 1.64), (-0.03, 0.08, 1.64), (0.08, 0, 1.62), (-0.08, 0, 1.62)]
COCO = [*FACE, *(H36M[joint] for joint in (11, 14, 12, 15, 13, 16, 4, 1, 5, 2, 6, 3))]


def source(tmp_path, array, name="a", **options):
    return open_clip(save(tmp_path / f"{name}.npy", array), **options)[1]


def with_scores(poses, score):
    return np.concatenate([poses, np.full((*poses.shape[:-1], 1), score, np.float32)], axis=-1)


@pytest.mark.parametrize(("pose", "layout"), [(H36M, "h36m17"), (COCO, "coco17")])
@pytest.mark.parametrize("view", ["3D", "from the root", "front", "side"])
def test_the_two_orders_of_17_joints_are_told_apart(tmp_path, pose, layout, view):
    poses = np.array([pose] * 3) + 0.01
    views = {"3D": poses, "from the root": poses - poses[:, :1]}
    views |= {"front": 400 - 100 * poses[..., [0, 2]], "side": 400 - 100 * poses[..., [1, 2]]}
    clip = source(tmp_path, views[view]).read()
    assert (clip.layout.name, clip.scores) == (layout, None)


def test_a_real_position_is_kept_whatever_its_score(tmp_path):
    poses = np.random.default_rng(0).uniform(1, 3, (10, 20, 3)).astype(np.float32)
    values = with_scores(poses, 1)
    values[3:7, 5, 3] = values[8, :, 3] = 0
    clip = source(tmp_path, values, layout=LAYOUTS["kinect20"]).read()
    np.testing.assert_array_equal(clip.joints[:, 0], poses)
    as_before = source(tmp_path, values, layout=LAYOUTS["kinect20"], version=1).read()
    assert len(as_before) == 9
    np.testing.assert_allclose(as_before.joints[3, 0, 5], 0.8 * poses[2, 5] + 0.2 * poses[7, 5], rtol=1e-5)


def test_a_filler_with_no_score_is_a_lost_joint(tmp_path):
    values = with_scores(figure(wave=0), 0.9)
    values[4, 2] = -1
    np.testing.assert_array_equal(source(tmp_path, values).read().joints[:, 0], figure(wave=0))


def test_high_scores_are_one_decision_for_the_data_set(tmp_path):
    arrays = [with_scores(figure(), score) for score in (1.25, 1.25, 1.75)]
    arrays[0][3, 4, 2] = 1.75
    sources = [source(tmp_path, array, name) for name, array in zip("abc", arrays, strict=True)]
    assert sources[0].read().frame_shape == (2, 17, 2)
    options = settle_options(ReadOptions(), sources)
    for each, array in zip(sources, arrays, strict=True):
        np.testing.assert_array_equal(options.apply(each).read().scores[:, 0], array[..., 2])


def test_a_file_that_plainly_has_other_coordinates_is_refused(tmp_path):
    flat = source(tmp_path, with_scores(figure(), 0.9), "flat")
    deep = source(tmp_path, with_scores(figure() / 500, 3.0), "deep")
    for trained, given, message in [(flat, deep, "a depth"), (deep, flat, "a score")]:
        options = settle_options(ReadOptions(), [trained])
        with pytest.raises(DataError, match=f"{message} as its third number"):
            options.apply(given).read()
    assert settle_options(ReadOptions(coordinates=3), [flat]).apply(flat).read().frame_shape == (2, 17, 3)


def test_a_faint_pose_of_the_whole_picture_is_nobody(tmp_path):
    actor, rng = figure(10, wave=0.1), np.random.default_rng(0)
    noise = [
        [
            {
                "keypoints": rng.uniform(0, 900, (17, 2)).tolist(),
                "keypoint_scores": rng.uniform(0, 0.1, 17).tolist(),
            }
        ]
        for _ in range(15)
    ]
    upper_body = [person | {"keypoint_scores": [0.8] * 7 + [0.03] * 10} for person in mmpose(actor)]
    listed = [*noise, *([person] for person in upper_body)]
    path = dump(
        tmp_path / "a.json", [{"frame_id": n, "instances": people} for n, people in enumerate(listed)]
    )
    np.testing.assert_array_equal(open_clip(path)[1].read().joints, np.stack([actor, 0 * actor], axis=1))


@pytest.mark.parametrize("part", [[0], [0, 15, 16], [2, 3, 4], list(range(9, 15))])
def test_a_stray_fragment_never_takes_the_persons_slot(tmp_path, part):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        poses = figure(12, 25, seed=seed) + rng.normal(0, 3, (12, 25, 2))
        frames = [[pose] for pose in poses]
        in_part = np.isin(np.arange(25), part)[:, None]
        frames[6] = [poses[6] * in_part, poses[6] * ~in_part]
        clip = open_clip(dump(tmp_path / "a.json", [openpose(people) for people in frames]))[1].read()
        assert clip.present[:, 0].all()
        assert np.flatnonzero(clip.present[:, 1]).tolist() == [6]


@pytest.mark.parametrize(("people", "frames"), [(5, 100), (1, 16), (2, 8), (8, 3), (3, 1), (15, 1)])
@pytest.mark.parametrize("people_first", [False, True])
def test_time_is_the_axis_along_which_poses_change_least(tmp_path, people, frames, people_first):
    everyone = np.stack([figure(frames, x=300 + 400 * n, seed=n) for n in range(people)], axis=1)
    array = everyone.swapaxes(0, 1) if people_first and frames > people else everyone
    clip = source(tmp_path, array, people=people).read()
    np.testing.assert_array_equal(clip.joints[:, np.argsort(clip.ids[0])], everyone)


def test_a_segment_has_its_times_and_ends_with_the_recording(tmp_path):
    poses = figure(50)
    poses[12] = 0
    file = source(tmp_path, poses)
    segment = PoseSegment(file, 1.0, 1.5, 10)
    assert segment.read().times.tolist() == [1.0, 1.1, 1.3, 1.4]
    np.testing.assert_array_equal(segment.read_recording().joints[:, 0], poses[10:15])
    np.testing.assert_array_equal(PoseSegment(file, 45, math.inf, "frames").read().joints[:, 0], poses[45:])
    assert PoseSegment(file, clock=10).identity() == file.identity() != segment.identity()
    for late in (PoseSegment(file, 1, 25, 10), PoseSegment(file, 1, 60, "frames")):
        with pytest.raises(DataError, match=r"the recording (ends at 5 s|has 50 frames)"):
            late.read()


@needs_ffmpeg
def test_a_skeleton_is_cut_like_its_video_whose_picture_starts_late(tmp_path):
    video, poses = tmp_path / "late.mkv", figure(25)
    sound = ["-f", "lavfi", "-i", "sine=duration=1.5", "-itsoffset", 0.5]
    ffmpeg(
        *sound, "-i", counting_video(tmp_path / "picture.mp4", 25), "-c:v", "copy", "-c:a", "pcm_s16le", video
    )
    frames = frame_numbers(VideoSegment(video, 0.7, 1.1).read())
    assert frames == list(range(5, 15))
    clip = PoseSegment(source(tmp_path, poses), 0.7, 1.1, video).read()
    np.testing.assert_array_equal(clip.joints[:, 0], poses[frames])
