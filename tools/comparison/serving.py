"""What both sides of the comparison share: they run named tasks on request, and answer with seconds."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

Work = Callable[[], object]  # May return a dict of further figures.
Task = Callable[..., Work]


def serve(*tasks: Task) -> None:
    """Answer each line of standard input. A task is set up when it is first asked for, and then repeated."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever the libraries print stays out of the answers.
    current: dict[str, Work] = {}
    for line in sys.stdin:
        if line not in current:
            current.clear()
            name, options = json.loads(line)
            torch.manual_seed(0)
            current[line] = {task.__name__: task for task in tasks}[name](**options)
        start = time.perf_counter()
        figures = current[line]()
        answer = {"seconds": time.perf_counter() - start} | (figures if isinstance(figures, dict) else {})
        print(json.dumps(answer), file=answers, flush=True)


def skeleton_batches(batch: int) -> list[torch.Tensor]:
    """Return 16 random clips in batches. As in NTU 60, where it is 11 classes of 60, 3 have two people."""
    clips = torch.randn(16, 2, 100, 25, 3, generator=torch.Generator().manual_seed(0))
    clips[3:, 1] = 0
    return list(clips.split(batch))


def video_batch(batch: int) -> torch.Tensor:
    """Return random clips: batch x 32 x 224 x 224 x 3 of uint8."""
    return torch.from_numpy(
        np.random.default_rng(0).integers(256, size=(batch, 32, 224, 224, 3), dtype=np.uint8)
    )


def finished(device: str) -> None:
    """Wait for the device."""
    if device == "cuda":
        torch.cuda.synchronize()


def listing(folder: str, suffix: str) -> list[Path]:
    """Return the files of one kind, in order."""
    return sorted(Path(folder).glob(f"*{suffix}"))
