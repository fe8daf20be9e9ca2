"""Runs made from given scores, and a plain reader of pages."""

import json
from html.parser import HTMLParser

import numpy as np

from actiontk import Result, Scores
from actiontk.config.literals import to_source
from actiontk.runs.work_dir import WorkDir

PIPELINE = [dict(type="UniformSample", frames=4)]
CONFIG = dict(
    dataset=dict(type="KTH", root="/nowhere/kth"),
    model=dict(backbone=dict(type="DenseNet3D"), cls_head=dict(type="AverageHead")),
    train_pipeline=PIPELINE,
    test_pipeline=PIPELINE,
)


def random_scores(clips, classes, seed=0, skill=2.0, ids=None):
    rng = np.random.default_rng(seed)
    labels = np.arange(clips) % len(classes)
    weights = np.exp(rng.normal(size=(clips, len(classes))) + skill * np.eye(len(classes))[labels])
    ids = ids or [f"clip{index:05}" for index in range(clips)]
    return Scores(ids, labels, classes, weights / weights.sum(1, keepdims=True))


def write_run(folder, scores, history=None, details=None, **config):
    """Write the work directory of one video stream. By default its data is not there."""
    run = WorkDir(folder)
    scores.save(run.stream("video").scores)
    Result({"video": scores}, scores, details=details or {}).save(run)
    run.config.write_text(to_source(CONFIG | config, "A run."), "utf-8")
    if history is not None:
        run.stream("video").history.write_text(json.dumps(history))
    return folder


def write_fused_run(folder, streams, fused, history=None):
    """Write the work directory of several streams, whose data is not there."""
    run, fusion = WorkDir(folder), dict(type="SoftmaxSum")
    for name, scores in streams.items():
        scores.save(run.stream(name).scores)
        run.stream(name).history.write_text(json.dumps(history or []))
    Result(streams, fused, fusion).save(run)
    config = dict(streams=dict.fromkeys(streams, CONFIG), fusion=fusion)
    run.config.write_text(to_source(config, "A run."), "utf-8")
    return folder


class Page(HTMLParser):
    """A page's tags, and the rows of the first table under each section's last class."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.tables, self._cell = [], {}, None
        self.source = path.read_text("utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "section":
            self._rows = []
            self.tables.setdefault(dict(attrs)["class"].split()[-1], self._rows)
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("th", "td"):
            self._cell = ""

    def handle_data(self, data):
        if self._cell is not None:
            self._cell += data

    def handle_endtag(self, tag):
        if tag in ("th", "td"):
            self._rows[-1].append(self._cell.strip())
            self._cell = None

    def data(self, name):
        """Return the JSON in each attribute ``data-NAME``."""
        return [json.loads(attrs[f"data-{name}"]) for _, attrs in self.tags if f"data-{name}" in attrs]
