"""NTU RGB+D 60 (Shahroudy et al. 2016) and 120 (Liu et al. 2020)."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from actiontk import Clip, ReadOptions, Record, Source, Splits, VideoFile
from actiontk_zoo.datasets.common import (
    VIDEO_SUFFIX,
    DownloadedDataset,
    blank_skeleton,
    blank_video,
    divide,
    read_lines,
)
from actiontk_zoo.layouts import NTU25
from actiontk_zoo.readers.ntu_skeleton import NTUSkeletonFile, has_body
from actiontk_zoo.readers.people_crop import PeopleCrop

CLASSES = re.split(
    r",\s+",
    """drink, eat, brush teeth, brush hair, drop, pick up, throw, sit down, stand up, clap,
    read, write, tear paper, jacket on, jacket off, shoe on, shoe off, glasses on, glasses off, hat on,
    hat off, cheer, wave, kick object, reach into pocket, hop, jump, phone call, play with phone, type,
    point, selfie, check watch, rub hands, nod/bow, shake head, wipe face, salute, palms together,
    cross hands, sneeze/cough, stagger, fall, headache, chest pain, back pain, neck pain, nausea,
    fan self, punch/slap, kick person, push, pat back, point at person, hug, give object, touch pocket,
    shake hands, walk towards, walk apart,
    headphones on, headphones off, shoot basket, bounce ball, tennis swing, juggle table-tennis ball,
    hush, flick hair, thumb up, thumb down, OK sign, victory sign, staple book, count money, cut nails,
    cut paper, snap fingers, open bottle, sniff, squat, toss coin, fold paper, ball up paper, magic cube,
    face cream, hand cream, bag on, bag off, put into bag, take from bag, open box, move heavy object,
    shake fist, throw hat, hands up, cross arms, arm circles, arm swings, run on spot, butt kicks,
    cross toe touch, side kick, yawn, stretch, blow nose, hit with object, wield knife, knock over,
    grab belongings, shoot gun, step on foot, high-five, toast, carry together, photograph person,
    follow, whisper, exchange things, support person, rock-paper-scissors""",
)
TRAINING_PEOPLE = frozenset({
    1, 2, 4, 5, 8, 9, *range(13, 20), 25, 27, 28, 31, 34, 35, 38, 45, 46, 47, 49, 50, *range(52, 60),
    70, 74, 78, *range(80, 87), 89, *range(91, 96), 97, 98, 100, 103,
})  # fmt: skip
# Training and test clips, without those in the authors' missing-skeleton lists.
STANDARD_SIZES = {
    (60, "cross_subject"): (40_091, 16_487),
    (60, "cross_view"): (37_646, 18_932),
    (120, "cross_subject"): (63_026, 50_919),
    (120, "cross_setup"): (54_468, 59_477),
}
_NAME = r"S\d{3}C\d{3}P\d{3}R\d{3}A\d{3}"
_WANTED = {"skeleton": ".skeleton files", "video": "_rgb.avi videos"}


class NTU(DownloadedDataset):
    """NTU RGB+D 60 or 120: skeletons and colour video, straight from the unpacked download.

    Clips in which nobody is seen are dropped from every stream. So are those in the authors'
    missing-skeleton list, if that file is in the folder.

    Args:
        root: The folder with the .skeleton and _rgb.avi files, at any depth.
        protocol: cross_view is defined for 60 classes, and cross_setup for 120.
        classes: Which of the two data sets.
        crop_to_people: Crop each video to the people in its .skeleton file.
    """

    homepage = "https://rose1.ntu.edu.sg/dataset/actionRecognition/"

    def __init__(
        self,
        root: str = "data/ntu",
        protocol: Literal["cross_subject", "cross_view", "cross_setup"] = "cross_subject",
        classes: Literal[60, 120] = 60,
        crop_to_people: bool = False,
    ) -> None:
        super().__init__(root)
        if (classes, protocol) not in STANDARD_SIZES:
            raise ValueError(f"the protocol {protocol!r} needs classes={180 - classes}")
        self.protocol, self.classes, self.crop_to_people = protocol, classes, crop_to_people

    def examples(self) -> Sequence[Clip]:
        """Return a blank skeleton and a blank video."""
        return blank_skeleton(NTU25, bodies=2), blank_video(1080, 1920)

    def splits(self, kinds: Collection[str]) -> Splits:
        """Pair the files by name, and divide them by the protocol."""
        files = self._files()
        names = {name for kind in kinds for name in files[kind] if 1 <= int(name[-3:]) <= self.classes}
        text = " ".join(line for path in files["lists"].values() for _, line in read_lines(path))
        listed = names & {name.lower() for name in re.findall(_NAME, text, re.IGNORECASE)}
        empty = {
            name
            for name in (names - listed) & files["skeleton"].keys()
            if not has_body(files["skeleton"][name])
        }
        kept = sorted(name.upper() for name in names - listed - empty)
        for kind in sorted({*kinds, "skeleton"} if self.crop_to_people else kinds):
            self.require_files(_WANTED[kind], kept, files[kind])
        records = []
        for name in kept:
            sources = {kind: self._source(kind, name.lower(), files) for kind in kinds}
            records.append((self._split(name), Record(name, int(name[-3:]) - 1, sources, group=name[8:12])))
        sizes = dict(zip(("train", "test"), STANDARD_SIZES[self.classes, self.protocol], strict=True))
        splits = divide(CLASSES[: self.classes], records, sizes)
        notes = [
            f"Dropped {len(listed):,} clips in the missing-skeleton list,"
            f" and {len(empty):,} with no usable body."
        ]
        if not files["lists"]:
            notes = [
                f"Dropped {len(empty):,} clips with no usable body. The authors' missing-skeleton list"
                f" (github.com/shahroudy/NTURGB-D) is not in {self.root}."
            ]
        return replace(splits, notes=[*notes, *splits.notes])

    def read_options(self) -> ReadOptions:
        """Crop new videos as the training videos were."""
        crop = [{"type": "NTUPeopleCrop", "root": str(self.root)}] if self.crop_to_people else []
        return ReadOptions(NTU25, readers=tuple(crop))

    def _files(self) -> dict[str, dict[str, Path]]:
        return self.find(
            skeleton=rf"({_NAME})\.skeleton",
            video=rf"({_NAME})_rgb{VIDEO_SUFFIX}",
            lists=r"(.*missing.*skeleton.*|ntu.*missing)\.txt",
        )

    def _source(self, kind: str, name: str, files: dict[str, dict[str, Path]]) -> Source:
        path = files[kind][name]
        if kind == "skeleton":
            return NTUSkeletonFile(path)
        return PeopleCrop(path, files["skeleton"][name]) if self.crop_to_people else VideoFile(path)

    def _split(self, name: str) -> str:
        setup, camera, person = int(name[1:4]), int(name[5:8]), int(name[9:12])
        trains = {
            "cross_subject": person in TRAINING_PEOPLE,
            "cross_view": camera != 1,
            "cross_setup": setup % 2 == 0,
        }
        return "train" if trains[self.protocol] else "test"
