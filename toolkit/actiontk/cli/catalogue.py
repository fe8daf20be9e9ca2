"""``list`` and ``info``: what is installed. Neither runs any plugin's code."""

from collections import Counter
from dataclasses import asdict

import click

from actiontk.cli.app import Output, main
from actiontk.cli.tables import table
from actiontk.console import logger
from actiontk.errors import PluginError, suggest
from actiontk.plugins import describe
from actiontk.plugins.discovery import KINDS, OWN_DISTRIBUTION, PLURALS, Entry, discover, source_file

_SELECTIONS = {"models": describe.MODEL_KINDS} | {plural: (kind,) for kind, plural in PLURALS.items()}
# Where a config names each kind. A reader is not named, since it is asked about each file.
_USES = {
    "backbone": "model = dict(backbone={})",
    "head": "model = dict(cls_head={})",
    "dataset": "dataset = {}",
    "transform": "train_pipeline = [..., {}]",
    "fusion": "fusion = {}",
    "extractor": "extractor = {}",
    "loss": "model = dict(loss={})",
    "metric": "test_evaluator = [{}]",
}


@main.command("list")
@click.argument("what", required=False, type=click.Choice([*_SELECTIONS, "plugins"], case_sensitive=False))
def list_(what: str | None) -> Output:
    """List what is installed, and by whom."""
    catalogue = discover()
    for problem in catalogue.problems:
        logger.info(problem)
    if what == "plugins":
        rows = _distributions()
    else:
        rows = [
            _row(entry) for kind in _SELECTIONS.get(what or "", KINDS) for entry in catalogue.of_kind(kind)
        ]
    columns = (
        ["name", "version", "summary"] if what == "plugins" else ["name", "kind", "distribution", "summary"]
    )
    return Output(rows, table(columns, [[row[column] for column in columns] for row in rows]))


@main.command
@click.argument("name")
def info(name: str) -> Output:
    """Show a component's description and options, or a packaged config."""
    catalogue = discover()
    found = filter(None, (catalogue.find(kind, name) for kind in KINDS))
    entry = min(found, key=lambda entry: entry.distribution != OWN_DISTRIBUTION, default=None)
    if entry is None:
        hint = suggest(name, map(catalogue.name_of, catalogue.entries))
        raise PluginError(f"Nothing named {name!r} is installed. {hint}")
    description, options, path = describe.docstring(entry), describe.options(entry), source_file(entry.module)
    article = "an" if entry.kind[0] in "aeiou" else "a"
    parts = [f"{entry.name}: {article} {entry.kind} from {entry.distribution} {entry.version}"]
    if entry.kind == "config" and path:
        parts += [str(path), path.read_text("utf-8", errors="replace").rstrip()]
    else:
        rows = [[option.name, option.type, option.default or "(required)"] for option in options]
        parts += [description, table(["option", "type", "default"], rows) if rows else "It has no options."]
    if entry.kind in _USES:
        named = f'dict(type="{catalogue.name_of(entry)}")'
        parts.append(f"In a config: {_USES[entry.kind].format(named)}")
    details = {"description": description, "options": list(map(asdict, options)), "file": path and str(path)}
    return Output(_row(entry) | details, "\n\n".join(filter(None, parts)))


def _row(entry: Entry) -> dict[str, str]:
    return {
        "name": discover().name_of(entry),
        "kind": entry.kind,
        "distribution": entry.distribution,
        "version": entry.version,
        "summary": describe.summary(entry),
    }


def _distributions() -> list[dict[str, str]]:
    offers: dict[tuple[str, str], Counter[str]] = {}
    for entry in discover().entries:
        offers.setdefault((entry.distribution, entry.version), Counter())[entry.kind] += 1
    return [
        {
            "name": name,
            "kind": "plugin",
            "distribution": name,
            "version": version,
            "summary": ", ".join(
                f"{count} {PLURALS[kind] if count > 1 else kind}" for kind, count in counts.items()
            ),
        }
        for (name, version), counts in sorted(offers.items())
    ]
