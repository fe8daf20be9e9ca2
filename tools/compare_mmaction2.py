"""Time actiontk and MMAction2 side by side, on the same synthetic inputs.

Each runs in a process of its own, and they take turns. The peer is installed into its own environment, with
the same torch. Run nothing else meanwhile.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import click
import torch
from comparison.inputs import write_all

from actiontk.cli.tables import table

PEER_NEEDS = ["mmengine==0.10.7", "mmcv-lite==2.1.0", "decord", "einops", "scipy", "importlib_metadata"]
TOLERANCE = 1e-4

Figures = dict[str, float]
Options = dict[str, Any]


class Row(NamedTuple):
    """A task with its options. The baseline is the peer, unless ``baseline`` gives other options of ours."""

    title: str
    task: str
    options: Options
    baseline: Options | None = None
    only_ours: Options | None = None


def rows(data: Path, device: str, workers: int) -> Iterator[Row]:
    """Yield what is compared."""
    on = {"device": device}
    videos = 8 if device == "cuda" else 2
    skeleton = {"model": "STGCN", "data": str(data / "skeletons"), "batch": 16}
    large, small = ({"model": "SlowFast", "data": str(data / n), "batch": videos} for n in ("1080p", "256p"))
    for title, options in [("ST-GCN epoch", skeleton), ("SlowFast epoch from 1080p", large)]:
        for suffix, first in [("", False), (", first, with a cold cache", True)]:
            yield Row(title + suffix, "epoch", options | on | {"workers": workers, "first": first})
    for title, model, batch, train in [
        ("ST-GCN inference, batch 16", "STGCN", 16, False),
        ("ST-GCN inference, batch 1", "STGCN", 1, False),
        ("ST-GCN training step", "STGCN", 16, True),
        ("ST-GCN++ training step", "STGCNPlusPlus", 16, True),
        ("SlowFast training step", "SlowFast", videos, True),
        ("SlowFast inference", "SlowFast", videos, False),
    ]:
        yield Row(title, "step", on | {"model": model, "batch": batch, "train": train})
    for model, batch in [("STGCN", 16), ("SlowFast", videos)] * (device == "cpu"):
        options = on | {"model": model, "batch": batch, "train": True}
        yield Row(f"{model} training step, ours in bf16", "step", options, None, {"precision": "bf16"})
    dilated = on | {"model": "DilatedSlowFast", "batch": videos, "train": True}
    yield Row("DilatedSlowFast step, against our SlowFast", "step", dilated, {"model": "SlowFast"})
    for frames in (100, 300):
        options = on | {"frames": frames, "plain": False}
        yield Row(f"Non-local block, {frames} frames, against mmcv", "non_local", options, {"plain": True})
    for title, form in [("DenseNet3D step", "fast"), ("DenseNet3D step, memory option", "lean")]:
        options = on | {"form": form, "depth": 20, "growth_rate": 12}
        yield Row(f"{title}, against plain", "densenet", options, {"form": "plain"})
    for title, options in [
        ("Video loader, 1080p", large),
        ("Video loader, 256p", small),
        ("Skeleton loader", skeleton),
    ]:
        yield Row(title, "loader", options | {"workers": 0})
    parsing = {"data": skeleton["data"], "plain": False}
    yield Row("Reading .skeleton files, against line by line", "parse", parsing, {"plain": True})


class Side:
    """A process that runs tasks."""

    def __init__(self, process: "subprocess.Popen[str]", log: Path) -> None:
        self._process, self._log = process, log

    def __call__(self, task: str, options: Options) -> Figures:
        """Run a task once, and return its figures."""
        assert self._process.stdin and self._process.stdout
        print(json.dumps([task, options]), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise click.ClickException(f"{task} failed:\n{self._log.read_text()[-3000:]}")
        return dict(json.loads(answer))


@contextmanager
def started(python: Path, module: str, log: Path) -> Iterator[Side]:
    """Start a side, and end it afterwards."""
    pipes: Options = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "text": True,
        "cwd": Path(__file__).parent,
    }
    with (
        log.open("w") as errors,
        subprocess.Popen([python, "-m", f"comparison.{module}"], stderr=errors, **pipes) as process,
    ):
        yield Side(process, log)


def install_peer(folder: Path) -> Path:
    """Make the peer's environment unless it is there, and return its Python."""
    python = folder.absolute() / "bin" / "python"
    if not any(folder.glob("lib/*/site-packages/mmaction")):
        venv.create(folder, with_pip=True)
        install = [str(python), "-m", "pip", "install", "--quiet"]
        same_torch = f"torch=={torch.__version__.partition('+')[0]}"
        subprocess.run([*install, same_torch, *PEER_NEEDS], check=True, stdout=sys.stderr)
        subprocess.run([*install, "--no-deps", "mmaction2==1.2.0"], check=True, stdout=sys.stderr)
    return python


def compare(row: Row, ours: Side, baseline: Side, repeats: int) -> Options:
    """Run both sides in turn, once to warm up and then ``repeats`` times."""
    turns = [
        (
            baseline(row.task, row.options | (row.baseline or {})),
            ours(row.task, row.options | (row.only_ours or {})),
        )
        for _ in range(repeats + 1)
    ][1:]
    result: Options = {"work": row.title}
    for side, runs in zip(("baseline", "ours"), zip(*turns, strict=True), strict=True):
        times = [run["seconds"] for run in runs]
        result[side] = runs[0] | {"seconds": statistics.median(times), "min": min(times), "max": max(times)}
    return result | {"ratio": result["baseline"]["seconds"] / result["ours"]["seconds"]}


def describe(result: Options, best_rate: float) -> list[str]:
    """Format a row of the table."""
    baseline, ours = result["baseline"], result["ours"]
    times = [f"{side['seconds']:.3g} ({side['min']:.3g}-{side['max']:.3g})" for side in (baseline, ours)]
    note = ""
    if "bytes" in ours:
        note = f"peak {ours['bytes'] / 1e6:,.0f} MB against {baseline['bytes'] / 1e6:,.0f} MB"
    elif "flops" in ours:
        note = f"{ours['flops'] / ours['seconds'] / best_rate:.0%} of the best convolution rate"
    return [result["work"], *times, f"{result['ratio']:.2f}x", note]


@click.command(help=__doc__)
@click.option(
    "--peer", type=Path, default="work_dirs/mmaction2-env", show_default=True, help="Its environment."
)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
@click.option("--workers", default=2, show_default=True, help="Loader workers in the epochs, on both sides.")
@click.option("--repeats", type=click.IntRange(1), default=5, show_default=True)
@click.option(
    "--only", default="", help="Run only the rows whose title has a match of this regular expression."
)
@click.option("--output", type=click.File("w"), help="Also write the figures as JSON.")
def main(peer: Path, device: str, workers: int, repeats: int, only: str, output: Any) -> None:
    """Run the comparison."""
    peer_python, python = install_peer(peer), Path(sys.executable)
    with tempfile.TemporaryDirectory() as scratch:
        write_all(data := Path(scratch))
        with (
            started(python, "our_side", data / "ours.log") as ours,
            started(peer_python, "peer_side", data / "peer.log") as theirs,
        ):
            agreement = {}
            for model, folder in [("STGCN", "skeletons"), ("SlowFast", "256p")]:
                if re.search(only, f"{model} agreement", re.IGNORECASE):
                    options = {"model": model, "data": str(data / folder), "checkpoint": "peer.pth"}
                    theirs("reference", options)
                    agreement[model] = ours("agreement", options)
            trials = [ours("best_convolution", {"device": device}) for _ in range(8)]
            best_rate = max(trial["flops"] / trial["seconds"] for trial in trials)
            results = []
            for row in rows(data, device, workers):
                if re.search(only, row.title, re.IGNORECASE):
                    fresh = started(python, "our_side", data / "baseline.log")
                    with fresh if row.baseline else nullcontext(theirs) as baseline:
                        results.append(compare(row, ours, baseline, repeats))
                    click.echo("  ".join(describe(results[-1], best_rate)), err=True)
    if output:
        json.dump(
            {"best_convolution_flops": best_rate, "agreement": agreement, "rows": results}, output, indent=2
        )
    header = ["work", "baseline s (range)", "actiontk s (range)", "ratio", ""]
    click.echo(table(header, [describe(result, best_rate) for result in results]))
    click.echo(f"\nBest convolution rate: {best_rate / 1e9:,.0f} GFLOP/s, {torch.get_num_threads()} threads.")
    for model, found in agreement.items():
        click.echo(
            f"{model}: logits that span {found['spread']:.2g} differ by at most {found['difference']:.1g}."
        )
    if any(not found["difference"] <= TOLERANCE for found in agreement.values()):
        raise click.ClickException(f"With the peer's weights, our logits differ by more than {TOLERANCE}.")


if __name__ == "__main__":
    main()
