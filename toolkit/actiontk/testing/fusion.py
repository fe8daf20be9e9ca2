"""The check of a fusion."""

import json

import numpy as np

from actiontk.evaluation.fusion import apply_fusion
from actiontk.evaluation.scores import Scores
from actiontk.evaluation.stored_fusion import fit_fusion, restore_fusion
from actiontk.testing.common import CLASSES, Component, config_of, require


def check_fusion(fusion: Component, streams: tuple[str, ...] = ("first", "second")) -> None:
    """Check a fusion on random scores of streams with these names."""
    rng = np.random.default_rng(0)
    labels = np.arange(30) % len(CLASSES)

    def scores(split: str) -> dict[str, Scores]:
        """Return streams that all favour the true class."""
        ids = [f"{split}{index:02}" for index in range(len(labels))]
        noise = rng.dirichlet(np.ones(len(CLASSES)), (len(streams), len(labels)))
        values = 0.8 * np.eye(len(CLASSES))[labels] + 0.2 * noise
        return {name: Scores(ids, labels, CLASSES, own) for name, own in zip(streams, values, strict=True)}

    stored = fit_fusion(config_of(fusion), streams, CLASSES, scores("val"))
    try:
        strategy = restore_fusion(json.loads(json.dumps(stored)))
    except TypeError as error:
        raise AssertionError(f"fit must return plain values: {error}.") from error
    tested = scores("test")
    fused = apply_fusion(tested, strategy)
    require(bool((fused.probabilities.argmax(1) == labels).all()), "It overrules streams that all agree.")
    stacked = np.stack([own.probabilities for own in tested.values()])
    alone = strategy(stacked[:, :1])
    require(
        np.allclose(alone / alone.sum(), fused.probabilities[:1]),
        "A clip's result depends on the other clips, so predict would disagree with test.",
    )
