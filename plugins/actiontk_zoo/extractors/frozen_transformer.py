"""The network behind ``PretrainedFeatures``, from pixels to pooled tokens."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from actiontk.utils import to_onnx
from actiontk_zoo.layers.hub_architecture import read_architecture
from actiontk_zoo.layers.hub_transformer import HubTransformer

_BAND_CENTRES = (0.2, 0.4, 0.6, 0.8)  # From the top, as shares of the picture's height.
_BAND_DEVIATION = 0.125


class FrozenTransformer(nn.Module):
    """Standardises pixels as its model expects, and pools each step's tokens into six.

    They are the summary, the mean of all patches, and the patches around four places down the middle of
    the picture. In a crop of a person, those hold the body from head to foot and little of the background.

    Attributes:
        side: The side of the pictures that it takes.
        window: The number of frames that it takes at once.
    """

    mean: torch.Tensor
    std: torch.Tensor
    regions: torch.Tensor

    def __init__(self, name: str, size: int | None) -> None:
        super().__init__()
        architecture = read_architecture(name)
        self.transformer = HubTransformer(architecture, pretrained=True)
        self.register_buffer("mean", 255 * torch.tensor(architecture["mean"]))
        self.register_buffer("std", 255 * torch.tensor(architecture["std"]))
        self.window = self.transformer.frames
        self.side = self.transformer.size
        if size is not None and self.transformer.family.any_size:
            self.side = max(round(size / self.transformer.patch), 1) * self.transformer.patch
        self.register_buffer("regions", _regions(self.side // self.transformer.patch))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        """Map uint8 batch x window x side x side x 3 to batch x steps x 6 x channels."""
        summary, grid = self.transformer(((pixels.float() - self.mean) / self.std).movedim(-1, 2))
        return torch.cat([summary.unsqueeze(2), self.regions @ grid.flatten(2, 3)], dim=2)

    def embed(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Run ``forward`` on an array."""
        with torch.inference_mode():
            return np.asarray(self(torch.from_numpy(pixels).to(self.mean.device)).cpu().numpy())

    def to_onnx(self) -> bytes:
        """Return ``forward`` as the content of an ONNX file."""
        example = torch.zeros(2, self.window, self.side, self.side, 3, dtype=torch.uint8)
        return to_onnx(self, example.to(self.mean.device), {0: "batch"}, ("pixels", "features"))


def _regions(cells: int) -> torch.Tensor:
    """Return each patch's weight in the mean and in each band: 5 x patches."""
    places = (torch.arange(cells) + 0.5) / cells

    def near(centre: float) -> torch.Tensor:
        return torch.softmax(-(((places - centre) / _BAND_DEVIATION) ** 2) / 2, dim=0)

    bands = [torch.outer(near(centre), near(0.5)).flatten() for centre in _BAND_CENTRES]
    return torch.stack([torch.full((cells**2,), 1 / cells**2), *bands])
