"""Check the CUDA path: the GPU tests, agreement with the CPU, extractors, training and the benchmarks.

Run it from a checkout. It downloads the extractors' models.
Each part runs even if another fails, and the figures are written as JSON.
"""

import json
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch

import actiontk
from actiontk.apis.benchmark.subjects import experiment_for
from actiontk.config.experiment import ConfigLike
from actiontk.config.stream_spec import StreamSpec
from actiontk.loading.extraction import Extraction
from actiontk.models.build import blank_batch, build_recognizer

TOLERANCE = 0.02  # Of the largest logit or feature. Convolutions on a GPU use TF32.
SMALL_CARD_BYTES = 15e9  # About what a 16 GB card leaves to a program.
PAPER_CONFIGS = ("sv_gcn_ntu_cv", "densenet3d_spp_ucf101", "resnet3d_ntu_cv")  # They need the most memory.


@dataclass(frozen=True)
class Options:
    """What to check, and where."""

    device: str
    backbones: list[str]
    videos: Path | None


def tests(options: Options) -> dict[str, Any]:
    """Run the tests that are marked as needing a GPU."""
    command = [sys.executable, "-m", "pytest", "-q", "-m", "gpu"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    return {"passed": done.returncode == 0, "output": done.stdout[-4000:]}


@torch.no_grad()
def agreement(options: Options) -> dict[str, Any]:
    """Compare each backbone's logits on the device with the CPU's, in fp32."""
    differences = {}
    for name in options.backbones:
        (config,) = experiment_for(name, {}).streams.values()
        input_spec = StreamSpec(config).dry_run()
        model = build_recognizer(config["model"], input_spec, 60).eval()
        for weight in model.parameters():
            if weight.ndim <= 1:  # Residual branches start switched off.
                weight.uniform_(0.1, 0.5)
        clips = blank_batch(input_spec, 2)
        expected = model(clips.normal_() if clips.is_floating_point() else clips.random_())
        found = model.to(options.device)(clips.to(options.device)).cpu()
        differences[name] = float((found - expected).abs().max() / expected.abs().max())
    return {"passed": all(value <= TOLERANCE for value in differences.values()), "differences": differences}


def extractors(options: Options) -> dict[str, Any]:
    """Compare what each extractor of video gives on the device with the CPU's result."""
    video = _sample_video(options)
    differences = {}
    for name in actiontk.EXTRACTORS.names():
        extractor = actiontk.EXTRACTORS.build({"type": name})
        if isinstance(video, extractor.accepts):
            expected = Extraction(extractor, "cpu").apply(video, {}).to_array()
            found = Extraction(extractor, options.device).apply(video, {}).to_array()
            differences[name] = float(np.abs(found - expected).max() / (np.abs(expected).max() or 1))
    return {"passed": all(value <= TOLERANCE for value in differences.values()), "differences": differences}


def _sample_video(options: Options) -> actiontk.Clip:
    if options.videos:
        files = (path for path in options.videos.rglob("*") if path.suffix.lower() in actiontk.VIDEO_SUFFIXES)
        return actiontk.VideoFile(min(files)).read()
    figures = actiontk.DATASETS.build({"type": "StickFigures", "sizes": [160]})
    return figures.splits({"video"}).test[0].sources["video"].read()


def demo(options: Options) -> dict[str, Any]:
    """Train the demo, at the default precision and in fp16."""
    runs = {name: _train("sv_gcn_demo", options, {"precision": name}) for name in ("auto", "fp16")}
    return {"passed": all(run["fused"] >= 0.9 for run in runs.values()), **runs}


def video_default(options: Options) -> dict[str, Any]:
    """Train the default for video, on the given videos or else on synthetic ones."""
    figures = {"type": "StickFigures", "train_clips": 8, "test_clips": 4, "sizes": [160]}
    run = _train(options.videos or {"_base_": ["default_video"], "dataset": figures}, options, {})
    return {"passed": run["fused"] >= 1.5 / run["classes"], **run}


def _train(config: ConfigLike, options: Options, overrides: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        result = actiontk.train(config, work_dir=scratch, device=options.device, cfg_options=overrides)
    streams = {name: own["top1"] for name, own in result.metrics["streams"].items()}
    return {
        "fused": result.metrics["result"]["top1"],
        "streams": streams,
        "classes": len(result.scores.classes),
    }


def small_card(options: Options) -> dict[str, Any]:
    """Step the largest configs in fp16 within a 16 GB card's memory."""
    if options.device == "cpu":
        return {"passed": None}
    total = torch.cuda.get_device_properties(options.device).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, SMALL_CARD_BYTES / total))
    try:
        return _measure(PAPER_CONFIGS, options, ["fp16"])
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def benchmarks(options: Options) -> dict[str, Any]:
    """Measure each backbone at its default size, in each precision."""
    return _measure(options.backbones, options, ["bf16", "fp16", "fp32"])


def _measure(subjects: Sequence[str], options: Options, precisions: list[str]) -> dict[str, Any]:
    rows = [
        asdict(result)
        for precision in precisions
        for result in actiontk.benchmark(
            subjects, device=options.device, cfg_options={"precision": precision}
        )
    ]
    return {"passed": all(row["training_rate"] > 0 for row in rows), "rows": rows}


PARTS = {
    part.__name__: part
    for part in (tests, agreement, extractors, demo, video_default, small_card, benchmarks)
}
OUTCOMES = {True: "passed", False: "FAILED", None: "skipped"}


@click.command(help=__doc__)
@click.option("--output", type=Path, default="gpu_check.json", show_default=True)
@click.option("--device", default="cuda", show_default=True, help="cpu tries the script itself.")
@click.option("--backbone", "backbones", multiple=True, help="By default, all that are installed.")
@click.option("--videos", type=Path, help="A folder with a folder of videos for each class, such as JHMDB's.")
@click.option("--part", "parts", multiple=True, type=click.Choice(list(PARTS)), help="By default, all.")
def main(
    output: Path, device: str, backbones: tuple[str, ...], videos: Path | None, parts: tuple[str, ...]
) -> None:
    """Run the parts."""
    if device != "cpu" and not torch.cuda.is_available():
        raise click.ClickException(f"torch {torch.__version__} sees no GPU.")
    name = "CPU" if device == "cpu" else torch.cuda.get_device_name(device)
    report: dict[str, Any] = {"device": name, "torch": torch.__version__}
    options = Options(device, list(backbones) or actiontk.BACKBONES.names(), videos)
    outcomes = []
    for part in parts or PARTS:
        start = time.perf_counter()
        try:
            result = PARTS[part](options)
        except Exception:
            result = {"passed": False, "output": traceback.format_exc()}
        report[part] = result | {"seconds": round(time.perf_counter() - start, 1)}
        output.write_text(json.dumps(report, indent=2))
        outcomes.append(result["passed"])
        click.echo(f"{part}: {OUTCOMES[result['passed']]}")
    sys.exit(False in outcomes)


if __name__ == "__main__":
    main()
