"""``train``, ``test`` and ``fuse``."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import actiontk
from actiontk.cli.app import Output, cfg_options, main
from actiontk.cli.tables import per_class_table, printable, results_table, timeline_table
from actiontk.errors import some
from actiontk.files import require_new

data_root = click.option("--data-root", metavar="DIR", help="The data set's folder.")
batch_size = click.option("--batch-size", type=click.IntRange(1), help="Clips in a batch, over all GPUs.")
epochs = click.option("--epochs", type=click.IntRange(1), help="Epochs; the learning-rate schedule follows.")
device = click.option("--device", metavar="NAME", help="cpu, cuda or cuda:N.  [default: cuda if present]")
gpus = click.option(
    "--gpus", type=click.IntRange(1), default=1, metavar="N", help="Use N GPUs, or N processes on the CPU."
)
skip_bad_clips = click.option(
    "--skip-bad-clips", is_flag=True, help="Leave out clips that cannot be used, and count them."
)
per_class = click.option("--per-class", is_flag=True, help="Also print each class's figures.")


@main.command
@click.argument("config")
@click.option(
    "--work-dir", metavar="DIR", help="Where to save the run.  [default: a new folder in work_dirs]"
)
@data_root
@epochs
@batch_size
@click.option("--seed", type=click.IntRange(0), help="The random seed.")
@device
@gpus
@click.option("--resume", is_flag=True, help="Skip finished streams, and continue a partial one.")
@click.option("--load-from", metavar="RUN", help="Fine-tune a run, a stream's folder or a checkpoint.")
@click.option("--stream", metavar="NAME", help="Train only this stream.")
@click.option(
    "--folds", type=click.IntRange(2), metavar="K", help="Cross-validate by group, then train on all clips."
)
@click.option(
    "--seeds",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="Train N times, and give the mean and spread.",
)
@skip_bad_clips
@cfg_options
@per_class
def train(config: str, per_class: bool, **options: Any) -> Output:
    """Train, test and fuse the streams of CONFIG: a path, a packaged name, or a folder or CSV of clips."""
    return _run_output(actiontk.train(config, **options), per_class)


@main.command
@click.argument("run")
@click.option("--work-dir", metavar="DIR", help="A new folder in which to save the scores and metrics.")
@data_root
@batch_size
@device
@gpus
@click.option("--stream", metavar="NAME", help="Score only this stream.")
@skip_bad_clips
@cfg_options
@per_class
def test(run: str, per_class: bool, **options: Any) -> Output:
    """Score RUN, a work directory or a checkpoint, on its test split or on other data."""
    return _run_output(actiontk.test(run, **options), per_class)


@main.command
@click.argument("scores", nargs=-1, required=True)
@click.option(
    "--fusion", default="SoftmaxSum", show_default=True, metavar="NAME", help="The fusion strategy."
)
@cfg_options
@click.option(
    "--validation", multiple=True, metavar="FILE", help="Scores to fit on; give one for each stream."
)
@click.option(
    "--missing",
    type=click.Choice(["error", "drop", "partial"]),
    default="error",
    show_default=True,
    help="For clips that some streams lack: refuse, drop them, or use the streams that have them.",
)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Save the fused scores."
)
@per_class
def fuse(
    scores: Sequence[str],
    fusion: str,
    cfg_options: Mapping[str, Any],
    output: Path | None,
    per_class: bool,
    **options: Any,
) -> Output:
    """Fuse score files or runs, joined by clip id.

    Give the fusion's options as --cfg-options weights=[2,1].
    """
    if output:
        require_new(output)
    config = {"type": fusion} | {key.removeprefix("fusion."): value for key, value in cfg_options.items()}
    result = actiontk.fuse(scores, config, **options)
    if output:
        result.scores.save(output)
    metrics = result.metrics
    value = metrics["result"] | {key: metrics[key] for key in ("streams", "fusion", "caveats", "notes")}
    return Output(value, _report(metrics, per_class, output))


def _run_output(result: "actiontk.Result", per_class: bool) -> Output:
    from actiontk.engine.dist import rank

    if rank():  # Under torchrun or Slurm, the first process prints for all.
        click.get_current_context().exit(0)
    return Output(result.metrics, _report(result.metrics, per_class, result.work_dir))


def _report(metrics: Mapping[str, Any], per_class: bool, saved: Path | None) -> str:
    parts = [per_class_table(metrics["result"])] if per_class else []
    parts.append(results_table(metrics))
    for name, values in metrics.get("fusion", {}).get("fitted", {}).items():
        parts.append(f"Fitted {name}: {_in_words(values)}")
    if timeline := metrics.get("timeline"):
        parts.append(timeline_table(timeline))
    if runs := metrics.get("runs"):
        each = ", ".join(f"{run['top1']:.1%}" for run in runs)
        spread = f"{100 * metrics['result']['top1_std']:.1f} points"
        parts.append(f"Top-1 of the {len(runs)} runs: {each}. Their standard deviation is {spread}.")
    if doubted := metrics.get("likely_wrong_labels"):
        clips = some([printable(clip["id"]) for clip in doubted])
        parts.append(f"Labels to check, likeliest to be wrong first: {clips}. metrics.json has the list.")
    if metrics["caveats"]:
        parts.append("\n".join(map(printable, metrics["caveats"])))
    return "\n\n".join([*parts, f"Saved in {saved}"] if saved else parts)


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_in_words(item)}" for key, item in value.items())
    if isinstance(value, list):
        return f"[{', '.join(map(_in_words, value))}]"
    return f"{value:.3g}" if isinstance(value, float) else str(value)
