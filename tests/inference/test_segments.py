"""From windows' probabilities to segments, and from segments to text."""

import csv
import itertools
from dataclasses import astuple

import numpy as np
import pytest

from actiontk.inference.formats import clock, to_csv, to_srt, to_vtt
from actiontk.inference.segments import Segment, Segmenter


def segments_of(windows, threshold=0.5, shortest=0.0):
    segmenter = Segmenter("abc", threshold, shortest)
    return [astuple(item) for window in windows for item in segmenter.add(*window)] + [
        astuple(item) for item in segmenter.finish()
    ]


def test_segments_follow_the_plain_definition():
    for rng in map(np.random.default_rng, range(100)):
        size, threshold = rng.integers(1, 8), rng.random()
        starts = np.cumsum(rng.integers(1, 5, 30))
        windows = [(s, s + size, rng.dirichlet([0.5] * 3) if rng.random() < 0.8 else None) for s in starts]
        expected = []
        for moment in range(starts[-1] + size):
            covering = [row for start, end, row in windows if start <= moment < end]
            rows = np.array([row for row in covering if row is not None])
            best = rows.mean(0).argmax() if len(rows) > len(covering) / 2 else None
            expected.append("abc"[best] if best is not None and rows[:, best].max() >= threshold else None)
        found = [None] * len(expected)
        for start, end, label, _ in (segments := segments_of(windows, threshold)):
            found[start:end] = label * (end - start)
        assert found == expected
        assert len(segments) == sum(label is not None for label, _ in itertools.groupby(expected))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("aaabaaa", [(0, 7, "a")]),
        ("aaa..aaa", [(0, 8, "a")]),
        ("aaa...aaa", [(0, 3, "a"), (6, 9, "a")]),
        ("aaabcbaaa", [(0, 3, "a"), (6, 9, "a")]),
        ("caaabbbc", [(1, 4, "a"), (4, 7, "b")]),
        ("bb", [(0, 2, "b")]),
        ("..b..", []),
        ("", []),
    ],
)
def test_brief_changes_are_ignored(labels, expected):
    rows = dict(zip("abc", np.eye(3), strict=True))
    windows = [(time, time + 1, rows.get(label)) for time, label in enumerate(labels)]
    assert [segment[:3] for segment in segments_of(windows, shortest=3)] == expected


def test_no_cell_is_a_formula():
    names = ["=1+1", "+1", "-1", "@A1", " =1", "\t1", 'a;=1,"b"\nc']
    text = to_csv(["label", "score"], [[name, -0.5] for name in names])
    rows = list(csv.reader(text.splitlines(keepends=True)))
    assert rows[1:] == [[f"'{name}", "-0.5"] for name in names[:-1]] + [[names[-1], "-0.5"]]
    assert '"a;=1' in text


def test_subtitles():
    segments = [Segment(0, 59.9996, "<b>a\n\nb --> &amp;", 0.934), Segment(3723.5, 3724, "1.5", 1)]
    assert to_vtt(segments) == (
        "WEBVTT\n\n1\n00:00:00.000 --> 00:01:00.000\n&lt;b&gt;a b --&gt; &amp;amp; (93%)\n\n"
        "2\n01:02:03.500 --> 01:02:04.000\n1.5 (100%)\n\n"
    )
    assert to_srt(segments).replace("\u2060", "|") == (
        "1\n00:00:00,000 --> 00:01:00,000\n<|b>a b --|> &|amp; (93%)\n\n"
        "2\n01:02:03,500 --> 01:02:04,000\n1.5 (100%)\n\n"
    )
    assert clock(-0.02) == "00:00:00.000"
