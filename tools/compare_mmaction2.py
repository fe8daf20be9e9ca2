"""Time actiontk and MMAction2 side by side, on the same synthetic inputs.

Each runs in a process of its own, and they take turns. The peer is installed into a folder of its own, and
uses the same torch. Run nothing else meanwhile.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click
import torch
from comparison.inputs import write_inputs
from comparison.rows import Options, Row, agreements, rows

from actiontk.cli.tables import table

# MMAction2 refuses a later mmcv. It shares our torch, mmengine and numpy.
PEER_PACKAGES = ["mmaction2==1.2.0", "mmcv-lite==2.1.0", "decord", "einops", "importlib_metadata", "zipp"]
TOLERANCE = 1e-4
# The setting that actiontk's commands make in their own process.
OUR_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}

Figures = dict[str, float]


class Side:
    """A process that runs tasks."""

    def __init__(self, process: "subprocess.Popen[str]", log: Path) -> None:
        self._process, self._log = process, log

    def __call__(self, task: str, options: Options) -> Figures:
        """Run a task once, and return its figures."""
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):  # The process has ended, and its log says why.
            os.write(self._process.stdin.fileno(), f"{json.dumps([task, options])}\n".encode())
        answer = self._process.stdout.readline()
        if not answer:
            raise click.ClickException(f"{task} failed:\n{self._log.read_text()[-3000:]}")
        return dict(json.loads(answer))


@contextmanager
def started(peer: Path | None, log: Path, our_allocator: bool = False) -> Iterator[Side]:
    """Start the side of the peer in that folder, or else ours, and end it afterwards."""
    module, environment = "comparison.our_side", os.environ | (OUR_ALLOCATOR if our_allocator else {})
    if peer:
        module = "comparison.peer_side"
        paths = [str(peer.absolute()), os.environ.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    pipes: Options = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "text": True,
        "cwd": Path(__file__).parent,
        "env": environment,
    }
    with (
        log.open("w") as errors,
        subprocess.Popen([sys.executable, "-m", module], stderr=errors, **pipes) as process,
    ):
        yield Side(process, log)


def install_peer(folder: Path) -> None:
    """Install the peer into a folder, unless it is there."""
    if not (folder / "mmaction").exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", str(folder)]
        subprocess.run([*install, *PEER_PACKAGES], check=True, stdout=sys.stderr)


def compare(row: Row, ours: Side, baseline: Side, repeats: int) -> Options:
    """Run both sides in turn, once to warm up and then ``repeats`` times."""
    turns = []
    for _ in range(repeats + 1):
        theirs = baseline(row.task, row.options | (row.baseline or {}))
        turns.append((theirs, ours(row.task, row.options | (row.only_ours or {}))))
    result: Options = {"work": row.title}
    for side, runs in zip(("baseline", "ours"), zip(*turns[1:], strict=True), strict=True):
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
@click.option("--peer", type=Path, default="work_dirs/mmaction2", show_default=True, help="Its packages.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
@click.option("--workers", default=2, show_default=True, help="Loader workers in the epochs, on both sides.")
@click.option("--repeats", type=click.IntRange(1), default=5, show_default=True)
@click.option(
    "--only", default="", help="Run only the rows whose title has a match of this regular expression."
)
@click.option("--output", type=click.File("w"), help="Also write the figures as JSON.")
def main(peer: Path, device: str, workers: int, repeats: int, only: str, output: Any) -> None:
    """Run the comparison."""
    install_peer(peer)
    agreement, results, best_rate = {}, [], 0.0
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch)
        checks = [row for row in agreements(data) if re.search(only, row.title, re.IGNORECASE)]
        timed = [row for row in rows(data, device, workers) if re.search(only, row.title, re.IGNORECASE)]
        if not checks and not timed:
            raise click.UsageError(f"No row's title matches {only!r}.")
        for folder in {row.options["data"] for row in checks + timed if "data" in row.options}:
            write_inputs(Path(folder))
        with started(None, data / "ours.log", our_allocator=True) as ours:
            with started(peer, data / "peer.log") as theirs:
                for number, row in enumerate(checks):
                    checkpoint = {"checkpoint": f"peer{number}.pth"}
                    theirs("reference", row.options | checkpoint)
                    agreement[row.title] = ours("agreement", {"data": row.options["data"]} | checkpoint)
            if timed:
                trials = [ours("best_convolution", {"device": device}) for _ in range(8)]
                best_rate = max(trial["flops"] / trial["seconds"] for trial in trials)
            for row in timed:
                side = None if row.baseline else peer
                with started(side, data / "baseline.log", row.same_allocator) as baseline:
                    results.append(compare(row, ours, baseline, repeats))
                click.echo("  ".join(describe(results[-1], best_rate)), err=True)
    if output:
        json.dump(
            {"best_convolution_flops": best_rate, "agreement": agreement, "rows": results}, output, indent=2
        )
    if results:
        header = ["work", "baseline s (range)", "actiontk s (range)", "ratio", ""]
        click.echo(table(header, [describe(result, best_rate) for result in results]))
        click.echo(
            f"\nBest convolution rate: {best_rate / 1e9:,.0f} GFLOP/s, {torch.get_num_threads()} threads."
        )
    for title, found in agreement.items():
        click.echo(
            f"{title}: logits that span {found['spread']:.2g} differ by at most {found['difference']:.1g}."
        )
    if any(not found["difference"] <= TOLERANCE for found in agreement.values()):
        raise click.ClickException(f"With the peer's weights, our logits differ by more than {TOLERANCE}.")


if __name__ == "__main__":
    main()
