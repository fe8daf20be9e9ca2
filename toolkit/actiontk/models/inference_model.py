"""A trained recogniser as prediction and export use it: from views to probabilities and embeddings."""

import torch
from torch import nn

from actiontk.models.base import Head
from actiontk.models.recognizer import Recognizer

_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)


class InferenceModel(nn.Module):
    """Gives each view's probabilities, and its embedding: the features that reach the head's classifier.

    The classifier is the head's last linear or convolutional layer that has an output for each class. For a
    head that calls no such layer, the embedding is the backbone's maps, averaged over their positions.
    """

    def __init__(self, model: Recognizer, num_classes: int) -> None:
        super().__init__()
        self.model = model
        self.num_classes = num_classes

    def forward(self, views: torch.Tensor, *hints: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return float32 probabilities and embeddings, a row of each for each view."""
        model = self.model
        x = model.backbone.normalize(views)
        with model.autocast(x.device):
            logits, features = self._run_head(model.cls_head, model.backbone(x, *hints))
        pooled = [item.float().reshape(views.shape[0], -1, item.shape[-1]).mean(1) for item in features]
        return model.task.activate(logits.float()), torch.cat(pooled, dim=1)

    def _run_head(
        self, head: Head, maps: tuple[torch.Tensor, ...]
    ) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """Return the logits, and the tensors that make up the embedding, with their channels last."""
        features = [item.movedim(1, -1) for item in maps]

        def keep_input(layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
            features[:] = [inputs[0] if isinstance(layer, nn.Linear) else inputs[0].movedim(1, -1)]

        layers = [layer for layer in head.modules() if _outputs(layer) == self.num_classes]
        hooks = [layer.register_forward_pre_hook(keep_input) for layer in layers]
        try:
            return head(maps), features
        finally:
            for hook in hooks:
                hook.remove()


def _outputs(layer: nn.Module) -> int | None:
    if isinstance(layer, nn.Linear):
        return layer.out_features
    return layer.out_channels if isinstance(layer, _CONVOLUTIONS) else None
