"""From what a user gives in place of a config (a name, a file, or clips) to an experiment."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from actiontk.config.compose.defaults import default_for
from actiontk.config.experiment import ConfigLike, Experiment, load_experiment
from actiontk.config.locate import packaged
from actiontk.config.stream_parts import build_extractor
from actiontk.console import logger
from actiontk.errors import ConfigError, DataError
from actiontk.models.device import device_named
from actiontk.runs.work_dir import StreamDir, WorkDir

_WITHOUT_WEIGHTS = "recipe_motion"


def data_path(config: ConfigLike) -> Path | None:
    """Return the path of the clips, or None if this is a config. A packaged name wins over a folder."""
    if isinstance(config, Mapping) or hasattr(config, "to_dict"):
        return None
    path = Path(config).expanduser()
    if not (str(config) and path.exists()) or (path.is_file() and path.suffix.lower() == ".py"):
        return None
    if isinstance(config, str) and packaged(config):
        return None
    _refuse_run(path)
    return path


def _refuse_run(path: Path) -> None:
    run = WorkDir(path.parent if StreamDir(path).epochs() else path)
    # A folder of clips may have a config.py too, but no scores or checkpoints.
    if run.config.is_file() and (run.scores.exists() or any(run.path.glob("*/epoch_*.pth"))):
        raise ConfigError(
            f"{path} holds a run, not clips. Its config is {run.config}:\n"
            f"to continue the run, train that with --work-dir {run.path} --resume."
        )
    if path.suffix == ".pth":
        raise ConfigError(
            f"{path} is a checkpoint, not a config. To start from its weights,"
            f" train a config or a folder of clips with --load-from {path}."
        )


def resolve(config: ConfigLike, options: Mapping[str, Any], device: str | None = None) -> Experiment:
    """Load a config; or compose a default for a folder or file of clips, and say what it is."""
    if (path := data_path(config)) is None:
        return load_experiment(config, options)
    experiment = default_for(path, options, device_named(device).type == "cuda")[1].imported().completed()
    epochs = dict.fromkeys(str(stream["train_cfg"]["max_epochs"]) for stream in experiment.streams.values())
    logger.info(f"For {path}, chose {summary(experiment)}; epochs: {' and '.join(epochs)}.")
    return experiment


def fetch_weights(experiment: Experiment, config: ConfigLike) -> None:
    """Find or download every extractor's files before any clip is read, and name all that are missing."""
    extractors = [extractor for extractor in map(build_extractor, experiment.streams.values()) if extractor]
    problems = []
    for extractor in extractors:
        extractors += extractor.needs
        try:
            extractor.weights()
        except DataError as error:
            problems.append(str(error))
    if problems and data_path(config):
        problems.append(f"To train with no pretrained model, add --cfg-options _base_={_WITHOUT_WEIGHTS}.")
    if problems:
        raise DataError("\n".join(dict.fromkeys(problems)))


def summary(experiment: Experiment) -> str:
    """Name an experiment's models, fusion and data sets in a phrase."""
    streams = experiment.streams.values()
    *others, last = dict.fromkeys(map(_model_name, streams))
    models = f"{', '.join(others)} and {last}" if others else last
    datasets = dict.fromkeys(stream["dataset"]["type"] for stream in streams)
    fused = f", fused by {experiment.fusion['type']}," if experiment.fusion else ""
    return f"{models}{fused} on {' and '.join(datasets)}"


def _model_name(stream: Mapping[str, Any]) -> str:
    if stream.get("extractor"):
        return f"{stream['extractor']['type']} with {stream['model']['cls_head']['type']}"
    return f"{stream['model']['backbone']['type']} with {stream['model']['cls_head']['type']}"
