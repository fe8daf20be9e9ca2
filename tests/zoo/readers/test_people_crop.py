"""NTU's video, cropped to the people in its skeleton file."""

import shutil

import numpy as np
import pytest

from actiontk import DataError
from actiontk_zoo.datasets.ntu import NTU
from tests.support.helpers import person, write_ntu_skeleton, write_video
from tests.support.pose import open_as

NAME = "S001C002P001R001A001"


def write_clip(root, actor_box, ghost_box=(0, 0, 50, 50)):
    """Boxes are left, top, right and bottom in NTU's 1920 x 1080. The video has a tenth of that size."""
    rng = np.random.default_rng(0)
    frames = [[(1, pose), (2, pose[:, [1, 0, 2]])] for pose in person(20, rng)]
    path = write_ntu_skeleton(root / "skeletons" / f"{NAME}.skeleton", frames)
    lines = [line.split() for line in path.read_text().splitlines()]
    for number, fields in enumerate(fields for fields in lines if len(fields) == 12):
        box = ghost_box if number // 25 % 2 else actor_box
        fields[5:7] = map(str, box[2:] if number % 2 else box[:2])
    path.write_text("\n".join(map(" ".join, lines)))
    rows, columns = np.indices((108, 192), np.uint8)
    picture = np.stack([rows, columns, rows * 0], axis=-1)
    return write_video(root / "rgb" / f"{NAME}_rgb.avi", [picture] * 3)


@pytest.mark.parametrize(
    ("box", "corner", "size"),
    [
        ((900, 300, 1100, 700), (24, 74), (52, 52)),
        ((1800, 800, 2000, 1200), (72, 156), (36, 36)),  # Partly out of the picture.
        ((100, 400, 1800, 800), (0, 0), (108, 192)),
        ((0, 0, 0, 0), (0, 0), (108, 192)),
    ],
)
def test_the_crop_holds_the_actor_and_not_the_ghost(tmp_path, box, corner, size):
    write_clip(tmp_path, box)
    (record,) = NTU(str(tmp_path), crop_to_people=True).splits({"video"}).train
    frames = record.sources["video"].read().to_array()
    assert frames.shape[1:3] == size
    assert frames[0, 0, 0, :2].tolist() == pytest.approx(corner, abs=4)


def test_a_new_video_is_cropped_as_in_training_or_refused(tmp_path):
    video = write_clip(tmp_path / "ntu", (900, 300, 1100, 700))
    dataset = NTU(str(tmp_path / "ntu"), crop_to_people=True)
    assert open_as(dataset, video)[0][1] == dataset.splits({"video"}).train[0].sources["video"]
    new = shutil.copy(video, tmp_path / "new.avi")
    with pytest.raises(DataError, match=r"new\.avi is cropped to its people, which needs .*new\.skeleton"):
        open_as(dataset, new)[0][1].read()
    shutil.copy(tmp_path / "ntu/skeletons" / f"{NAME}.skeleton", tmp_path / "new.skeleton")
    assert open_as(dataset, new)[0][1].read().frame_shape == (52, 52, 3)
