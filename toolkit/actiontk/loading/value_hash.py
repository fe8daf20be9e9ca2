"""A hash of all that an object holds, the same in every process.

A ``repr`` leaves out a network's weights and most of an array, and a pickle differs between processes.
"""

import copyreg
import hashlib
import sys
import threading
import types
import uuid
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import numpy as np

from actiontk.loading.code_hash import code_hash, is_installed

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_LOCKS = (type(threading.Lock()), type(threading.RLock()))
_PICKLE_PROTOCOL = 4
# The objects whose state cannot be read, by id. Keeping them alive keeps their ids from being used again.
_opaque: dict[int, tuple[object, str]] = {}


class ValueHasher:
    """Hashes the values that a component holds. An object whose state is hidden gets a hash of its own."""

    def __init__(self, component: type) -> None:
        self._packages = {"actiontk", component.__module__.partition(".")[0]}
        self._seen: dict[int, tuple[object, str]] = {}

    def hash(self, value: object) -> str:
        """Return the hash of a value and of everything that it refers to."""
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "cycle"
            try:
                content = self._content(value)
            except Exception:  # Each library raises another error for an object that cannot be copied.
                content = _opaque.setdefault(id(value), (value, uuid.uuid4().hex))[1]
            text = f"{type(value).__qualname__} {content}"
            self._seen[id(value)] = value, hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
        return self._seen[id(value)][1]

    def _content(self, value: Any) -> str:
        torch = sys.modules.get("torch")  # If it has not been imported, nothing is a tensor.
        if torch and isinstance(value, torch.Tensor):
            raw = value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
            return self._all(str(value.dtype), tuple(value.shape), raw)
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
        if type(value) in (list, tuple):
            return self._all(*value)
        if type(value) is dict:
            return self._all(*value.items())
        if isinstance(value, set | frozenset):
            return " ".join(sorted(map(self.hash, value)))
        if isinstance(value, type | types.FunctionType):
            return self._definition(value)
        if isinstance(value, types.MethodType):
            return self._all(value.__func__, value.__self__)
        if isinstance(value, types.CodeType):
            return self._all(value.co_code, value.co_consts, value.co_names)
        if isinstance(value, types.ModuleType):
            return value.__name__
        if isinstance(value, PurePath):
            return str(value)
        if isinstance(value, _LOCKS):
            return ""
        # The rest is taken apart as pickle would do it.
        reducer = copyreg.dispatch_table.get(type(value))
        parts = reducer(value) if reducer else value.__reduce_ex__(_PICKLE_PROTOCOL)
        return self._all(*(list(part) if isinstance(part, Iterator) else part for part in parts))

    def _definition(self, value: type | types.FunctionType) -> str:
        """Describe a class or a function: another library's by its name, and any other by its code."""
        module = value.__module__ or "builtins"
        is_library = module.partition(".")[0] not in self._packages and is_installed(module)
        name = f"{module}.{value.__qualname__}" if is_library else code_hash(value)
        if isinstance(value, type):
            return name
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        return self._all(name, value.__code__, captured, value.__defaults__, value.__kwdefaults__)

    def _all(self, *values: object) -> str:
        return " ".join(map(self.hash, values))
