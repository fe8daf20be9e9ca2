"""The decoder that runs as moments arrive, against trying every labelling."""

import itertools

import numpy as np
import pytest

from actiontk.inference.moment_decoder import _CHANGE_COST, MomentDecoder


@pytest.mark.parametrize("seed", range(30))
def test_it_finds_the_likeliest_labelling(seed):
    rows = np.random.default_rng(seed).dirichlet([0.15] * 3, 7).clip(1e-9)
    paths = np.array(list(itertools.product(range(3), repeat=len(rows))))
    totals = np.log(rows)[range(len(rows)), paths].sum(1) - _CHANGE_COST * (np.diff(paths) != 0).sum(1)
    decoder, found = MomentDecoder("ab", threshold=0), ["."] * len(rows)
    segments = [item for time, row in enumerate(rows) for item in decoder.add(time, time + 1, row)]
    for segment in segments + decoder.finish():
        found[segment.start : segment.end] = segment.label * (segment.end - segment.start)
        assert segment.score == rows[segment.start : segment.end, "ab".index(segment.label)].max()
    assert found == ["ab."[label] for label in paths[totals.argmax()]]


def test_a_segment_is_given_soon_after_it_ends_and_then_forgotten():
    decoder, delays = MomentDecoder("ab", threshold=0.5), []
    for time in range(3000):
        row = np.roll([0.9, 0.05, 0.05], time // 20)
        delays += [time - segment.end for segment in decoder.add(time, time + 1, row)]
    assert len(delays) == 100 and max(delays) < 10
    assert max(map(len, decoder._paths)) <= 3
