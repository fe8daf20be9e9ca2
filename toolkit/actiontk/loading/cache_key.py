"""The names of cache entries: hashes of everything that decides their content."""

import ast
import functools
import hashlib
import sys
import uuid
from collections.abc import Iterator, Sequence
from importlib.util import resolve_name
from pathlib import Path

import numpy as np

from actiontk.data.extractor import Extractor
from actiontk.data.pipeline import Transform
from actiontk.data.sources import Source

KEY_BYTES = 16


def cache_keys(sources: Sequence[Source], steps: Sequence[Transform]) -> bytes:
    """Return the sources' keys end to end: workers would copy many strings, to count references."""
    settings = " ".join(describe(step) for step in steps)
    return b"".join(cache_key(source, settings) for source in sources)


def describe(component: Transform | Extractor) -> str:
    """Return text that changes with a transform's or an extractor's code and options."""
    options = {name: value for name, value in vars(component).items() if name != "needs"}
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):  # An array counts in full.
        return f"{_code_digest(type(component))} {options}"


def cache_key(source: Source, settings: str) -> bytes:
    """Return the key of a source's clip after the steps that ``settings`` describes."""
    try:
        fingerprint = source.fingerprint()
    except OSError:
        fingerprint = uuid.uuid4().hex  # Reading it will report the cause, along with all other problems.
    text = f"{_code_digest(type(source))} {_code_digest(source.clip_type)} {fingerprint} {settings}"
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=KEY_BYTES).digest()


@functools.cache
def _code_digest(cls: type) -> str:
    """Hash the code behind a class, so that editing a reader or a transform renews its entries."""
    modules = {parent.__module__ for parent in cls.__mro__} - {"builtins", "abc", "typing"}
    while more := {name for module in modules for name in _own_imports(module)} - modules:
        modules |= more
    code = b"".join([cls.__qualname__.encode(), *map(_code, sorted(modules))])
    return hashlib.blake2b(code, digest_size=8).hexdigest()


@functools.cache
def _code(module: str) -> bytes:
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return file.read_bytes() if file.is_file() else f"# {uuid.uuid4()}".encode()  # A notebook has no file.


@functools.cache
def _own_imports(module: str) -> list[str]:
    """Return what a module imports from its own package. Of actiontk, only ``data`` shapes a clip."""
    package = module.partition(".")[0]
    prefix = "actiontk.data." if package == "actiontk" else f"{package}."
    return [name for name in _imports(module) if name.startswith(prefix) and name in sys.modules]


def _imports(module: str) -> Iterator[str]:
    if not str(getattr(sys.modules.get(module), "__file__", None)).endswith(".py"):
        return
    for node in ast.parse(_code(module)).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), sys.modules[module].__package__)
            yield from (origin, *(f"{origin}.{alias.name}" for alias in node.names))
