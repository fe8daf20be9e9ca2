"""Dividing clips into folds of whole groups, for cross-validation."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from actiontk.data.dataset import Record, Splits
from actiontk.data.identity import link_records
from actiontk.data.splitting import assign_folds
from actiontk.errors import DataError


def fold_numbers(records: Sequence[Record], count: int, barred: Collection[str] = ()) -> list[int | None]:
    """Return each record's fold. There are fewer than ``count`` if the groups are fewer.

    The clips whose ids are ``barred``, and their groups, are in no fold, so that they are never held out.
    """
    links = link_records(records)
    barred_links = {link for record, link in zip(records, links, strict=True) if record.id in barred}
    rows = [row for row, link in enumerate(links) if link not in barred_links]
    folds = assign_folds([records[row].label for row in rows], [links[row] for row in rows], count)
    return [folds.get(link) for link in links]


def pooled(splits: Splits) -> Splits:
    """Make every clip a training clip, except those of a validation split that the data gives."""
    val = () if splits.val_draw else splits.val
    train = sorted([*splits.train, *(splits.val if splits.val_draw else ()), *splits.test], key=_id)
    return replace(splits, train=train, val=val, test=(), test_draw=None)


def cross_validation(
    streams: dict[str, Splits], count: int, barred: Collection[str]
) -> list[dict[str, Splits]]:
    """Return each fold's splits by stream, and then those of a last model that is tested on nothing."""
    pools = {name: pooled(splits) for name, splits in streams.items()}
    records = next(iter(pools.values())).train
    fold_of = dict(zip(map(_id, records), fold_numbers(records, count, barred), strict=True))
    found = len(set(fold_of.values()) - {None})
    if found < count:
        new = " that the starting model has not been trained on" if barred else ""
        raise DataError(f"{count} folds need {count} people, groups or clips{new}, but there are {found}.")
    return [{name: _fold(pool, fold_of, fold) for name, pool in pools.items()} for fold in range(count + 1)]


def _fold(pool: Splits, fold_of: dict[str, int | None], fold: int) -> Splits:
    train = [record for record in pool.train if fold_of.get(record.id) != fold]
    test = [record for record in pool.train if fold_of.get(record.id) == fold]
    splits = replace(pool, train=train, test=test)
    return splits.hold_out(*pool.val_draw) if pool.val_draw else splits


def _id(record: Record) -> str:
    return str(record.id)
