"""An object detector from ``transformers``, as a source of people's boxes."""

import json
from pathlib import Path
from typing import Any

from actiontk import DataError, Frame
from actiontk.utils import some
from actiontk_zoo.extractors.blazepose.region import Box
from actiontk_zoo.hub import model_file

_FILES = ("model.safetensors", "config.json", "preprocessor_config.json")
_MIN_SCORE = 0.5
_PERSON = ("person", "people", "pedestrian", "human")
_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


def detector_files(name: str) -> list[Path]:
    """Find or download the files of a detector, given as a Hugging Face repository or a folder."""
    return [model_file(name, filename) for filename in _FILES]


class ObjectDetector:
    """Returns the boxes of the people in a frame."""

    def __init__(self, name: str, device: str) -> None:
        folder = detector_files(name)[0].parent
        try:
            self._processor, model = _load(folder)
        except Exception as error:  # The library's errors have no common base.
            cause = " ".join(str(error).split())[:300]
            raise DataError(f"{name} cannot be loaded as an object detector: {cause}") from error
        self._model = model.to(device).eval()
        self._classes = [index for index, label in model.config.id2label.items() if label.lower() in _PERSON]
        if not self._classes:
            raise DataError(f"The detector {name} has no class named 'person'.")

    def __call__(self, frame: Frame) -> list[Box]:
        """Detect the people in an RGB frame."""
        import torch

        inputs = self._processor(frame.copy(), input_data_format="channels_last", return_tensors="pt")
        with torch.inference_mode():
            outputs = self._model(**inputs.to(self._model.device))
        (found,) = self._processor.post_process_object_detection(
            outputs, threshold=_MIN_SCORE, target_sizes=[frame.shape[:2]]
        )
        detections = zip(found["labels"].tolist(), found["boxes"].tolist(), strict=True)
        return [tuple(box) for label, box in detections if label in self._classes]


def _load(folder: Path) -> tuple[Any, Any]:
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    from actiontk_zoo.layers.hub_transformer import quiet_transformers

    options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    with quiet_transformers():
        processor = AutoImageProcessor.from_pretrained(folder, **options)
        model, report = AutoModelForObjectDetection.from_pretrained(
            folder, use_safetensors=True, output_loading_info=True, **options, **_without_timm(folder)
        )
    if report["missing_keys"]:
        raise ValueError(f"its weights lack {some(sorted(report['missing_keys']))}.")
    return processor, model


def _without_timm(folder: Path) -> dict[str, Any]:
    """Return options that load the original DETR's ResNet as the same network from ``transformers``.

    Its files ask for ``timm``, which needs a ``torchvision`` that was built for the installed torch.
    """
    from transformers import DetrConfig, ResNetConfig

    config = json.loads((folder / "config.json").read_bytes())
    depths = _RESNET_DEPTHS.get(config.get("backbone"))
    if config.get("model_type") != "detr" or not depths or config.get("dilation"):
        return {}
    backbone = ResNetConfig.from_dict({"depths": depths, "out_indices": [1, 2, 3, 4]})
    config |= {"backbone": None, "backbone_kwargs": None, "backbone_config": backbone}
    config |= {"use_timm_backbone": False, "use_pretrained_backbone": False}

    names = {r"model\.conv1": "model.embedder.embedder.convolution"}
    names[r"model\.bn1"] = "model.embedder.embedder.normalization"
    parts = {r"downsample\.0": "shortcut.convolution", r"downsample\.1": "shortcut.normalization"}
    for layer in range(3):
        parts[f"conv{layer + 1}"] = f"layer.{layer}.convolution"
        parts[f"bn{layer + 1}"] = f"layer.{layer}.normalization"
    for stage in range(4):
        for old, new in parts.items():
            names[rf"layer{stage + 1}\.(\d+)\.{old}"] = rf"encoder.stages.{stage}.layers.\1.{new}"
    return {"config": DetrConfig(**config), "key_mapping": names}
