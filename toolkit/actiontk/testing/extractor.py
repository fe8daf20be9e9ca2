"""The check of an extractor."""

import functools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from actiontk.data.clip_info import DEFAULT_FPS, ClipInfo, Timing
from actiontk.data.clips import Clip, Video
from actiontk.data.input_spec import InputSpec
from actiontk.data.join import join
from actiontk.errors import ConfigError
from actiontk.loading.extraction import Extraction
from actiontk.loading.follower import Follower
from actiontk.plugins.registries import EXTRACTORS
from actiontk.testing.common import (
    Component,
    check_cache_round_trip,
    check_in_worker,
    config_of,
    content,
    require,
)

# Each is a share of the spread of the result's values.
_EXPORT_TOLERANCE = 0.01
_START_TOLERANCE = 0.25  # Frame by frame, it cannot look ahead.


def check_extractor(extractor: Component, clip: Clip) -> None:
    """Check an extractor on the CPU, with a clip in which it finds something. This loads its model."""
    extraction = Extraction(EXTRACTORS.build(config_of(extractor)))
    twin = Extraction(EXTRACTORS.build(config_of(extractor)))
    built = extraction.extractor
    require(isinstance(clip, built.accepts), f"It accepts {built.accepts.__name__}, unlike this clip.")
    require(
        (extraction.settings, extraction.weights) == (twin.settings, twin.weights),
        "The cache is keyed on what it holds, which must follow from its options alone. Make models in load.",
    )
    clip = clip.take(np.arange(len(clip)))  # A file is decoded once.
    if isinstance(clip, Video) and clip.times is None:
        clip = Video(clip.frames, np.arange(len(clip)) / DEFAULT_FPS)
    original = content([clip])
    example = built.example(clip)

    result = _extract(extraction, clip)
    require(content([clip]) == original, "It changed the clip that it was given.")
    require(isinstance(result, built.produces), f"It must return the {built.produces.__name__} it declares.")
    require(len(result) > 0 and not result.is_empty, "It finds nothing in this clip.")
    check_cache_round_trip(result, "It")
    _check_example(example, result, has_model=bool(extraction.weights))
    require(
        content([_extract(extraction, clip)]) == content([result]) == content([_extract(twin, clip)]),
        "Its result varies. Keep no state between clips, and seed whatever is random.",
    )
    check_in_worker(functools.partial(_shape_of_result, extraction, clip))
    if isinstance(clip, Video):
        _check_start(extraction, clip, result)
    _check_export(extraction, clip, result)


def _check_example(example: Clip, result: Clip, has_model: bool) -> None:
    """The size of the last axis may be known only once a model is loaded."""
    axes = slice(-1) if has_model else slice(None)
    promised, found = _form(example, axes), _form(result, axes)
    require(promised == found, f"example() gives {promised}, but the result is {found}.")


def _check_start(extraction: Extraction, video: Video, result: Clip) -> None:
    """Give it the frames one at a time, as a timeline does."""
    timing = Timing.of([ClipInfo.of(result)])
    steps = _follow(extraction, video, timing)
    if steps is None:
        return
    require(bool(steps), "The function from start skips every frame.")
    for seconds, step in steps:
        require(
            len(step) == 1 and step.times is not None and step.times[0] == seconds,
            "The function from start must return one frame with its time, or None.",
        )
        require(_form(step) == _form(result), f"start gives {_form(step)}, but a call gives {_form(result)}.")
    again = _follow(extraction, video, timing) or []
    require(
        content([step for _, step in again]) == content([step for _, step in steps]),
        "A second video gives another result. Keep a video's state inside start.",
    )
    times = video.times if result.times is None and len(result) == len(video) else result.times
    if times is None:
        return
    _, of_steps, of_result = np.intersect1d([seconds for seconds, _ in steps], times, return_indices=True)
    if len(of_steps):  # The two may have picked different frames.
        followed = join([step for _, step in steps])
        require(
            _is_close(followed.take(of_steps), result.take(of_result), _START_TOLERANCE),
            "Frame by frame, from start, its results do not resemble those for the whole clip.",
        )


def _follow(extraction: Extraction, video: Video, timing: Timing) -> list[tuple[float, Clip]] | None:
    """Return each frame's time and result, or None if the extractor does not work frame by frame."""
    follower = Follower([(extraction, timing)])
    if not follower.follows(extraction):
        return None
    steps = []
    for seconds, frame in video.timed():
        assert seconds is not None
        results = follower.push(seconds, frame)
        if extraction.settings in results:
            steps.append((seconds, results[extraction.settings]))
    return steps


def _check_export(extraction: Extraction, clip: Clip, result: Clip) -> None:
    with tempfile.TemporaryDirectory() as folder:
        written, moved = Path(folder, "written"), Path(folder, "moved")
        try:
            extraction.export(written)
        except ConfigError:
            return  # That is how an extractor declines to be exported.
        written.rename(moved)
        exported = _extract(Extraction(extraction.extractor, folder=moved), clip)
    require(_is_close(exported, result, _EXPORT_TOLERANCE), "After load_exported, it gives another result.")


def _extract(extraction: Extraction, clip: Clip) -> Clip:
    """Return the result as the extractor gives it, without the cache's conversions."""
    needed = [each.apply(clip, {}) for each in extraction.needs]
    return extraction.loaded(clip, *needed)


def _shape_of_result(extraction: Extraction, clip: Clip) -> list[Any]:
    """Values are left out, since a worker has fewer threads and may round differently."""
    return [InputSpec.of(_extract(extraction, clip))]


def _form(clip: Clip, axes: slice = slice(None)) -> str:
    """Describe a clip, apart from its length and its values."""
    spec = InputSpec.of(clip)
    layout = f" in the layout {spec.layout.name}" if spec.layout else ""
    return f"{type(clip).__name__} of {spec.dtype} with frames of {clip.frame_shape[axes]}{layout}"


def _is_close(found: Clip, expected: Clip, tolerance: float) -> bool:
    values, reference = found.to_array().astype(float), expected.to_array().astype(float)
    if values.shape != reference.shape:
        return False
    distance = np.sqrt(np.square(values - reference).mean())
    return bool(distance <= tolerance * reference.std())
