"""A clip of feature vectors, as an extractor makes from video."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from actiontk.data.array_bytes import pack_arrays, unpack_arrays
from actiontk.data.clips import Clip, Indices, Times


@dataclass(frozen=True, eq=False)
class Features(Clip):
    """Values over time: time x channels, or with more axes between. A backbone receives a batch of them."""

    kind: ClassVar[str] = "features"
    values: NDArray[np.float32]
    times: Times | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """The axes after time."""
        return self.values.shape[1:]

    def take(self, indices: Indices) -> Self:
        """Return these frames."""
        return type(self)(self.values[indices], None if self.times is None else self.times[indices])

    def to_array(self) -> NDArray[np.float32]:
        """Return the values."""
        return self.values

    def to_bytes(self) -> bytes:
        """Write the values and their times."""
        if not np.isfinite(self.values).all():
            raise ValueError("some features are not finite")
        times = {} if self.times is None else {"times": self.times}
        return pack_arrays({"values": self.values.astype(np.float32, copy=False), **times})

    @classmethod
    def from_bytes(cls, data: memoryview) -> Self:
        """Read what ``to_bytes`` wrote."""
        return cls(**unpack_arrays(data)[0])
