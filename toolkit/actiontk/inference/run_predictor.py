"""A predictor from a run's checkpoints."""

import torch

from actiontk.config.stream_parts import build_extractor
from actiontk.evaluation.novelty import KnownClips
from actiontk.evaluation.stored_fusion import restore_fusion
from actiontk.inference.predictor import Predictor
from actiontk.inference.stream import Stream
from actiontk.inference.torch_network import TorchNetwork
from actiontk.loading.extraction import Extraction
from actiontk.runs.run import Run
from actiontk.runs.work_dir import WorkDir


def load_run(run: Run, device: torch.device) -> Predictor:
    """Build each stream's model on a device, with the run's fusion."""
    streams = {}
    for name, checkpoint in run.checkpoints.items():
        extractor = build_extractor(checkpoint.meta.config)
        extraction = Extraction(extractor, str(device)) if extractor else None
        streams[name] = Stream(checkpoint.meta, TorchNetwork(checkpoint, device), extraction)
    stored = run.stored_fusion()
    return Predictor(streams, restore_fusion(stored) if stored else None, _known_clips(run))


def _known_clips(run: Run) -> KnownClips | None:
    """Read what the run kept of its training clips, if its checkpoints are still in its folder."""
    name, checkpoint = next(iter(run.checkpoints.items()))
    if checkpoint.path.parent.name != name:
        return None
    known_clips = KnownClips.load(WorkDir(checkpoint.path.parent.parent).known_clips)
    if known_clips is None or run.experiment.fusion:
        return known_clips
    return known_clips.only(name)
