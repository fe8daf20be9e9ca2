"""Run a table of a paper or of the docs, and print the mean and spread beside the paper's figure.

Each row is a packaged config with overrides. Each of its splits is one ``train --seeds``, in a folder of its
own. Repeat the command to continue after an interruption; finished runs are not trained again.
"""

import json
import re
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

import click
from tables import DATA_FOLDER, TABLES, Row

import actiontk
from actiontk.cli.app import cfg_options
from actiontk.cli.tables import table
from actiontk.console import duration
from actiontk.evaluation.metrics import accuracies
from actiontk.runs.work_dir import StreamDir, WorkDir


def run_row(row: Row, folder: Path, seeds: int, overrides: dict[str, Any], **flags: Any) -> list[list[str]]:
    """Train a row's runs. Return its line of the table, and one for each stream if it has several."""
    runs: dict[str, list[tuple[float, float]]] = defaultdict(list)  # Top-1 and seconds, by title.
    for number, split in enumerate(row.splits, 1):
        work_dir = folder / re.sub(r"\W+", "-", row.title.lower()).strip("-") / f"split{number}"
        options = {**row.options, **split, **overrides}
        config = row.config or flags["data_root"]
        actiontk.train(
            config, work_dir=work_dir, seed=0, seeds=seeds, resume=True, cfg_options=options, **flags
        )
        for run in WorkDir(work_dir).seeds(seeds):
            result = actiontk.Result.load(run)
            seconds = {name: _training_seconds(own) for name, own in run.streams().items()}
            runs[row.title].append((accuracies(result.scores)["top1"], sum(seconds.values())))
            for name, scores in result.streams.items() if len(seconds) > 1 else ():
                runs[f"  {name}"].append((accuracies(scores)["top1"], seconds[name]))
    return [[title, *_summary(own), row.paper if title == row.title else ""] for title, own in runs.items()]


def _training_seconds(stream: StreamDir) -> float:
    return float(sum(epoch["seconds"] for epoch in json.loads(stream.history.read_text())))


def _summary(runs: list[tuple[float, float]]) -> list[str]:
    scores = [100 * top1 for top1, _ in runs]
    spread = f"{statistics.stdev(scores):.1f}" if len(scores) > 1 else "-"
    each = " ".join(f"{score:.1f}" for score in scores)
    time = duration(statistics.mean(seconds for _, seconds in runs))
    return [f"{statistics.mean(scores):.1f}", spread, each, time]


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(TABLES)))
@click.option("--data-root", metavar="DIR", help="The data set's folder.")
@click.option("--work-dir", type=Path, default="work_dirs/reproduce", show_default=True)
@click.option("--seeds", type=click.IntRange(1), default=3, show_default=True, help="Runs for each split.")
@click.option("--only", default="", help="Run only the rows whose title has this text.")
@click.option("--epochs", type=click.IntRange(1), help="Shorten every run, to try the command.")
@click.option("--device", metavar="NAME", help="cpu, cuda or cuda:N.")
@cfg_options
def main(name: str, work_dir: Path, seeds: int, only: str, cfg_options: dict[str, Any], **flags: Any) -> Any:
    """Run a table."""
    rows = [row for row in TABLES[name] if only.lower() in row.title.lower()]
    if not rows:
        raise click.ClickException(f"No row of {name} has {only!r} in its title.")
    if not flags["data_root"] and any(row.config == DATA_FOLDER for row in rows):
        raise click.ClickException(f"{name} needs --data-root.")
    try:
        cells = [line for row in rows for line in run_row(row, work_dir / name, seeds, cfg_options, **flags)]
    except actiontk.ActionTKError as error:
        raise click.ClickException(str(error)) from error
    click.echo(table(["row", "top-1 %", "std", "runs", "training", "paper"], cells))


if __name__ == "__main__":
    main()
