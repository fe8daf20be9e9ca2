"""Tiny random models, saved as ``transformers`` saves real ones."""

import json

import torch

MEAN, STD = [0.3, 0.5, 0.7], [0.2, 0.3, 0.4]
_SMALL = dict(hidden_size=24, num_hidden_layers=2, num_attention_heads=2, patch_size=8)
_IMAGE = _SMALL | dict(image_size=32, intermediate_size=24)
_TEXT = dict(hidden_size=8, num_hidden_layers=1, num_attention_heads=2, intermediate_size=8)
_PREDICTOR = dict(pred_hidden_size=24, pred_num_hidden_layers=1, pred_num_attention_heads=2)
# The classes that each family is published as, most with a classifier or another tower that we do not use.
MODELS = {
    "dinov2": ("Dinov2Model", _SMALL | dict(image_size=32)),
    "dinov2_with_registers": ("Dinov2WithRegistersModel", _SMALL | dict(image_size=32)),
    "vit": ("ViTForImageClassification", _IMAGE),
    "clip": ("CLIPModel", dict(vision_config=_IMAGE, text_config=_TEXT)),
    "videomae": ("VideoMAEForVideoClassification", _IMAGE | dict(num_frames=4)),
    "timesformer": ("TimesformerForVideoClassification", _IMAGE | dict(num_frames=4)),
    "vjepa2": ("VJEPA2Model", _SMALL | _PREDICTOR | dict(crop_size=32, frames_per_clip=4)),
}


def save_tiny_model(family, folder):
    """Write a model's files, and return the model."""
    import transformers

    name, settings = MODELS[family]
    model_class = getattr(transformers, name)
    torch.manual_seed(0)
    model = model_class(model_class.config_class(**settings)).eval()
    model.save_pretrained(folder)
    preprocessor = "video_preprocessor_config.json" if family == "vjepa2" else "preprocessor_config.json"
    (folder / preprocessor).write_text(json.dumps({"image_mean": MEAN, "image_std": STD}))
    return model
