"""Build a recogniser from a config, working out every shape with a dry run on the meta device."""

from collections.abc import Mapping
from typing import Any

import torch

from actiontk.data.input_spec import InputSpec, MapShape
from actiontk.errors import ActionTKError, IncompatibleError, PluginError
from actiontk.models.base import Backbone, Head
from actiontk.models.recognizer import Recognizer
from actiontk.models.task import DEFAULT_TASK, TASKS, Task
from actiontk.plugins.registries import BACKBONES, HEADS

_KNOWN_MAPS: dict[object, tuple[torch.Tensor, ...]] = {}  # A command asks about one backbone many times.


def build_recognizer(
    model: Mapping[str, Any],
    spec: InputSpec,
    num_classes: int,
    features: tuple[MapShape, ...] | None = None,
    task: Task = TASKS[DEFAULT_TASK],
) -> Recognizer:
    """Build the model that a config's ``model`` section describes. Known ``features`` save the dry run."""
    features = features or dry_run(model, spec, num_classes, task)
    return Recognizer(build_backbone(model, spec), build_head(model, features, num_classes), task)


def blank_batch(spec: InputSpec, clips: int) -> torch.Tensor:
    """Return zeros in the shape of a batch."""
    return torch.zeros(clips, *spec.shape, dtype=getattr(torch, spec.dtype))


def dry_run(
    model: Mapping[str, Any], spec: InputSpec, num_classes: int, task: Task = TASKS[DEFAULT_TASK]
) -> tuple[MapShape, ...]:
    """Run the model without weights or arithmetic, and return the shapes of its feature maps."""
    names = model["backbone"]["type"], model["cls_head"]["type"]
    try:
        with torch.device("meta"), torch.no_grad():
            maps = _blank_maps(model, spec)
            features = tuple(MapShape(item.shape[1], tuple(item.shape[2:])) for item in maps)
            logits = build_head(model, features, num_classes).to("meta").eval()(maps)
    except ActionTKError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise IncompatibleError(
            f"{names[0]} with {names[1]} cannot take clips of shape {spec}: {cause}"
        ) from error
    if logits.ndim != 2 + len(task.logit_axes) or (len(logits), logits.shape[-1]) != (
        2,
        task.outputs(num_classes),
    ):
        axes = " x ".join(("batch", *task.logit_axes, "classes"))
        suited = [name for name, other in TASKS.items() if logits.ndim == 2 + len(other.logit_axes)]
        if suited and TASKS[suited[0]] is not task:
            raise IncompatibleError(f"{names[1]} is a head for another task. Set task={suited[0]!r}.")
        raise PluginError(f"{names[1]} must return {axes}, not {tuple(logits.shape)}.")
    return features


def _blank_maps(model: Mapping[str, Any], spec: InputSpec) -> tuple[torch.Tensor, ...]:
    key = BACKBONES.class_of(model["backbone"]), repr(model["backbone"]), spec
    if key not in _KNOWN_MAPS:
        backbone = build_backbone(model, spec).to("meta").eval()
        maps = backbone(backbone.normalize(blank_batch(spec, 2)))
        if not isinstance(maps, tuple) or any(item.ndim != 2 + len(backbone.axes) for item in maps):
            axes = " x ".join(("batch", "channels", *backbone.axes))
            raise PluginError(
                f"{model['backbone']['type']} must return a tuple of feature maps, each {axes}."
            )
        _KNOWN_MAPS[key] = maps
    return tuple(map(torch.Tensor.detach, _KNOWN_MAPS[key]))  # A head may reshape them in place.


def build_backbone(model: Mapping[str, Any], spec: InputSpec) -> Backbone:
    """Build the backbone alone."""
    return BACKBONES.build(model["backbone"], in_channels=spec.shape[-1], layout=spec.layout)


def build_head(model: Mapping[str, Any], features: tuple[MapShape, ...], num_classes: int) -> Head:
    """Build the head alone, for maps of known shapes."""
    return HEADS.build(model["cls_head"], features=features, num_classes=num_classes)
