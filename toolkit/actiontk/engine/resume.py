"""Where a stream's training starts: fresh weights, pretrained ones, another run's, or its own checkpoint."""

from actiontk.data.dataset import Splits
from actiontk.data.identity import digest
from actiontk.errors import DataError, RunError, some
from actiontk.evaluation.scores import Scores
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.work_dir import StreamDir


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
    if checkpoint.info.get("data_digest") != digest(splits.train) or checkpoint.meta.classes != classes:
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
