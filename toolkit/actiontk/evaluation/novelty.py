"""Telling a clip that is unlike every class from one that is like the training clips.

There is a sign of novelty for each stream: the distance from its input to the nearest training clip's.
Where the run has held-out predictions, the fused model's doubt is another. Each training clip has these signs
too, measured without its own group, and they set the threshold. No trained weight has a part in a distance,
since a network draws its own training clips closer together than it would new ones.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.data.npz import read_npz
from actiontk.data.opencv import cv2
from actiontk.errors import DataError
from actiontk.evaluation.fusion import Probabilities
from actiontk.files import atomic_write

Vector = NDArray[np.float32]

KEPT_SHARE = 0.95  # Of new clips that are like the training clips.
_FRAMES = 32  # That a description is made from.
_THUMBNAIL = (8, 8)
_DOUBT = "/logit"  # No stream has this name.
_DOUBT_SHARE = 2 / 3  # Of the novelty. It tells a new action in a familiar scene better than distances do.
_SURE_SHARE = 0.25  # Of the training clips. Being surer than these says no more.


class Novelty(NamedTuple):
    """A clip's novelty, in standard deviations of the training clips', and its place among them."""

    score: float | None = None
    is_known: bool = True
    is_extreme: bool = False  # It is above every training clip's.


def describe_clip(clip: Clip) -> Vector:
    """Return each value's mean and deviation over time, of a video's thumbnail or a skeleton's main body."""
    if isinstance(clip, Skeleton):
        clip = _main_body(clip)
    picked = clip.take(np.linspace(0, len(clip) - 1, min(len(clip), _FRAMES)).round().astype(np.intp))
    if isinstance(picked, Video):
        frames = [cv2.resize(frame, _THUMBNAIL, interpolation=cv2.INTER_AREA) for frame in picked.frames]
    else:
        frames = [picked.take(np.array([index])).to_array() for index in range(len(picked))]
    values = np.array(frames, np.float32).reshape(len(frames), -1)
    return np.concatenate([values.mean(0), values.std(0)])


@dataclass(frozen=True)
class KnownClips:
    """What is kept of the training clips.

    Attributes:
        descriptions: For each stream, the result of ``describe_clip`` for each clip.
        signs: Each sign of novelty, for each clip.
        floors: For each sign, the value below which it says nothing.
        same_as: For a stream that starts from the same clip as an earlier one, that one's name.
    """

    descriptions: Mapping[str, Vector]
    signs: Mapping[str, Vector]
    floors: Mapping[str, Vector]
    same_as: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def fit(
        descriptions: Mapping[str, Vector],
        labels: Sequence[int],
        groups: Sequence[str],
        held_out: Probabilities | None,
    ) -> "KnownClips | None":
        """Measure each clip against the other groups' clips. Return None if there are too few to tell."""
        same_group = np.array(groups)[:, None] == np.array(groups)
        same_class = np.array(labels)[:, None] == np.array(labels)
        if len(groups) * (1 - KEPT_SHARE) < KEPT_SHARE or same_group.all() or same_class.all():
            return None
        signs, floors = {}, {}
        for name, rows in descriptions.items():
            distances = _distances(rows, rows)
            floors[name] = np.median(np.where(same_class, np.inf, distances).min(1), keepdims=True) / 2
            signs[name] = np.maximum(np.where(same_group, np.inf, distances).min(1), floors[name])
        if held_out is not None:
            floors[_DOUBT] = np.quantile(_doubt(held_out), [_SURE_SHARE]).astype(np.float32)
            signs[_DOUBT] = np.maximum(_doubt(held_out), floors[_DOUBT])
        return KnownClips(descriptions, signs, floors)

    def only(self, stream: str) -> "KnownClips | None":
        """Return what applies to one stream alone, without the fused model's doubt."""
        source = self.same_as.get(stream, stream)
        if source not in self.descriptions:
            return None
        return KnownClips(
            {stream: self.descriptions[source]}, {stream: self.signs[source]}, {stream: self.floors[source]}
        )

    def novelty(self, prepared: Mapping[str, Clip], fused: Probabilities | None) -> Novelty:
        """Judge a clip, given as each stream sees it. ``fused`` is the whole model's answer."""
        signs = {}
        for name, rows in self.descriptions.items():
            if name in prepared:
                description = describe_clip(prepared[name])
                if description.shape == rows.shape[1:]:
                    signs[name] = np.maximum(_distances(description[None], rows).min(1), self.floors[name])
        if fused is not None and _DOUBT in self.signs:
            signs[_DOUBT] = np.maximum(_doubt(fused[None]), self.floors[_DOUBT])
        if not signs:
            return Novelty()
        novelty = float(self._combined(signs)[0])
        training = np.sort(self._combined({name: self.signs[name] for name in signs}))
        threshold = training[math.ceil(KEPT_SHARE * (len(training) + 1) - 1e-9) - 1]
        return Novelty(novelty, bool(novelty <= threshold), bool(novelty > training[-1]))

    def save(self, path: Path) -> None:
        """Write a ``.npz`` file."""
        arrays = {f"description {name}": rows for name, rows in self.descriptions.items()}
        arrays |= {f"sign {name}": values for name, values in self.signs.items()}
        arrays |= {f"floor {name}": value for name, value in self.floors.items()}
        arrays |= {f"same {name} {source}": np.zeros(0, np.float32) for name, source in self.same_as.items()}
        with atomic_write(path) as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    @staticmethod
    def load(path: Path) -> "KnownClips | None":
        """Read what ``save`` wrote, if the file is there."""
        if not path.exists():
            return None
        parts: dict[str, dict[str, Vector]] = {"description": {}, "sign": {}, "floor": {}, "same": {}}
        for key, array in read_npz(path).items():
            part, _, name = key.partition(" ")
            parts.get(part, {})[name] = array
        if not parts["description"].keys() <= parts["sign"].keys() & parts["floor"].keys():
            raise DataError(f"{path} is not as actiontk wrote it. Without it, every clip counts as known.")
        same_as = dict(pair.partition(" ")[::2] for pair in parts["same"])
        return KnownClips(parts["description"], parts["sign"], parts["floor"], same_as)

    def _combined(self, signs: Mapping[str, Vector]) -> Vector:
        """Average the signs, each in standard deviations of its values in training."""
        standardised = {}
        for name, values in signs.items():
            mean, deviation = self.signs[name].mean(), self.signs[name].std()
            standardised[name] = (values - mean) / (deviation + 0.01 * abs(mean) + 1e-6)
        doubt = standardised.pop(_DOUBT, None)
        distance = np.mean([*standardised.values()] or [doubt], axis=0)
        if doubt is not None:
            distance = _DOUBT_SHARE * doubt + (1 - _DOUBT_SHARE) * distance
        return np.asarray(distance)


def _main_body(clip: Skeleton) -> Skeleton:
    """Keep the first body in the frames that show it, regardless of where it is and how large it looks."""
    body = int(clip.present.any(0).argmax())
    seen = clip.present[:, body]
    joints = clip.joints[seen if seen.any() else slice(1), body : body + 1]
    size = joints.std(2).mean()
    return Skeleton((joints - joints.mean((0, 1, 2))) / (size or 1), clip.layout)


def _distances(queries: Vector, rows: Vector) -> Vector:
    """Return the Euclidean distance from each query to each row."""
    centre = rows.mean(0)  # Subtracting it keeps the precision of the products.
    queries, rows = queries - centre, rows - centre
    squares = (queries**2).sum(1)[:, None] + (rows**2).sum(1) - 2 * queries @ rows.T
    distances: Vector = np.sqrt(squares.clip(min=0))
    return distances


def _doubt(probabilities: Probabilities) -> Vector:
    """Return minus the best class's lead over the mean logit. A tie of two known classes adds little."""
    logits = np.log(np.maximum(probabilities, np.finfo(np.float32).tiny))
    return np.asarray(logits.mean(1) - logits.max(1), np.float32)
