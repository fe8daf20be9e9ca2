"""``benchmark``."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

import actiontk
from actiontk.cli.app import Output, cfg_options, main
from actiontk.cli.tables import table
from actiontk.cli.train import batch_size, data_root, device


@main.command
@click.argument("subjects", metavar="CONFIG_OR_NAME...", nargs=-1, required=True)
@data_root
@batch_size
@device
@click.option(
    "--seconds", type=click.FloatRange(0, 600), default=1, show_default=True, help="Time for each figure."
)
@cfg_options
def benchmark(subjects: Sequence[str], **options: Any) -> Output:
    """Measure the size and speed of configs, backbones, heads or data sets. It needs no data.

    With data it also times the loader, and says whether the loader or the model limits training.
    """
    results = actiontk.benchmark(subjects, **options)
    rows = [
        {
            "name": result.name,
            "input": "x".join(map(str, result.input)),
            "classes": str(result.classes),
            "parameters": f"{result.parameters:,}",
            "GFLOPs": f"{result.flops / 1e9:,.2f}",
            "latency ms": f"{result.latency_seconds * 1e3:,.1f}",
            "batch": str(result.batch_size),
            "infer /s": f"{result.inference_rate:,.1f}",
            "train /s": f"{result.training_rate:,.1f}",
            "peak MB": f"{result.peak_bytes / 1e6:,.0f}",
            "GPU GB": f"{result.gpu_bytes / 1e9:,.1f}",
            "precision": result.precision,
            "loader /s": f"{result.loader_rate:,.1f}" if result.loader_rate else "",
            "limit": result.limit or "",
        }
        for result in results
    ]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    text = table(columns, [[row[column] for column in columns] for row in rows])
    return Output(list(map(asdict, results)), f"{text}\n\nOn {results[0].device}. Rates are clips a second.")
