"""Placing tracked people in the fixed number of bodies that a ``Skeleton`` has."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from actiontk import Skeleton
from actiontk_zoo.extractors.blazepose.tracker import Person
from actiontk_zoo.layouts import MEDIAPIPE33

Bodies = dict[int, Person]  # The people in one frame, by body.

_FLEETING = 3  # Beside a longer track, one with fewer frames than this is taken for a ghost.


def to_skeleton(frames: Sequence[Bodies], bodies: int) -> Skeleton:
    """Return the skeleton of people who have their places."""
    joints = np.zeros((len(frames), bodies, len(MEDIAPIPE33), 3), np.float32)
    scores = np.zeros(joints.shape[:3], np.float32)
    ids = np.full(joints.shape[:2], -1, np.int32)
    for index, people in enumerate(frames):
        for body, person in people.items():
            joints[index, body] = person.joints
            scores[index, body] = person.scores
            ids[index, body] = person.id
    return Skeleton(joints, MEDIAPIPE33, scores, ids=ids)


def arrange(frames: Sequence[Sequence[Person]], bodies: int) -> list[Bodies]:
    """Place the people of a whole clip, and number them from the most prominent, who gets the first body.

    A person keeps one body. People who are never there at the same time may share one.
    """
    tracks: dict[int, dict[int, Person]] = defaultdict(dict)
    for index, people in enumerate(frames):
        for person in people:
            tracks[person.id][index] = person
    lasting = [track for track in tracks.values() if len(track) >= _FLEETING] or list(tracks.values())
    lasting.sort(key=lambda track: sum(map(_prominence, track.values())), reverse=True)

    placed: list[Bodies] = [{} for _ in frames]
    taken = np.zeros((len(frames), bodies), bool)
    for number, track in enumerate(lasting):
        span = slice(min(track), max(track) + 1)
        body = int(taken[span].sum(axis=0).argmin())
        taken[span, body] = True
        for index, person in track.items():
            placed[index].setdefault(body, replace(person, id=number))
    return placed


class LiveSlots:
    """Places people frame by frame. Each keeps their body, and a newcomer takes the first that is free."""

    def __init__(self, bodies: int) -> None:
        self._holders = [-1] * bodies

    def place(self, people: Sequence[Person]) -> Bodies:
        """Place the people in the next frame. There must be a body for each."""
        placed = {self._holders.index(person.id): person for person in people if person.id in self._holders}
        newcomers = [person for person in people if person.id not in self._holders]
        free = [body for body in range(len(self._holders)) if body not in placed]
        for body, person in zip(free, sorted(newcomers, key=_prominence, reverse=True), strict=False):
            self._holders[body] = person.id
            placed[body] = person
        return placed


def _prominence(person: Person) -> float:
    """Return a person's size in pixels, reduced by the share of their joints that are hidden."""
    left, top, right, bottom = person.box
    return max(right - left, bottom - top) * float(person.scores.mean())
