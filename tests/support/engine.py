"""Tiny configs, and commands in processes of their own, for the engine's tests."""

import contextlib
import importlib
import json
import multiprocessing
import os
import signal
import socket
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.registry import HOOKS, METRICS, OPTIM_WRAPPER_CONSTRUCTORS

import actiontk
from actiontk.apis.stream_data import list_splits, open_split_data
from actiontk.cli import main
from actiontk.config.experiment import load_experiment
from actiontk.config.literals import to_source
from actiontk.config.stream_spec import StreamSpec
from actiontk.plugins.registries import REGISTRIES
from actiontk.runs.work_dir import StreamDir

PATIENCE = 180  # Seconds, after which a process counts as hung.
ENVIRONMENT = {
    "PYTHONPATH": str(Path(__file__).parents[2]),
    "OMP_NUM_THREADS": "1",
    "GLOO_SOCKET_IFNAME": "lo",
}
linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's processes and limits")
SAMPLE = [dict(type="CenterSkeleton"), dict(type="UniformSample", frames=4)]
PLAIN = dict(
    precision="fp32",
    dataset=dict(type="StickFigures", train_clips=3, test_clips=2),
    model=dict(
        backbone=dict(type="STGCN", width=4, depths=(1,), temporal_kernel=3),
        cls_head=dict(type="AverageHead", dropout=0.2),
    ),
    train_pipeline=[*SAMPLE, dict(type="RandomScale")],
    test_pipeline=SAMPLE,
    train_dataloader=dict(batch_size=5),
    optim_wrapper=dict(optimizer=dict(type="SGD", lr=0.1, momentum=0.9)),
    param_scheduler=[dict(type="MultiStepLR", milestones=[2], gamma=0.1)],
    train_cfg=dict(max_epochs=3),
)
TOYS = dict(custom_imports=dict(imports="tests.support.toys"), custom_hooks=[dict(type="Fault")])
POINTWISE = dict(backbone=dict(type="Pointwise"), cls_head=dict(type="AverageHead"))
TWO_STREAMS = dict(
    dataset=dict(type="StickFigures", train_clips=4, test_clips=2, sizes=(16, 16, 16, 24), validation=0.25),
    streams=dict(
        skeleton={key: value for key, value in PLAIN.items() if key != "dataset"},
        video=dict(
            model=dict(
                backbone=dict(type="DenseNet3D", depth=10, growth_rate=2, stem_stride=2),
                cls_head=dict(type="SPPHead", levels=(1,), dropout=0.2),
            ),
            train_pipeline=[dict(type="UniformSample", frames=4)],
            test_pipeline=[dict(type="UniformSample", frames=4)],
            train_dataloader=dict(batch_size=5),
            optim_wrapper=dict(optimizer=dict(type="AdamW", lr=0.01), accumulative_counts=4),
            param_scheduler=[dict(type="CosineAnnealingLR", convert_to_iter_based=True)],
            train_cfg=dict(max_epochs=3),
            default_hooks=dict(checkpoint=dict(save_best="top1")),
        ),
    ),
    fusion=dict(type="SoftmaxSum"),
)


@pytest.fixture
def toys():
    """Register the toy components for one test, so that no test of every component meets them."""
    registries = [*REGISTRIES.values(), HOOKS, METRICS, OPTIM_WRAPPER_CONSTRUCTORS]
    yield importlib.import_module("tests.support.toys")
    for registry in registries:
        for name, cls in list(registry.module_dict.items()):
            if cls.__module__ == "tests.support.toys":
                del registry.module_dict[name]
    del sys.modules["tests.support.toys"]


def train(config=PLAIN, work_dir="run", **options):
    """Train on the CPU. Overrides are written with ``__`` for a dot."""
    flags = {
        key: options.pop(key) for key in ("resume", "load_from", "stream", "seed", "epochs") if key in options
    }
    overrides = {key.replace("__", "."): value for key, value in options.items()}
    return actiontk.train(config, work_dir=work_dir, device="cpu", cfg_options=overrides, **flags)


def interrupted(config, **options):
    """Train a config that has the toys until Ctrl-C, in the second epoch."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setenv("TOY_FAULT", "interrupt")
        train(config, **options)


def training_data(config, split="train"):
    (stream,) = load_experiment(config, {}).streams.values()
    spec = StreamSpec(stream)
    return open_split_data({"": (spec, list_splits({"": spec})[""])})[""][split]


def write_config(config, name="config.py"):
    Path(name).write_text(to_source(config, "A test's config."))
    return Path(name).absolute()


def weights(folder):
    return torch.load(StreamDir(Path(folder)).final(), weights_only=True)["state_dict"]


def history(folder):
    return json.loads(StreamDir(Path(folder)).history.read_text())


def files(folder):
    """The content of a run's checkpoints and scores."""
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.suffix in (".pth", ".npz")}


def assert_same_run(run, reference, tolerance=0.0):
    """The weights, histories and scores agree; by default, bit for bit."""
    streams = [path.parent.name for path in Path(reference).glob("*/scores.npz")]
    assert streams
    for stream in streams:
        ours, theirs = Path(run, stream), Path(reference, stream)
        torch.testing.assert_close(weights(ours), weights(theirs), rtol=0, atol=tolerance)
        for own, other in zip(history(ours), history(theirs), strict=True):
            assert own | {"seconds": 0} == pytest.approx(other | {"seconds": 0}, rel=0, abs=tolerance)
        assert sorted(path.name for path in files(ours)) == sorted(path.name for path in files(theirs))
    assert_same_scores(Path(run, "scores.npz"), Path(reference, "scores.npz"), tolerance)


def assert_same_scores(file, reference, tolerance):
    with np.load(file) as ours, np.load(reference) as theirs:
        assert ours["ids"].tolist() == theirs["ids"].tolist()
        np.testing.assert_allclose(ours["probabilities"], theirs["probabilities"], rtol=0, atol=tolerance)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "hung"
        time.sleep(0.02)


class Command:
    """The command line in a session of its own, forked from a server that has done the imports.

    ``setup`` runs there first. Use it in a ``with`` block, which ends whatever is left of the session.
    """

    def __init__(self, *args, setup=None, **environment):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(
            [
                *("actiontk.cli", "actiontk.apis.train", "actiontk.apis.test", "pytest"),
                *("torch._dynamo", "matplotlib.figure", "matplotlib.backends.backend_agg"),
                *("scipy.spatial.transform", "torch.testing"),
            ]
        )
        self._log = Path(f"command-{os.urandom(4).hex()}").absolute()
        environment = os.environ | ENVIRONMENT | {key: str(value) for key, value in environment.items()}
        arguments = [str(arg) for arg in args], environment, self._log, setup
        self.process = context.Process(target=_run, args=arguments)
        self.process.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.members():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def members(self):
        """The live processes of the session."""
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                state, _, _, session, *_ = stat.read_text().rpartition(")")[2].split()
                if state != "Z" and int(session) == self.process.pid:
                    found.append(stat.parent.name)
        return found

    def finish(self, *statuses):
        """Wait for the exit, and for every process that it started to go too."""
        with self:
            wait_until(lambda: self.process.exitcode is not None)
            wait_until(lambda: not self.members())
        assert self.process.exitcode in (statuses or (0,)), self.stderr
        assert "Traceback" not in self.stderr, self.stderr
        return self

    @property
    def stdout(self):
        return self._log.with_suffix(".out").read_text()

    @property
    def stderr(self):
        return self._log.with_suffix(".err").read_text()


def _run(args, environment, log, setup):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    torch.set_num_threads(1)
    for descriptor, suffix in [(1, ".out"), (2, ".err")]:
        os.dup2(os.open(log.with_suffix(suffix), os.O_WRONLY | os.O_CREAT), descriptor)
    if setup:
        setup()
    main(args, prog_name="actiontk")
