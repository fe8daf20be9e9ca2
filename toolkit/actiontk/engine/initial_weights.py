"""The weights from which training starts: fresh, pretrained, or another run's to fine-tune."""

from pathlib import Path

import torch
from mmengine.runner import set_random_seed

from actiontk.config.stream_spec import StreamSpec
from actiontk.console import logger
from actiontk.errors import ConfigError, IncompatibleError, some
from actiontk.models.base import Backbone
from actiontk.models.build import build_backbone, build_head, dry_run
from actiontk.models.recognizer import Recognizer
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.model_meta import ModelMeta
from actiontk.runs.run import read_checkpoints


def fetch_starting_weights(spec: StreamSpec) -> None:
    """Get a new stream's pretrained weights, so that a download fails before the cache has filled."""
    if spec.config.get("load_from") or spec.backbone.fetch_pretrained is Backbone.fetch_pretrained:
        return
    train_input, _ = spec.inputs()
    with torch.device("meta"):
        backbone = build_backbone(spec.config["model"], train_input)
    backbone.fetch_pretrained()


def starting_model(meta: ModelMeta) -> Recognizer:
    """Build a seeded model, with the weights of ``load_from`` or else the backbone's pretrained ones."""
    set_random_seed(meta.config["randomness"]["seed"])
    model = meta.build()
    if source := meta.config.get("load_from"):
        _fine_tune(model, meta, _source(Path(source).expanduser(), meta.stream))
    else:
        model.backbone.load_pretrained()
    return model


def _source(path: Path, stream: str) -> Checkpoint:
    checkpoints, _ = read_checkpoints(path, stream)
    if len(checkpoints) > 1:
        raise ConfigError(
            f"{path} has no stream {stream!r}. Load from the folder of one: {some([*checkpoints])}."
        )
    (checkpoint,) = checkpoints.values()
    return checkpoint


def _fine_tune(model: Recognizer, meta: ModelMeta, source: Checkpoint) -> None:
    old, new = source.meta.input.layout, meta.input.layout
    if old and new and (old.bones, old.centre, len(old)) != (new.bones, new.centre, len(new)):
        raise IncompatibleError(
            f"{source.path} reads the layout {old.name!r}, but the data has {new.name!r}."
        )
    source.load_into(model.backbone, "backbone")
    logger.info(f"{meta.stream}  fine-tuning {source.path} with {_load_head(model, meta, source)}")


def _load_head(model: Recognizer, meta: ModelMeta, source: Checkpoint) -> str:
    """Copy what the source's head knows of these classes, which are matched by name. Say what was kept."""
    old_classes, classes = source.meta.classes, meta.classes
    known = [name for name in classes if name in old_classes]
    if not known:
        return f"a new head, since its {len(old_classes)} classes are not these {len(classes)}"
    if source.misfits(_blank_head(meta, len(old_classes)), "cls_head"):
        return "a new head, since its own has another shape"
    if old_classes == classes:
        source.load_into(model.cls_head, "cls_head")
        return "its head"
    larger = _blank_head(meta, len(classes) + 1).state_dict()
    weights = {name: value.clone() for name, value in model.cls_head.state_dict().items()}
    for name, weight in weights.items():
        old = source.content["state_dict"][f"cls_head.{name}"]
        class_axes = [axis for axis, size in enumerate(weight.shape) if size != larger[name].shape[axis]]
        if not class_axes:
            weight.copy_(old)
        elif len(class_axes) == 1 and weight.shape[class_axes[0]] == len(classes):
            rows, old_rows = weight.movedim(class_axes[0], 0), old.movedim(class_axes[0], 0)
            rows[list(map(classes.index, known))] = old_rows[list(map(old_classes.index, known))]
        else:
            return "a new head, since its own does not have a row for each class"
    model.cls_head.load_state_dict(weights)
    return f"its head's rows for {len(known)} of the {len(classes)} classes"


def _blank_head(meta: ModelMeta, num_classes: int) -> torch.nn.Module:
    """Build the head for a number of classes, without weights."""
    features = meta.features or dry_run(meta.config["model"], meta.input, num_classes)
    with torch.device("meta"):
        return build_head(meta.config["model"], features, num_classes)
