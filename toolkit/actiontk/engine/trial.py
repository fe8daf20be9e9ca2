"""A trial step before training, which finds how much of a batch fits in memory."""

import math
from collections.abc import Sequence

import torch

from actiontk.config.literals import Config
from actiontk.engine.dist import gather, world_size
from actiontk.engine.optim_wrapper import build_optimizer
from actiontk.faults import OutOfMemoryError
from actiontk.loading.batch import Batch
from actiontk.loading.split_data import SplitData
from actiontk.models.device import kernel_settings, precision_on
from actiontk.models.memory import in_fewest_parts, is_out_of_memory
from actiontk.models.objective import build_objective
from actiontk.models.recognizer import Recognizer
from actiontk.runs.model_meta import ModelMeta

_RESERVE = 0.1  # The share of a GPU's memory that is left for fragmentation and for libraries' workspaces.


def prepare_for_training(
    model: Recognizer, config: Config, class_counts: Sequence[int], device: torch.device
) -> None:
    """Move a model to its device, and give it its precision and its objective."""
    model.to(device)
    if config.get("load_from"):
        model.backbone.freeze_loaded()
    model.precision = precision_on(device, config["precision"], model.backbone)
    model.objective = build_objective(config["model"], model.task, model.cls_head, class_counts, device)


def parts_that_fit(meta: ModelMeta, train: SplitData, device: torch.device) -> int:
    """Take a step with a spare model on the largest batch. Return the parts in which every process can."""
    config = meta.config
    batch = train.largest_batch(math.ceil(config["train_dataloader"]["batch_size"] / world_size()))
    try:
        with kernel_settings(config):
            model = meta.build()
            prepare_for_training(model, config, train.class_counts(config["train_dataloader"]), device)
            parts = fit_batch(model, batch, config)
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise OutOfMemoryError(
            f"Out of memory: {meta.stream} cannot train on even one clip of {meta.input} on {device}."
            " Use fewer or smaller frames, a smaller model, or a device with more free memory."
        ) from error
    return max(gather(parts))


def fit_batch(model: Recognizer, batch: Batch, config: Config) -> int:
    """Return the fewest parts in which a step on this batch has enough memory. This changes the weights."""
    optimizer = build_optimizer(model, config)
    model.train()

    def step(parts: int) -> None:
        clips = math.ceil(len(batch.inputs) / parts)
        # Without hints a backbone skips no work, so no other batch needs more.
        part = Batch(batch.inputs[:clips], (), batch.labels[:clips], batch.indices[:clips])
        model.zero_grad()
        reserve = _reserve(model)
        model.train_step(part, optimizer)
        del reserve

    return in_fewest_parts(step, len(batch.inputs))[1]


def _reserve(model: Recognizer) -> torch.Tensor | None:
    """Occupy what a first step lacks: the optimiser's state, kept gradients, and a margin."""
    if model.device.type != "cuda":
        return None
    margin = _RESERVE * torch.cuda.get_device_properties(model.device).total_memory
    trained = sum(weight.nbytes for weight in model.parameters() if weight.requires_grad)
    return torch.empty(int(margin) + 4 * trained, dtype=torch.uint8, device=model.device)
