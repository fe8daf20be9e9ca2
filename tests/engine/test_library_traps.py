"""Ways in which mmengine and torch go wrong unless the engine steps in, and what keeps a step fast."""

import copy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.optim import build_optim_wrapper
from torch.utils._python_dispatch import TorchDispatchMode

import actiontk
from actiontk.config.experiment import load_experiment
from actiontk.data.input_spec import InputSpec
from actiontk.engine.model_wrapper import wrap_for_training
from actiontk.engine.optim_wrapper import optim_wrapper_config
from actiontk.loading.batch import Batch
from actiontk.models.build import blank_batch, build_recognizer, dry_run
from actiontk.models.recognizer import Precision
from actiontk.runs.checkpoint import Checkpoint, save_checkpoint
from actiontk_zoo.datasets.stick_figures import LAYOUT
from tests.support.engine import PLAIN, POINTWISE, TOYS, assert_same_run, files, toys, train  # noqa: F401

SPEC = InputSpec((2, 4, 13, 3), "float32", LAYOUT)
WATCHED = PLAIN | dict(model=POINTWISE, custom_hooks=[dict(type="Watch")])


def batch_for(model, clips, pairs):
    """Clips of which the first ``pairs`` have two people."""
    inputs = torch.randn(clips, 1, *SPEC.shape)
    inputs[pairs:, :, 1] = 0
    return Batch(inputs, model.backbone.hints(inputs[:, 0]), torch.zeros(clips).long(), torch.arange(clips))


def optimiser_for(model, **options):
    (stream,) = load_experiment(PLAIN, options).streams.values()
    return build_optim_wrapper(model, optim_wrapper_config(stream))


def test_a_checkpoint_that_could_not_be_loaded_safely_is_not_written():
    with pytest.raises(actiontk.RunError, match=r"more than data: .*numpy"):
        save_checkpoint({"from_a_hook": np.zeros(2)}, Path("epoch_1.pth"))
    assert not files(".")


@pytest.mark.parametrize("change", ["shape", "missing", "spare"])
def test_weights_load_strictly(tiny_run, change):
    checkpoint = Checkpoint.load(tiny_run / "skeleton/epoch_2.pth")
    stored = checkpoint.content["state_dict"]
    bias = stored.pop(name := "cls_head.classifier.bias")
    stored |= {"shape": {name: bias[:1]}, "missing": {}, "spare": {name: bias, f"{name}2": bias}}[change]
    with pytest.raises(actiontk.DataError, match=f"they differ in {name}"):
        checkpoint.build()


def test_resuming_with_more_epochs_is_refused():
    train(epochs=1)
    with pytest.raises(actiontk.RunError, match="changed config"):
        train(epochs=2, resume=True)


def test_runners_made_in_one_second_share_nothing(toys, monkeypatch):  # noqa: F811
    monkeypatch.setattr("time.time", lambda: 1e9)
    for name in "ab":
        train(WATCHED, name, epochs=1)
    first, second = [value for kind, value in toys.seen if kind == "runner"]
    assert first.logger is not second.logger
    assert first.message_hub is not second.message_hub
    assert [len(runner.message_hub.get_scalar("train/loss").data[0]) for runner in (first, second)] == [5, 5]


def test_the_seed_alone_decides_the_weights():
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        torch.manual_seed(ord(name))
        train(work_dir=name, seed=seed, epochs=1)
    assert_same_run("a", "b")
    with pytest.raises(AssertionError):
        assert_same_run("a", "c")


def test_everything_that_the_model_reads_moves_to_its_device():
    batch = batch_for(build_recognizer(PLAIN["model"], SPEC, 2), 3, 1).to(torch.device("meta"))
    assert batch.hints
    assert all(part.is_meta for part in (batch.inputs, batch.labels, *batch.hints))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_clip_that_fails_in_training_is_not_swapped_for_another(monkeypatch, workers):
    source = type(actiontk.DATASETS.build(PLAIN["dataset"]).splits({"skeleton"}).train[0].sources["skeleton"])
    read = source.read

    def read_until_the_run_starts(self):
        if self.seed == (0, 0, 3, 1) and Path("run/config.py").exists():
            raise OSError("the drive has gone")
        return read(self)

    monkeypatch.setenv("ACTIONTK_CACHE", "off")
    monkeypatch.setattr(source, "read", read_until_the_run_starts)
    with pytest.raises(
        actiontk.DataError, match=r"^FigureSkeleton.*\(0, 0, 3, 1\).*the drive has gone\nTo cont"
    ):
        train(train_dataloader__num_workers=workers, env_cfg__mp_cfg__mp_start_method="fork")


class _NoReading(TorchDispatchMode):
    """Fails on the operations for which a host waits for its device."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        assert function.overloadpacket.__name__ not in {
            "_local_scalar_dense",
            "nonzero",
            "is_nonzero",
            "equal",
        }
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("kind", ["SGD", "AdamW"])
def test_a_step_reads_nothing_back(kind, bf16):
    model = build_recognizer(PLAIN["model"], SPEC, 2)
    options = {"optim_wrapper.optimizer": dict(type=kind, lr=0.1), "optim_wrapper.clip_grad.max_norm": 1e-3}
    optimiser, batch = optimiser_for(model, **options), batch_for(model, 3, 1)
    model.precision = Precision("bf16" if bf16 else "fp32")
    before = torch.nn.utils.parameters_to_vector(weight.contiguous() for weight in model.parameters())
    with _NoReading():
        model.train_step(batch, optimiser)
        with pytest.raises(AssertionError):
            batch.labels[0].item()
    if kind == "SGD":
        after = torch.nn.utils.parameters_to_vector(weight.contiguous() for weight in model.parameters())
        assert (after - before).norm().item() == pytest.approx(0.1 * 1e-3, rel=0.01)


def test_a_compiled_model_is_not_compiled_again_for_each_body_count():
    graphs = []
    model = build_recognizer(PLAIN["model"] | dict(cls_head=dict(type="AverageHead")), SPEC, 2)
    plain = copy.deepcopy(model)
    torch.compiler.reset()
    compiled = wrap_for_training(
        model, {"compile": {"backend": lambda graph, _: graphs.append(graph) or graph}}
    )
    optimisers = optimiser_for(model), optimiser_for(plain)
    for clips, pairs in [(5, 2), (5, 0), (6, 3), (6, 1), (7, 5), (5, 4)]:
        batch = batch_for(model, clips, pairs)
        torch.testing.assert_close(
            model.train_step(batch, optimisers[0], compiled), plain.train_step(batch, optimisers[1])
        )
    assert len(graphs) == 1


@pytest.mark.usefixtures("toys")
def test_a_compiled_run_saves_the_same_checkpoint():
    config = PLAIN | TOYS | dict(model=POINTWISE)
    train(config, "plain", epochs=1)
    train(config, epochs=1, compile=dict(backend="aot_eager"))
    assert_same_run("run", "plain", 1e-6)


def test_a_dry_run_gives_the_real_shapes_each_time():
    for width in (4, 6, 4):
        model = PLAIN["model"] | dict(backbone=PLAIN["model"]["backbone"] | dict(width=width))
        (real,) = build_recognizer(model, SPEC, 2).backbone(blank_batch(SPEC, 2))
        assert dry_run(model, SPEC, 2) == (actiontk.MapShape(width, tuple(real.shape[2:])),)


def test_rebuilding_a_run_imports_neither_the_runner_nor_the_compiler(tiny_run):
    script = (
        "import sys; from actiontk.runs.run import Run\n"
        "[checkpoint.build() for checkpoint in Run.open(sys.argv[1]).checkpoints.values()]\n"
        "print({'mmengine.runner', 'mmengine.optim', 'torch._dynamo'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tiny_run], text=True) == "set()\n"


def test_a_missing_system_library_of_opencv_is_named_with_its_cure(monkeypatch):
    Path("cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    result = subprocess.run(
        [sys.executable, "-m", "actiontk", "train", "sv_gcn_demo"], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "libGL.so.1" in result.stderr
    assert "opencv-python-headless" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.gpu
@pytest.mark.parametrize("compiled", [False, True])
def test_a_step_on_a_gpu_never_waits_for_it(compiled):
    model = build_recognizer(PLAIN["model"], SPEC, 2).cuda()
    optimiser, model.precision = (
        optimiser_for(model, **{"optim_wrapper.clip_grad.max_norm": 1}),
        Precision("bf16"),
    )
    wrapped = wrap_for_training(model, {"compile": compiled})
    batches = [
        torch.utils.data._utils.pin_memory.pin_memory(batch_for(model, 5, pairs)) for pairs in (2, 0, 3)
    ]
    model.train_step(batches.pop(), optimiser, wrapped)
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [model.train_step(batch, optimiser, wrapped)["loss"] for batch in batches]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.stack(losses).isfinite().all()


@pytest.mark.gpu
def test_a_run_trained_on_a_gpu_scores_alike_on_the_cpu():
    trained = actiontk.train(PLAIN, work_dir="run", device="cuda")
    scored = actiontk.test("run", device="cpu")
    np.testing.assert_allclose(scored.scores.probabilities, trained.scores.probabilities, atol=0.02)
