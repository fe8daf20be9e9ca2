"""The check of a transform."""

import functools
from typing import Any

import numpy as np

from actiontk.data.clips import Clip
from actiontk.data.pipeline import Transform
from actiontk.loading.cache_key import describe
from actiontk.plugins.registries import TRANSFORMS
from actiontk.testing.common import Component, check_in_worker, config_of, content, require


def check_transform(transform: Component, clip: Clip) -> None:
    """Check a transform, and what its class declares, on a clip whose frames differ from each other."""
    step, twin = (TRANSFORMS.build(config_of(transform)) for _ in range(2))
    state, original = describe(step), content([clip])
    require(isinstance(clip, step.accepts), f"It accepts {step.accepts.__name__}, unlike this clip.")
    trained, tested = _views(step, clip, 0), _views(step, clip, None)
    require(content([clip]) == original, "It changed the clip that it was given.")
    require(all(isinstance(view, type(clip)) for view in trained + tested), "It changed the kind of clip.")
    require(len(trained) == 1, "It must give one clip in training.")
    require(
        all(
            content(_views(step, clip, seed)) == content(_views(step, clip, seed))
            for seed in [None, *range(8)]
        ),
        "Its result varies. Draw random numbers only from rng, and none when that is None.",
    )
    if step.fixed:
        require(
            all(content(_views(step, clip, seed)) == content(tested) for seed in range(8)),
            "It is declared fixed, but uses rng.",
        )
        require(
            state == describe(step) == describe(twin),
            "The cache is keyed on what it holds, which must follow from its options alone: seed any random"
            " weights, keep no state between calls, and hold nothing that cannot be pickled.",
        )
    if step.per_frame:
        picked = np.array([len(clip) - 1, 0])
        require(
            content(_views(step, clip.take(picked), None)) == content([view.take(picked) for view in tested]),
            "It is declared per_frame, but a frame's result depends on the others.",
        )
    if step.sampler:
        require(
            all(_frames(view) <= _frames(clip) for view in trained + tested),
            "It is declared a sampler, but changes frames.",
        )
    check_in_worker(functools.partial(_transformed, step, clip.take(np.arange(len(clip)))))


def _transformed(step: Transform, clip: Clip) -> list[Any]:
    return content(_views(step, clip, 0))


def _views(step: Transform, clip: Clip, seed: int | None) -> list[Clip]:
    result = step(clip, None if seed is None else np.random.default_rng(seed))
    return result if isinstance(result, list) else [result]


def _frames(clip: Clip) -> set[bytes]:
    return {clip.take(np.array([index])).to_array().tobytes() for index in range(len(clip))}
