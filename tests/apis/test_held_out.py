"""Fitting a fusion to held-out predictions, and storing what it fitted."""

import json
from pathlib import Path

import numpy as np
import pytest

import actiontk
from actiontk.engine.trainer import StreamJob
from actiontk.evaluation.stored_fusion import restore_fusion
from actiontk.runs.run import Run
from tests.support.engine import assert_same_scores, train
from tests.support.runs import BY_PERSON, PEOPLE, TWO, add_clips, add_people, people_in


class Refitted(actiontk.Fusion):
    """A plugin's fusion from before ``restore``."""

    needs_validation = True
    folds = 3

    def fit(self, probabilities, labels):
        self.weights = probabilities[:, np.arange(len(labels)), labels].sum(1) * [1, 3]
        return {"weights": self.weights.tolist()}

    def __call__(self, probabilities):
        return np.tensordot(self.weights, probabilities, axes=1)


class Restored(Refitted):
    def restore(self, fitted):
        self.weights = np.array(fitted["weights"])


@pytest.fixture(autouse=True)
def _fusions(monkeypatch):
    for fusion in (Refitted, Restored):
        monkeypatch.setitem(actiontk.FUSIONS.module_dict, fusion.__name__, fusion)


@pytest.fixture
def folds(monkeypatch):
    """The training and held-out ids of each fold that is trained, with its scores."""
    found, fit_and_score = [], StreamJob.fit_and_score

    def record(job, device):
        scores = fit_and_score(job, device)
        found.append(([record.id for record in job.data["train"].records], scores))
        return scores

    monkeypatch.setattr(StreamJob, "fit_and_score", record)
    return found


def config(fusion="Restored"):
    return TWO | dict(fusion=dict(type=fusion))


def test_each_training_clip_is_predicted_by_a_model_that_never_saw_its_person(folds):
    add_people(PEOPLE[:7], takes=(1, 2))
    result = train(config(), dataset__test_groups="anna", **BY_PERSON)
    held_out = actiontk.Scores.load("run/x/val_scores.npz")
    assert people_in(held_out.ids) == set(PEOPLE[1:7]) and len(held_out.ids) == 24
    assert len(folds) == 6
    for trained, scores in folds[:3]:
        assert not people_in(trained) & people_in(scores.ids)
        rows = [held_out.ids.index(clip) for clip in scores.ids]
        np.testing.assert_array_equal(held_out.probabilities[rows], scores.probabilities)
    assert result.metrics["validation"]["streams"]["x"]["clips"] == 24
    assert not list(Path("run").rglob("folds"))
    # The final model is the one that training without folds gives.
    train(TWO, "plain", dataset__test_groups="anna", **BY_PERSON)
    assert_same_scores("run/x/scores.npz", "plain/x/scores.npz", 0)


def test_a_resume_trains_only_the_folds_that_are_left(folds, monkeypatch):
    add_clips(range(8))
    reference = train(config(), "reference")
    folds.clear()
    recording = StreamJob.fit_and_score

    def interrupt_the_third(job, device):
        if len(folds) == 2:
            raise KeyboardInterrupt
        return recording(job, device)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StreamJob, "fit_and_score", interrupt_the_third)
        train(config())
    assert train(config(), resume=True).metrics == reference.metrics
    assert len(folds) == 6


@pytest.mark.parametrize("takes", [(1,), (1, 2, 3)], ids=["a clip of each class", "one person"])
def test_tiny_sets_and_rare_classes_still_train(takes):
    add_people(PEOPLE[:2], takes=takes)
    add_people(PEOPLE[1:2], classes="c")
    train(config(), dataset__test_groups="anna", **BY_PERSON)
    held_out = actiontk.Scores.load("run/x/val_scores.npz")
    uniform = np.ptp(held_out.probabilities, axis=1) == 0
    assert uniform.tolist() == [len(takes) == 1 or clip.startswith("c/") for clip in held_out.ids]


@pytest.mark.parametrize("fusion", ["Restored", "Refitted"])
def test_the_stored_values_rebuild_the_fusion(fusion):
    add_clips(range(8))
    result = train(config(fusion))
    if fusion == "Restored":
        for file in Path("run").rglob("val_scores.npz"):
            file.unlink()
    stored = json.loads(json.dumps(Run.open("run").stored_fusion()))
    rows = [result.streams["x"].ids.index(clip) for clip in result.scores.ids]
    fused = restore_fusion(stored)(np.stack([own.probabilities[rows] for own in result.streams.values()]))
    np.testing.assert_allclose(fused / fused.sum(1, keepdims=True), result.scores.probabilities, rtol=1e-6)
    assert actiontk.test("run").metrics["fusion"] == result.metrics["fusion"]
