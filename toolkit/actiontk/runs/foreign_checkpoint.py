"""Read another toolkit's checkpoint, and the config inside it, as data."""

from collections.abc import Mapping
from pathlib import Path

import torch

from actiontk.config.literals import Config
from actiontk.errors import DataError
from actiontk.runs.foreign_config import parse_config
from actiontk.runs.tensor_file import load_tensors

# mmengine saves its logs beside the weights, as objects of these. They are skipped.
_LOG_OBJECTS = ("mmengine.", "numpy.", "builtins.getattr")


def read_foreign(path: Path) -> tuple[dict[str, torch.Tensor], Config]:
    """Return a checkpoint's weights, and its config if it has one."""
    content = load_tensors(path, skip=lambda name: name.startswith(_LOG_OBJECTS))
    weights = content.get("state_dict", content) if isinstance(content, Mapping) else None
    if not isinstance(weights, Mapping):
        raise DataError(f"{path} holds no named weights.")
    if "format_version" in content:
        raise DataError(f"{path} is an actiontk checkpoint already.")
    tensors = {
        str(name).removeprefix("module."): value.detach().float()
        for name, value in weights.items()
        if isinstance(value, torch.Tensor)
    }
    match content.get("meta"):
        case {"cfg": str(text)} | {"config": str(text)}:
            try:
                return tensors, parse_config(text)
            except SyntaxError:  # mmengine writes an object that was in the config as its repr.
                pass
            except ValueError as error:
                raise DataError(f"The config inside {path} cannot be read: {error}.") from error
    return tensors, {}
