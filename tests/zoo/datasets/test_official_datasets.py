"""The readers of public data sets, on files written in their formats and on the real lists."""

import shutil

import numpy as np
import pytest
from scipy.io import savemat

from actiontk import MAX_FRAMES, DataError, read_video
from actiontk.plugins.registries import DATASETS
from actiontk_zoo.datasets.hmdb51 import HMDB51
from actiontk_zoo.datasets.kth import KTH
from actiontk_zoo.datasets.ntu import CLASSES, NTU
from actiontk_zoo.datasets.nw_ucla import NWUCLA
from actiontk_zoo.datasets.stick_figures import StickFigures
from actiontk_zoo.datasets.ucf101 import UCF101
from actiontk_zoo.datasets.utd_mhad import UTDMHAD, DepthMat
from actiontk_zoo.readers.ntu_skeleton import NTUSkeletonFile
from tests.support.helpers import person, write_ntu_skeleton
from tests.support.pose import counting_video, dump, frame_numbers, open_as, save, touch

ID = 72057594037931101  # It and the next are one number as floats.
VIDEO, BOTH = {"video"}, {"video", "skeleton"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def sizes(splits):
    splits.check("it")
    return len(splits.train), len(splits.val), len(splits.test)


def named(splits, split):
    return [(record.id, splits.classes[record.label]) for record in getattr(splits, split)]


def stand_ins(folder, names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).open("wb").close()


def read_ntu(tmp_path, frames, newline="\n"):
    return NTUSkeletonFile(write_ntu_skeleton(tmp_path / "a.skeleton", frames, newline)).read()


@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n\n"])
def test_ntu_bodies_are_followed_by_id(tmp_path, rng, newline):
    calm, lively = person(20, rng, motion=0.01), person(20, rng, x=1)
    frames = [[(ID, a), (ID + 1, b)][:: rng.choice([1, -1])] for a, b in zip(calm, lively, strict=True)]
    np.testing.assert_array_equal(read_ntu(tmp_path, frames, newline).to_array(), [lively, calm])


def test_ntu_ghosts_are_rejected(tmp_path, rng):
    actor, chair = person(30, rng, motion=0.01), person(30, rng)[..., [1, 0, 2]]
    flicker = person(30, rng, motion=0.1)
    frames = [[(1, chair[n]), (2, actor[n])] + [(3, flicker[n])] * (n < 5) for n in range(30)]
    np.testing.assert_array_equal(read_ntu(tmp_path, frames).to_array(), [actor, 0 * actor])
    assert len(read_ntu(tmp_path, [[(1, pose)] for pose in chair])) == 30  # Alone, it is somebody lying down.


def test_ntu_gaps_nans_and_new_ids(tmp_path, rng):
    actor = person(30, rng)
    damaged = actor.copy()
    damaged[5, 3] = np.nan
    frames = [
        [],
        [],
        *([(1, pose)] for pose in damaged[:15]),
        [],
        *([(2, pose)] for pose in damaged[15:]),
        [],
    ]
    actor[5, 3] = (actor[4, 3] + actor[6, 3]) / 2
    np.testing.assert_allclose(read_ntu(tmp_path, frames).to_array(), [actor, 0 * actor], atol=1e-6)
    recording = NTUSkeletonFile(tmp_path / "a.skeleton").read_recording()
    assert recording.present[:, 0].tolist() == [bool(frame) for frame in frames]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2\n0\n", "truncated"),
        ("1\n0\n0\n", "goes on"),
        ("x\n", "'x'"),
        ("1\n1\n7 0\n20\n", "25 joints"),
        pytest.param(f"{MAX_FRAMES + 1}\n" + "0\n" * (MAX_FRAMES + 1), "limit", id="long"),
        ("1\n999\n", "people in a frame"),
    ],
)
def test_a_malformed_ntu_file_is_named(tmp_path, text, message):
    (path := tmp_path / "a.skeleton").write_text(text)
    with pytest.raises(DataError, match=rf"a\.skeleton.*{message}"):
        NTUSkeletonFile(path).read()


def test_ntu_drops_clips_from_both_streams_and_says_so(tmp_path, rng):
    kept, test, listed, empty, later = names = [
        "S001C002P001R001A060",
        "S002C001P003R001A002",
        "S001C002P001R001A003",
        "S001C002P001R001A004",
        "S018C003P045R001A120",
    ]
    for name in names:
        frames = [[]] if name == empty else [[], [(1, person(1, rng)[0])]]
        write_ntu_skeleton(tmp_path / f"deep/skeletons/{name}.skeleton", frames)
        touch(tmp_path, f"rgb/{name}_rgb.avi", f"rgb/._{name}_rgb.avi")
    (tmp_path / "samples_with_missing_skeletons.txt").write_text(f"Some prose.\r\n\r\n{listed}\r\n")
    splits = NTU(".", "cross_view").splits(BOTH)
    assert (named(splits, "train"), named(splits, "test")) == ([(kept, "walk apart")], [(test, "eat")])
    assert "Dropped 1 clips in the missing-skeleton list, and 1 with no usable body" in splits.notes[0]
    assert "37,646 train / 18,932 test" in splits.notes[1]
    for protocol, train in [("cross_subject", [kept, later]), ("cross_setup", [test, later])]:
        assert [record.id for record in NTU(".", protocol, 120).splits(VIDEO).train] == train
    assert len(set(CLASSES)) == 120
    (tmp_path / f"rgb/{test}_rgb.avi").unlink()
    with pytest.raises(DataError, match=f"videos for 1 of 2 clips .{test}"):
        NTU(".").splits(BOTH)


@pytest.mark.parametrize("name", ["NTU", "KTH", "UCF101", "HMDB51", "UTDMHAD", "NWUCLA"])
@pytest.mark.parametrize("root", [".", "absent"])
def test_missing_data_says_where_to_get_it(name, root):
    dataset = DATASETS.build(dict(type=name, root=root))
    with pytest.raises(
        DataError, match=r"(?s)found no .* Download the data from https|found no .*\nDownload"
    ):
        dataset.splits({clip.kind for clip in dataset.examples()})


def test_a_kth_segment_is_exactly_its_frames(tmp_path):
    for number in ("02", "11"):
        counting_video(tmp_path / f"boxing/person{number}_boxing_d1_uncomp.avi", 30)
    (tmp_path / "00sequences.txt").write_bytes(
        b"Prose about person11.\r\n\r\nperson11_boxing_d1\t\tframes\t1-5, 28-30\r\n"
        b"person02_boxing_d1 frames 4-6\r\nperson13_handclapping_d3 *missing*\r\n"
    )
    splits = KTH(".").splits(VIDEO)
    found = [frame_numbers(record.sources["video"].read()) for record in [*splits.train, *splits.test]]
    assert (found, sizes(splits)) == ([[0, 1, 2, 3, 4], [27, 28, 29], [3, 4, 5]], (2, 0, 1))


def test_ucf101_follows_its_lists(tmp_path):
    touch(
        tmp_path,
        "UCF-101/Archery/v_Archery_g08_c01.avi",
        "UCF-101/HandstandPushups/v_HandStandPushups_g01_c01.avi",
    )
    (tmp_path / "classInd.txt").write_bytes(b"1 Archery\r\n2 HandstandPushups\r\n")
    (tmp_path / "trainlist02.txt").write_bytes(b"Archery/v_Archery_g08_c01.avi 1\r\n")
    (tmp_path / "testlist02.txt").write_bytes(b"HandstandPushups/v_HandStandPushups_g01_c01.avi\r\n")
    splits = UCF101(".", split=2).splits(VIDEO)
    assert named(splits, "train") == [("v_Archery_g08_c01", "Archery")]
    assert named(splits, "test") == [("v_HandStandPushups_g01_c01", "HandstandPushups")]


def test_hmdb51_follows_its_lists(tmp_path):
    odd = "A_[film]_(#1)&;+_wave_u_nm_np1_fr_med_0"
    touch(tmp_path, f"wave/{odd}.avi", "clap/b.avi")
    (tmp_path / "wave_test_split1.txt").write_text(f"{odd}.avi 1 \nunused.avi 0 \n")
    (tmp_path / "clap_test_split1.txt").write_text("b.avi 2 \n")
    splits = HMDB51(".").splits(VIDEO)
    assert (named(splits, "train"), named(splits, "test")) == ([(odd, "wave")], [("b", "clap")])
    assert splits.train[0].group == "A_[film]_(#1)&;+"


def test_utd_mhad_reads_its_mat_files_and_opens_them_as_in_training(tmp_path, rng):
    poses = person(3, rng)[:, :20]
    for name in ("a1_s1_t1", "a27_s2_t1"):
        savemat(f"{name}_skeleton.mat", {"d_skel": poses.transpose(1, 2, 0)})
        savemat(f"{name}_depth.mat", {"d_depth": np.uint16([[0, 1500, 2000, 3600, 5000]])[..., None]})
    splits = UTDMHAD(".").splits(BOTH)
    assert named(splits, "train") + named(splits, "test") == [
        ("a1_s1_t1", "swipe left"),
        ("a27_s2_t1", "squat"),
    ]
    skeleton, video = (splits.test[0].sources[kind] for kind in ("skeleton", "video"))
    np.testing.assert_array_equal(skeleton.read().to_array(), [poses])
    assert video.read().to_array()[0, 0, :, 0].tolist() == [0, 255, 255, 40, 40]
    absent = UTDMHAD("absent")
    assert open_as(absent, skeleton.path) == [("a27_s2_t1", skeleton)]
    assert open_as(absent, video.path) == [("a27_s2_t1", video)]
    assert open_as(absent, tmp_path / "a27_s2_t1_depth.mp4")[0][0] == "a27_s2_t1"
    assert open_as(absent, tmp_path / "a27_s2_t1_color.avi") == []
    skeleton.path.write_bytes(skeleton.path.read_bytes()[:200])
    with pytest.raises(DataError, match=r"a27_s2_t1_skeleton\.mat cannot be read"):
        skeleton.read()


def test_the_other_data_sets_open_files_as_in_training(tmp_path, rng):
    write_ntu_skeleton(tmp_path / "S001C001P001R001A001.skeleton", [[(1, person(1, rng)[0])]])
    dump(tmp_path / "a12_s01_e00_v01.json", {"skeletons": person(2, rng)[:, :20].tolist(), "label": 10})
    for reader in (NTU, NWUCLA):
        (record,) = reader(".").splits({"skeleton"}).train
        ((name, source),) = open_as(reader("absent"), record.sources["skeleton"].path)
        assert name == record.id
        assert source.read().to_bytes() == record.sources["skeleton"].read().to_bytes()
    assert open_as(NTU(), tmp_path / "S001C001P001R001A001_rgb.avi")[0][0] == "S001C001P001R001A001"
    figure = StickFigures().examples()[0]
    ((_, source),) = open_as(StickFigures(), save(tmp_path / "figure.npy", figure.joints))
    np.testing.assert_array_equal(source.read().joints, figure.joints)


def test_the_real_ntu_names_give_the_standard_splits(real_data, tmp_path):
    names = (real_data / "ntu-lists/ntu60_all_names.txt").read_text().split()
    stand_ins(tmp_path / "skeletons", [f"{name.removesuffix('.skeleton')}.skeleton" for name in names])
    shutil.copy(real_data / "ntu-lists/NTU_RGBD_samples_with_missing_skeletons.txt", tmp_path)
    for protocol, expected in [("cross_subject", (40_091, 0, 16_487)), ("cross_view", (37_646, 0, 18_932))]:
        splits = NTU(".", protocol).splits({"skeleton"})
        assert (sizes(splits), len(splits.notes)) == (expected, 1)


def test_the_real_kth_list(real_data, tmp_path):
    (tmp_path / "kth").symlink_to(real_data / "kth")
    lines = (real_data / "kth/00sequences.txt").read_text().splitlines()
    names = {f"{line.split()[0]}_uncomp.avi" for line in lines if line.startswith("person")}
    stand_ins(tmp_path / "others", names - {path.name for path in real_data.glob("kth/*/*.avi")})
    splits = KTH(".").splits(VIDEO)
    assert sizes(splits) == (760, 768, 863)
    source = next(
        record.sources["video"] for record in splits.val if record.id == "person01_boxing_d1_96-185"
    )
    np.testing.assert_array_equal(source.read().to_array(), read_video(source.path)[95:185])


def test_the_real_ucf101_lists(real_data, tmp_path):
    lists = shutil.copytree(
        real_data / "ucf101/ucfTrainTestlist", tmp_path / "lists", copy_function=shutil.copyfile
    )
    lists.chmod(0o755)
    words = " ".join(path.read_text() for path in lists.glob("*list01.txt")).split()
    stand_ins(tmp_path / "videos", [word.split("/")[1] for word in words if "/" in word])
    found = [sizes(UCF101(".", split).splits(VIDEO)) for split in (1, 2, 3)]
    assert found == [(9537, 0, 3783), (9586, 0, 3734), (9624, 0, 3696)]


def test_the_real_hmdb51_lists(real_data, tmp_path):
    (tmp_path / "lists").symlink_to(real_data / "hmdb51")
    words = " ".join(path.read_text() for path in real_data.glob("hmdb51/*/*1.txt")).split()
    stand_ins(tmp_path / "videos", words[::2])
    assert [sizes(HMDB51(".", split).splits(VIDEO)) for split in (1, 2, 3)] == [(3570, 0, 1530)] * 3


@pytest.mark.parametrize(
    ("reader", "folder", "expected"),
    [(NWUCLA, "nw-ucla", (1020, 0, 464)), (UTDMHAD, "utd-mhad", (431, 0, 430))],
)
def test_real_skeletons_stand_upright_in_their_layout(real_data, reader, folder, expected):
    splits = reader(str(real_data / folder)).splits({"skeleton"})
    assert sizes(splits) == expected
    clips = [record.sources["skeleton"].read() for record in splits.train[::20]]
    heights = np.mean([clip.joints[0, 0, :, 1] for clip in clips], axis=0)
    order = [
        clips[0].layout.joints.index(name) for name in ("head", "shoulder_centre", "spine_base", "left_foot")
    ]
    assert (np.diff(heights[order]) < 0).all()


def test_real_depth_maps_look_like_the_depth_videos(real_data):
    paths = sorted(real_data.glob("utd-mhad-depth-mat/*.mat"))
    assert paths
    for path in paths:
        ours = DepthMat(path).read().to_array().astype(int)
        theirs = read_video(real_data / f"utd-mhad/DepthVideo/{path.stem}.mp4")
        assert ours.shape == theirs.shape
        errors = (ours - theirs)[ours > 0]  # H.264 is lossy, but has little bias.
        assert abs(np.median(errors)) <= 1 and np.percentile(np.abs(errors), 75) <= 8
