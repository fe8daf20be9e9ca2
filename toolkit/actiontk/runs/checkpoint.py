"""The checkpoint format: tensors and plain values only, so that loading never runs code."""

import io
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from actiontk.config.config_file import custom_imports
from actiontk.errors import DataError, PluginError, RunError, some
from actiontk.files import atomic_write
from actiontk.models.recognizer import Recognizer
from actiontk.plugins.discovery import discover
from actiontk.runs.model_meta import ModelMeta
from actiontk.runs.tensor_file import load_tensors

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint that has been read."""

    path: Path
    meta: ModelMeta
    content: dict[str, Any]

    @property
    def info(self) -> dict[str, Any]:
        """The meta's values, and the progress of training."""
        return dict(self.content["meta"])

    @property
    def version(self) -> int:
        """The version of the format in which it was saved."""
        return int(self.content["format_version"])

    @staticmethod
    def load(path: Path) -> "Checkpoint":
        """Read a checkpoint, refusing any that holds more than data."""
        content = load_tensors(path)
        match content:
            case {"format_version": int(found)} if found > FORMAT_VERSION:
                raise DataError(
                    f"{path} was written by a newer actiontk (format {found}); upgrade to read it."
                )
            case {"format_version": int(), "state_dict": dict(), "meta": dict(values)}:
                with suppress(KeyError, TypeError, ValueError):
                    return Checkpoint(path, ModelMeta.from_plain(values), content)
        raise DataError(f"{path} is not an actiontk checkpoint.")

    def require_plugins(self) -> None:
        """Say what to install or import. A checkpoint never gets to import a module itself."""
        installed = {entry.distribution for entry in discover().entries}
        for distribution, used in self.info.get("plugins", {}).items():
            if distribution not in installed:
                raise PluginError(
                    f"{self.path} needs the plugin {distribution} (it was made with {used}). Install it."
                )
        for module in custom_imports(self.meta.config):
            if module not in sys.modules:
                raise PluginError(
                    f"{self.path} needs the module {module!r}. If you trust it, import it first:"
                    " on the command line, with actiontk --import MODULE ..."
                )

    def misfits(self, module: nn.Module, part: str = "") -> list[str]:
        """Name the weights that are missing, spare or of another shape."""
        stored, needed = (
            {name: getattr(value, "shape", None) for name, value in weights.items()}
            for weights in (self._weights(part), module.state_dict())
        )
        return [name for name in needed | stored if stored.get(name, False) != needed.get(name, False)]

    def load_into(self, module: nn.Module, part: str = "") -> None:
        """Copy the weights into a model, or those of a ``part`` such as ``backbone`` into that, strictly."""
        if wrong := self.misfits(module, part):
            raise DataError(
                f"The weights in {self.path} do not fit this {part or 'model'}: they differ in {some(wrong)}."
            )
        module.load_state_dict(self._weights(part))

    def _weights(self, part: str) -> dict[str, Any]:
        prefix, weights = part and f"{part}.", self.content["state_dict"]
        return {name.removeprefix(prefix): weights[name] for name in weights if name.startswith(prefix)}

    def build(self) -> Recognizer:
        """Build the model with these weights."""
        model = self.meta.build()
        self.load_into(model)
        return model


def save_checkpoint(content: Mapping[str, Any], path: Path) -> None:
    """Write a checkpoint atomically."""
    buffer = io.BytesIO()  # Writing straight to a file, torch hides the cause of a failure.
    torch.save({"format_version": FORMAT_VERSION, **content}, buffer)
    buffer.seek(0)
    if objects := torch.serialization.get_unsafe_globals_in_checkpoint(buffer):
        raise RunError(f"{path} could never be loaded, since it would hold more than data: {some(objects)}.")
    with atomic_write(path) as file:
        file.write(buffer.getbuffer())
