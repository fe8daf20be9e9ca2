"""Cut the names of clips into fields: the words and numbers that tell the clips of one class apart."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from actiontk_zoo.datasets.custom.words import COUNTER_WORDS, PERSON_WORDS, PLAIN_WORDS, split_named

_DATE = re.compile(r"(?<!\d)(20\d\d)[-_.]([01]\d)[-_.]([0-3]\d)(?!\d)")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CHUNK = re.compile(r"[^\W_]+|/")
_RUN = re.compile(r"\d+|\D+")
_DIGITS = re.compile(r"\d+")
_RANDOM_RUNS = 4  # A hash or a web video's id changes between letters and digits this often.


class Field(NamedTuple):
    """A word or a number in a name.

    Attributes:
        tag: For a number, the word that says what it counts, as ``s`` in ``s03``, or "". None for a word.
        position: How many fields with the same tag come before it.
        value: The word in lower case, or the number without leading zeros.
        last: Whether it ends the name.
        after_class: Whether the name of the clip's class stands just before it.
    """

    tag: str | None
    position: int
    value: str
    last: bool
    after_class: bool


def name_fields(names: Sequence[str], labels: Sequence[str]) -> list[list[Field]]:
    """Return the fields of each name, leaving out all that only repeats its class or is in every name."""
    tokens = _tokens(names)
    class_words = dict(zip(set(labels), _tokens(list(set(labels))), strict=True))
    tokens = _without_attached_class(tokens, labels, class_words)
    fixed = _fixed_in_classes(tokens, labels)
    counts = Counter(token for own in tokens for token in set(own))
    tags = {word for word in fixed if counts[word] > len(names) / 2}
    tags |= {word for word in PERSON_WORDS | COUNTER_WORDS if len(word) > 1}
    silent = fixed | tags | PLAIN_WORDS | {word for word in counts if word == "/" or split_named(word)}
    fields = [
        list(_fields(own, class_words[label], tags, silent))
        for own, label in zip(tokens, labels, strict=True)
    ]
    fixed_numbers = _fixed_in_classes([[field[:3] for field in own] for own in fields], labels)
    return [[field for field in own if field.tag is None or field[:3] not in fixed_numbers] for own in fields]


def _tokens(names: Sequence[str]) -> list[list[str]]:
    """Split names into words, numbers and slashes. A random id stays in one piece."""
    names = [_DATE.sub(r"\1\2\3", unicodedata.normalize("NFKC", name)) for name in names]
    chunks = [_CHUNK.findall(name) for name in names]
    counts = Counter(chunk for own in chunks for chunk in own)
    shapes = Counter(_DIGITS.sub("0", chunk) for chunk in counts)
    pieces = {}
    for chunk in counts:
        if len(_RUN.findall(chunk)) >= _RANDOM_RUNS and shapes[_DIGITS.sub("0", chunk)] == 1:
            pieces[chunk] = [chunk.casefold()]
        else:
            words = _CAMEL_CASE.sub(" ", chunk).casefold().split()
            pieces[chunk] = [run for word in words for run in _RUN.findall(word)]
    return [[piece for chunk in own for piece in pieces[chunk]] for own in chunks]


def _without_attached_class(
    tokens: Sequence[list[str]], labels: Sequence[str], class_words: dict[str, list[str]]
) -> list[list[str]]:
    """Turn ``annawave`` into ``anna``, unless other classes have that word too."""
    classes = Counter(token for token, _ in _pairs(tokens, labels))
    names = {label: "".join(words) for label, words in class_words.items()}

    def trimmed(token: str, name: str) -> str:
        if classes[token] > 1 or len(name) < 3 or token.isdecimal():
            return token
        return token.removeprefix(name).removesuffix(name) or token

    return [
        [trimmed(token, names[label]) for token in own] for own, label in zip(tokens, labels, strict=True)
    ]


def _pairs[Item: Hashable](
    items: Sequence[Iterable[Item]], labels: Sequence[str]
) -> Counter[tuple[Item, str]]:
    """Count the clips of each class that have each item."""
    return Counter((item, label) for own, label in zip(items, labels, strict=True) for item in set(own))


def _fixed_in_classes[Item: Hashable](items: Sequence[Iterable[Item]], labels: Sequence[str]) -> set[Item]:
    """Return the items that each class has in all of its clips or in none."""
    sizes = Counter(labels)
    pairs = _pairs(items, labels)
    varying = {item for (item, label), count in pairs.items() if count < sizes[label]}
    return {item for item, _ in pairs} - varying


def _fields(
    tokens: Sequence[str], class_words: Sequence[str], tags: set[str], silent: set[str]
) -> Iterator[Field]:
    positions: dict[str | None, int] = defaultdict(int)
    end = max((at for at, token in enumerate(tokens) if token not in PLAIN_WORDS), default=0)
    previous = ""
    for at, token in enumerate(tokens):
        after_class = previous in class_words
        if token.isdecimal():
            tagged = previous in tags and previous not in PLAIN_WORDS and previous.isalpha()
            # In a class named s, the letter still means a subject.
            tag = previous if tagged and not (after_class and len(previous) > 1) else ""
            yield Field(tag, positions[tag], token.lstrip("0") or "0", at == end, after_class)
            positions[tag] += 1
        elif token not in silent and token not in class_words:
            yield Field(None, positions[None], token, at == end, after_class)
            positions[None] += 1
        if token != "/" or previous not in PERSON_WORDS:
            previous = token
