"""A default experiment for a folder or file of clips that is given in place of a config."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from actiontk.config.compose.recipes import chooses_model, outline_for_clips
from actiontk.config.compose.timeline_streams import with_timeline_streams
from actiontk.config.config_file import BASE
from actiontk.config.experiment import Experiment, read_experiment
from actiontk.config.literals import Config
from actiontk.config.overrides import override
from actiontk.config.stream_spec import StreamSpec
from actiontk.console import logger
from actiontk.data.dataset import ListingError, Record, has_recordings
from actiontk.errors import ActionTKError, ConfigError, DataError, PluginError
from actiontk.plugins.discovery import OWN_DISTRIBUTION, discover
from actiontk.plugins.registries import DATASETS

_RECIPE_CLIPS = 500  # The size of training set that a recipe's epochs suit.
_MAX_STRETCH = 4
_EPOCHS = "train_cfg.max_epochs"


def default_for(path: Path, options: Mapping[str, Any], gpu: bool) -> tuple[Config, Experiment]:
    """Choose how to train on these clips. Return the recipes in use, and the experiment with overrides."""
    outline = outline_for_clips(_dataset_for(path, options.get("dataset.type")), options, gpu)
    named = chooses_model(options) or not _has_timeline_weights(options)
    options = {key: value for key, value in options.items() if key != BASE}
    # A stream that is added below cannot be named in an override yet.
    general = {key: value for key, value in options.items() if not key.startswith("streams.")}
    listed = read_experiment(outline).with_options(general).imported().completed()
    training = _training_records(listed)
    if has_recordings(training) and not named:
        outline = with_timeline_streams(outline, listed)
    start = replace(read_experiment(outline), name=path.resolve().name if path.is_dir() else path.stem)
    if _EPOCHS not in options:
        factor = epoch_factor(len(training))
        scaled = {
            name: override(stream, {_EPOCHS: math.ceil(stream["train_cfg"]["max_epochs"] * factor)})
            for name, stream in start.streams.items()
        }
        start = replace(start, streams=scaled)
    return outline, start.with_options(options)


def epoch_factor(clips: int) -> float:
    """Scale a recipe's epochs so that the steps grow with the square root of the clips, within bounds."""
    return min(max(math.sqrt(_RECIPE_CLIPS / max(clips, 1)), 1 / _MAX_STRETCH), _MAX_STRETCH)


def _has_timeline_weights(options: Mapping[str, Any]) -> bool:
    """Tell whether timeline streams would have weights to start from, if a run is to be fine-tuned."""
    source = options.get("load_from")
    return not source or any(Path(str(source)).expanduser().glob("*_timeline"))


def _training_records(experiment: Experiment) -> Sequence[Record]:
    specs = [StreamSpec(stream) for stream in experiment.streams.values()]
    try:
        return specs[0].dataset.splits({spec.kind for spec in specs}).train
    except ListingError as error:  # The problems are reported when the clips are listed for use.
        return error.usable.train
    except OSError as error:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _dataset_for(path: Path, chosen: Any) -> Config:
    """Ask each data set whether it reads the path. As with names, no plugin displaces a built-in."""
    names = [str(chosen)] if chosen else DATASETS.names()
    claims, refusals, broken = {}, [], []
    for name in names:
        try:
            if (options := DATASETS.require(name).options_for(path)) is not None:
                claims[name] = {"type": name} | options
        except (Exception, SystemExit) as error:
            if isinstance(error, ActionTKError) and (chosen or not isinstance(error, PluginError)):
                refusals.append(error)
            else:
                broken.append(f"\n{name} could not tell: {error}")
    if not claims and refusals:
        raise refusals[0]
    if not claims and chosen:  # Such as NTU, which reads a folder but does not recognise one.
        return {"type": chosen, "root": str(path)}
    if not claims:
        raise ConfigError(
            f"{path} is not a config (a .py file), and no data set recognises it as clips."
            f" To name one, add --cfg-options dataset.type=NAME.{''.join(broken)}"
        )
    built_in = {
        entry.name for entry in discover().of_kind("dataset") if entry.distribution == OWN_DISTRIBUTION
    }
    first, *rivals = [name for name in claims if name in built_in] or claims
    if len(claims) > 1:
        choice = f"{' and '.join(claims)} can read {path}. Choose with --cfg-options dataset.type=NAME."
        if rivals:
            raise ConfigError(choice)
        logger.info(choice)
    return claims[first]
