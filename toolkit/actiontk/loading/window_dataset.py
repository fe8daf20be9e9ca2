"""Training samples for the timeline task: windows of whole recordings, with a label for each moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray

from actiontk.data.clips import Times
from actiontk.data.moments import UNLABELLED, WINDOW_MOMENTS, nearest_frames, times_of
from actiontk.loading.batch import Batch
from actiontk.loading.batch_augments import BatchAugment
from actiontk.loading.cache import ClipCache
from actiontk.loading.dataloader import ClipDataset, Sample
from actiontk.loading.samplers import Draw

_TIMES_RANDOMNESS, _PIPELINE_RANDOMNESS = 3, 4  # They keep the streams of random numbers apart.
_MAX_LOG_SPEED = 0.3
_SHUFFLED_SHARE = 0.5  # Of the windows, those whose actions come in a random order.
_NEIGHBOURS = 8  # Actions on each side of a shuffled window's own.


@dataclass(frozen=True)
class Annotation:
    """A recording's segments, in order of time, and the label of the time between them."""

    starts: Times
    ends: Times
    labels: NDArray[np.int64]
    gap_label: int
    extent: tuple[float, float]

    def labels_at(self, times: Times) -> NDArray[np.int64]:
        """Return the label of each time. Before and after the recording, its first and last frame stay."""
        times = times.clip(self.extent[0], np.nextafter(self.extent[1], -np.inf))
        segments = (np.searchsorted(self.starts, times, "right") - 1).clip(0)
        inside = (self.starts[segments] <= times) & (times < self.ends[segments])
        return np.where(inside, self.labels[segments], self.gap_label)

    def pieces(self, margin: float) -> tuple[Times, Times]:
        """Divide the recording in the middle of each gap, but at most ``margin`` seconds from a segment."""
        cuts = np.concatenate([self.extent[:1], (self.ends[:-1] + self.starts[1:]) / 2, self.extent[1:]])
        starts = np.maximum(cuts[:-1], self.starts - margin)
        ends = np.minimum(cuts[1:], self.ends + margin)
        return starts, np.maximum(ends, starts)


class WindowDataset(ClipDataset):
    """Gives, for each segment, a random window on it or on the gaps beside it.

    In half of the windows the recording's actions are shuffled, so that a model cannot learn their order.

    Args:
        segments: The segments as cut clips.
        recordings: The whole recordings.
        annotations: Each recording's labels.
        places: For each segment, the number of its recording and its number within that.
        step: The seconds from one moment to the next.
    """

    def __init__(
        self,
        segments: ClipDataset,
        recordings: ClipCache,
        annotations: Sequence[Annotation],
        places: Sequence[tuple[int, int]],
        step: float,
    ) -> None:
        super().__init__(segments.clips, segments.labels, segments.metainfo["classes"], segments.hints)
        self._recordings, self._annotations, self._step = recordings, annotations, step
        self._segment_places = places

    def __getitem__(self, draw: Draw) -> Sample:
        index, seed = draw
        number, times = self._window(draw)
        recording = self._recordings[number]
        window = recording.take(nearest_frames(times_of(recording), times))
        view = self.clips.pipeline.window(
            window, np.random.default_rng([*(seed or ()), _PIPELINE_RANDOMNESS, index])
        )
        if len(view) != WINDOW_MOMENTS:
            raise ValueError("A timeline needs a label for each frame, so its train_pipeline may drop none.")
        return Sample([view.to_array()], type(view), draw)

    def subset(self, indices: Sequence[int]) -> "WindowDataset":
        """Return these segments. The others lose their labels, since a window may cover them too."""
        subset = cast(WindowDataset, super().subset(indices))
        labels = [np.full_like(annotation.labels, UNLABELLED) for annotation in self._annotations]
        for place in subset._places.tolist():
            number, segment = self._segment_places[place]
            labels[number][segment] = self._annotations[number].labels[segment]
        subset._annotations = [
            replace(old, labels=own) for old, own in zip(self._annotations, labels, strict=True)
        ]
        return subset

    def collate(self, samples: Sequence[Sample], augments: Sequence[BatchAugment] = ()) -> Batch:
        """Stack windows into a batch whose labels are windows x moments."""
        batch = super().collate(samples, augments)
        windows = [self._window(sample.draw) for sample in samples]
        labels = torch.from_numpy(
            np.stack([self._annotations[number].labels_at(times) for number, times in windows])
        )
        return batch._replace(labels=labels, mixed_labels=labels.roll(1, 0) if batch.mixed_share else None)

    def _window(self, draw: Draw) -> tuple[int, Times]:
        """Return the recording of a draw, and the time in it of each moment."""
        index, seed = draw
        rng = np.random.default_rng([*(seed or ()), _TIMES_RANDOMNESS, index])
        number, segment = self._segment_places[int(self._places[index])]
        annotation = self._annotations[number]
        step = self._step * np.exp(rng.uniform(-_MAX_LOG_SPEED, _MAX_LOG_SPEED))
        offsets = (np.arange(WINDOW_MOMENTS) - WINDOW_MOMENTS / 2) * step
        margin = 0.0 if annotation.gap_label == UNLABELLED else WINDOW_MOMENTS * self._step / 4
        if rng.random() < _SHUFFLED_SHARE:
            return number, _shuffled(*annotation.pieces(margin), segment, offsets, rng)
        if margin and rng.random() < 0.5:
            margin = np.inf  # The far parts of a long gap are seen too.
        starts, ends = annotation.pieces(margin)
        return number, rng.uniform(starts[segment], ends[segment]) + offsets


def _shuffled(starts: Times, ends: Times, own: int, offsets: Times, rng: np.random.Generator) -> Times:
    """Put random pieces of a recording around one of them. Return the times of a window on that one."""
    others = rng.permutation(np.delete(np.arange(len(starts)), own))[: 2 * _NEIGHBOURS]
    position = int(rng.integers(len(others) + 1))
    order = np.insert(others, position, own)
    lengths = (ends - starts)[order]
    joined_starts = lengths.cumsum() - lengths
    joined = (joined_starts[position] + rng.uniform(0, lengths[position]) + offsets).clip(0, lengths.sum())
    pieces = np.searchsorted(joined_starts, joined, "right") - 1
    return np.asarray(starts[order][pieces] + joined - joined_starts[pieces])
