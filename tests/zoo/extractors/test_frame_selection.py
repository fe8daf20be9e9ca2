"""Choosing frames in one pass."""

import numpy as np
import pytest

from actiontk import Video
from actiontk_zoo.extractors.frame_selection import spread, timed_frames


def test_spread_is_even_and_prepares_few_items_of_many():
    rng = np.random.default_rng(0)
    for total, count in zip(rng.integers(1, 2000, 200), rng.integers(1, 40, 200), strict=True):
        prepared = []
        chosen = spread(range(total), count, lambda item, seen=prepared: seen.append(item) or item)
        if total <= count:
            assert chosen == list(range(total))
            continue
        part = total / count
        np.testing.assert_allclose(chosen, (np.arange(count) + 0.5) * part, atol=part / 2 + 1)
        assert len(set(chosen)) == count
        assert len(prepared) <= 8 * count * (2 + np.log2(part) / 2)


@pytest.mark.parametrize(("rate", "step"), [(10, 1), (15, 1), (25, 2), (29.97, 2), (30, 2), (60, 4)])
def test_a_rate_limit_takes_even_steps_even_with_rounded_times(rate, step):
    times = np.round(np.arange(40) / rate, 3)
    chosen = timed_frames(Video(np.zeros((40, 2, 2, 3), np.uint8), times), 15)
    assert [item.seconds for item in chosen] == times[::step].tolist()
