"""Plain-text tables."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_NUMBER = re.compile(r"[\d.,%-]*")


def printable(text: str) -> str:
    """Return users' text so that a terminal shows any control characters in it, and does not obey them."""
    return text if text.isprintable() else repr(text)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Align columns; numbers go to the right."""
    cells = [[printable(cell) for cell in row] for row in [header, *rows]]
    columns = []
    for column in zip(*cells, strict=True):
        align = str.rjust if all(map(_NUMBER.fullmatch, column[1:])) else str.ljust
        columns.append([align(cell, max(map(len, column))) for cell in column])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def results_table(metrics: Mapping[str, Any]) -> str:
    """Tabulate each stream and the fused result."""
    rows = list(metrics["streams"].items())
    if "fusion" in metrics:
        rows.append((f"fused ({metrics['fusion']['type']})", metrics["result"]))
    keys = [key for key, value in metrics["result"].items() if isinstance(value, float) and key != "top1_std"]
    titles = [re.sub(r"^top(\d+)$", r"top-\1", key).replace("mean_class", "mean class") for key in keys]
    cells = []
    for name, row in rows:
        low, high = row["top1_interval"]
        figures = [_figure(key, row.get(key)) for key in keys]
        cells.append([name, *figures, f"{row['clips']:,}", f"{100 * low:.1f}-{high:.1%}"])
    return table(["stream", *titles, "clips", "top-1's 95% interval"], cells)


def _figure(key: str, value: float | None) -> str:
    """Show an accuracy as a percentage, and any other metric's figure as it is."""
    if value is None:
        return "-"
    return f"{value:.1%}" if re.fullmatch(r"top\d+|mean_class", key) else f"{value:.4g}"


def timeline_table(timeline: Mapping[str, Any]) -> str:
    """Tabulate the figures of the test recordings' timelines."""
    titles = {
        "f1_10": "F1@10",
        "f1_25": "F1@25",
        "f1_50": "F1@50",
        "edit": "edit",
        "frame_accuracy": "frames",
    }
    shares = [f"{timeline[key]:.1%}" for key in titles]
    counts = [f"{timeline['false_alarms_per_hour']:,.1f}", f"{timeline['recordings']:,}"]
    return table(
        ["", *titles.values(), "false alarms an hour", "recordings"], [["timeline", *shares, *counts]]
    )


def per_class_table(result: Mapping[str, Any]) -> str:
    """Tabulate each class of one set of metrics."""
    keys = ("precision", "recall", "f1", "average_precision")
    return table(
        ["class", "precision", "recall", "F1", "AP", "clips"],
        [
            [name, *(f"{row[key]:.1%}" for key in keys), f"{row['clips']:,}"]
            for name, row in result["per_class"].items()
        ],
    )


def matrix_table(cells: Sequence[Mapping[str, Any]]) -> str:
    """Tabulate models against data sets. A number in a cell refers to the reason why it cannot work."""
    reasons = dict.fromkeys(cell["reason"] for cell in cells if not cell["possible"])
    numbers = {reason: number for number, reason in enumerate(reasons, 1)}
    rows: dict[tuple[str, str], list[str]] = {}
    for cell in cells:
        mark = "yes" if cell["possible"] else f"no [{numbers[cell['reason']]}]"
        rows.setdefault((cell["backbone"], cell["head"]), []).append(mark)
    datasets = dict.fromkeys(cell["dataset"] for cell in cells)
    grid = table(["backbone", "head", *datasets], [[*model, *marks] for model, marks in rows.items()])
    notes = "\n".join(f"[{number}] {reason}" for reason, number in numbers.items())
    return f"{grid}\n\n{notes}".rstrip()
