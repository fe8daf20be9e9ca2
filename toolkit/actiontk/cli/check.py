"""``check`` and ``cache``."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import click

import actiontk
from actiontk.cli.app import Output, cfg_options, main
from actiontk.cli.tables import table
from actiontk.cli.train import data_root, device
from actiontk.console import size
from actiontk.data.problems import summarise


@main.command
@click.argument("config")
@data_root
@device
@click.option("--sheet", metavar="FILE.png", help="Save sample clips as the model sees them.")
@click.option(
    "-o", "--output", metavar="FILE.py", help="Save the config, such as that composed for a folder."
)
@cfg_options
def check(config: str, **options: Any) -> Output:
    """Read every clip and label, list every problem, and warm the cache.

    CONFIG is a path, a packaged name, or a folder or CSV of clips.
    """
    found = actiontk.check(config, **options)
    tables: dict[str, list[str]] = {}  # Streams that share their clips share a table.
    for stream, counts in found.counts.items():
        tables.setdefault(_counts_table(counts), []).append(stream)
    parts = [text if len(tables) == 1 else f"{', '.join(names)}:\n{text}" for text, names in tables.items()]
    lines = [f"The {name} model sees {'x'.join(map(str, shape))}." for name, shape in found.inputs.items()]
    parts.append("\n".join([*lines, *found.notes, *(f"Saved {path}" for path in found.saved)]))
    count = len(found.problems)
    verdict = f"{count:,} problem{'s' * (count > 1)}:" if count else "No problems."
    parts.append("\n".join([verdict, *summarise(found.problems)]))
    return Output(asdict(found), "\n\n".join(filter(None, parts)), failed=bool(count))


@main.command
@click.option("--clear", is_flag=True, help="Delete the cached clips, and nothing else.")
def cache(clear: bool) -> Output:
    """Show where the clip cache is and how large, or clear it.

    Set ACTIONTK_CACHE to a folder to move it, or to "off".
    """
    from actiontk.loading.cache_folder import cache_folder, cache_usage
    from actiontk.loading.cache_limit import cache_limit

    folder = cache_folder()
    clips, total = cache_usage(folder, clear) if folder else (0, 0)
    content = f"{clips:,} clips ({size(total)})"
    text = f"Deleted {content} from {folder}." if clear else f"{folder} holds {content}."
    if folder and not clear:
        text = f"The limit is {size(cache_limit(folder))} (ACTIONTK_CACHE_LIMIT).\n{text}"
    value = {"folder": folder and str(folder), "clips": clips, "bytes": total, "cleared": clear}
    return Output(value, text if folder else "The cache is off, since ACTIONTK_CACHE is 'off'.")


def _counts_table(counts: Mapping[str, Mapping[str, int]]) -> str:
    totals = {split: sum(row[split] for row in counts.values()) for split in next(iter(counts.values()), {})}
    splits = [split for split, total in totals.items() if total]
    rows = [*counts.items(), ("(all)", totals)]
    return table(["class", *splits], [[name, *(f"{row[split]:,}" for split in splits)] for name, row in rows])
