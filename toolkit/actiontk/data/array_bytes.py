"""Named arrays as bytes, for the cache. ``np.load`` would take ten times as long on a small clip."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ALIGNMENT = 8
_LARGEST_COPY = 2**20


def pack_arrays(arrays: Mapping[str, NDArray[Any]], text: str = "") -> bytes:
    """Return the length of a JSON header, that header with ``text`` in it, and the arrays' values."""
    forms = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    header = _aligned(json.dumps([forms, text]).encode())
    values = [_aligned(array.tobytes()) for array in arrays.values()]
    return b"".join([len(header).to_bytes(_ALIGNMENT, "little"), header, *values])


def unpack_arrays(data: memoryview) -> tuple[dict[str, NDArray[Any]], str]:
    """Return the arrays and the text that ``pack_arrays`` was given.

    A large array is a read-only view, so that a window of a long recording costs no more than its frames.
    """
    offset = _ALIGNMENT + int.from_bytes(data[:_ALIGNMENT], "little")
    forms, text = json.loads(bytes(data[_ALIGNMENT:offset]))
    arrays = {}
    for name, (dtype, shape) in forms.items():
        array = np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)
        arrays[name] = array if array.nbytes > _LARGEST_COPY else array.copy()
        offset += array.nbytes + -array.nbytes % _ALIGNMENT
    return arrays, text


def _aligned(content: bytes) -> bytes:
    return content + b" " * (-len(content) % _ALIGNMENT)
