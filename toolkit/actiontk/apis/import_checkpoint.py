"""Turn another toolkit's checkpoint into one of ours. Each backbone recognises its own weights."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from actiontk.apis.stream_data import list_splits
from actiontk.config.experiment import flag_options, load_experiment
from actiontk.config.literals import Config
from actiontk.config.stream_spec import StreamSpec
from actiontk.console import logger
from actiontk.errors import DataError, PluginError
from actiontk.files import PathLike, require_new
from actiontk.models.base import Backbone, Converted
from actiontk.plugins.registries import BACKBONES
from actiontk.runs.checkpoint import Checkpoint, save_checkpoint
from actiontk.runs.foreign_checkpoint import read_foreign
from actiontk.runs.foreign_config import read_config
from actiontk.runs.model_meta import ModelMeta


def import_checkpoint(
    checkpoint: PathLike,
    output: PathLike,
    *,
    config: PathLike | None = None,
    classes: PathLike | None = None,
    data_root: PathLike | None = None,
    cfg_options: Mapping[str, Any] | None = None,
) -> Path:
    """Convert an MMAction2 or PYSKL checkpoint, without running code from it. Return the new file.

    Args:
        checkpoint: The file to convert.
        output: A new ``.pth`` file.
        config: The toolkit's config file, in place of any in the checkpoint. It is read as data.
        classes: A text file with a class name on each line, in the model's order.
        data_root: The data set's folder. Without ``classes``, the names come from it; else they are numbers.
        cfg_options: Overrides of the config that the result carries, such as ``{"dataset.type": "UCF101"}``.
    """
    source, target = Path(checkpoint).expanduser(), Path(output).expanduser()
    require_new(target)
    weights, foreign = read_foreign(source)
    if config:
        foreign = read_config(Path(config).expanduser())
    converted = _convert(source, weights, foreign)
    experiment = load_experiment(converted.config, flag_options(cfg_options, data_root))
    ((stream, stream_config),) = experiment.streams.items()
    spec = StreamSpec(stream_config)
    names = [str(number) for number in range(converted.num_classes)]
    if classes:
        names = _read_names(Path(classes).expanduser())
    elif data_root:
        names = list(list_splits({stream: spec})[stream].classes)
    if len(names) != converted.num_classes or len(set(names)) < len(names):
        found = f"{len(names)} names, of which {len(set(names))} differ"
        raise DataError(
            f"{source} has {converted.num_classes} classes, but {classes or data_root} has {found}."
        )
    reader = spec.dataset.read_options().to_plain()
    meta = ModelMeta(stream, stream_config, names, spec.dry_run(), reader=reader)
    model = Checkpoint(source, meta, {"state_dict": converted.weights}).build()
    save_checkpoint({"meta": meta.to_plain(), "state_dict": dict(model.state_dict())}, target)
    basis = "as its config says" if foreign else "assumed, since it has no config (see --config)"
    steps = ", ".join(str(step) for step in stream_config["test_pipeline"])
    dataset = stream_config["dataset"]["type"]
    logger.info(f"Imported {spec.backbone_name} for {dataset}. Preprocessing, {basis}: {steps}")
    return target


def _convert(source: Path, weights: Mapping[str, torch.Tensor], config: Config) -> Converted:
    refusals = []
    converters = _converters()
    for convert, name in converters.items():
        try:
            converted = convert(weights, config)
        except KeyError as error:
            refusals.append(f"The nearest model is {name}, but it has no {error}.")
        except ValueError as error:
            refusals.append(f"The nearest model is {name}, but {error}.")
        else:
            if converted:
                return converted
    if refusals:
        raise DataError(f"{source} cannot be imported. {refusals[0]}")
    first = f"Its first weight is {next(iter(weights))}" if weights else "It holds none"
    raise DataError(
        f"No installed backbone recognises the weights in {source}. {first}."
        f" These can be imported: {', '.join(converters.values())}."
    )


def _converters() -> dict[Callable[..., Converted | None], str]:
    """Return each installed ``convert``, with the name of the backbone that defines it."""
    converters: dict[Callable[..., Converted | None], str] = {}
    for name in BACKBONES.names():
        try:
            backbone = BACKBONES.require(name)
        except PluginError:
            continue
        if "convert" in vars(backbone) or backbone.convert not in converters:
            converters[backbone.convert] = name
    converters.pop(Backbone.convert, None)
    return converters


def _read_names(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except (OSError, UnicodeDecodeError) as error:
        raise DataError(f"{path} cannot be read as UTF-8 text: {error}") from error
