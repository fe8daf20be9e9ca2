"""The geometry of the charts. The template turns it into SVG."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from actiontk.evaluation.metrics import RECALL_LEVELS, Metrics
from actiontk.report.runs import History

_SHADES = 16
_NAMED_CURVES = 4
_CURVES = {"loss": "Training loss", "val_top1": "Validation top-1", "lr": "Learning rate"}


class Line(NamedTuple):
    """A series. ``style`` is a class in the style sheet; a ``faint`` line stays out of the legend."""

    name: str
    style: str
    points: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Axis:
    """A scale from zero to its last tick."""

    title: str
    ticks: Sequence[float]
    format: str = "g"

    @property
    def labels(self) -> list[str]:
        """The ticks as text."""
        return [format(tick, self.format) for tick in self.ticks]

    @staticmethod
    def up_to(title: str, highest: float, smallest_step: float = 0) -> "Axis":
        """Return an axis with a few round ticks that reach ``highest``."""
        rough = max(highest / 6, smallest_step) or 1
        decade = 10.0 ** math.floor(math.log10(rough))
        step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= rough)
        return Axis(title, [step * index for index in range(max(1, math.ceil(highest / step - 1e-9)) + 1)])

    @staticmethod
    def percent(title: str) -> "Axis":
        """Return an axis from 0 to 100%."""
        return Axis(title, (0, 0.25, 0.5, 0.75, 1), ".0%")


class Chart(NamedTuple):
    """Lines over two axes."""

    x: Axis
    y: Axis
    lines: Sequence[Line]


def colour(index: int) -> str:
    """Return the style of a series: six colours, and then the same again in dashes."""
    return f"series{index % 6}" + " dashed" * (index // 6 % 2)


def label_hues(recordings: Iterable[Mapping[str, Any]]) -> dict[str, int]:
    """Spread the labels of some recordings' segments evenly around the colour wheel."""
    labels = sorted({part["label"] for own in recordings for part in (*own["true"], *own["predicted"])})
    return {label: (210 + 360 * index // len(labels)) % 360 for index, label in enumerate(labels)}


def training_charts(histories: Mapping[str, History]) -> list[Chart]:
    """Plot each quantity that some history has, with a line for each history."""
    charts = []
    for key, title in _CURVES.items():
        lines = []
        for index, (name, rows) in enumerate(histories.items()):
            points = [(row["epoch"], row[key]) for row in rows if math.isfinite(row.get(key, math.nan))]
            if points:
                lines.append(Line(name, colour(index), points))
        if lines:
            epochs, highest = np.concatenate([line.points for line in lines]).max(0)
            y = Axis.percent(title) if key == "val_top1" else Axis.up_to(title, highest)
            charts.append(Chart(Axis.up_to("Epoch", epochs, smallest_step=1), y, lines))
    return charts


def recall_points(precisions: Iterable[float]) -> list[tuple[float, float]]:
    """Pair a ``pr_curve`` with its levels of recall."""
    return list(zip(RECALL_LEVELS.tolist(), precisions, strict=True))


def hardest_classes(metrics: Metrics) -> list[str]:
    """Return the few classes with the lowest average precision. A perfect class is never among them."""
    precisions = {name: row["average_precision"] for name, row in metrics["per_class"].items()}
    imperfect = [name for name, precision in precisions.items() if round(precision, 3) < 1]
    return sorted(imperfect, key=precisions.__getitem__)[:_NAMED_CURVES]


def precision_recall_chart(metrics: Metrics) -> Chart:
    """Plot every class and their mean, with the hardest classes in colour and on top."""
    curves = {name: row["pr_curve"] for name, row in metrics["per_class"].items()}
    hardest = hardest_classes(metrics)
    lines = [Line(name, "faint", recall_points(curves[name])) for name in curves if name not in hardest]
    lines += [Line(name, colour(rank), recall_points(curves[name])) for rank, name in enumerate(hardest)]
    lines.append(Line("mean of all classes", "strong", recall_points(np.mean([*curves.values()], 0))))
    return Chart(Axis.percent("Recall"), Axis.percent("Precision"), lines)


def shaded_cells(confusion: Sequence[Sequence[int]]) -> list[tuple[bool, float, str]]:
    """Return the matrix as a few SVG paths: whether on the diagonal, the opacity, and the squares.

    One path for each shade keeps the page small however many classes there are. Opacity is the square root
    of a cell's share of its row, so that rare mistakes can be seen.
    """
    counts = np.array(confusion)
    shades = np.ceil(np.sqrt(counts / counts.sum(1, keepdims=True).clip(1)) * _SHADES) / _SHADES
    paths = defaultdict(list)
    for row, column in np.argwhere(counts).tolist():
        paths[row == column, float(shades[row, column])].append(f"M{column} {row}h1v1h-1z")
    return [(right, opacity, "".join(squares)) for (right, opacity), squares in paths.items()]
