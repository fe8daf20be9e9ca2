"""The files of ELAN, BORIS, Label Studio and CVAT. Each labels frames 10-29 wave, and 30-39 jump."""

import json
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from actiontk import DataError
from actiontk_zoo.datasets.custom.clip_folder import ClipFolder
from actiontk_zoo.datasets.custom.clip_list import ClipList
from tests.support.own_data import VIDEO, from_list, problems, records
from tests.support.pose import counting_video, frame_numbers, touch

EXPECTED = [("wave", [*range(10, 30)]), ("jump", [*range(30, 40)])]
VIDEO_NAME = "my take.mp4"


def eaf(video="my%20take.mp4", origin=200, more=""):
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="ts{n}" TIME_VALUE="{ms - origin}"/>'
        for n, ms in enumerate([400, 1200, 1600])
    )
    return f"""<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT FORMAT="3.0">
    <HEADER TIME_UNITS="milliseconds">
    <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/lab/a.wav" MIME_TYPE="audio/x-wav"/>
    <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/lab/{video}" MIME_TYPE="video/mp4" TIME_ORIGIN="{origin}"/>
    </HEADER><TIME_ORDER>{slots}</TIME_ORDER>
    <TIER TIER_ID="Action">{aligned("a1", 0, 1, "wave")}{aligned("a2", 1, 2, "jump")}</TIER>
    <TIER TIER_ID="Hand" PARENT_REF="Action">
    <ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a3" ANNOTATION_REF="a1">
    <ANNOTATION_VALUE>left</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER>{more}</ANNOTATION_DOCUMENT>"""


def aligned(name, start, end, label):
    return f"""<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{name}" TIME_SLOT_REF1="ts{start}"
    TIME_SLOT_REF2="ts{end}"><ANNOTATION_VALUE>{label}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"""


def track(label, frames, extra="", hand="left"):
    boxes = "".join(
        f'<box frame="{n}" outside="{int(n == frames.stop)}" xtl="1">'
        f'<attribute name="hand">{hand}</attribute></box>'
        for n in [*frames, frames.stop]
    )
    return f'<track id="{frames.start}" label="{label}" {extra}>{boxes}</track>'


def cvat(meta, *tracks):
    return f"<annotations>\n  <version>1.1</version><meta>{meta}</meta>{''.join(tracks)}</annotations>"


def region(label, start, end):
    return {"ranges": [{"start": start, "end": end}], "timelinelabels": [label]}


def task(address, *regions, **data):
    results = [{"from_name": "actions", "type": "timelinelabels", "value": value} for value in regions]
    skipped = {"was_cancelled": True, "result": [{"value": region("sit", 1, 50)}]}
    annotations = [{"result": results}, skipped, {"result": results}]
    return json.dumps([{"id": 1, "data": {"video": address, **data}, "annotations": annotations}])


MEDIA_LINE = '"#file:///Users/a/my take.mp4 -- offset: 0, duration: 00:00:02.000 / 2.000 / 2000"\n'
BORIS_EVENTS = [(0.4, "wave", "START"), (0.5, "blink", "POINT"), (1.2, "jump", "START")]
BORIS_EVENTS += [(1.2, "wave", "STOP"), (1.6, "jump", "STOP")]
FILES = {
    "a.eaf": eaf(),
    "my take.txt": "Action\t\t00:00:00.400\t0.4\t00:00:01.200\t1.2\t00:00:00.800\t0.8\twave\n"
    "Action\t\t00:00:01.200\t1.2\t00:00:01.600\t1.6\t00:00:00.400\t0.4\tjump\n",
    "elan ms.txt": MEDIA_LINE + "\nAction\t400\t1200\twave\nAction\t1200\t1600\tjump\n",
    "elan files.txt": "Action\tAn\t0.4\t1.2\twave\tmy take.eaf\nAction\tAn\t1.2\t1.6\tjump\tmy take.eaf\n",
    "elan saved again.csv": "Take 1\n" + MEDIA_LINE + "Class;;0,4;1,2;wave;\nClass;;1,2;1,6;jump;\n",
    "elan tiers.csv": MEDIA_LINE + '"Begin Time - ss.msec","End Time - ss.msec","Arms","Legs"\n'
    '0.4,1.2,"wave  [a1]",\n1.2,1.6,,"jump"\n',
    "boris aggregated.tsv": "Observation id\tTime offset (s)\tSubject\tBehavior\tBehavior type\t"
    "Start (s)\tStop (s)\tDuration (s)\tMedia file name\n"
    + "".join(
        f"obs 1\t0.000\tNo focal subject\t{cells}\tC:\\lab\\my take.mp4\n"
        for cells in [
            "wave\tSTATE\t0.4\t1.2\t0.8",
            "blink\tPOINT\t0.5\t0.5\tNA",
            "jump\tSTATE\t1.2\t1.6\t0.4",
        ]
    ),
    "boris tabular.csv": "Observation id,Subject,Behavior,Behavior type,Time,Media file name,Image index\n"
    + "".join(f"obs 1,An,{label},{kind},{time},my take.mp4,NA\n" for time, label, kind in BORIS_EVENTS),
    "boris 7.csv": "Observation id,obs 1\n\nMedia file(s)\n\nPlayer #1,/lab/my take.mp4\n\n"
    "Time offset (s),0.0\n\n"
    "Time,Media file path,Total length,FPS,Subject,Behavior,Comment,Status\n"
    + "".join(f"{time},/lab/my take.mp4,2,25,An,{label},,{kind}\n" for time, label, kind in BORIS_EVENTS),
    "upload.json": task(
        "/data/upload/3/8a1b2c3d-my%20take.mp4", region("wave", 11, 30), region("jump", 31, 40)
    ),
    "rate.json": task(
        "/data/local-files/?d=lab/my take.mp4", region("wave", 21, 60), region("jump", 61, 80), fps=50
    ),
    "min.json": json.dumps(
        [{"video": "s3://b/my take.mp4", "act": [region("wave", 11, 30), region("jump", 31, 40)]}]
    ),
    "task.xml": cvat(
        "<task><id>1</id><source>my take.mp4</source></task>",
        track("wave", range(10, 30)),
        track("jump", range(30, 40)),
    ),
    "job.xml": cvat(
        "<job><frame_filter>step=5</frame_filter></job>",
        track("wave", range(10, 30, 5)),
        track("jump", range(30, 40, 5)),
    ),
    "project.xml": cvat(
        "<project><tasks><task><id>4</id><name>other</name><size>70</size></task>"
        "<task><id>9</id><name>my take</name><size>50</size></task></tasks></project>",
        track("wave", range(80, 100), 'task_id="9"'),
        track("jump", range(100, 110), 'task_id="9"'),
    ),
}


@pytest.fixture(autouse=True)
def _video(tmp_path):
    counting_video(tmp_path / VIDEO_NAME)


def clips(name, text, **options):
    splits = from_list(text, name=name, test_share=1, **options)
    return [(splits.classes[r.label], frame_numbers(r.sources["video"].read())) for r in splits.test]


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_labelled_frames(name):
    assert clips(name, FILES[name]) == EXPECTED
    assert ClipList.options_for(Path(name)) == {"root": name}


@pytest.mark.parametrize(("name", "text"), [("a.json", '{"annotations": []}'), ("a.xml", "<videos/>")])
def test_other_json_and_xml_is_left_to_plugins(name, text):
    Path(name).write_text(text)
    assert ClipList.options_for(Path(name)) is None


def test_one_tier_or_attribute_can_be_the_label():
    assert clips("a.eaf", eaf(), columns=dict(label="Hand")) == [("left", EXPECTED[0][1])]
    assert clips("a.csv", FILES["elan tiers.csv"], columns=dict(label="Legs")) == EXPECTED[1:]
    assert [label for label, _ in clips("a.xml", FILES["task.xml"], columns=dict(label="hand"))] == [
        "left"
    ] * 2
    with pytest.raises(DataError, match="Did you mean 'Hand'"):
        clips("a.eaf", eaf(), columns=dict(label="Hands"))


@pytest.mark.parametrize(
    ("name", "text", "rows"),
    [
        (
            "a.eaf",
            eaf(more=f'<TIER TIER_ID="Gaze">{aligned("a9", 0, 2, "look")}</TIER>'),
            "a9 of Gaze.*a1 of Action",
        ),
        (
            "a.json",
            task(VIDEO_NAME, region("x", 1, 20), region("y", 11, 30)),
            "frames 11 to 30.*frames 1 to 20",
        ),
        ("a.xml", cvat("", track("x", range(20)), track("y", range(10, 30))), "track 10.*track 0"),
        ("a.tsv", FILES["boris aggregated.tsv"].replace("1.2\t1.6", "1.0\t1.6"), "line 4.*line 2"),
    ],
)
def test_overlapping_labels_are_refused_with_the_rows_named(name, text, rows):
    assert re.search(f"{rows}.*a moment has one label", problems(clips, name, text)[0])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("boris aggregated.tsv", "\t0.000", "\t2.500", "time offset"),
        ("boris 7.csv", "(s),0.0", "(s),2.5", "time offset"),
        ("boris tabular.csv", "1.6,my take", "1.6,next", "several videos"),
        ("boris tabular.csv", "jump,STOP", "jump,POINT", "line 4: this START has no STOP"),
        ("elan files.txt", "wave", "", "line 1: there is no label"),
        ("elan tiers.csv", "0.4,", "#REF!,", "not every row has a begin"),
        ("elan ms.txt", "offset: 0", "offset: 300", "media offset"),
        ("a.eaf", ' TIME_VALUE="1400"', "", "annotation a2.*not 'unaligned'"),
        ("a.eaf", "?>", '?><!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]>', "XML entities"),
        ("upload.json", "timelinelabels", "choices", "no timeline labels"),
    ],
)
def test_times_that_would_be_wrong_are_refused(name, old, new, message):
    with pytest.raises(DataError, match=message):
        clips(name, FILES[name].replace(old, new))


def test_a_folder_of_annotation_files_is_one_data_set(tmp_path):
    for number in range(5):
        folder = touch(tmp_path, f"study/day {number}/user{number}.mp4") / f"study/day {number}"
        (folder / f"user{number}.eaf").write_text(eaf(f"user{number}.mp4"))
    assert (ClipFolder.options_for(Path("study")), ClipList.options_for(Path("study"))) == (
        None,
        {"root": "study"},
    )
    splits = ClipList("study").splits(VIDEO)
    assert records(splits)[0].id.endswith(".mp4@0.4-1.2")
    assert len(records(splits)) == 10 and splits.test
    assert not {record.group for record in splits.train} & {record.group for record in splits.test}


LISTS = {
    "table.csv": "video,label,split,group,start_frame,end_frame\n"
    "my take.mp4,x,train,a,1,5\nmy take.mp4,y,test,b,9,20\n",
    "lines.txt": "my take.mp4 0\nframes 2 10 1\n",
    "kinetics.csv": "label,youtube_id,time_start,time_end,split\nx,my take,0,1,train\ny,b,30,40,val\n",
    "rows.json": json.dumps([{"id": "my take", "template": "x [y]", "placeholders": ["z"]}]),
}
INSERTS = [
    b"\0",
    b'"',
    b"\n",
    b"\t",
    b",",
    b"-",
    b"/",
    b"[",
    b"null",
    b"9" * 400,
    b"1e999",
    b"\xff",
    b"~",
    b"\r",
]


@pytest.mark.parametrize("name", FILES | LISTS)
def test_a_cut_or_altered_file_gives_records_or_a_data_error(name):
    rng = random.Random(name)
    original = (FILES | LISTS)[name].encode()
    read = 0
    for _ in range(60):
        data = bytearray(original)
        for _ in range(rng.randint(1, 2)):
            token = rng.choice(list(re.finditer(rb"\w+|\W|$", data)))
            end = rng.choice([token.start(), token.end(), token.end(), token.end() + 12, len(data)])
            data[token.start() : end] = rng.choice([b"", b"0", *INSERTS])
        Path(name).write_bytes(data)
        with suppress(DataError):
            read += len(ClipList(name, test_share=1).splits(VIDEO).test)
    assert read or name in ("lines.txt", "kinetics.csv")  # Those name a file that is missing.
