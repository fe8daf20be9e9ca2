"""Named arrays as bytes, for the cache. ``np.load`` would take ten times as long on a small clip."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack_arrays(arrays: Mapping[str, NDArray[Any]], text: str = "") -> bytes:
    """Return the length of a JSON header, that header with ``text`` in it, and the arrays' values."""
    forms = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    header = json.dumps([forms, text]).encode()
    values = [array.tobytes() for array in arrays.values()]
    return b"".join([len(header).to_bytes(4, "little"), header, *values])


def unpack_arrays(data: memoryview) -> tuple[dict[str, NDArray[Any]], str]:
    """Return the arrays and the text that ``pack_arrays`` was given."""
    offset = 4 + int.from_bytes(data[:4], "little")
    forms, text = json.loads(bytes(data[4:offset]))
    arrays = {}
    for name, (dtype, shape) in forms.items():
        arrays[name] = np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape).copy()
        offset += arrays[name].nbytes
    return arrays, text
