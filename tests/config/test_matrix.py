"""Every data set, backbone and head in the registry, against what ``compose --matrix`` says of them."""

import functools
import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.optim import build_optim_wrapper

import actiontk
from actiontk import BACKBONES, DATASETS, HEADS, ActionDataset, IncompatibleError
from actiontk.config.compose.matrix import experiment_for, matrix
from actiontk.config.stream_spec import StreamSpec
from actiontk.loading.batch import Batch
from actiontk.models.build import build_recognizer
from tests.support.compose import register

CLASSES = 3


@functools.cache
def cells():
    return list(matrix(None, None, None, {}))


def batch_of(spec, pipeline, rng, clips):
    """The data set's blank example after a pipeline, with noise so that every weight has a gradient."""
    views = torch.from_numpy(pipeline.finish(pipeline.prepared(spec.example), rng))
    inputs = views + torch.randint(9, (clips, *views.shape)).to(views.dtype)
    labels = torch.arange(clips)
    return Batch(inputs, spec.backbone.hints(inputs.flatten(0, 1)), labels, labels)


def take_steps(spec):
    backbone = spec.config["model"]["backbone"]
    # At their real widths these would take seconds a step.
    if "architecture" in backbone:
        backbone["architecture"]["settings"] |= dict(hidden_size=12, num_hidden_layers=1)
    if backbone["type"] in ("DilatedSlowFast", "ResNet3D", "SlowFast"):
        backbone["width"] = 8
    model = build_recognizer(spec.config["model"], spec.inputs()[0], CLASSES, task=spec.task)
    optimiser = build_optim_wrapper(model, {"optimizer": {"type": "SGD", "lr": 0.01}})
    before = [[weight.clone() for weight in part.parameters()] for part in model.children()]
    batch = batch_of(spec, spec.train_pipeline, np.random.default_rng(0), clips=2)
    assert model.train_step(batch, optimiser)["loss"].isfinite()
    for part, old in zip(model.children(), before, strict=True):
        assert not old or not all(map(torch.equal, part.parameters(), old))
    with torch.no_grad():
        (scores,) = model.eval().test_step(batch_of(spec, spec.test_pipeline, None, clips=1))
    assert scores.shape == (CLASSES,)
    assert scores.sum().item() == pytest.approx(1, abs=1e-4)


def test_the_matrix_covers_the_registry_and_every_component_has_a_use():
    names = DATASETS.names(), BACKBONES.names(), HEADS.names()
    assert [(cell.dataset, cell.backbone, cell.head) for cell in cells()] == list(itertools.product(*names))
    possible = {(cell.dataset, cell.backbone, cell.head) for cell in cells() if cell.possible}
    assert [sorted(set(column)) for column in zip(*possible, strict=True)] == list(names)
    assert ("KTH", "DilatedSlowFast", "SPPHead") in possible


@pytest.mark.parametrize("backbone", BACKBONES.names())
def test_possible_cells_take_a_step_and_the_others_are_refused(backbone):
    inputs, stepped = {}, set()
    for cell in (cell for cell in cells() if cell.backbone == backbone):
        config = experiment_for(cell.dataset, backbone, cell.head, {}).to_config()
        if not cell.possible:
            with pytest.raises(IncompatibleError, match=re.escape(cell.reason)):
                actiontk.train(config, device="cpu")
            assert backbone in cell.reason or config["extractor"]["type"] in cell.reason
            assert cell.dataset in cell.reason or cell.head in cell.reason
            continue
        spec = StreamSpec(config)
        if (data := (cell.dataset, repr(config["train_pipeline"]))) not in inputs:
            inputs[data] = spec.inputs()
        if (step := (cell.head, inputs[data])) not in stepped:
            take_steps(spec)
            stepped.add(step)
    assert stepped
    assert not list(Path().iterdir())


def test_a_cell_is_the_config_that_compose_writes():
    config = actiontk.compose(dataset="KTH", backbone="DenseNet3D", head="FlattenHead")
    (stream,) = experiment_for("KTH", "DenseNet3D", "FlattenHead", {}).streams.values()
    assert config.items() <= stream.items()


def test_the_command_shows_each_reason_and_a_broken_plugin_spoils_only_its_own_cells(cli, monkeypatch):
    class Broken(ActionDataset):
        def examples(self):
            raise RuntimeError("no licence")

        splits = examples

    register(monkeypatch, DATASETS, Broken)
    command = ["compose", "--matrix", "--backbone", "STGCN", "--head", "AverageHead"]
    found = {cell["dataset"]: cell for cell in json.loads(cli(*command, "--json").stdout)}
    assert (found["NTU"]["possible"], found["Broken"]["reason"]) == (True, "RuntimeError: no licence")
    header, row, _, *notes = cli(*command).stdout.splitlines()
    marks = dict(zip(header.split(), re.split(r"\s{2,}", row), strict=True))
    assert marks["NTU"] == "yes"
    assert f"{marks['KTH'].removeprefix('no ')} {found['KTH']['reason']}" in notes
    assert "Did you mean 'STGCN'" in cli.error("compose", "--matrix", "--backbone", "stgcn")
