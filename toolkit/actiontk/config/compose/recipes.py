"""The packaged recipes, which say how to train a kind of clip on any data set."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from actiontk.config.config_file import BASE, read_dict
from actiontk.config.literals import Config
from actiontk.config.locate import packaged
from actiontk.config.overrides import override
from actiontk.config.schema import STREAM_KEYS, check_keys
from actiontk.config.stream_spec import build_dataset
from actiontk.errors import ConfigError
from actiontk.files import PathLike
from actiontk.models.task import DEFAULT_TASK
from actiontk.plugins.registries import BACKBONES, DATASETS, HEADS

DEFAULT_FUSION = "SoftmaxSum"
_PARTS_OF_ONE_MODEL = ("model.backbone", "model.cls_head", "train_pipeline", "test_pipeline")


def dataset_config(name: str, root: PathLike | None) -> Config:
    """Name a data set, with the options that it works out from its folder or file."""
    found = DATASETS.require(name).options_for(Path(root)) if root and Path(root).exists() else None
    return {"type": name} | (found or {})


def outline_for_dataset(dataset: Config, options: Mapping[str, Any], gpu: bool) -> Config:
    """Return a config with a stream for each kind of clip that the data set offers under these overrides."""
    recipes = {kind: _recipe(kind, gpu) for kind in _kinds(dataset, options)}
    if len(recipes) == 1:
        return {BASE: list(recipes.values()), "dataset": dataset}
    return {"dataset": dataset, "streams": recipes, "fusion": {"type": DEFAULT_FUSION}}


def outline_for_clips(dataset: Config, options: Mapping[str, Any], gpu: bool) -> Config:
    """Return the config for a user's own clips: the one that ``_base_`` names in the overrides, or a default.

    Clips of one kind get the packaged ``default_<kind>``, which may have several streams. Where there is
    none, or the overrides are about a single model, each kind gets its recipe.
    """
    if BASE in options:
        return {BASE: options[BASE], "dataset": dataset}
    kind, *others = _kinds(dataset, options)
    backbone = options.get("model.backbone.type")
    if not others and backbone in BACKBONES.names():
        return outline_for_model(backbone, options.get("model.cls_head.type"), gpu) | {"dataset": dataset}
    if not others and packaged(f"default_{kind}") and not _about_one_model(options, kind):
        return {BASE: [f"default_{kind}"], "dataset": dataset}
    return outline_for_dataset(dataset, options, gpu)


def outline_for_model(backbone: str, head: str | None, gpu: bool = False) -> Config:
    """Return the recipe that suits a backbone and a head. It does not name them yet."""
    cls = BACKBONES.require(backbone)
    outline: Config = {BASE: [cls.recipe or _recipe(cls.accepts.kind, gpu)]}
    if head and HEADS.require(head).task != DEFAULT_TASK:
        outline["task"] = HEADS.require(head).task
    if cls.recipe and head and HEADS.require(head).fixed_size:
        # A backbone's own recipe may keep each clip's size, whereas the general one crops.
        general = read_dict({BASE: _recipe(cls.accepts.kind, gpu)})
        outline |= {key: general[key] for key in ("train_pipeline", "test_pipeline")}
    return outline


def chooses_model(options: Mapping[str, Any]) -> bool:
    """Tell whether the overrides name a config, or change a part that differs between streams."""
    return BASE in options or any(key.startswith(_PARTS_OF_ONE_MODEL) for key in options)


def naming(**names: str | None) -> dict[str, Any]:
    """Express the choice of a ``dataset``, ``backbone``, ``head`` or ``fusion`` as overrides."""
    keys = {"backbone": "model.backbone", "head": "model.cls_head"}
    return {f"{keys.get(part, part)}.type": name for part, name in names.items() if name}


def _kinds(dataset: Config, options: Mapping[str, Any]) -> list[str]:
    of_dataset = {key: value for key, value in options.items() if key.partition(".")[0] == "dataset"}
    config = override({"dataset": dataset}, of_dataset)
    check_keys(config, STREAM_KEYS)
    built, _ = build_dataset(config["dataset"])
    return [clip.kind for clip in built.examples()]


def _about_one_model(options: Mapping[str, Any], kind: str) -> bool:
    """Tell whether the overrides change a part that differs between streams, or start from one stream."""
    if options.get("load_from"):
        start = Path(str(options["load_from"])).expanduser()
        if start.is_file() or start.name == kind or (start / kind).is_dir():
            return True
    return any(key.startswith(_PARTS_OF_ONE_MODEL) for key in options)


def _recipe(kind: str, gpu: bool) -> str:
    if gpu and packaged(larger := f"recipe_{kind}_gpu"):
        return larger
    if not packaged(name := f"recipe_{kind}"):
        raise ConfigError(
            f"No recipe says how to train on {kind} clips. Write a config for them;"
            f" their plugin can ship one as {name!r}, in the entry-point group actiontk.configs."
        )
    return name
