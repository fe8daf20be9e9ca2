import math

import cv2
import numpy as np
import pytest

from actiontk_zoo.extractors.blazepose.landmarks import refine
from actiontk_zoo.extractors.blazepose.region import Region
from actiontk_zoo.extractors.blazepose.windows import Windows, pyramid


@pytest.mark.parametrize("seed", range(5))
def test_a_person_stands_upright_in_the_crop_and_maps_back(seed):
    rng = np.random.default_rng(seed)
    hips, angle = rng.uniform(90, 110, 2), rng.uniform(-math.pi, math.pi)
    top = hips + 40 * np.array([math.sin(angle), -math.cos(angle)])
    frame = np.zeros((200, 220, 3), np.uint8)
    cv2.circle(frame, top.round().astype(int).tolist(), 3, (255, 255, 255), -1)
    region = Region.around(hips, top)
    rows, columns = np.nonzero(region.crop(frame, 100, cv2.BORDER_CONSTANT)[..., 0] > 128)
    assert [columns.mean(), rows.mean()] == pytest.approx([50, 10], abs=1)
    np.testing.assert_allclose(region.to_frame(np.array([[50, 50], [50, 10]]), 100), [hips, top], atol=1e-3)


def test_refinement_equals_a_plain_loop():
    rng = np.random.default_rng(0)
    points = rng.uniform(-20, 276, (39, 2)).astype(np.float32)
    logits = rng.normal(-3, 1.5, (64, 64, 39)).astype(np.float32)
    expected = points.copy()
    for joint, (column, row) in enumerate(np.floor(points / 4).astype(int)):
        cells = [(x, y) for x in range(64) for y in range(64) if abs(x - column) <= 3 and abs(y - row) <= 3]
        weights = [1 / (1 + math.exp(-logits[y, x, joint])) for x, y in cells]
        if max(weights, default=0) >= 0.5:
            expected[joint] = 4 * np.average(cells, axis=0, weights=weights)
    assert 5 < (expected != points).any(axis=1).sum() < 34
    np.testing.assert_allclose(refine(points, logits)[0], expected, atol=1e-3)


@pytest.mark.parametrize("size", [(1, 1), (144, 180), (240, 320), (1080, 1920), (2000, 30), (8192, 8192)])
def test_every_level_covers_the_frame_with_few_tiles(size):
    points = np.random.default_rng(0).uniform(0, size[::-1], (500, 1, 2))
    levels = pyramid(*size)
    for level in levels:
        boxes = np.array([window.box for window in level])
        assert ((points >= boxes[:, :2]) & (points <= boxes[:, 2:])).all(axis=2).any(axis=1).all()
    assert sum(map(len, levels)) <= 160


@pytest.mark.parametrize(("known", "x"), [([], 100), ([(50, 50, 150, 150)], 1100)])
def test_the_tile_that_changes_most_outside_known_people_comes_first(known, x):
    windows = Windows(720, 1280)
    frame = np.zeros((720, 1280, 3), np.uint8)
    windows.watch(frame, known)
    frame[80:120, 80:120], frame[80:120, 1080:1120] = 255, 100
    windows.watch(frame, known)
    smallest = [windows.next() for _ in windows.levels][-1]
    assert math.dist((smallest.x, smallest.y), (x, 100)) < 80
