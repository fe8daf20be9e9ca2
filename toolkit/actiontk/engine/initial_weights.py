"""The weights from which training starts: fresh, pretrained, or another run's to fine-tune."""

from pathlib import Path

from mmengine.runner import set_random_seed

from actiontk.console import logger
from actiontk.errors import ConfigError, IncompatibleError, some
from actiontk.models.recognizer import Recognizer
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.model_meta import ModelMeta
from actiontk.runs.run import read_checkpoints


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
    if source.meta.classes != meta.classes:
        head = f"a new head, since its {len(source.meta.classes)} classes are not these {len(meta.classes)}"
    elif source.misfits(model.cls_head, "cls_head"):
        head = "a new head, since its own has another shape"
    else:
        source.load_into(model.cls_head, "cls_head")
        head = "its head"
    logger.info(f"{meta.stream}  fine-tuning {source.path} with {head}")
