"""Checks for plugin authors. Every built-in component passes them.

Each takes a component as a config names it: ``"Name"`` or ``dict(type="Name", ...)``. A broken promise raises
``AssertionError``; a component that cannot even be built raises the error that a user would get.
"""

import functools
import json
import pickle
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from actiontk.config.literals import Config
from actiontk.data.clips import Clip
from actiontk.data.input_spec import InputSpec
from actiontk.data.pipeline import Pipeline, Transform
from actiontk.data.sources import Source
from actiontk.evaluation.fusion import apply_fusion
from actiontk.evaluation.scores import Scores
from actiontk.evaluation.stored_fusion import fit_fusion, restore_fusion
from actiontk.loading.cache_key import describe
from actiontk.loading.workers import Loader
from actiontk.models.build import blank_batch, dry_run
from actiontk.models.recognizer import Precision, Recognizer
from actiontk.plugins.registries import DATASETS, TRANSFORMS
from actiontk.runs.checkpoint import Checkpoint, save_checkpoint
from actiontk.runs.model_meta import ModelMeta

__all__ = ["check_dataset", "check_fusion", "check_model", "check_transform"]

Component = str | Mapping[str, Any]
_CLASSES = ["a", "b", "c"]
_CLIPS_READ = 3  # From each split.


def check_model(backbone: Component, head: Component, clip: Clip) -> None:
    """Check a backbone with a head, on batches of random clips in the shape of ``clip``."""
    model = {"backbone": _config(backbone), "cls_head": _config(head)}
    meta = ModelMeta(clip.kind, {"model": model, "test_pipeline": []}, _CLASSES, InputSpec.of(clip))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        batch = blank_batch(meta.input, len(_CLASSES))
        batch = batch.normal_() if batch.is_floating_point() else batch.random_(0, 128)
        recognizer = meta.build()
        _check_shapes(recognizer, meta, batch)
        _check_gradients(recognizer, batch)
        _check_inference(recognizer, meta, batch)


def check_transform(transform: Component, clip: Clip) -> None:
    """Check a transform, and what its class declares, on a clip whose frames differ from each other."""
    step, twin = (TRANSFORMS.build(_config(transform)) for _ in range(2))
    state, original = describe(step), _content([clip])
    _require(isinstance(clip, step.accepts), f"It accepts {step.accepts.__name__}, unlike this clip.")
    trained, tested = _views(step, clip, 0), _views(step, clip, None)
    _require(_content([clip]) == original, "It changed the clip that it was given.")
    _require(all(isinstance(view, type(clip)) for view in trained + tested), "It changed the kind of clip.")
    _require(len(trained) == 1, "It must give one clip in training.")
    _require(
        all(
            _content(_views(step, clip, seed)) == _content(_views(step, clip, seed))
            for seed in [None, *range(8)]
        ),
        "Its result varies. Draw random numbers only from rng, and none when that is None.",
    )
    if step.fixed:
        _require(
            all(_content(_views(step, clip, seed)) == _content(tested) for seed in range(8)),
            "It is declared fixed, but uses rng.",
        )
        _require(
            state == describe(step) == describe(twin),
            "The cache is keyed on what it holds, which must follow from its options alone: seed any random"
            " weights, keep no state between calls, and hold nothing that cannot be pickled.",
        )
    if step.per_frame:
        picked = np.array([len(clip) - 1, 0])
        _require(
            _content(_views(step, clip.take(picked), None))
            == _content([view.take(picked) for view in tested]),
            "It is declared per_frame, but a frame's result depends on the others.",
        )
    if step.sampler:
        _require(
            all(_frames(view) <= _frames(clip) for view in trained + tested),
            "It is declared a sampler, but changes frames.",
        )
    _check_in_worker(functools.partial(_transformed, step, clip.take(np.arange(len(clip)))))


def check_dataset(dataset: Component) -> None:
    """Check a data set's records, and read the first few clips of each split. Its data must be in place."""
    built = DATASETS.build(_config(dataset))
    examples = {clip.kind: clip for clip in built.examples()}
    _require(bool(examples), "examples() must return a clip for each kind on offer.")
    splits = built.splits(set(examples))
    splits.check(_config(dataset)["type"])
    _require(bool(splits.train or splits.test), "It has no clips.")
    again = DATASETS.build(_config(dataset)).splits(set(examples))
    _require(
        splits == again, "Its records differ from one listing to the next. Sort them, and seed any split."
    )
    parts = splits.train, splits.val, splits.test
    for record in (record for part in parts for record in part):
        _require(examples.keys() <= record.sources.keys(), f"{record.id} lacks a source for a kind on offer.")
    sources = [(kind, r.sources[kind]) for part in parts for r in part[:_CLIPS_READ] for kind in examples]
    cached: dict[str, list[Any]] = {}
    for kind, source in sources:
        clip = source.read()
        _require(type(clip) is source.clip_type, f"{source} reads another type than its clip_type.")
        _require(clip.kind == kind and len(clip) > 0, f"{source} must read a {kind} clip with frames.")
        found, promised = InputSpec.of(Pipeline([]).prepared(clip)), InputSpec.of(examples[kind])
        _require(found == InputSpec.of(clip), f"{source} gives a clip that from_bytes does not restore.")
        _require(
            (found.shape[-1], found.dtype, found.layout)
            == (promised.shape[-1], promised.dtype, promised.layout),
            f"{source} differs from examples() in its channels, type or layout.",
        )
        _require(
            cached.setdefault(source.fingerprint(), _content([clip])) == _content([clip]),
            f"{source} has the fingerprint of a different clip, so the cache would confuse them.",
        )
    _check_in_worker(functools.partial(_read, [source for _, source in sources]))


def check_fusion(fusion: Component, streams: tuple[str, ...] = ("first", "second")) -> None:
    """Check a fusion on random scores of streams with these names."""
    rng = np.random.default_rng(0)
    labels = np.arange(30) % len(_CLASSES)

    def scores(split: str) -> dict[str, Scores]:
        """Return streams that all favour the true class."""
        ids = [f"{split}{index:02}" for index in range(len(labels))]
        noise = rng.dirichlet(np.ones(len(_CLASSES)), (len(streams), len(labels)))
        values = 0.8 * np.eye(len(_CLASSES))[labels] + 0.2 * noise
        return {name: Scores(ids, labels, _CLASSES, own) for name, own in zip(streams, values, strict=True)}

    stored = fit_fusion(_config(fusion), streams, _CLASSES, scores("val"))
    try:
        strategy = restore_fusion(json.loads(json.dumps(stored)))
    except TypeError as error:
        raise AssertionError(f"fit must return plain values: {error}.") from error
    tested = scores("test")
    fused = apply_fusion(tested, strategy)
    _require(bool((fused.probabilities.argmax(1) == labels).all()), "It overrules streams that all agree.")
    stacked = np.stack([own.probabilities for own in tested.values()])
    alone = strategy(stacked[:, :1])
    _require(
        np.allclose(alone / alone.sum(), fused.probabilities[:1]),
        "A clip's result depends on the other clips, so predict would disagree with test.",
    )


def _check_shapes(recognizer: Recognizer, meta: ModelMeta, batch: torch.Tensor) -> None:
    declared = [
        (len(batch), shape.channels, *shape.size) for shape in dry_run(meta.config["model"], meta.input, 2)
    ]
    backbone = recognizer.backbone.eval()
    with torch.no_grad():
        found = [tuple(item.shape) for item in backbone(backbone.normalize(batch))]
    _require(found == declared, f"Its maps are {found}, but a dry run on the meta device gives {declared}.")


def _check_gradients(recognizer: Recognizer, batch: torch.Tensor) -> None:
    """Take two steps, the first in bf16 if it may. The second also sees the layers that start at zero."""
    recognizer.precision = Precision("bf16")
    _require(bool(recognizer.train()(batch).isfinite().all()), "In bf16, its logits are not finite.")
    optimizer = torch.optim.SGD(recognizer.parameters(), lr=0.01)
    first = "bf16" if recognizer.backbone.bf16_on_cpu else "fp32"
    for recognizer.precision in (Precision(first), Precision()):
        optimizer.zero_grad()
        functional.cross_entropy(recognizer.train()(batch), torch.arange(len(batch))).backward()
        for name, parameter in recognizer.named_parameters():
            if parameter.requires_grad:
                if parameter.grad is None:
                    raise AssertionError(f"No gradient reaches {name}.")
                _require(bool(parameter.grad.isfinite().all()), f"The gradient of {name} is not finite.")
        optimizer.step()


@torch.no_grad()
def _check_inference(recognizer: Recognizer, meta: ModelMeta, batch: torch.Tensor) -> None:
    logits = recognizer.eval()(batch)

    def same(found: torch.Tensor, expected: torch.Tensor) -> bool:
        return torch.allclose(found, expected, atol=1e-4 * float(logits.abs().max()))

    _require(same(recognizer(batch), logits), "In eval mode, its result varies from call to call.")
    _require(same(recognizer(batch[:1]), logits[:1]), "A clip's result depends on the rest of its batch.")
    batch[0, 0] = 0  # Hints tend to be about what is empty.
    hinted = recognizer(batch, *recognizer.backbone.hints(batch))
    _require(same(hinted, recognizer(batch)), "Its hints change its result.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pth")
        save_checkpoint({"meta": meta.to_plain(), "state_dict": recognizer.state_dict()}, path)
        restored = Checkpoint.load(path).build().eval()
    _require(
        same(restored(batch), recognizer(batch)),
        "A checkpoint does not restore it. Keep every tensor in a parameter or a buffer.",
    )


def _check_in_worker(job: Callable[[], list[Any]]) -> None:
    """Run a job here and in a loader worker, pickled as on systems that spawn their workers."""
    try:
        copy = pickle.loads(pickle.dumps(job))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise AssertionError(f"Loader workers need it to be picklable: {error}.") from error
    jobs: Any = [copy]
    (result,) = Loader(jobs, batch_size=None, num_workers=1, collate_fn=_run)
    _require(result == job(), "It gives another result in a loader worker.")


def _run(job: Callable[[], list[Any]]) -> list[Any]:
    return job()


def _read(sources: list[Source]) -> list[Any]:
    return [(source.fingerprint(), _content([source.read()])) for source in sources]


def _transformed(step: Transform, clip: Clip) -> list[Any]:
    return _content(_views(step, clip, 0))


def _views(step: Transform, clip: Clip, seed: int | None) -> list[Clip]:
    result = step(clip, None if seed is None else np.random.default_rng(seed))
    return result if isinstance(result, list) else [result]


def _content(clips: list[Clip]) -> list[Any]:
    """Return a copy of the clips' values that can be compared with ``==``."""
    return [(array.shape, array.tobytes()) for array in (clip.to_array() for clip in clips)]


def _frames(clip: Clip) -> set[bytes]:
    return {clip.take(np.array([index])).to_array().tobytes() for index in range(len(clip))}


def _config(component: Component) -> Config:
    return {"type": component} if isinstance(component, str) else dict(component)


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)
