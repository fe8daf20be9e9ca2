"""Read another toolkit's checkpoint, and the config inside it, as data."""

import ast
import pickle
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from actiontk.config.literals import Config, from_source
from actiontk.errors import DataError

# mmengine saves its logs beside the weights, as objects of these. Each is read as an inert stand-in.
_LOG_OBJECTS = ("mmengine.", "numpy.", "builtins.getattr")


class _StandIn:
    def __init__(self, *args: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def read_foreign(path: Path) -> tuple[dict[str, torch.Tensor], Config]:
    """Return a checkpoint's weights, and its config if it has one."""
    try:
        named = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        if others := sorted(name for name in named if not name.startswith(_LOG_OBJECTS)):
            raise DataError(f"{path} is refused: it holds {others[0]}, and loading that could run code.")
        with torch.serialization.safe_globals([(_StandIn, name) for name in named]):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, ValueError, pickle.UnpicklingError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise DataError(f"{path} cannot be read as a checkpoint: {cause}") from error
    if not isinstance(content, Mapping):
        raise DataError(f"{path} holds no named weights.")
    if "format_version" in content:
        raise DataError(f"{path} is an actiontk checkpoint already.")
    weights, meta = content.get("state_dict", content), content.get("meta") or {}
    tensors = {
        name.removeprefix("module."): value.float() if value.is_floating_point() else value
        for name, value in weights.items()
        if isinstance(value, torch.Tensor)
    }
    return tensors, _literal_parts(meta.get("cfg") or meta.get("config"))


def _literal_parts(text: Any) -> Config:
    config: Config = {}
    with suppress(SyntaxError):
        for statement in ast.parse(text if isinstance(text, str) else "").body:
            with suppress(ValueError):
                config |= from_source(ast.unparse(statement))
    return config
