"""The names of cache entries: hashes of everything that decides their content."""

import hashlib
import uuid
from collections.abc import Sequence

from actiontk.data.extractor import Extractor
from actiontk.data.pipeline import Transform
from actiontk.data.reader import Reader
from actiontk.data.sources import Source
from actiontk.loading.code_hash import code_hash
from actiontk.loading.value_hash import ValueHasher

KEY_BYTES = 16


def cache_keys(sources: Sequence[Source], steps: Sequence[Transform]) -> bytes:
    """Return the sources' keys end to end: workers would copy many strings, to count references."""
    settings = " ".join(describe(step) for step in steps)
    return b"".join(cache_key(source, settings) for source in sources)


def describe(component: Transform | Extractor) -> str:
    """Return text that changes with a transform's or an extractor's code, or any value that it holds."""
    held = {name: value for name, value in vars(component).items() if name != "needs"}
    return f"{code_hash(type(component))} {ValueHasher(type(component)).hash(held)}"


def cache_key(source: Source, settings: str) -> bytes:
    """Return the key of a source's clip after the steps that ``settings`` describes."""
    try:
        fingerprint = source.fingerprint()
    except OSError:
        fingerprint = uuid.uuid4().hex  # Reading it will report the cause, along with all other problems.
    text = f"{_reading_code(source)} {code_hash(source.clip_type)} {fingerprint} {settings}"
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=KEY_BYTES).digest()


def _reading_code(part: Source | Reader) -> str:
    """Hash the code of a source, and of any source or reader that it holds."""
    held = [value for value in vars(part).values() if isinstance(value, Source | Reader)]
    definition: type = type(part)
    return " ".join([code_hash(definition), *map(_reading_code, held)])
