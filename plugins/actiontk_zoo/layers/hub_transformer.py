"""Image and video transformers from the ``transformers`` library, behind one interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from actiontk import DataError
from actiontk_zoo.hub import model_file
from actiontk_zoo.layers.hub_architecture import family_of


class HubTransformer(nn.Module):
    """Turns frames into a summary and a grid of tokens for each time step.

    Args:
        architecture: What ``read_architecture`` returns.
        pretrained: Load the model's weights, instead of starting from random ones.

    Attributes:
        patch: The side of a patch, in pixels.
        size: The side of the pictures that the model was trained on.
        frames: How many frames it was trained to take at once.
    """

    def __init__(self, architecture: dict[str, Any], pretrained: bool) -> None:
        import transformers

        super().__init__()
        name = architecture["name"]
        self.family = family_of(architecture, name)
        model_class = getattr(transformers, self.family.model_class)
        # A config can also name other weights, or code to download. Only the model's own settings are used.
        own = set(model_class.config_class().to_dict()) - set(transformers.PretrainedConfig().to_dict())
        settings = {key: value for key, value in architecture["settings"].items() if key in own}
        config = model_class.config_class(**settings)
        options = {"add_pooling_layer": False} if self.family.model_class == "ViTModel" else {}
        model = _load(model_class, config, options, name) if pretrained else model_class(config, **options)
        self.model: Any = model.encoder if self.family.model_class == "VJEPA2Model" else model
        for key, weight in self.model.named_parameters():
            if key.endswith("mask_token"):  # Only pretraining uses it.
                weight.requires_grad_(False)
        self.patch: int = config.patch_size
        self.size: int = getattr(config, "crop_size", None) or config.image_size
        self.frames: int = getattr(config, self.family.frames_key) if self.family.frames_key else 1
        self._frames_in_token: int = getattr(config, "tubelet_size", 1)

    def layers_by_depth(self) -> list[nn.Module]:
        """Return the embeddings and then each block."""
        blocks = next(module for module in self.model.modules() if isinstance(module, nn.ModuleList))
        embeddings = next(module for key, module in self.model.named_modules() if key.endswith("embeddings"))
        return [embeddings, *blocks]

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Map batch x time x 3 x height x width, standardised, to two tensors.

        They are batch x steps x channels, and batch x steps x rows x columns x channels. The summary is the
        class token, or the maximum over the grid where there is none.
        """
        batch, time, _, height, width = x.shape
        steps, rows, columns = time // self._frames_in_token, height // self.patch, width // self.patch
        if self.family.frames_key is None:
            resizes = self.family.model_class in ("ViTModel", "CLIPVisionModel")
            output = self.model(x.flatten(0, 1), **({"interpolate_pos_encoding": True} if resizes else {}))
            tokens = output.last_hidden_state
            grid = tokens[:, -rows * columns :].unflatten(0, (batch, time)).unflatten(2, (rows, columns))
            if self.family.model_class == "CLIPVisionModel":  # It normalises only its class token.
                return output.pooler_output.unflatten(0, (batch, time)), _normalized(grid)
            return tokens[:, 0].unflatten(0, (batch, time)), grid
        tokens = self.model(x).last_hidden_state
        if self.family.class_token:  # TimeSformer, whose tokens run through time fastest.
            grid = tokens[:, 1:].unflatten(1, (rows, columns, steps)).movedim(3, 1)
            return tokens[:, :1].expand(-1, steps, -1), grid
        grid = _normalized(tokens.unflatten(1, (steps, rows, columns)))
        return grid.amax((2, 3)), grid


def _normalized(tokens: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(tokens, tokens.shape[-1:])


def _load(model_class: Any, config: Any, options: dict[str, Any], name: str) -> Any:
    """Build the model from its safetensors file. The library is given no name, so it opens nothing itself."""
    import safetensors.torch

    path = model_file(name)
    try:
        stored = safetensors.torch.load_file(path)
        with quiet_transformers():
            model, report = model_class.from_pretrained(
                None,
                config=config,
                state_dict=stored,
                dtype=torch.float32,
                output_loading_info=True,
                **options,
            )
    except (OSError, RuntimeError, ValueError, safetensors.SafetensorError) as error:
        raise DataError(
            f"{path} cannot be read as the weights that config.json describes: {error}"
        ) from error
    missing = sorted(key for key in report["missing_keys"] if not key.startswith("predictor."))
    if missing:
        raise DataError(f"{path} lacks {len(missing)} of the model's weights, such as {missing[0]}.")
    return model


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide the library's progress bar, and its list of the weights that only a classifier needs."""
    from transformers.utils import logging

    library: Any = logging
    verbosity, had_bar = library.get_verbosity(), library.is_progress_bar_enabled()
    library.set_verbosity_error()
    library.disable_progress_bar()
    try:
        yield
    finally:
        library.set_verbosity(verbosity)
        if had_bar:
            library.enable_progress_bar()
