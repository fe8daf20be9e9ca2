"""The shapes of a clip as a model receives it, and of the feature maps that a backbone makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from actiontk.data.clips import Clip
from actiontk.data.layouts import Layout


@dataclass(frozen=True)
class MapShape:
    """A feature map's channels, and its size along the backbone's axes."""

    channels: int
    size: tuple[int, ...]


@dataclass(frozen=True)
class InputSpec:
    """What the pipeline gives a model: one clip's array, and its layout if it is a skeleton."""

    shape: tuple[int, ...]
    dtype: str
    layout: Layout | None

    @staticmethod
    def of(clip: Clip) -> "InputSpec":
        """Describe a clip that has been through a pipeline."""
        array = clip.to_array()
        return InputSpec(array.shape, array.dtype.name, getattr(clip, "layout", None))

    def to_plain(self) -> dict[str, Any]:
        """Return plain values, for a checkpoint."""
        return {"shape": list(self.shape), "dtype": self.dtype, "layout": self.layout and self.layout.json}

    @staticmethod
    def from_plain(values: Mapping[str, Any]) -> "InputSpec":
        """Read what ``to_plain`` wrote."""
        layout = Layout.from_json(values["layout"]) if values["layout"] else None
        return InputSpec(tuple(values["shape"]), values["dtype"], layout)

    def __str__(self) -> str:
        return "x".join(map(str, self.shape))
