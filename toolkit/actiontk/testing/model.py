"""The check of a backbone with a head."""

import tempfile
from pathlib import Path

import torch
from torch.nn import functional

from actiontk.data.clips import Clip
from actiontk.data.input_spec import InputSpec
from actiontk.models.build import blank_batch, dry_run
from actiontk.models.recognizer import Precision, Recognizer
from actiontk.models.task import DEFAULT_TASK
from actiontk.runs.checkpoint import Checkpoint, save_checkpoint
from actiontk.runs.model_meta import ModelMeta
from actiontk.testing.common import CLASSES, Component, config_of, require


def check_model(backbone: Component, head: Component, clip: Clip, task: str = DEFAULT_TASK) -> None:
    """Check a backbone with a head, on batches of random clips in the shape of ``clip``.

    ``task`` is ``"timeline"`` for a head that labels each moment.
    """
    model = {"backbone": config_of(backbone), "cls_head": config_of(head)}
    stream = {"model": model, "task": task, "test_pipeline": []}
    meta = ModelMeta(clip.kind, stream, CLASSES, InputSpec.of(clip))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        batch = blank_batch(meta.input, len(CLASSES))
        batch = batch.normal_() if batch.is_floating_point() else batch.random_(0, 128)
        recognizer = meta.build()
        _check_shapes(recognizer, meta, batch)
        _check_gradients(recognizer, batch)
        _check_inference(recognizer, meta, batch)


def _check_shapes(recognizer: Recognizer, meta: ModelMeta, batch: torch.Tensor) -> None:
    shapes = dry_run(meta.config["model"], meta.input, len(CLASSES), recognizer.task)
    declared = [(len(batch), shape.channels, *shape.size) for shape in shapes]
    backbone = recognizer.backbone.eval()
    with torch.no_grad():
        found = [tuple(item.shape) for item in backbone(backbone.normalize(batch))]
    require(found == declared, f"Its maps are {found}, but a dry run on the meta device gives {declared}.")


def _check_gradients(recognizer: Recognizer, batch: torch.Tensor) -> None:
    """Take two steps, the first in bf16 if it may. The second also sees the layers that start at zero."""
    recognizer.precision = Precision("bf16")
    require(bool(recognizer.train()(batch).isfinite().all()), "In bf16, its logits are not finite.")
    optimizer = torch.optim.SGD(recognizer.parameters(), lr=0.01)
    first = "bf16" if recognizer.backbone.bf16_on_cpu else "fp32"
    for precision in (Precision(first), Precision()):
        recognizer.precision = precision
        optimizer.zero_grad()
        rows, labels = recognizer.task.loss_inputs(recognizer.train()(batch), torch.arange(len(batch)))
        functional.cross_entropy(rows, labels).backward()
        for name, parameter in recognizer.named_parameters():
            if parameter.requires_grad:
                if parameter.grad is None:
                    raise AssertionError(f"No gradient reaches {name}.")
                require(bool(parameter.grad.isfinite().all()), f"The gradient of {name} is not finite.")
        optimizer.step()


@torch.no_grad()
def _check_inference(recognizer: Recognizer, meta: ModelMeta, batch: torch.Tensor) -> None:
    logits = recognizer.eval()(batch)

    def same(found: torch.Tensor, expected: torch.Tensor) -> bool:
        return torch.allclose(found, expected, atol=1e-4 * float(logits.abs().max()))

    require(same(recognizer(batch), logits), "In eval mode, its result varies from call to call.")
    require(same(recognizer(batch[:1]), logits[:1]), "A clip's result depends on the rest of its batch.")
    batch[0, 0] = 0  # Most hints mark empty bodies or frames, so the batch gets one.
    hinted = recognizer(batch, *recognizer.backbone.hints(batch))
    require(same(hinted, recognizer(batch)), "Its hints change its result.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pth")
        save_checkpoint({"meta": meta.to_plain(), "state_dict": recognizer.state_dict()}, path)
        restored = Checkpoint.load(path).build().eval()
    require(
        same(restored(batch), recognizer(batch)),
        "A checkpoint does not restore it. Keep every tensor in a parameter or a buffer.",
    )
