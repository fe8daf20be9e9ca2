"""A fusion: from the probabilities of several streams to one set."""

import numpy as np

from actiontk import Fusion, Probabilities


class ExampleFusion(Fusion):
    """Add the streams' probabilities, favouring for each clip the stream that is more certain.

    Args:
        power: A stream's weight is its highest probability to this power. 0 gives a plain sum.
    """

    def __init__(self, power: float = 2.0) -> None:
        self.power = power

    def __call__(self, probabilities: Probabilities) -> Probabilities:
        """Reduce streams x clips x classes to clips x classes. actiontk normalises the rows."""
        weights = probabilities.max(axis=-1, keepdims=True) ** self.power
        return np.asarray((weights * probabilities).sum(axis=0))
