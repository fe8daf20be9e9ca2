"""Sentences that limit what a result's figures mean."""

from collections.abc import Mapping
from typing import Any

from actiontk.errors import some

_CLASSES_NAMED = 10
_LEFT_OUT = {
    "trained": "that the model had been trained on",
    "trained_group": "of people or groups that the model had been trained on",
    "bad": "that could not be used",
}


def caveats(metrics: Mapping[str, Any]) -> list[str]:
    """Return the caveats of what ``metrics.json`` holds."""
    data, result = metrics.get("data", {}), metrics["result"]
    found = []
    if untested := [name for name in result["classes"] if name not in result["per_class"]]:
        found.append(f"Never tested, for lack of test clips: {some(untested, _CLASSES_NAMED)}.")
    if untrained := data.get("untrained_classes"):
        found.append(f"Never trained, for lack of training clips: {some(untrained, _CLASSES_NAMED)}.")
    for cause, clause in _LEFT_OUT.items():
        if count := data.get("left_out", {}).get(cause):
            found.append(f"Left out: {_clips(count)} {clause}.")
    if count := data.get("maybe_trained"):
        found.append(
            f"Scored though perhaps trained on: {_clips(count)} with a training clip's content or id."
            " If so, the score is too high."
        )
    if data.get("people_held_out") is False:
        found.append("Test people may have been seen in training, so new people may score lower.")
    return found


def _clips(count: int) -> str:
    return "1 clip" if count == 1 else f"{count:,} clips"
