"""Turn another toolkit's checkpoint into one of ours. Each backbone recognises its own weights."""

from collections.abc import Mapping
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
from actiontk.models.base import Converted
from actiontk.plugins.registries import BACKBONES
from actiontk.runs.checkpoint import Checkpoint, save_checkpoint
from actiontk.runs.foreign_checkpoint import read_foreign
from actiontk.runs.model_meta import ModelMeta


def import_checkpoint(
    checkpoint: PathLike,
    output: PathLike,
    *,
    classes: PathLike | None = None,
    data_root: PathLike | None = None,
    cfg_options: Mapping[str, Any] | None = None,
) -> Path:
    """Convert an MMAction2 or PYSKL checkpoint, without running code from it. Return the new file.

    Args:
        checkpoint: The file to convert.
        output: A new ``.pth`` file.
        classes: A text file with a class name on each line, in the model's order.
        data_root: The data set's folder. Without ``classes``, the names come from it; else they are numbers.
        cfg_options: Overrides of the config that the result carries, such as ``{"dataset.type": "UCF101"}``.
    """
    source, target = Path(checkpoint).expanduser(), Path(output).expanduser()
    require_new(target)
    weights, foreign = read_foreign(source)
    converted = _convert(source, weights, foreign)
    experiment = load_experiment(converted.config, flag_options(cfg_options, data_root))
    ((stream, config),) = experiment.streams.items()
    spec = StreamSpec(config)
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
    meta = ModelMeta(stream, config, names, spec.dry_run())
    model = Checkpoint(source, meta, {"state_dict": converted.weights}).build()
    save_checkpoint({"meta": meta.to_plain(), "state_dict": dict(model.state_dict())}, target)
    basis = "as its config says" if foreign else "assumed, since it has no config"
    steps = ", ".join(str(step) for step in config["test_pipeline"])
    logger.info(
        f"Imported {spec.backbone_name} for {config['dataset']['type']}. Preprocessing, {basis}: {steps}"
    )
    return target


def _convert(source: Path, weights: Mapping[str, torch.Tensor], config: Config) -> Converted:
    for name in BACKBONES.names():
        try:
            if converted := BACKBONES.require(name).convert(weights, config):
                return converted
        except PluginError:
            continue
        except KeyError as error:
            raise DataError(f"{source} cannot be imported: it lacks {error}.") from error
        except ValueError as error:
            raise DataError(f"{source} cannot be imported: {error}.") from error
    raise DataError(f"No installed backbone recognises the weights in {source}.")


def _read_names(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except (OSError, UnicodeDecodeError) as error:
        raise DataError(f"{path} cannot be read as UTF-8 text: {error}") from error
