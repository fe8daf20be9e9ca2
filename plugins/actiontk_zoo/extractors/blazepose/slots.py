"""Placing tracked people in the fixed number of bodies that a ``Skeleton`` has."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from actiontk import Skeleton
from actiontk_zoo.extractors.blazepose.tracker import TrackedPerson
from actiontk_zoo.layouts import MEDIAPIPE33

Bodies = dict[int, TrackedPerson]  # The people in one frame, by body.

_STANDING_RATE = 0.2
_CLEARLY = 1.25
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


def arrange(frames: Sequence[Sequence[TrackedPerson]], bodies: int) -> list[Bodies]:
    """Place the people of a whole clip, and number them from the most prominent, who gets the first body.

    A person keeps one body. People who are never there at the same time may share one.
    """
    tracks: dict[int, dict[int, TrackedPerson]] = defaultdict(dict)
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
    """Places people frame by frame. Each keeps their body, and a newcomer takes the first that is free.

    A model reads the first body as the actor. So that passes to someone else who has become clearly more
    prominent, or when its holder has been gone for a while.
    """

    def __init__(self, bodies: int) -> None:
        self._holders = [-1] * bodies
        self._standing = np.zeros(bodies)  # A running mean of the prominence in each body.

    def place(self, people: Sequence[TrackedPerson]) -> Bodies:
        """Place the people in the next frame. There must be a body for each."""
        placed = {self._holders.index(person.id): person for person in people if person.id in self._holders}
        newcomers = [person for person in people if person.id not in self._holders]
        free = [body for body in range(len(self._holders)) if body not in placed]
        for body, person in zip(free, sorted(newcomers, key=_prominence, reverse=True), strict=False):
            self._holders[body] = person.id
            self._standing[body] = _prominence(person)
            placed[body] = person
        for body in range(len(self._holders)):
            prominence = _prominence(placed[body]) if body in placed else 0
            self._standing[body] += _STANDING_RATE * (prominence - self._standing[body])
        best = int(self._standing.argmax())
        if self._standing[best] <= _CLEARLY * self._standing[0]:
            return placed
        self._holders[0], self._holders[best] = self._holders[best], self._holders[0]
        self._standing[[0, best]] = self._standing[[best, 0]]
        return {{0: best, best: 0}.get(body, body): person for body, person in placed.items()}


def _prominence(person: TrackedPerson) -> float:
    """Return a person's size in pixels, reduced by the share of their joints that are hidden."""
    left, top, right, bottom = person.box
    return max(right - left, bottom - top) * float(person.scores.mean())
