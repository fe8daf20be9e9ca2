"""Reading what ``torch.save`` wrote, without running any code from it."""

import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from actiontk.errors import DataError


class _StandIn:
    """Takes the place of a stored object, and keeps nothing of it."""

    def __init__(self, *args: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def load_tensors(path: Path, skip: Callable[[str], bool] | None = None) -> Any:
    """Read a file of tensors and plain values onto the CPU. Refuse one that holds other objects.

    Args:
        path: The file, in torch's zip format or in the older one.
        skip: Says, given a class's dotted name, whether its objects are to be read as inert stand-ins.
    """
    import torch  # Only here, since ``actiontk.utils`` offers this function and must not need torch.

    try:
        with path.open("rb") as file:
            is_old_format = file.read(2) == pickle.PROTO + b"\x02"
            is_archive = zipfile.is_zipfile(file)
        if not (is_archive or is_old_format):
            raise DataError(f"{path} is not a checkpoint, or is truncated.")
        named = torch.serialization.get_unsafe_globals_in_checkpoint(path) if skip and is_archive else []
        for name in sorted(named):
            if skip and not skip(name):
                raise DataError(f"{path} is refused: it holds {name}, and loading that could run code.")
        with torch.serialization.safe_globals([(_StandIn, name) for name in named]):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise DataError(
            f"{path} is refused: it holds Python objects, and loading them could run code."
        ) from error
    except (OSError, RuntimeError, EOFError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise DataError(f"{path} cannot be read as a checkpoint: {cause}.") from error
