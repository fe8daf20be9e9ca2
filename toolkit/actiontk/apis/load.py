"""Load a trained model, from a run or from a bundle."""

import importlib.util

from actiontk.errors import ConfigError, DataError
from actiontk.files import PathLike
from actiontk.inference.bundle import Bundle
from actiontk.inference.live_address import local_path
from actiontk.inference.predictor import Predictor


def load(run: PathLike, *, device: str | None = None, stream: str | None = None) -> Predictor:
    """Load a trained model. It needs neither its config file nor its training data.

    Args:
        run: A work directory, a stream's folder, a checkpoint, or a bundle that ``export`` wrote.
        device: ``cpu``, ``cuda`` or ``cuda:N``. By default, CUDA where there is one.
            A bundle runs on the CPU.
        stream: Use only this stream.
    """
    bundle = Bundle(local_path(run))
    if bundle.manifest.is_file():
        if device not in (None, "auto", "cpu"):
            raise ConfigError(
                f"A bundle runs on the CPU. For the device {device}, load the run that it came from."
            )
        return bundle.load(stream)
    if not importlib.util.find_spec("torch"):
        raise DataError(
            f"{run} is not a bundle, and a run needs torch. Export it as a bundle, or install torch."
        )
    from actiontk.inference.run_predictor import load_run  # Only here, since it imports torch.
    from actiontk.models.device import select_device
    from actiontk.runs.run import Run

    return load_run(Run.open(run, stream), select_device(device))
