"""A fitted fusion as plain values, so that a run can predict without its validation scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from actiontk.errors import DataError, some
from actiontk.evaluation.fusion import Fusion, Missing, introduce, join_scores
from actiontk.evaluation.scores import Scores
from actiontk.plugins.registries import FUSIONS

# ``config``, ``streams`` and, for a fitted fusion, ``fitted``. One that has no ``restore`` is fitted again
# each time, so it also has ``validation``. JSON can hold them all.
StoredFusion = dict[str, Any]


def fit_fusion(
    config: Mapping[str, Any],
    streams: Sequence[str],
    classes: Sequence[str],
    validation: Mapping[str, Scores],
    missing: Missing = "error",
) -> StoredFusion:
    """Fit a fusion, if it needs that. Return the plain values from which ``restore_fusion`` builds it."""
    stored: StoredFusion = {"config": dict(config), "streams": list(streams)}
    fusion = _build(stored)
    if not fusion.needs_validation:
        return stored
    if lacking := [stream for stream in streams if stream not in validation]:
        raise DataError(
            f"{config['type']} is fitted on validation scores, and there are none for {some(lacking)}."
            " Train with dataset.validation=0.2, or choose another fusion."
        )
    held_out = join_scores({f"{name} (validation)": validation[name] for name in streams}, missing, classes)
    stored["fitted"] = fusion.fit(held_out.probabilities, held_out.labels)
    if not is_restorable(type(fusion)):
        stored["validation"] = [held_out.probabilities.tolist(), held_out.labels.tolist()]
    return stored


def restore_fusion(stored: StoredFusion) -> Fusion:
    """Build a fusion that is ready to combine, from the values that ``fit_fusion`` returned."""
    fusion = _build(stored)
    try:
        if "validation" in stored:
            probabilities, labels = stored["validation"]
            fusion.fit(np.array(probabilities, np.float64), np.array(labels, np.int64))
        elif fusion.needs_validation:
            fusion.restore(stored["fitted"])
    except (KeyError, TypeError, ValueError) as error:
        raise DataError(f"The stored values of {type(fusion).__name__} are unusable: {error!r}.") from error
    return fusion


def is_restorable(fusion: type[Fusion]) -> bool:
    """Tell whether a fusion can do without its validation scores, given what it fitted."""
    # A subclass that fits in its own way cannot rely on its parent's ``restore``.
    nearest = next(cls for cls in fusion.__mro__ if {"fit", "restore"} & vars(cls).keys())
    return nearest is not Fusion and "restore" in vars(nearest)


def _build(stored: StoredFusion) -> Fusion:
    fusion = FUSIONS.build(stored["config"])
    introduce(fusion, stored["streams"])
    return fusion
