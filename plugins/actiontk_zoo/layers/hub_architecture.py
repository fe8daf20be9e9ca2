"""What a model in the format of ``transformers`` is, as its JSON files say. This imports no torch."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from actiontk import DataError
from actiontk_zoo.hub import model_file


class Family(NamedTuple):
    """How to use the models of one ``model_type``.

    Attributes:
        model_class: The name of the class in ``transformers``.
        frames_key: The config's key for the number of frames that it takes at once; None for an image model.
        any_size: It takes pictures of another size than it was trained on.
        class_token: Its first token sums up the input.
        preprocessor: The file with the mean and the deviation of its pixels.
    """

    model_class: str
    frames_key: str | None = None
    any_size: bool = True
    class_token: bool = True
    preprocessor: str = "preprocessor_config.json"


FAMILIES = {
    "dinov2": Family("Dinov2Model"),
    "dinov2_with_registers": Family("Dinov2WithRegistersModel"),
    "vit": Family("ViTModel"),
    "clip": Family("CLIPVisionModel"),
    "clip_vision_model": Family("CLIPVisionModel"),
    "videomae": Family("VideoMAEModel", "num_frames", any_size=False, class_token=False),
    "timesformer": Family("TimesformerModel", "num_frames", any_size=False),
    "vjepa2": Family(
        "VJEPA2Model", "frames_per_clip", class_token=False, preprocessor="video_preprocessor_config.json"
    ),
}


def model_files(name: str) -> tuple[Path, Path, Path]:
    """Find or download a model's config, its preprocessor's config and its weights."""
    try:
        config = model_file(name, "config.json")
    except DataError as error:
        raise DataError(f"{error} Put preprocessor_config.json and model.safetensors beside it.") from error
    return config, model_file(name, family_of(_read_json(config), name).preprocessor), model_file(name)


def read_architecture(name: str) -> dict[str, Any]:
    """Return, as plain values, all that is needed to build a model without its files."""
    config = _read_json(model_file(name, "config.json"))
    path = model_file(name, family_of(config, name).preprocessor)
    preprocessor = _read_json(path)
    statistics = {key: preprocessor.get(f"image_{key}") for key in ("mean", "std")}
    for key, values in statistics.items():
        if not (isinstance(values, list) and len(values) == 3):
            raise DataError(f"{path} must give image_{key} as three numbers, not {values!r}.")
    vision = config.get("vision_config", config)  # CLIP's config also describes a text model.
    settings = {key: value for key, value in vision.items() if isinstance(value, int | float | str | list)}
    return {"name": name, "model_type": config["model_type"], **statistics, "settings": settings}


def family_of(config: dict[str, Any], name: str) -> Family:
    """Return the family that a config or an architecture names."""
    model_type = str(config.get("model_type"))
    if model_type not in FAMILIES:
        raise DataError(f"{name} is a model of type {model_type!r}. These work: {', '.join(FAMILIES)}.")
    return FAMILIES[model_type]


def _read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise DataError(f"{path} cannot be read as JSON: {error}") from error
    if not isinstance(content, dict):
        raise DataError(f"{path} must hold a JSON object.")
    return content
