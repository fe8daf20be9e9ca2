"""Where a stream's training starts: fresh weights, pretrained ones, another run's, or its own checkpoint."""

from pathlib import Path

from mmengine.runner import set_random_seed

from actiontk.console import say
from actiontk.data.dataset import Splits
from actiontk.engine.checkpoint import Checkpoint, ModelCard
from actiontk.engine.identity import digest
from actiontk.engine.run import read_checkpoints
from actiontk.engine.workdir import StreamDir
from actiontk.errors import ConfigError, DataError, IncompatibleError, RunError, some
from actiontk.evaluation.scores import Scores
from actiontk.models.recognizer import Recognizer


def last_checkpoint(folder: StreamDir, splits: Splits) -> Checkpoint | None:
    """Return a stream's last checkpoint, if it has one. Refuse one that was trained on other clips."""
    if not (saved := folder.epochs()):
        return None
    try:
        checkpoint = Checkpoint.load(saved[-1])
    except DataError as error:
        start = saved[-2].name if len(saved) > 1 else "the start"
        raise DataError(f"{error} Restore it, or move it away to continue from {start}.") from error
    classes = [str(name) for name in splits.classes]
    if checkpoint.meta.get("data_digest") != digest(splits.train) or checkpoint.card.classes != classes:
        raise RunError(
            f"Cannot resume from {checkpoint.path}: the training clips or their labels have changed."
        )
    return checkpoint


def check_scored_clips(folder: StreamDir, splits: Splits) -> None:
    """Refuse to train a stream that could not be fused with this one, if it is finished."""
    if folder.scores.exists():
        scored = Scores.load(folder.scores)
        then = {
            (str(clip), str(scored.classes[n])) for clip, n in zip(scored.ids, scored.labels, strict=True)
        }
        if changed := then ^ {(str(item.id), str(splits.classes[item.label])) for item in splits.test}:
            raise RunError(
                f"Cannot resume: since {folder.path} was scored, the test clips or their labels have changed:"
                f" {some(sorted({clip for clip, _ in changed}))}."
            )


def starting_model(card: ModelCard) -> Recognizer:
    """Build a seeded model, with the weights of ``load_from`` or else the backbone's pretrained ones."""
    set_random_seed(card.config["randomness"]["seed"])
    model = card.build()
    if source := card.config.get("load_from"):
        _fine_tune(model, card, _source(Path(source).expanduser(), card.stream))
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


def _fine_tune(model: Recognizer, card: ModelCard, source: Checkpoint) -> None:
    old, new = source.card.input.layout, card.input.layout
    if old and new and (old.bones, old.centre, len(old)) != (new.bones, new.centre, len(new)):
        raise IncompatibleError(
            f"{source.path} reads the layout {old.name!r}, but the data has {new.name!r}."
        )
    source.load_into(model.backbone, "backbone")
    if source.card.classes != card.classes:
        head = f"a new head, since its {len(source.card.classes)} classes are not these {len(card.classes)}"
    elif source.misfits(model.cls_head, "cls_head"):
        head = "a new head, since its own has another shape"
    else:
        source.load_into(model.cls_head, "cls_head")
        head = "its head"
    say(f"{card.stream}  fine-tuning {source.path} with {head}")
