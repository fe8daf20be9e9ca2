"""Runs made from given scores, a plain reader of pages, and a browser."""

import html
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest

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


def write_run(folder, scores, history=None, **config):
    """Write the work directory of one video stream. By default its data is not there."""
    run = WorkDir(folder)
    scores.save(run.stream("video").scores)
    Result({"video": scores}, scores).save(run)
    run.config.write_text(to_source(CONFIG | config, "A run."), "utf-8")
    if history is not None:
        run.stream("video").history.write_text(json.dumps(history))
    return folder


class Page(HTMLParser):
    """A page's tags, and the rows of the tables in each section, by the section's last class."""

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


def in_browser(page, script):
    """Open a page in a frame of headless Chromium, run an async function's body, and return its value."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    harness = page.with_name("harness.html")
    harness.write_text(
        f"""<iframe src="{page.name}" width="1200" height="2400"></iframe><pre></pre><script>
        const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
        const $ = (selector) => frames[0].document.querySelector(selector);
        const $$ = (selector) => [...frames[0].document.querySelectorAll(selector)];
        onload = () => (async () => {{ {script} }})().catch(String).then((value) => {{
          document.querySelector("pre").textContent = JSON.stringify(value);
        }});</script>""",
        "utf-8",
    )
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--allow-file-access-from-files"),
        *("--enable-logging=stderr", "--virtual-time-budget=10000", "--window-size=1280,2600"),
        f"--user-data-dir={page.parent.resolve() / 'profile'}",
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    done = subprocess.run(
        [chromium, *flags, "--dump-dom", harness.resolve().as_uri()],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert not [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", done.stdout, re.DOTALL)[1]))
