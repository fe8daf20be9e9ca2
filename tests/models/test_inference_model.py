"""Probabilities and embeddings, for any head."""

import subprocess
import sys

import pytest
import torch
from torch import nn

import actiontk
from actiontk.models.inference_model import InferenceModel
from actiontk.models.recognizer import Recognizer
from actiontk.models.task import task_of


class Identity(actiontk.Backbone):
    accepts = actiontk.Features

    def forward(self, x):
        return (x.movedim(-1, 1),)


class Layers(actiontk.Head):
    def __init__(self):
        super().__init__()
        self.last, self.hidden = nn.Linear(6, 3), nn.Linear(4, 6)

    def expected(self, x):
        return self.hidden(x.mean(2)).relu()

    def forward(self, maps):
        return self.last(self.expected(maps[0]))


class Convolution(actiontk.Head):
    def __init__(self):
        super().__init__()
        self.classifier = nn.Conv1d(4, 3, 1)

    def expected(self, x):
        return x.tanh().mean(2)

    def forward(self, maps):
        return self.classifier(maps[0].tanh()).mean(2)


class Prototypes(actiontk.Head):
    def __init__(self):
        super().__init__()
        self.centres = nn.Parameter(torch.randn(3, 4))

    def expected(self, x):
        return x.mean(2)

    def forward(self, maps):
        return -torch.cdist(maps[0].mean(2), self.centres)


@pytest.mark.parametrize("kind", [Layers, Convolution, Prototypes])
def test_the_embedding_is_what_reaches_the_classifier(kind):
    head, views = kind(), torch.randn(2, 5, 4)
    model = Recognizer(Identity(), head, task_of({})).eval()
    probabilities, embedding = InferenceModel(model, 3)(views)
    torch.testing.assert_close(probabilities, model(views).softmax(1))
    torch.testing.assert_close(embedding, head.expected(views.movedim(-1, 1)))


def test_a_task_and_a_stored_configs_pipeline_need_neither_torch_nor_mmengine():
    script = (
        "import sys, numpy, actiontk.config.experiment\n"
        "from actiontk.config import literals, stream_parts\n"
        "from actiontk.models.task import task_of\n"
        "config = literals.from_source('test_pipeline = [dict(type=\"UniformSample\", frames=2)]')\n"
        "stream_parts.build_pipeline(config), stream_parts.build_extractor(config)\n"
        "task = task_of(config)\n"
        "merged = task.merge_views(numpy.array([[0.6, 0.4, 0], [0, 0.6, 0.4]]))\n"
        "print(task.decode(merged), {'torch', 'mmengine'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1 0 2] set()\n"
