"""Find who or what each clip comes from, by choosing one field of its name."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from actiontk_zoo.datasets.custom.name_fields import Field, name_fields
from actiontk_zoo.datasets.custom.words import COUNTER_WORDS, PERSON_LETTERS, PERSON_WORDS

Column = tuple[str | None, int]  # A field's tag and position.
Spread = Counter[tuple[str | None, str]]  # In how many classes each tag and value occurs.
_TITLE: Column = ("title of", 0)
_TITLE_LENGTHS = (
    4  # Names with this many different numbers of words are titles, and have no columns of words.
)
_CERTAIN = 1e6
_BARE_NUMBER = 0.1
_WITHIN_CLASS = 0.01  # People do several things, so a field that stays in one class is likelier a kind of it.


@dataclass(frozen=True)
class Groups:
    """Each clip's group, if it has one. ``are_people`` is False for titles and for unexplained numbers."""

    names: Sequence[str | None]
    are_people: bool


def find_groups(names: Sequence[str], labels: Sequence[str]) -> Groups:
    """Group clips by the field of their names that is likeliest to be a person or a source video.

    Args:
        names: Each clip's folders and name, without a suffix. Segments of one file have the same name.
        labels: Each clip's class.
    """
    all_fields = name_fields(names, labels)
    in_classes = {
        (field.tag, field.value, label)
        for own, label in zip(all_fields, labels, strict=True)
        for field in own
    }
    spread = Counter((tag, value) for tag, value, _ in in_classes)
    fields = dict(zip(names, all_fields, strict=True))
    columns = dict(zip(fields, _columns(list(fields.values()), spread), strict=True))
    scores = _scores(list(columns.values()), spread)
    chosen: dict[str, tuple[Column, str]] = {}
    for name, own in columns.items():
        if candidates := [column for column in own if scores[column] > 0]:
            best = max(candidates, key=scores.__getitem__)
            chosen[name] = best, own[best].value
    people = {name for name, ((tag, _), _) in chosen.items() if _is_person(tag)}
    sizes = Counter(chosen.values())
    groups = {
        name: _group_name(*group) for name, group in chosen.items() if name in people or sizes[group] > 1
    }
    return Groups([groups.get(name) for name in names], are_people=len(people) > len(fields) / 2)


def _columns(names: Sequence[Sequence[Field]], spread: Spread) -> list[dict[Column, Field]]:
    """Key each name's fields so that those of different names line up. Counters are left out."""
    lengths = Counter(sum(field.tag is None for field in fields) for fields in names)
    usual = {length for length, count in lengths.items() if count >= 0.8 * len(names)}
    titled = len(lengths) >= _TITLE_LENGTHS and not usual
    lined_up = []
    for fields in names:
        kept = [field for field in fields if field.tag not in COUNTER_WORDS]
        words = [field for field in fields if field.tag is None]
        if titled:
            kept = [field for field in kept if field.tag and _is_person(field.tag)]
        elif words and len(words) not in usual:  # Its words do not line up, so one stands for them all.
            best = max(words, key=lambda word: spread[None, word.value])
            kept = [field for field in kept if field.tag is not None or field is best]
            kept[kept.index(best)] = best._replace(position=0)
        own = {(field.tag, field.position): field for field in kept}
        if titled and fields and fields[0] not in kept:
            own = {_TITLE: _title(fields)} | own
        lined_up.append(own)
    return lined_up


def _title(fields: Sequence[Field]) -> Field:
    """Join the first fields, up to a number or the class's name, after which pieces of one video differ."""
    first, *rest = fields
    words = [first.value]
    for field in rest:
        if first.tag is not None or field.tag is not None or field.after_class:
            break
        words.append(field.value)
    return first._replace(value=" ".join(words))


def _scores(names: Sequence[dict[Column, Field]], spread: Spread) -> dict[Column, float]:
    """Rate each column. People tend to have many values, to be in most names, and to be written first."""
    cells: dict[Column, list[tuple[Field, Field]]] = defaultdict(list)
    for own in names:
        for column, field in own.items():
            cells[column].append((field, next(iter(own.values()))))
    scores = {}
    for column, pairs in cells.items():
        tag, _ = column
        scores[column] = _score(tag, pairs) * len(pairs) / len(names)
        in_one_class = sum(spread[tag, field.value] == 1 for field, _ in pairs)
        if tag not in PERSON_LETTERS and in_one_class > 0.8 * len(pairs):
            scores[column] *= _WITHIN_CLASS
    return scores | {_TITLE: 1.0}


def _score(tag: str | None, pairs: Sequence[tuple[Field, Field]]) -> float:
    """Rate a column from its fields, each paired with the first field of the same name."""
    values = Counter(field.value for field, _ in pairs)
    if tag in PERSON_WORDS:
        return _CERTAIN * len(values)
    repeated = sum(count for count in values.values() if count > 1)
    leads = sum(field is first for field, first in pairs) > len(pairs) / 2
    if leads:
        counts_clips = tag == "" and all(field.last for field, _ in pairs)
        unshared = repeated < len(pairs) / 4 and tag not in PERSON_LETTERS
        return 0 if counts_clips or unshared else 2 * _weight(tag) * len(values)
    # If each value goes with one first field, grouping by the first keeps it on one side as well.
    within_first = len({(field.value, first.value) for field, first in pairs}) == len(values)
    first_repeats = len({first.value for _, first in pairs}) < len(pairs)
    if repeated < len(pairs) / 2 or not _is_person(tag) or (within_first and first_repeats):
        return 0
    return _weight(tag) * len(values)


def _weight(tag: str | None) -> float:
    return _BARE_NUMBER if tag == "" else PERSON_LETTERS.get(tag or "", 1.0)


def _is_person(tag: str | None) -> bool:
    return tag is None or tag in PERSON_WORDS or tag in PERSON_LETTERS


def _group_name(column: Column, value: str) -> str:
    tag, _ = column
    if column == _TITLE or not tag:
        return value
    return f"{tag}{value}"
