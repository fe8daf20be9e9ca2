"""Northwestern-UCLA Multiview Action 3D (Wang et al. 2014), in the usual JSON repack."""

from collections.abc import Collection, Sequence

from actiontk import Clip, DataError, ReadOptions, Record, Splits
from actiontk_zoo.datasets.common import DownloadedDataset, blank_skeleton, divide
from actiontk_zoo.layouts import KINECT20
from actiontk_zoo.readers.pose_json import PoseJson

CLASSES = {
    "a01": "pick up one-handed",
    "a02": "pick up two-handed",
    "a03": "drop trash",
    "a04": "walk around",
    "a05": "sit down",
    "a06": "stand up",
    "a08": "don",
    "a09": "doff",
    "a11": "throw",
    "a12": "carry",
}


class NWUCLA(DownloadedDataset):
    """Northwestern-UCLA: skeletons of 10 actions from 3 views. Views 1 and 2 train.

    Args:
        root: The folder with all_sqe's aAA_sSS_eEE_vVV.json files, at any depth.
    """

    homepage = "https://github.com/Uason-Chen/CTR-GCN"

    def __init__(self, root: str = "data/nw-ucla") -> None:
        super().__init__(root)

    def examples(self) -> Sequence[Clip]:
        """Return a blank skeleton."""
        return [blank_skeleton(KINECT20)]

    def read_options(self) -> ReadOptions:
        """Read one person."""
        return ReadOptions(KINECT20, people=1)

    def splits(self, kinds: Collection[str]) -> Splits:
        """Divide the files by view."""
        files = self.find(clips=r"(a\d\d_s\d\d_e\d\d_v0[123])\.json")["clips"]
        self.require_files("aAA_sSS_eEE_vVV.json files", (), files)
        records = []
        for name, path in sorted(files.items()):
            action, person, _, view = name.split("_")
            if action not in CLASSES:
                raise DataError(f"{path}: the data set has no action {action}.")
            record = Record(
                name, list(CLASSES).index(action), {"skeleton": PoseJson(path, self.read_options())}, person
            )
            records.append(("test" if view == "v03" else "train", record))
        return divide(list(CLASSES.values()), records, {"train": 1020, "test": 464})
