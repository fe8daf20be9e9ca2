"""People and source videos, found in names."""

import hashlib
import itertools
import re
from pathlib import Path

import pytest

from actiontk_zoo.datasets.custom.name_groups import find_groups
from tests.support.own_data import from_folder, from_list, records
from tests.support.pose import touch

NAMES = ["daria", "denis", "eli", "ido"]
CLASSES = ["run", "sit down", "GolfSwing"]
# p is the person's number, c the class's, and t the take's. There are more takes than people.
SPELLINGS = [
    "{label}/{name}_{label}{t}",
    "{label}/{label}-{name}-take{t}",
    "{label}/{name}{glued}{t}",
    "{label}/{Name}{Glued}_{t:02}",
    "{label}/{t:02}_{name}",
    "{label}/{name}/{t}",
    "{label}/{name} ({t})",
    "{label}/{side}_{name}_{t}",
    "{label}/2024-05-0{t}_{name}",
    "{label}/{name}_s{session}_{t}",
    "{label}/{name}_session{p}{session}_{t}",
    "{label}/{unique}_{name}",
    "{label}/a{c}_s{p}_t{t}",
    "{label}/t{t}_s{p}",
    "{label}/person{p:02}_{label}_d{t}",
    "{label}/v_{label}_g{p:02}_c{t:02}",
    "Subject {p}/{label}/{t}",
    "{label}/S{t:03}C001P{p:03}R001A{c:03}",
    "{label}/cam{t}_Participant-{p}",
    "{label}/{c}_{p}_{t}",
    "{label}/{p:02}_{label}_{t}",
    "{label}/sujeto{p}_toma{t}",
    "{label}/{room}_u{p}_{t}",
    "{label}/{kind}_{name}",
    "{label}/{sometimes}{name}_{t}",
    "{label}/a{c}{t}_s{p}",
    "{label}/IMG_204{p}_part{t}",
    "{label}/Иван{cyrillic}_{t}",
]


def clips(spelling):
    for unique, (c, p, t) in enumerate(itertools.product(range(3), range(4), range(1, 7))):
        glued = CLASSES[c].replace(" ", "").lower()
        words = dict(
            name=NAMES[p], Name=NAMES[p].title(), glued=glued, Glued=glued.title(), cyrillic="абвг"[p]
        )
        words |= dict(side=["left", "right"][t % 2], room=["lab", "hall"][t % 2], session=t % 2)
        kind = "xyz"[c] + "abcdefg"[t]  # A kind of the class, such as a fall forwards.
        words |= dict(kind=kind, sometimes=f"{kind}_" * (c > 0))
        yield spelling.format(label=CLASSES[c], c=c, p=p, t=t, unique=unique, **words), CLASSES[c], p


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_groups_are_the_people(spelling):
    names, labels, people = zip(*clips(spelling), strict=True)
    groups = find_groups(names, labels).names
    assert None not in groups
    assert len(set(groups)) == len(set(zip(groups, people, strict=True))) == 4


@pytest.mark.parametrize(
    "spelling", ["{unique}", "{p}{t}", "clip_{p}{t}", "{label}_{p}{t}", "IMG_{unique:04}", None]
)
def test_counters_and_hashes_are_no_groups(spelling):
    names, labels, _ = zip(*clips("{label}/" + (spelling or "{unique}")), strict=True)
    names = names if spelling else [hashlib.md5(name.encode()).hexdigest() for name in names]
    found = find_groups(names, labels)
    assert (set(found.names), found.are_people) == ({None}, False)


def test_pieces_of_one_video_stay_together_but_are_not_called_people():
    titles = ["Heat", "The_Big_Sleep", "The_Long_Way_Home_Again", "50_First_Dates", "How_to_run_well", "Up_2"]
    tags = ["u_nm_np1_fr_med_0", "f_cm_np2_le_bad_1", "f_cm_np1_le_goo_12"]
    pieces = list(itertools.product(titles, ["run", "brush_hair"], tags))
    found = find_groups(
        [f"{label}/{title}_{label}_{tag}" for title, label, tag in pieces], [p[1] for p in pieces]
    )
    assert (
        len({(title, label, group) for (title, label, _), group in zip(pieces, found.names, strict=True)})
        == 12
    )
    assert len(set(found.names)) >= 6 and None not in found.names and not found.are_people


def test_people_stay_on_one_side_with_no_option(tmp_path):
    touch(tmp_path / "clips", *(f"{name}.avi" for name, _, _ in clips(SPELLINGS[0])))
    listed = "\n".join(f"{path};{path.parent.name}" for path in Path("clips").rglob("*.avi"))
    for splits in (from_folder(), from_folder(seed=1), from_list(listed)):
        train, test = (
            {re.search("|".join(NAMES), r.id)[0] for r in part} for part in (splits.train, splits.test)
        )
        assert test and not train & test
        assert splits.groups_are_people
        assert "4 groups, which are taken for people: daria, denis, eli, ido" in splits.notes[0]
    without = from_folder(group=False)
    assert ({record.group for record in records(without)}, without.groups_are_people) == ({None}, False)


def test_given_splits_have_groups_too(tmp_path):
    names = [f"{label}/P{p:02}_{t}.mp4" for label in "ab" for p in range(3) for t in range(2)]
    touch(tmp_path / "clips", *(f"{'test' if 'P02_0' in name else 'train'}/{name}" for name in names))
    splits = from_folder()
    assert {record.group for record in splits.train} == {"p0", "p1", "p2"}
    assert "divide a group or a recording (p2)" in splits.notes[-1]


def test_groups_keep_their_side_when_people_are_added_and_files_renamed(tmp_path):
    def held():
        return {record.group for record in from_folder().test}

    touch(tmp_path / "clips", *(f"{label}/s{p}_{label}.mp4" for label in ("run", "sit") for p in range(20)))
    before = held()
    touch(
        tmp_path / "clips", *(f"{label}/s{p}_{label}.mp4" for label in ("run", "sit") for p in range(20, 25))
    )
    for path in list(Path("clips").rglob("*.mp4")):
        path.rename(path.with_name(f"final {path.name.upper()}"))
    assert {group for group in held() if int(group[1:]) < 20} == before


def test_a_found_group_can_be_named_as_it_is_written(tmp_path):
    touch(tmp_path / "clips", *(f"Subject 0{p}/{label}/1.mp4" for label in "ab" for p in range(3)))
    assert [record.id for record in from_folder(test_groups="Subject 02").test] == [
        "Subject 02/a/1",
        "Subject 02/b/1",
    ]


def real_names(folder):
    yield [f"{p.parent.name}/{p.stem}" for p in folder.glob("weizmann/*/*.avi")], r"/([a-z]+)_", 9
    yield [f"{p.stem.split('_')[0]}/{p.stem}" for p in folder.glob("utd-mhad/DepthVideo/*")], r"_s(\d)_", 8
    yield (
        re.findall(r"(\S+)\.avi", (folder / "ucf101/ucfTrainTestlist/trainlist01.txt").read_text()),
        r"_g(\d+)",
        18,
    )
    yield (
        re.findall(r"videos/(.+)\.avi", (folder / "jhmdb/split1.csv").read_text()),
        r"(.+)(?:_[^_]+){6}",
        200,
    )


def test_no_real_person_or_source_is_divided(real_data):
    for names, truth, at_least in real_names(real_data):
        found = find_groups(names, [name.split("/")[0] for name in names]).names
        pairs = {(re.search(truth, name)[1], group or name) for name, group in zip(names, found, strict=True)}
        assert len(pairs) == len({source for source, _ in pairs})
        assert len(set(found)) >= at_least
