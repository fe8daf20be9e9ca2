"""Train an experiment: check everything, then train and score each stream, then fuse."""

import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from actiontk.config.experiment import ConfigLike, Experiment, flag_options, load_experiment
from actiontk.console import say
from actiontk.data.dataset import Splits
from actiontk.engine.blueprint import Blueprint, check_experiment, naming_stream
from actiontk.engine.building import dry_run
from actiontk.engine.checkpoint import Checkpoint, ModelCard
from actiontk.engine.device import select_device, uses_bf16
from actiontk.engine.feeding import Feed, check_sizes, list_splits, open_feeds, require_clips
from actiontk.engine.results import Result, combine
from actiontk.engine.stream import fit, score, starting_model
from actiontk.engine.workdir import StreamDir, WorkDir
from actiontk.errors import ConfigError, IncompatibleError, RunError, some
from actiontk.evaluation.scores import Scores
from actiontk.files import PathLike
from actiontk.registries import FUSIONS


def train(
    config: ConfigLike,
    *,
    work_dir: PathLike | None = None,
    data_root: PathLike | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    resume: bool = False,
    stream: str | None = None,
    cfg_options: Mapping[str, Any] | None = None,
) -> Result:
    """Train, test and fuse the streams of a config.

    Args:
        config: A config's path, a packaged config's name, or a dict.
        work_dir: Where the run is saved. By default, a new folder under ``work_dirs``.
        data_root: The data set's folder.
        epochs: The number of epochs. The learning-rate schedule is stretched to match.
        batch_size: Clips in a batch.
        seed: The seed of the weights, the order of clips and the augmentation.
        device: ``cpu``, ``cuda`` or ``cuda:N``. By default, CUDA where there is one.
        resume: Skip the finished streams in ``work_dir``, and continue a partial one.
        stream: Train only this stream. Fusion follows once all the streams are finished.
        cfg_options: Overrides, such as ``{"model.backbone.width": 32}``.
    """
    experiment = load_experiment(config, flag_options(cfg_options, data_root, batch_size, epochs, seed))
    wanted = [experiment.stream_name(stream)] if stream else list(experiment.streams)
    target = select_device(device)
    chosen = work_dir or experiment.work_dir
    run = WorkDir(Path(chosen).expanduser()) if chosen else WorkDir.default(experiment.name, resume)
    run.check_usable(experiment, resume)
    blueprints = check_experiment(experiment)
    pending = {name: blueprints[name] for name in wanted if not run.stream(name).scores.exists()}
    jobs = prepare(experiment, pending, run)

    with run.claimed(experiment, resume), _explained(run):
        for name in wanted:
            if name in jobs:
                _train_stream(*jobs[name], run.stream(name), target)
            else:
                say(f"{name}  already finished")
        return _conclude(experiment, run, wanted[0])


def prepare(
    experiment: Experiment, blueprints: Mapping[str, Blueprint], run: WorkDir
) -> dict[str, tuple[ModelCard, dict[str, Feed]]]:
    """Read and check the data of these streams, and describe the model that each will train."""
    splits = list_splits(blueprints)
    for name, blueprint in blueprints.items():
        require_clips(blueprint, splits[name], "train", "test")
        with naming_stream(name, experiment):
            _check_validation(experiment, blueprint, splits[name])
    _check_fusable(splits)
    feeds = open_feeds({name: (blueprint, splits[name]) for name, blueprint in blueprints.items()})
    jobs = {}
    for name, blueprint in blueprints.items():
        with naming_stream(name, experiment):
            classes = list(splits[name].classes)
            card = ModelCard(name, blueprint.config, classes, feeds[name]["train"].input_spec())
            dry_run(card.config["model"], card.input, len(classes))
            check_sizes(blueprint, card, feeds[name].values())
            if card.config.get("load_from"):
                starting_model(card, run.stream(name))
            jobs[name] = card, feeds[name]
    return jobs


def _check_validation(experiment: Experiment, blueprint: Blueprint, splits: Splits) -> None:
    """Refuse to choose anything on the test split."""
    users = ["save_best"] if blueprint.config["default_hooks"]["checkpoint"].get("save_best") else []
    if experiment.fusion and FUSIONS.class_of(experiment.fusion).needs_validation:
        users.append(experiment.fusion["type"])
    if users and not splits.val:
        raise ConfigError(
            f"{users[0]} needs a validation split, and {blueprint.config['dataset']['type']} has none;"
            " hold one out with --cfg-options dataset.validation=0.2."
        )


def _check_fusable(splits: Mapping[str, Splits]) -> None:
    contents = {
        name: {*own.classes, *(f"{record.id} ({own.classes[record.label]})" for record in own.test)}
        for name, own in splits.items()
    }
    for (name, own), (other, theirs) in itertools.pairwise(contents.items()):
        if own != theirs:
            raise IncompatibleError(
                f"The streams {name!r} and {other!r} cannot be fused, since only one has {some(sorted(own ^ theirs))};"
                " give them one dataset."
            )


def _train_stream(
    card: ModelCard, feeds: Mapping[str, Feed], folder: StreamDir, device: torch.device
) -> None:
    precision = "bf16" if uses_bf16(card.config["precision"], device) else "fp32"
    say(
        f"{card.stream}  {card.config['model']['backbone']['type']} on {device} in {precision}, saving to {folder.path}"
    )
    fit(card, feeds, folder, device)
    checkpoint = Checkpoint.load(folder.final())
    if "val" in feeds:
        score(checkpoint, feeds["val"], folder.path, device).save(folder.val_scores)
    score(checkpoint, feeds["test"], folder.path, device).save(
        folder.scores
    )  # This marks the stream finished.


def _conclude(experiment: Experiment, run: WorkDir, trained: str) -> Result:
    folders = {name: run.stream(name) for name in experiment.streams}
    finished = {
        name: Scores.load(folder.scores) for name, folder in folders.items() if folder.scores.exists()
    }
    if waiting := [name for name in folders if name not in finished]:
        say(f"Not fused yet: {some(waiting)} must be trained too, with --resume.")
        result = Result(finished, finished[trained], None, run.path)
    else:
        result = combine(
            finished, experiment.fusion, {name: f.val_scores for name, f in folders.items()}, run.path
        )
    result.save(run)
    return result


@contextmanager
def _explained(run: WorkDir) -> Iterator[None]:
    """Say how to go on after an interruption, and name the faults that come from the machine."""
    again = f"To continue, repeat the command with --work-dir {run.path} --resume."
    try:
        yield
    except KeyboardInterrupt:
        say(f"Interrupted. {again}")
        raise
    except OSError as error:
        raise RunError(f"{error}. {again}") from error
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, torch.OutOfMemoryError | MemoryError) or "can't allocate memory" in str(error):
            raise RunError("Out of memory. Train with a smaller --batch-size.") from error
        if "DataLoader worker" in str(error):
            raise RunError(f"A loader worker died, perhaps for lack of memory. {again}") from error
        raise
