"""The network behind a stream, which torch or ONNX Runtime may run."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from actiontk.onnx.runtime import OnnxModel


class NetworkOutput(NamedTuple):
    """A row of each for each view."""

    probabilities: NDArray[np.float32]
    embeddings: NDArray[np.float32]


class Network(ABC):
    """A trained backbone and head.

    Attributes:
        kind: The kind of clip that it reads.
        fixed_size: It works only at the input size that it was built for.
    """

    kind: str
    fixed_size: bool = False

    @abstractmethod
    def __call__(self, views: NDArray[Any]) -> NetworkOutput:
        """Run the network. An input that it cannot take raises ``RuntimeError``."""


class OnnxNetwork(Network):
    """A bundle's network, on ONNX Runtime."""

    def __init__(self, path: Path, kind: str) -> None:
        self.kind = kind
        self._model = OnnxModel(path)

    def __call__(self, views: NDArray[Any]) -> NetworkOutput:
        """Run the network."""
        try:
            return NetworkOutput(*self._model(views))
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise RuntimeError(str(error)) from error
