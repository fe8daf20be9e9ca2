"""A pretrained image or video transformer, as a backbone to fine-tune."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import nn

from actiontk import Backbone, Clip, Video
from actiontk_zoo.layers.hub_architecture import model_files, read_architecture
from actiontk_zoo.layers.hub_transformer import HubTransformer

_DEFAULT = "facebook/dinov2-small"
# Known here, so that commands that try every backbone, such as `doctor`, need no network.
_DEFAULT_ARCHITECTURE = {
    "name": _DEFAULT,
    "model_type": "dinov2",
    "mean": [0.485, 0.456, 0.406],
    "std": [0.229, 0.224, 0.225],
    "settings": {"hidden_size": 384, "num_attention_heads": 6, "image_size": 518, "patch_size": 14},
}


class PretrainedTransformer(Backbone):
    """DINOv2, ViT or CLIP frame by frame, or VideoMAE, V-JEPA 2 or TimeSformer. All its weights train.

    To keep it frozen, use the extractor ``PretrainedFeatures``.

    Args:
        pretrained: The model's name on Hugging Face, or its folder.
        architecture: Filled in from the model's files, so that a checkpoint does not need them.
    """

    accepts: ClassVar[type[Clip]] = Video
    recipe = "recipe_finetune"

    def __init__(self, pretrained: str = _DEFAULT, architecture: dict[str, Any] | None = None) -> None:
        super().__init__()
        self.architecture = _architecture(pretrained, architecture)
        self.transformer = HubTransformer(self.architecture, pretrained=False)
        self.mean = tuple(255 * value for value in self.architecture["mean"])
        self.std = tuple(255 * value for value in self.architecture["std"])

    @staticmethod
    def recorded_options(options: Mapping[str, Any]) -> dict[str, Any]:
        """Return the architecture."""
        return {
            "architecture": _architecture(options.get("pretrained", _DEFAULT), options.get("architecture"))
        }

    def fetch_pretrained(self) -> None:
        """Find or download the model's files."""
        model_files(self.architecture["name"])

    def load_pretrained(self) -> None:
        """Load the model's weights."""
        self.transformer.load_state_dict(HubTransformer(self.architecture, pretrained=True).state_dict())

    def layers_by_depth(self) -> Sequence[nn.Module]:
        """Return the embeddings and then each block."""
        return self.transformer.layers_by_depth()

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Return the summary of each time step, as a map of one cell, and the map of the patches."""
        transformer = self.transformer
        needed = (transformer.frames, transformer.size, transformer.size)
        if not transformer.family.any_size and tuple(x.shape[2:]) != needed:
            raise ValueError(f"this model takes {needed[0]} frames of {needed[1]}x{needed[2]} pixels")
        summary, grid = transformer(x.transpose(1, 2))
        return summary.movedim(-1, 1)[..., None, None], grid.movedim(-1, 1)


def _architecture(pretrained: str, recorded: dict[str, Any] | None) -> dict[str, Any]:
    """Return the recorded architecture, unless it is that of another model."""
    if recorded and recorded.get("name") == pretrained:
        return recorded
    return copy.deepcopy(_DEFAULT_ARCHITECTURE) if pretrained == _DEFAULT else read_architecture(pretrained)
