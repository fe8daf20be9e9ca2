"""Check the CUDA path: the GPU tests, agreement with the CPU, the demo and the benchmarks.

Run it from a checkout. Each part runs even if another fails, and the figures are written as JSON.
"""

import json
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import torch

import actiontk
from actiontk.apis.benchmark.subjects import experiment_for
from actiontk.config.stream_spec import StreamSpec
from actiontk.models.build import blank_batch, build_recognizer

TOLERANCE = 0.02  # Of the largest logit. Convolutions on a GPU use TF32.


def tests(device: str, backbones: list[str]) -> dict[str, Any]:
    """Run the tests that are marked as needing a GPU."""
    command = [sys.executable, "-m", "pytest", "-q", "-m", "gpu"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    return {"passed": done.returncode == 0, "output": done.stdout[-4000:]}


@torch.no_grad()
def agreement(device: str, backbones: list[str]) -> dict[str, Any]:
    """Compare each backbone's logits on the device with the CPU's, in fp32."""
    differences = {}
    for name in backbones:
        (config,) = experiment_for(name, {}).streams.values()
        input_spec = StreamSpec(config).dry_run()
        model = build_recognizer(config["model"], input_spec, 60).eval()
        for weight in model.parameters():
            if weight.ndim <= 1:  # Residual branches start switched off.
                weight.uniform_(0.1, 0.5)
        clips = blank_batch(input_spec, 2)
        expected = model(clips.normal_() if clips.is_floating_point() else clips.random_())
        found = model.to(device)(clips.to(device)).cpu()
        differences[name] = float((found - expected).abs().max() / expected.abs().max())
    return {"passed": all(value <= TOLERANCE for value in differences.values()), "differences": differences}


def demo(device: str, backbones: list[str]) -> dict[str, Any]:
    """Train the demo."""
    with tempfile.TemporaryDirectory() as scratch:
        metrics = actiontk.train("sv_gcn_demo", work_dir=scratch, device=device).metrics
    streams = {name: own["top1"] for name, own in metrics["streams"].items()}
    return {
        "passed": metrics["result"]["top1"] >= 0.9,
        "fused": metrics["result"]["top1"],
        "streams": streams,
    }


def benchmarks(device: str, backbones: list[str]) -> dict[str, Any]:
    """Measure each backbone at its default size, in both precisions."""
    rows = [
        asdict(result)
        for precision in ("bf16", "fp32")
        for result in actiontk.benchmark(backbones, device=device, cfg_options={"precision": precision})
    ]
    return {"passed": all(row["training_rate"] > 0 for row in rows), "rows": rows}


@click.command(help=__doc__)
@click.option("--output", type=Path, default="gpu_check.json", show_default=True)
@click.option("--device", default="cuda", show_default=True, help="cpu tries the script itself.")
@click.option("--backbone", "backbones", multiple=True, help="By default, all that are installed.")
def main(output: Path, device: str, backbones: tuple[str, ...]) -> None:
    """Run every part."""
    if device != "cpu" and not torch.cuda.is_available():
        raise click.ClickException(f"torch {torch.__version__} sees no GPU.")
    name = "CPU" if device == "cpu" else torch.cuda.get_device_name(device)
    report: dict[str, Any] = {"device": name, "torch": torch.__version__}
    parts: list[Callable[[str, list[str]], dict[str, Any]]] = [tests, agreement, demo, benchmarks]
    for part in parts:
        start = time.perf_counter()
        try:
            result = part(device, list(backbones) or actiontk.BACKBONES.names())
        except Exception:
            result = {"passed": False, "output": traceback.format_exc()}
        report[part.__name__] = result | {"seconds": round(time.perf_counter() - start, 1)}
        output.write_text(json.dumps(report, indent=2))
        click.echo(f"{part.__name__}: {'passed' if result['passed'] else 'FAILED'}")
    sys.exit(not all(report[part.__name__]["passed"] for part in parts))


if __name__ == "__main__":
    main()
