"""Start a video ResNet from the weights of an image ResNet, named as in timm and torchvision."""

import pickle
import re
from pathlib import Path

import torch

from actiontk import DataError
from actiontk_zoo.layers.resnet import ResNet

_IMAGE_NAMES = {
    r"0\.conv\.conv": lambda: "conv1",
    r"0\.conv\.norm": lambda: "bn1",
    r"(\d)\.(\d+)\.convs\.(\d)\.conv": lambda stage, block, n: f"layer{stage}.{block}.conv{int(n) + 1}",
    r"(\d)\.(\d+)\.convs\.(\d)\.norm": lambda stage, block, n: f"layer{stage}.{block}.bn{int(n) + 1}",
    r"(\d)\.(\d+)\.shortcut\.conv": lambda stage, block: f"layer{stage}.{block}.downsample.0",
    r"(\d)\.(\d+)\.shortcut\.norm": lambda stage, block: f"layer{stage}.{block}.downsample.1",
}


@torch.no_grad()
def load_imagenet(resnet: ResNet, source: str) -> None:
    """Copy weights from a Hugging Face repository or a file, so that each frame is treated as an image.

    A kernel goes into the middle frame of its span. Other frames, and lateral channels, start at zero.
    """
    stored = _read(source)
    for name, own in resnet.state_dict().items():
        module, _, field = name.rpartition(".")
        if field == "num_batches_tracked":
            continue
        image_name = f"{_image_name(module)}.{field}"
        value = stored.get(image_name)
        if value is None and module.startswith("1.0.shortcut"):  # Only lateral channels make it necessary.
            if own.ndim == 5:
                own.copy_(torch.eye(*own.shape[:2])[..., None, None, None])
            continue
        target = own
        if own.ndim == 5 and isinstance(value, torch.Tensor) and value.ndim == 4:
            target = own.zero_()[:, : value.shape[1], own.shape[2] // 2]
        if not isinstance(value, torch.Tensor) or value.shape != target.shape:
            raise DataError(
                f"{source} is not a ResNet of this depth and width: it has no {image_name} of shape"
                f" {tuple(target.shape)}. Change the backbone's options, or its pretrained weights."
            )
        target.copy_(value)


def _image_name(module: str) -> str:
    matches = ((re.fullmatch(pattern, module), name) for pattern, name in _IMAGE_NAMES.items())
    return next(str(name(*match.groups())) for match, name in matches if match)  # type: ignore[operator]


def _read(source: str) -> dict[str, object]:
    import safetensors.torch

    path = Path(source).expanduser()
    if not path.exists() and path.suffix not in (".safetensors", ".pth", ".pt", ".bin"):
        path = _download(source)
    if path.is_dir():
        path /= "model.safetensors"
    try:
        if path.suffix == ".safetensors":
            return dict(safetensors.torch.load_file(path))
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except pickle.UnpicklingError as error:
        raise DataError(f"{path} is refused: it is not plain weights, and could run code.") from error
    except (OSError, RuntimeError, EOFError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise DataError(f"{path} cannot be read as weights: {error}") from error


def _download(repository: str) -> Path:
    import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(repository, "model.safetensors")
        found = cached if isinstance(cached, str) else None
        return Path(found or huggingface_hub.hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # The hub's errors have no common base.
        raise DataError(
            f"The ImageNet weights {repository!r} are neither a file nor downloadable"
            f" ({type(error).__name__}).\nFetch model.safetensors from that Hugging Face repository and pass"
            " --cfg-options model.backbone.pretrained=FILE, or pretrained=None to start from scratch."
            " With several streams, begin the key with streams.NAME."
        ) from error
