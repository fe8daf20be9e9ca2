"""The tracker on synthetic scenes, with stand-ins for the two networks."""

from dataclasses import dataclass

import numpy as np
import pytest

from actiontk_zoo.extractors.blazepose.box_search import BoxSearch
from actiontk_zoo.extractors.blazepose.detector import Candidate
from actiontk_zoo.extractors.blazepose.pose import Pose
from actiontk_zoo.extractors.blazepose.region import Region
from actiontk_zoo.extractors.blazepose.slots import LiveSlots, arrange, to_skeleton
from actiontk_zoo.extractors.blazepose.tile_search import TileSearch
from actiontk_zoo.extractors.blazepose.tracker import TrackedPerson, Tracker

FPS = 15
BODY = np.column_stack([np.resize([-0.08, 0.08], 33), np.linspace(-0.4, 0.4, 33), np.zeros(33)])


@dataclass
class Figure:
    x: float
    size: float = 100
    colour: tuple = (200, 0, 0)
    sharpness: float = 0.7

    @property
    def pose(self):
        joints = (BODY * self.size + [self.x, 120, 0]).astype(np.float32)
        return Pose(joints, np.ones(33, np.float32), Region(self.x, 120, self.size), 1.0, self.sharpness)


class Scene:
    """Sees the nearest figure in a region, or one in front of it. Later figures are in front."""

    def __init__(self, people=2, boxes=False):
        self.detections = 0
        search = (
            BoxSearch(self.boxes, self.estimate, people)
            if boxes
            else TileSearch(self.detect, self.estimate, people)
        )
        self.tracker = Tracker(self.estimate, search, people)

    def estimate(self, frame, region):
        near = [figure for figure in self.figures if abs(figure.x - region.x) < 0.25 * figure.size]
        return near[-1].pose if near else Pose(BODY, np.zeros(33), region, 0.0, 0.0)

    def detect(self, frame, window):
        self.detections += 1
        inside = [figure for figure in self.figures if abs(figure.x - window.x) < window.size / 2]
        return [Candidate(figure.pose.region, 0.6) for figure in inside for _ in range(2)]

    def boxes(self, frame):
        self.detections += 1
        return [figure.pose.box for figure in self.figures]

    def play(self, script):
        """Return each frame's people as {id: x}."""
        seen = []
        for index, self.figures in enumerate(script):
            frame = np.zeros((240, 400, 3), np.uint8)
            for figure in self.figures:
                frame[:, max(0, int(figure.x) - 12) : int(figure.x) + 12] = figure.colour
            people = self.tracker.push(frame, index / FPS)
            seen.append({person.id: round((person.box[0] + person.box[2]) / 2) for person in people})
        return seen


@pytest.mark.parametrize("boxes", [False, True])
@pytest.mark.parametrize("colour", [(200, 0, 0), (0, 0, 200)])
def test_people_keep_their_ids_through_a_crossing(colour, boxes):
    script = [[Figure(50 + 5 * t), Figure(350 - 5 * t, colour=colour)] for t in range(60)]
    seen = Scene(boxes=boxes).play(script)
    assert seen[0] == {0: 50, 1: 350}
    assert seen[-1] == {0: 345, 1: 55}
    assert len(seen[30]) == 1


def test_colours_tell_apart_people_who_meet_and_turn_back():
    gaps = [abs(100 - 5 * t) + 5 for t in range(41)]
    seen = Scene().play([[Figure(200 - gap), Figure(200 + gap, colour=(0, 200, 200))] for gap in gaps])
    assert seen[0] == seen[-1] == {0: 95, 1: 305}


@pytest.mark.parametrize(("seconds", "id"), [(1, 0), (2, 1)])
def test_an_id_outlasts_only_a_short_gap(seconds, id):
    seen = Scene().play([[Figure(100)]] * 5 + [[]] * (seconds * FPS) + [[Figure(100)]] * 5)
    assert (seen[4], seen[5], seen[-1]) == ({0: 100}, {}, {id: 100})


def test_a_blurred_skeleton_is_a_ghost():
    assert Scene().play([[Figure(100), Figure(300, sharpness=0.3)]] * 20) == [{0: 100}] * 20


def test_a_larger_newcomer_takes_the_only_place():
    seen = Scene(people=1).play([[Figure(60, 60)]] * 5 + [[Figure(60, 60), Figure(280, 200)]] * 60)
    assert (seen[0], seen[-1]) == ({0: 60}, {1: 280})


@pytest.mark.parametrize(
    ("figures", "most"), [([], 140), ([Figure(100)], 70), ([Figure(100), Figure(300)], 15)]
)
def test_the_detector_runs_rarely(figures, most):
    scene = Scene()
    scene.play([figures] * 300)
    assert 10 < scene.detections <= most


def test_memory_does_not_grow_with_passers_by():
    scene = Scene()
    seen = scene.play(([[Figure(100)]] * 5 + [[]] * 25) * 10)
    assert {id for people in seen for id in people} == set(range(10))
    assert len(scene.tracker._tracks) <= 1


def person(id, size):
    return TrackedPerson(id, (0, 0, size, size), np.full((33, 3), size, np.float32), np.ones(33, np.float32))


def test_the_most_prominent_comes_first_and_a_fleeting_track_is_dropped():
    small, large, later, ghost = person(0, 10), person(1, 50), person(3, 20), person(2, 99)
    frames = [[small], [small, large], [small], [large, ghost], [large], *[[later]] * 3]
    skeleton = to_skeleton(arrange(frames, 2), 2)
    assert skeleton.joints[..., 0, 0].T.tolist() == [[0, 50, 0, 50, 50, 20, 20, 20], [10, 10, 10] + [0] * 5]
    assert skeleton.ids.T.tolist() == [[-1, 0, -1, 0, 0, 1, 1, 1], [2, 2, 2] + [-1] * 5]


def test_the_first_live_body_passes_to_a_larger_newcomer_and_back_when_they_leave():
    slots, bystander, actor = LiveSlots(2), person(0, 20), person(1, 50)
    frames = [[bystander]] * 5 + [[bystander, actor]] * 5 + [[bystander]] * 10
    firsts = [slots.place(people).get(0) for people in frames]
    assert (firsts[4], firsts[5], firsts[10], firsts[-1]) == (bystander, actor, None, bystander)


def test_live_people_keep_their_bodies():
    slots, a, b, c = LiveSlots(2), person(0, 10), person(1, 12), person(2, 11)
    placed = [slots.place(people) for people in ([a, b], [a], [a, b], [a, c], [b, c])]
    assert placed == [{0: b, 1: a}, {1: a}, {0: b, 1: a}, {0: c, 1: a}, {0: c, 1: b}]
