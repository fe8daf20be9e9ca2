"""Start a video ResNet from the weights of an image ResNet, named as in timm and torchvision."""

from pathlib import Path

import torch

from actiontk import DataError
from actiontk.utils import load_tensors
from actiontk_zoo.hub import model_file
from actiontk_zoo.layers.resnet import ResNet

_WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin")


@torch.no_grad()
def load_imagenet(resnet: ResNet, source: str) -> None:
    """Copy weights from a Hugging Face repository or a file, so that each frame is treated as an image.

    A kernel goes into the middle frame of its span. Other frames, and lateral channels, start at zero.
    """
    stored = _read(find_imagenet(source))
    for name, own in resnet.state_dict().items():
        module, _, field = name.rpartition(".")
        if field == "num_batches_tracked":
            continue
        image_name = f"{_image_name(module)}.{field}"
        value = stored.get(image_name)
        if value is None and module.startswith("1.0.shortcut"):
            # An image ResNet has the identity here. Only the lateral channels make a convolution necessary.
            if own.ndim == 5:
                own.copy_(torch.eye(*own.shape[:2])[..., None, None, None])
            continue
        target = own
        if own.ndim == 5 and isinstance(value, torch.Tensor) and value.ndim == 4:
            own.zero_()
            target = own[:, : value.shape[1], own.shape[2] // 2]
        if not isinstance(value, torch.Tensor) or value.shape != target.shape:
            raise DataError(
                f"{source} is not a ResNet of this depth and width: it has no {image_name} of shape"
                f" {tuple(target.shape)}. Change the backbone's options, or its pretrained weights."
            )
        target.copy_(value)


def _image_name(module: str) -> str:
    """Return what an image ResNet calls one of our convolutions or batch norms."""
    *place, layer = module.split(".")
    kind = "conv" if layer == "conv" else "bn"
    match place:
        case [stage, block, "convs", index]:
            return f"layer{stage}.{block}.{kind}{int(index) + 1}"
        case [stage, block, "shortcut"]:
            return f"layer{stage}.{block}.downsample.{0 if layer == 'conv' else 1}"
    return f"{kind}1"  # The stem.


def find_imagenet(source: str) -> Path:
    """Return the file that ``source`` names, downloading it if need be."""
    path = Path(source).expanduser()
    if path.is_file() or path.suffix in _WEIGHT_SUFFIXES:
        return path
    try:
        return model_file(source)
    except DataError as error:
        raise DataError(
            f"{error}\nOr pass --cfg-options model.backbone.pretrained=FILE, or pretrained=None to start from"
            " scratch. With several streams, begin the key with streams.NAME."
        ) from error


def _read(path: Path) -> dict[str, object]:
    if path.suffix != ".safetensors":
        content = load_tensors(path)
        return content if isinstance(content, dict) else {}
    import safetensors.torch

    try:
        return dict(safetensors.torch.load_file(path))
    except (OSError, safetensors.SafetensorError) as error:
        raise DataError(f"{path} cannot be read as weights: {error}") from error
