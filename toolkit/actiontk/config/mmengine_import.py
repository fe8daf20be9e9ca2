"""The first import of mmengine, which can fail for reasons that have nothing to do with a config."""

import importlib
import pickle
import time

_ATTEMPTS = 20
_PAUSE_SECONDS = 0.1


def prepare_mmengine() -> None:
    """Import the libraries on which mmengine's own import would stumble."""
    importlib.import_module("actiontk.data.opencv")  # It says what to install if OpenCV cannot load.
    # yapf's first import writes a cache in place, so a process that starts with another may read half of it.
    for _ in range(_ATTEMPTS):
        try:
            importlib.import_module("yapf")
            return
        except (EOFError, pickle.UnpicklingError):
            time.sleep(_PAUSE_SECONDS)
