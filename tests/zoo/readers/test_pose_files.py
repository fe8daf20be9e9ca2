"""Skeleton files as estimators and users write them."""

import pickle

import numpy as np
import pytest

from actiontk import MAX_FRAMES, MAX_PEOPLE, ConfigError, DataError, Layout
from actiontk.plugins.registries import DATASETS
from actiontk_zoo.layouts import COCO17, KINECT20, LAYOUTS, NTU25, OPENPOSE25, UTD20, layout_from
from tests.support.helpers import person, write_ntu_skeleton
from tests.support.pose import JSON_WRITERS, dump, figure, mmpose, open_clip, openpose, save, ultralytics


def read(path, layout=None, **options):
    return open_clip(path, layout, **options)[1].read()


def read_array(tmp_path, array, layout=None, **options):
    return read(save(tmp_path / "clip.npy", array), layout, **options)


@pytest.mark.parametrize("write", JSON_WRITERS.values(), ids=JSON_WRITERS)
def test_people_are_linked_whatever_their_order(tmp_path, write):
    actor, other, rng = figure(), figure(x=450, wave=0.1, seed=1), np.random.default_rng(0)
    frames = [[], [], *(list(rng.permutation(pair)) for pair in zip(actor, other, strict=True)), []]
    name, source = open_clip(write(tmp_path / "clip", frames), COCO17)
    clip, recording = source.read(), source.read_recording()
    assert name == "clip"
    np.testing.assert_array_equal(clip.joints, np.stack([actor, other], axis=1))
    assert (clip.scores == 0.75).all()
    assert recording.present[:, 0].tolist() == [False] * 2 + [True] * 20 + [False]


@pytest.mark.parametrize("write", JSON_WRITERS.values(), ids=JSON_WRITERS)
def test_a_file_with_nobody_is_named(tmp_path, write):
    with pytest.raises(DataError, match=r"clip.*nobody is seen"):
        read(write(tmp_path / "clip", [[], [], []]), COCO17)


def test_linking_follows_people_who_cross_hide_and_lose_joints(tmp_path):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        walk = np.arange(40)[:, None, None] * np.array([10, 0], np.float32)
        left, right = figure(40, x=100, seed=seed) + walk, figure(40, x=500, size=90, seed=seed) - walk
        frames = []
        for number, pair in enumerate(zip(left, right, strict=True)):
            seen = np.array(pair[: 1 if 18 <= number < 23 else 2])
            seen[:, rng.integers(1, 17)] = 0
            frames.append(openpose(rng.permutation(seen)))
        clip = read(dump(tmp_path / "clip.json", frames))
        np.testing.assert_allclose(clip.joints[:, 0, 0], left[:, 0])
        np.testing.assert_allclose(clip.joints[23:, 1, 0], right[23:, 0])


def test_track_ids_outrank_distance(tmp_path):
    a, b = figure(2, x=100, size=120), figure(2, x=900)
    frames = [ultralytics([a[0], b[0]], [7, 8]), ultralytics([a[1], b[1]], [8, 7])]
    clip = read(dump(tmp_path / "clip.json", frames))
    np.testing.assert_array_equal(clip.joints[:, 0], [a[0], b[1]])


def test_missing_frame_files_keep_their_time(tmp_path):
    for number in (1, 2, 10):
        dump(tmp_path / "clip" / f"{number}.json", ultralytics(figure(1)))
    recording = open_clip(tmp_path / "clip", None)[1].read_recording()
    assert np.flatnonzero(recording.present[:, 0]).tolist() == [0, 1, 9]


@pytest.mark.parametrize("as_json", [False, True])
def test_of_fifteen_people_the_actor_comes_first(tmp_path, as_json):
    crowd = [figure(x=200 * index, wave=0.02, size=110, seed=index) for index in range(1, 14)]
    passer_by = figure(size=30, x=3000, wave=0) + np.arange(20)[:, None, None] * np.float32([12, 0])
    actor = figure(x=4000, wave=0.8)
    everyone = np.stack([*crowd[:7], passer_by, actor, *crowd[7:]], axis=1)
    path = JSON_WRITERS["mmpose"](tmp_path / "c", everyone) if as_json else save(tmp_path / "c.npy", everyone)
    assert read(path).frame_shape == (2, 17, 2)
    np.testing.assert_array_equal(read(path).joints[:, 0], actor)
    assert read(path, people=15).present.all()


def test_somebody_lying_down_is_not_a_ghost(tmp_path):
    lying = figure()[..., ::-1]
    clip = read_array(tmp_path, np.stack([figure(wave=0, x=900), lying], axis=1))
    np.testing.assert_array_equal(clip.joints[:, 0], lying)


@pytest.mark.parametrize("lost", [np.nan, np.inf, 0])
def test_lost_joints_are_interpolated_and_empty_frames_dropped(tmp_path, lost):
    poses = figure(6, wave=0) + np.arange(6, dtype=np.float32)[:, None, None]
    damaged = poses.copy()
    damaged[0], damaged[2:4, 5] = lost, lost
    np.testing.assert_allclose(read_array(tmp_path, damaged).joints[:, 0], poses[1:], rtol=1e-6)


def test_a_joint_that_is_never_seen_sits_in_the_middle(tmp_path):
    poses = figure()
    poses[:, 3] = np.nan
    np.testing.assert_allclose(read_array(tmp_path, poses).joints[:, 0, 3], np.nanmean(poses, 1), rtol=1e-5)


def test_a_root_joint_at_the_origin_is_not_lost(tmp_path):
    poses = person(5, np.random.default_rng(0))
    poses -= poses[:, :1]
    np.testing.assert_array_equal(read_array(tmp_path, poses, NTU25).joints[:, 0], poses)


@pytest.mark.parametrize("value", [0, np.nan])
def test_an_array_with_nobody_is_named(tmp_path, value):
    with pytest.raises(DataError, match=r"clip\.npy.*nobody is seen"):
        read_array(tmp_path, np.full((5, 17, 2), value))


@pytest.mark.parametrize(
    ("joints", "scale", "extra", "options", "coordinates", "scored"),
    [
        (17, 1, [0.5], {}, 2, True),
        (17, 0.001, [0.5], {}, 2, True),  # Fractions of the picture.
        (17, 0.001, [3.0], {}, 3, False),
        (17, 0.001, [0.5], {"coordinates": 3}, 3, False),
        (33, 1, [0.5], {}, 2, True),
        (33, 0.001, [0.5], {}, 3, False),
        (33, 0.001, [0.5], {"coordinates": 2}, 2, True),
        (33, 0.001, [-0.2, 0.5], {}, 3, True),
    ],
)
def test_a_score_is_told_from_a_depth(tmp_path, joints, scale, extra, options, coordinates, scored):
    values = np.concatenate([figure(4, joints) * scale, np.tile(extra, (4, joints, 1))], axis=-1)
    clip = read_array(tmp_path, values, **options)
    np.testing.assert_allclose(clip.joints[:, 0], values[..., :coordinates], rtol=1e-6)
    assert (clip.scores is not None) == scored


@pytest.mark.parametrize(("joints", "name"), [(17, "coco17"), (18, "openpose18"), (33, "mediapipe33")])
def test_an_unambiguous_joint_count_gives_the_layout(tmp_path, joints, name):
    assert read_array(tmp_path, figure(joints=joints).astype(">f8")).layout.name == name


@pytest.mark.parametrize(
    ("joints", "message"), [(20, "kinect20 or utd20"), (25, "ntu25 or openpose25"), (21, "Give its bones")]
)
def test_other_joint_counts_are_never_guessed(tmp_path, joints, message):
    with pytest.raises(DataError, match=message):
        read_array(tmp_path, figure(joints=joints))


def test_the_wrong_layout_for_the_model_is_refused(tmp_path):
    body25 = dump(tmp_path / "a.json", [openpose(figure(1, 25))])
    kinect = write_ntu_skeleton(tmp_path / "a.skeleton", [[(1, person(1, np.random.default_rng(0))[0])]])
    ucla = dump(tmp_path / "b.json", {"skeletons": np.ones((2, 20, 3)).tolist()})
    assert [read(path).layout for path in (body25, kinect, ucla)] == [OPENPOSE25, NTU25, KINECT20]
    for path, layout in [(body25, NTU25), (kinect, OPENPOSE25), (ucla, UTD20), (body25, COCO17)]:
        with pytest.raises(DataError, match=f"{path.name} has .* layout is {layout.name}"):
            read(path, layout)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((MAX_FRAMES + 1, 2, 2), "limit for a clip"),
        ((300, MAX_PEOPLE + 1, 17, 2), "people in a frame"),
        ((20, 34), "its shape is"),
        ((3, 20, 17), "its shape is"),
        ((2, 60, 17, 2), "people before frames"),
        ((0, 17, 2), "nobody is seen"),
    ],
)
def test_arrays_of_other_shapes_are_refused(tmp_path, shape, message):
    with pytest.raises(DataError, match=message):
        read_array(tmp_path, np.ones(shape, np.float16))


def test_a_recording_may_be_longer_than_a_clip(tmp_path):
    path = save(tmp_path / "long.npy", np.ones((MAX_FRAMES + 1, 2, 2), np.float16))
    assert len(open_clip(path, Layout.from_bones([(0, 1)]))[1].read_recording()) == MAX_FRAMES + 1


def test_json_past_a_limit_is_refused(tmp_path):
    for frames, message in [
        ([ultralytics(figure(MAX_PEOPLE + 1))], "people in a frame"),
        ([{"frame_id": 10**12, "instances": mmpose(figure(1))}], "numbers from"),
    ]:
        with pytest.raises(DataError, match=message):
            open_clip(dump(tmp_path / "clip.json", frames), None)[1].read_recording()


def test_an_array_of_objects_is_not_unpickled(tmp_path, monkeypatch):
    monkeypatch.setattr(pickle, "load", None)
    with pytest.raises(DataError, match="objects"):
        read_array(tmp_path, np.array([{"a": 1}], object))


def test_damaged_files_give_only_clear_errors(tmp_path):
    rng, frames = np.random.default_rng(0), [[pose] for pose in figure(3).round()]
    paths = [
        JSON_WRITERS[name](tmp_path / name, frames) for name in ("openpose list", "mmpose", "ultralytics")
    ]
    paths += [write_ntu_skeleton(tmp_path / "a.skeleton", [[(1, pose)] for pose in person(3, rng)])]
    paths += [save(tmp_path / "a.npy", figure(3))]
    for path in paths:
        whole, source = path.read_bytes(), open_clip(path, None)[1]
        for cut in (0, 20, len(whole) // 2):
            path.write_bytes(whole[:cut])
            with pytest.raises(DataError, match=path.name):
                source.read()
        for _ in range(100):
            at = rng.integers(min(len(whole), rng.choice([150, 10**6])))
            path.write_bytes(whole[:at] + bytes([rng.choice(list(b'0e-[]{},"\n x'))]) + whole[at + 1 :])
            try:
                assert np.isfinite(source.read().joints).all()
            except DataError as error:
                assert path.name in str(error)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_is_connected_and_symmetric(layout):
    assert layout.name.endswith(str(len(set(layout.joints))))
    assert np.isfinite(layout.distances).all()
    assert len(layout.pairs) == sum(joint.startswith("right_") for joint in layout.joints)
    np.testing.assert_array_equal(layout.adjacency[layout.mirrored][:, layout.mirrored], layout.adjacency)
    chains = {"hand21": [], "h36m17": ["shoulder elbow wrist", "hip knee foot"]}
    for chain in chains.get(layout.name, ["shoulder elbow wrist", "hip knee ankle"]):
        a, b, c = (layout.joints.index(f"left_{name}") for name in chain.split())
        assert layout.parents[[c, b]].tolist() == [b, a]


@pytest.mark.parametrize(
    ("name", "pairs"),
    [
        ("coco17", {(5, 6), (15, 16)}),
        ("openpose18", {(5, 2), (11, 8), (15, 14), (17, 16)}),
        ("openpose25", {(5, 2), (12, 9), (16, 15), (19, 22), (21, 24)}),
        ("mediapipe33", {(1, 4), (9, 10), (11, 12), (23, 24), (31, 32)}),
    ],
)
def test_left_and_right_are_the_estimators_own(name, pairs):
    assert pairs <= set(LAYOUTS[name].pairs)


def test_own_bones(tmp_path):
    plain = layout_from([(0, 1), (1, 2), (1, 3)])
    named = layout_from(dict(bones=plain.bones, joints=["tail", "head", "left_ear", "right_ear"], centre=0))
    assert (len(plain), plain.centre, named.centre, named.pairs) == (4, 1, 0, ((2, 3),))
    assert Layout.from_json(named.json) == named == read_array(tmp_path, figure(joints=4), named).layout


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("coco", "Did you mean 'coco17'"),
        ([(1, 2), (2, 3)], "counted from 0"),
        ([(0, 1, 2)], "pairs of joint numbers"),
        ([(0, 10**9)], "at most 1,000 joints"),
        (dict(bones=[(0, 1)], center=0), "Did you mean 'centre'"),
        (dict(bones=[(0, 1)], pairs=[(0, 5)]), "joints 0 to 1, not 5"),
    ],
)
def test_a_bad_layout_is_refused(layout, message):
    with pytest.raises(ConfigError, match=message):
        DATASETS.build(dict(type="ClipFolder", layout=layout))
