"""Another toolkit's weights, read one by one, so that a refusal can name the first that does not fit."""

import re
from collections.abc import Mapping, Sequence

import torch

Weights = Mapping[str, torch.Tensor]

_NORM_FIELDS = ("weight", "bias", "running_mean", "running_var")


class Translation:
    """Reads the other toolkit's weights, and collects them under our names in ``ours``.

    A weight that is missing or has another shape raises ``ValueError``.
    """

    def __init__(self, theirs: Weights) -> None:
        self.theirs = theirs
        self.ours: dict[str, torch.Tensor] = {}
        self._read: set[str] = set()

    def shape(self, name: str, axes: int) -> torch.Size:
        """Return the shape of a weight that must have this many axes."""
        if name not in self.theirs:
            raise ValueError(f"it has no {name}")
        shape = self.theirs[name].shape
        if len(shape) != axes or 0 in shape:
            raise ValueError(f"{name} has the shape {tuple(shape)}, where {axes} axes are needed")
        return shape

    def count(self, prefix: str) -> int:
        """Return how many numbered modules follow a prefix, and at least 1."""
        matches = (re.match(rf"{re.escape(prefix)}\.(\d+)\.", name) for name in self.theirs)
        return max(1, len({match[1] for match in matches if match}))

    def take(self, name: str, *shape: int) -> torch.Tensor:
        """Return a weight that must have this shape."""
        found = tuple(self.shape(name, len(shape)))
        if found != shape:
            raise ValueError(f"{name} has the shape {found}, where {shape} is needed")
        self._read.add(name)
        return self.theirs[name]

    def conv(self, name: str, *shape: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Return a convolution's weight, and its bias or else zeros."""
        weight = self.take(f"{name}.weight", *shape)
        if f"{name}.bias" not in self.theirs:
            return weight, torch.zeros(shape[0])
        return weight, self.take(f"{name}.bias", shape[0])

    def norm(self, target: str, sources: Mapping[str, int], bias: torch.Tensor | None = None) -> None:
        """Join batch norms, each given with its channels, into one of ours.

        ``bias`` is what the convolution before them adds. Ours have none, so it is taken off the mean.
        """
        for field in _NORM_FIELDS:
            parts = [self.take(f"{name}.{field}", channels) for name, channels in sources.items()]
            self.ours[f"{target}.{field}"] = torch.cat(parts)
        if bias is not None:
            self.ours[f"{target}.running_mean"] -= bias
        self.ours[f"{target}.num_batches_tracked"] = torch.tensor(0)

    def conv_norm(self, target: str, conv: str, norm: str, shape: Sequence[int]) -> None:
        """Translate a convolution of this shape and its batch norm into a ``ConvNorm``."""
        self.ours[f"{target}.conv.weight"], bias = self.conv(conv, *shape)
        self.norm(f"{target}.norm", {norm: shape[0]}, bias)

    def classifier(self, channels: int) -> int:
        """Translate the head's linear layer, and return the number of classes."""
        name = "cls_head.fc" if "cls_head.fc.weight" in self.theirs else "cls_head.fc_cls"
        classes = self.shape(f"{name}.weight", 2)[0]
        self.ours["cls_head.classifier.weight"] = self.take(f"{name}.weight", classes, channels)
        self.ours["cls_head.classifier.bias"] = self.take(f"{name}.bias", classes)
        return classes

    def require_all_read(self) -> None:
        """Refuse weights that the model would ignore."""
        for name in self.theirs:
            if name not in self._read and not name.endswith("num_batches_tracked"):
                raise ValueError(f"there is no place for {name}")
