"""Read a pickle of plain values and numeric arrays, without calling anything that the file names."""

import collections
import pickle
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np

from actiontk import MAX_CLIP_BYTES, DataError
from actiontk_zoo.readers.pickle_size import check_content, check_opcodes

_GROWTH = 10  # Keys and small numbers take less room on disk than they count for.


class _Type:
    """Stands in for a NumPy type, since a real one can be made to read its bytes as pointers."""

    def __init__(self, code: str, *flags: object) -> None:
        self.code = code
        self.order: Any = "="

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.order = state[1]


def _real(kind: _Type) -> np.dtype[Any]:
    real = np.dtype(str(kind.code)).newbyteorder(kind.order)
    if real.kind not in "biufSU":
        raise pickle.UnpicklingError(f"it has an array of {real.name}, and only numbers and text are read")
    return real


class _Array(np.ndarray[Any, np.dtype[Any]]):
    def __setstate__(self, state: tuple[Any, ...]) -> None:
        version, shape, kind, fortran, data = state
        np.ndarray.__setstate__(self, (version, shape, _real(kind), fortran, data))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """Travel to a loader's worker as an ordinary array."""
        return np.asarray(self).__reduce_ex__(protocol)


_ALLOWED: dict[str, Any] = {
    "numpy.ndarray": None,  # Only ever an argument of _reconstruct.
    "numpy.dtype": _Type,
    "numpy.core.multiarray._reconstruct": lambda *blank: _Array(0),
    "numpy.core.multiarray.scalar": lambda kind, data: np.frombuffer(data, _real(kind)).item(),
    "numpy.core.numeric._frombuffer": lambda data, kind, shape, order: np.frombuffer(
        data, _real(kind)
    ).reshape(shape, order=order),
    "_codecs.encode": lambda text, encoding: str.encode(text, "latin-1"),
    "builtins.bytes": lambda: b"",
    "builtins.list": None,  # Only ever an argument of defaultdict.
    "builtins.set": set,
    "collections.OrderedDict": collections.OrderedDict,
    "collections.defaultdict": lambda *factory: {},
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        known = f"{module}.{name}".replace("numpy._core.", "numpy.core.").replace("__builtin__.", "builtins.")
        if known not in _ALLOWED:
            raise pickle.UnpicklingError(
                f"it asks for {module}.{name}, and only arrays and plain values are read"
            )
        return _ALLOWED[known]


def load_plain(path: Path) -> Any:
    """Return a pickle's content."""
    try:
        limit = max(MAX_CLIP_BYTES, _GROWTH * path.stat().st_size)
        with path.open("rb") as file:
            check_opcodes(file, limit)
            file.seek(0)
            content = _Unpickler(file).load()
        check_content(content, limit)
        return content
    except Exception as error:  # A damaged pickle can raise nearly anything.
        cause = getattr(error, "strerror", None) or str(error).rstrip(".") or type(error).__name__
        raise DataError(f"{path} cannot be read as a pickle: {cause}.") from error
