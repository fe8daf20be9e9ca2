"""Each estimator's format, in the spellings that people have, against the poses that were written."""

import csv
import pickle

import numpy as np
import pytest

from actiontk import LAYOUTS, DataError, Layout, ReadOptions, open_path
from actiontk.utils import settle_options
from tests.support.pose import dump, figure, open_clip, save

FRAMES, SCORE = 4, 0.75


def scored(poses):
    return np.concatenate([poses, np.full((*poses.shape[:-1], 1), SCORE, np.float32)], axis=-1)


def flat(pose):
    return scored(pose).ravel().tolist()


def table(path, rows, **dialect):
    path = path.with_suffix(".csv")
    with path.open("w", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def as_json(build):
    return lambda path, poses: dump(path.with_suffix(".json"), build(poses))


def as_array(build):
    return lambda path, poses: save(path.with_suffix(".npy"), build(poses))


def per_frame(name, write, first=0):
    def write_all(path, poses):
        path.mkdir(exist_ok=True)
        for number, pose in enumerate(poses, first):
            write(path / name.format(number), pose)
        return path

    return write_all


def openpose(key, people="people"):
    return per_frame("v_{:012}_keypoints.json", lambda path, pose: dump(path, {people: [{key: flat(pose)}]}))


def yolo(*extra, values=flat):
    def write(path, pose):
        path.write_text(" ".join(map(str, [0, 0.5, 0.5, 0.2, 0.4, *values(pose), *extra])) + "\n")

    return per_frame("clip_{}.txt", write, first=1)


def stgcn(shape):
    def frame(number, pose):
        body = {"pose": pose.reshape(shape).tolist(), "score": [SCORE] * len(pose)}
        return {"frame_index": number, "skeleton": [body]}

    return as_json(lambda poses: {"data": [frame(n, pose) for n, pose in enumerate(poses, 1)], "label": "a"})


def movenet_multi(poses):
    rows = np.random.default_rng(0).uniform(0, 0.05, (len(poses), 1, 6, 56))
    for number, pose in enumerate(poses):
        rows[number, 0, number % 6, :51] = flat(pose[:, ::-1])
    return rows


def wide(name, axes=("x", "y", "z", "visibility"), before=("frame",), **dialect):
    def write(path, poses):
        header = [name(joint, axis) for joint in range(poses.shape[1]) for axis in axes]
        rows = [[number] * len(before) + flat(pose) for number, pose in enumerate(poses)]
        return table(path, [[*before, *header], *rows], **dialect)

    return write


def by_joint(name):
    def write(path, poses):
        rows = [[n, name(j), *joint] for n, pose in enumerate(scored(poses)) for j, joint in enumerate(pose)]
        return table(path, [["Frame", "landmark", "x", "y", "z", "visibility"], *rows])

    return write


def mediapipe_name(joint):
    """MediaPipe says MOUTH_LEFT where the layout says left_mouth."""
    name = LAYOUTS["mediapipe33"].joints[joint]
    return ("_".join(name.split("_")[::-1]) if "mouth" in name else name).upper()


def pickled(path, poses):
    annotation = {"keypoint": poses[None], "keypoint_score": np.full((1, *poses.shape[:2]), SCORE)}
    path.with_suffix(".pkl").write_bytes(pickle.dumps(annotation))
    return path.with_suffix(".pkl")


def alphapose(image):
    return as_json(
        lambda poses: [
            {"image_id": image(n), "category_id": 1, "keypoints": flat(pose), "score": 2.5, "idx": [0.0]}
            for n, pose in enumerate(poses)
        ]
    )


def by_image(frame):
    return as_json(lambda poses: {f"{n}.jpg": frame(pose) for n, pose in reversed([*enumerate(poses)])})


# The layout that each must be read as, and its writer.
WRITERS = {
    "alphapose": ("coco17", alphapose("{}.jpg".format)),
    "alphapose halpe": ("halpe26", alphapose(int)),
    "alphapose open": ("openpose18", by_image(lambda pose: {"people": [{"pose_keypoints_2d": flat(pose)}]})),
    "alphapose cmu": ("openpose18", by_image(lambda pose: {"bodies": [{"joints": flat(pose)}]})),
    "poseflow": ("coco17", by_image(lambda pose: [{"keypoints": flat(pose), "scores": 2.5, "idx": 1}])),
    "openpose 1.0": ("openpose18", openpose("pose_keypoints")),
    "openpose 0.1": ("openpose18", openpose("body_parts")),
    "st-gcn": ("openpose18", stgcn(-1)),
    "st-gcn in rows": ("coco17", stgcn((-1, 2))),
    "tracks": (
        "coco17",
        as_json(lambda poses: {"3": {f"{n:04}": {"keypoints": flat(p)} for n, p in enumerate(poses)}}),
    ),
    "yolo": ("coco17", yolo()),
    "yolo with a score": ("coco17", yolo(0.9)),
    "yolo with a score and an id": ("coco17", yolo(0.9, 7)),
    "movenet": ("coco17", as_array(lambda poses: scored(poses[..., ::-1])[:, None, None])),
    "movenet frames": ("coco17", per_frame("{}.npy", lambda path, p: save(path, [[scored(p[:, ::-1])]]))),
    "movenet multipose": ("coco17", as_array(movenet_multi)),
    "pickle": ("coco17", pickled),
    "flat array": ("mediapipe33", as_array(lambda poses: [flat(pose) for pose in poses])),
    "array frames": ("mediapipe33", per_frame("frame{}.npy", lambda path, pose: save(path, scored(pose)))),
    "holistic frames": (
        "mediapipe33",
        per_frame("{}.npy", lambda path, p: save(path, flat(p) + [-1] * 1530)),
    ),
    "holistic with hands": ("mediapipe33", as_array(lambda poses: [flat(p) + [-1] * 126 for p in poses])),
    "csv": ("mediapipe33", wide("landmark_{}_{}".format)),
    "csv from 1": ("mediapipe33", wide(lambda joint, axis: f"{axis}{joint + 1}", "xyzv", before=())),
    "csv with names": (
        "mediapipe33",
        wide(lambda j, axis: f"Pose.{mediapipe_name(j)}.{axis}", delimiter=";"),
    ),
    "csv of coco": (
        "coco17",
        wide(lambda j, axis: f"{axis}_{LAYOUTS['coco17'].joints[j]}", ["x", "y", "conf"]),
    ),
    "csv by joint": ("mediapipe33", by_joint(int)),
    "csv by named joint": ("mediapipe33", by_joint(mediapipe_name)),
    "csv with no header": ("mediapipe33", lambda path, poses: table(path, map(flat, poses))),
}


def poses_of(layout):
    poses = figure(FRAMES, len(LAYOUTS[layout])) / 1000
    return np.concatenate([poses, poses[..., :1] - 0.5], axis=-1) if layout == "mediapipe33" else poses


@pytest.mark.parametrize(("layout", "write"), WRITERS.values(), ids=WRITERS)
def test_a_format_gives_the_poses_that_were_written(tmp_path, layout, write):
    poses = poses_of(layout)
    name, source = open_clip(write(tmp_path / "clip", poses))
    clip = source.read_recording()
    assert (name, clip.layout.name) == ("clip", layout)
    np.testing.assert_allclose(clip.joints[:, 0], poses, rtol=1e-6)
    assert (clip.scores[:, 0] == SCORE).all()
    assert not clip.present[:, 1].any()


def deeplabcut(path, poses, names, individuals=()):
    """``poses`` is frames x individuals x joints x 2."""
    cells = [(who, name, axis) for who in individuals or [""] for name in names for axis in "xyp"]
    header = [["scorer", *["net"] * len(cells)]]
    header += [["individuals", *(who for who, _, _ in cells)]] * bool(individuals)
    header += [["bodyparts", *(name for _, name, _ in cells)]]
    header += [["coords", *(axis.replace("p", "likelihood") for _, _, axis in cells)]]
    return table(path, [*header, *([number, *flat(frame)] for number, frame in enumerate(poses))])


def test_cut_and_altered_files_give_a_clip_or_a_data_error(tmp_path):
    rng = np.random.default_rng(0)
    paths = [
        write(tmp_path / name.replace(".", ""), poses_of(layout).round(2))
        for name, (layout, write) in WRITERS.items()
    ]
    paths.append(deeplabcut(tmp_path / "mice", figure(3)[:, None].round(), LAYOUTS["coco17"].joints, ["a"]))
    for path in paths:
        file = min(path.iterdir()) if path.is_dir() else path
        whole, (_, source) = file.read_bytes(), open_clip(path)
        for trial in range(24):
            at = rng.integers(min(len(whole), rng.choice([120, 10**6])))
            other = bytes([rng.choice(list(b'09e-[]{}:,."\n x\0\xff'))])
            file.write_bytes(
                [whole[:at], whole[:at] + other + whole[at + 1 :], whole[:at] + whole[at + 9 :]][trial % 3]
            )
            try:
                for each in [source, *(clip.source for clip in open_path(path))]:
                    assert np.isfinite(each.read_recording().joints).all()
            except DataError as error:
                assert path.name in str(error)


def test_json_of_any_other_structure_gives_a_clip_or_a_data_error(tmp_path):
    rng = np.random.default_rng(0)
    odd = [None, True, -1, 1e300, 10**30, "", "a", [], {}, [[]], [None], [1, 2, 3], {"x": [], "y": []}]

    def altered(value):
        if not isinstance(value, list | dict) or not value or rng.random() < 0.25:
            return odd[rng.integers(len(odd))]
        key = list(value if isinstance(value, dict) else range(len(value)))[rng.integers(len(value))]
        changed = value.copy()
        changed[key] = altered(value[key])
        return changed

    pose = figure(1)[0]
    instance = {"keypoints": pose.tolist(), "keypoint_scores": [1] * 17, "track_id": 1}
    meta = {"keypoint_id2name": dict(enumerate("abcdefghijklmnopq")), "skeleton_links": [[0, 1]]}
    contents = [
        {
            "meta_info": meta | {"flip_indices": [0] * 17},
            "instance_info": [{"frame_id": 1, "instances": [instance]}],
        },
        [[{"keypoints": {"x": [1.0] * 17, "y": [2.0] * 17, "visible": [1] * 17}, "track_id": 1}]],
        [{"people": [{"pose_keypoints_2d": flat(pose), "person_id": [1]}]}],
        [{"image_id": "1.jpg", "keypoints": flat(pose), "idx": 1}] * 2,
        {"1": {"0": {"keypoints": flat(pose)}, "1": {"keypoints": flat(pose)}}},
        {"data": [{"frame_index": 1, "skeleton": [{"pose": pose.ravel().tolist(), "score": [1] * 17}]}]},
        {"skeletons": np.ones((2, 20, 3)).tolist()},
    ]
    for content in contents:
        _, source = open_clip(dump(tmp_path / "clip.json", content))
        source.read()
        for _ in range(100):
            dump(source.path, altered(content))
            try:
                assert np.isfinite(source.read().joints).all()
            except DataError as error:
                assert "clip.json" in str(error)


def test_deeplabcut_keeps_its_names_in_any_order_of_columns(tmp_path):
    names, poses = ["snout", "left_ear", "right_ear"], figure(FRAMES, 3)[:, None]
    paths = [deeplabcut(tmp_path / name, poses, names) for name in "ab"]
    paths += [deeplabcut(tmp_path / "c", poses[:, :, ::-1], names[::-1])]
    sources = [open_clip(path)[1] for path in paths]
    with pytest.raises(DataError, match=r"0 snout, 1 left_ear, 2 right_ear.*dataset\.layout"):
        settle_options(ReadOptions(), sources)
    options = settle_options(ReadOptions(Layout.from_bones([(0, 1), (0, 2)]), people=1), sources)
    assert (options.layout.joints, options.layout.pairs) == (tuple(names), ((1, 2),))
    for source in sources:
        np.testing.assert_array_equal(options.apply(source).read().joints, poses)
    _, other = open_clip(deeplabcut(tmp_path / "d", poses, ["snout", "back", "tail"]), options.layout)
    with pytest.raises(DataError, match="snout, back, tail"):
        other.read()


def test_deeplabcut_individuals_are_people(tmp_path):
    poses = np.stack([figure(FRAMES, 3), figure(FRAMES, 3, x=900, wave=0)], axis=1)
    path = deeplabcut(tmp_path / "a", poses, ["a", "b", "c"], ["mouse1", "mouse2"])
    np.testing.assert_array_equal(
        open_clip(path, Layout.from_bones([(0, 1), (1, 2)]))[1].read().joints, poses
    )


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    poses = poses_of("mediapipe33")
    lines = (
        WRITERS["csv"][1](tmp_path / "a", poses).read_text().replace(",", ";").replace(".", ",").splitlines()
    )
    text = "\r\n".join(["Anna, waving", "", lines[0].upper(), *lines[:0:-1], ";" * 132, ""])
    (tmp_path / "b.CSV").write_text(text, "utf-16")
    np.testing.assert_allclose(open_clip(tmp_path / "b.CSV")[1].read().joints[:, 0], poses, rtol=1e-6)


def test_tables_from_numpy_are_read_and_a_row_with_a_spare_cell_is_refused(tmp_path):
    poses = poses_of("mediapipe33")
    header = ",".join(f"{axis}{joint}" for joint in range(33) for axis in "xyzv")
    for name, text in [("bare.csv", ""), ("named.csv", header)]:
        np.savetxt(tmp_path / name, [flat(pose) for pose in poses], delimiter=",", header=text)
        np.testing.assert_array_equal(open_clip(tmp_path / name)[1].read().joints[:, 0], poses)
        with (tmp_path / name).open("a") as file:
            file.write("0," * 132 + "1\n")
        with pytest.raises(DataError, match="has 133 cells"):
            open_clip(tmp_path / name)[1].read()


def test_a_table_gives_times_people_and_lost_frames(tmp_path):
    a, b = figure(2), figure(2, x=900, wave=0)
    header = ["frame", "time_ms", "track_id", *(f"{axis}{joint}" for joint in range(17) for axis in "xy")]
    rows = [[1, 500, 7, *a[0].ravel()], [1, 500, 4, *b[0].ravel()], [2, 540], [3, 580, 7, *a[1].ravel()]]
    clip = open_clip(table(tmp_path / "a", [header, *rows]))[1].read_recording()
    assert clip.ids.tolist() == [[7, 4], [-1, -1], [7, -1]]
    assert clip.times.tolist() == pytest.approx([0, 0.04, 0.08])


def test_a_table_of_several_classes_is_not_one_clip(tmp_path):
    path = wide("{1}{0}".format, before=["class"])(tmp_path / "coords", poses_of("mediapipe33"))
    with pytest.raises(DataError, match="column class changes"):
        open_clip(path)[1].read()


def test_other_tables_texts_and_pickles_are_not_clips(tmp_path):
    table(tmp_path / "boxes", [["frame", "x1", "y1", "x2", "y2"], [0, 1, 2, 3, 4]])
    (tmp_path / "boxes_1.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    (tmp_path / "all.pkl").write_bytes(pickle.dumps({"annotations": [{"keypoint": 0}]}))
    dump(tmp_path / "meta.json", {"fps": 25, "people": ["anna"]})
    assert [open_path(path) for path in (tmp_path, *tmp_path.iterdir())] == [[]] * 5


def test_holistic_rows_that_start_with_the_face_are_refused(tmp_path):
    rows = np.random.default_rng(0).uniform(-0.1, 1, (FRAMES, 1662))
    with pytest.raises(DataError, match="do not start with"):
        open_clip(save(tmp_path / "a.npy", rows))[1].read()


def test_flat_hands_and_flat_rows_of_a_given_layout(tmp_path):
    hands = np.random.default_rng(0).uniform(-0.1, 1, (FRAMES, 2, 21, 3)).astype(np.float32)
    hands[:, 1] = 0
    clip = open_clip(save(tmp_path / "a.npy", hands.reshape(FRAMES, 126)))[1].read()
    assert clip.layout.name == "hand21"
    np.testing.assert_array_equal(clip.joints, hands)
    path = save(tmp_path / "b.npy", figure().reshape(20, 34))
    np.testing.assert_array_equal(open_clip(path, LAYOUTS["coco17"])[1].read().joints[:, 0], figure())


def test_yolo_frames_before_the_first_file_keep_their_time(tmp_path):
    folder = yolo(5)(tmp_path / "labels", poses_of("coco17"))
    (folder / "clip_1.txt").unlink()
    assert open_clip(folder)[1].read_recording().ids[:, 0].tolist() == [-1, 5, 5, 5]


def test_one_folder_may_hold_the_frames_of_several_videos(tmp_path):
    poses = {"a_1": figure(3, 18), "b": figure(2, 18, seed=1)}
    for name, own in poses.items():
        for number, pose in enumerate(own):
            dump(
                tmp_path / f"{name}_{number:012}_keypoints.json", {"people": [{"pose_keypoints": flat(pose)}]}
            )
    (tmp_path / "b.mp4").touch()
    first, second, video = open_path(tmp_path)
    assert [clip.place.name for clip in (first, second, video)] == ["a_1", "b", "b.mp4"]
    for clip in (first, second):
        np.testing.assert_array_equal(clip.source.read().joints[:, 0], poses[clip.name])
    identities = [first.source.identity(), second.source.identity()]
    dump(tmp_path / f"b_{0:012}_keypoints.json", {"people": []})
    assert first.source.identity() == identities[0] != identities[1] != second.source.identity()


def test_frames_named_by_their_times_are_in_order(tmp_path):
    poses = figure(FRAMES)
    for time, pose in zip(["0", "125", "25", "5"], poses, strict=True):
        save(tmp_path / "clip" / f"1700000000.{time}.npy", pose)
    np.testing.assert_array_equal(open_clip(tmp_path / "clip")[1].read_recording().joints[:, 0], poses)


def test_tracks_that_are_keyed_by_frame_first_are_refused(tmp_path):
    content = {str(number): {"1": {"keypoints": flat(pose)}} for number, pose in enumerate(figure())}
    with pytest.raises(DataError, match="outer keys seem to be frames"):
        open_clip(dump(tmp_path / "a.json", content))[1].read()


@pytest.mark.parametrize("layout", ["h36m17", "coco17", "own"])
def test_the_joints_and_bones_that_mmpose_states_are_used(tmp_path, layout):
    names = LAYOUTS[layout].joints if layout in LAYOUTS else [f"p{n}" for n in range(17)]
    bones = [(joint, joint + 1) for joint in range(16)]
    meta = {"dataset_name": "own", "keypoint_id2name": dict(enumerate(names)), "skeleton_links": bones}
    meta["flip_indices"] = [1, 0, *range(2, 17)]
    frames = [{"frame_id": 1, "instances": [{"keypoints": figure(1)[0].tolist()}]}]
    path = dump(tmp_path / "a.json", {"meta_info": meta, "instance_info": frames})
    found = open_clip(path)[1].read().layout
    assert found == LAYOUTS.get(layout, Layout.from_bones(bones, "own", names, pairs=[(0, 1)]))
    if layout != "coco17":
        with pytest.raises(DataError, match=f"in the layout {layout}, but the model's layout is coco17"):
            open_clip(path, LAYOUTS["coco17"])[1].read()
