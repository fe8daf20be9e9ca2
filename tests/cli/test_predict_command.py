"""What ``predict`` does with its output file, and with a live source."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import actiontk
from actiontk.inference import live
from tests.support.blobs import FPS, film
from tests.support.helpers import write_video
from tests.support.server import SECRET, serve_fixture  # noqa: F401

SCRIPT = [("idle", 10), ("across", 16), ("idle", 70), ("upwards", 16)]


@pytest.fixture
def clip():
    return write_video(Path("clip.mp4"), film([("across", 16)], np.random.default_rng(0))[0], rate=FPS)


def test_a_file_that_appears_at_the_output_is_kept_and_so_are_the_results(cli, blob_run, clip, monkeypatch):
    predict = actiontk.Predictor.predict

    def interfere(self, *parts):
        Path("out.csv").write_text("mine")
        return predict(self, *parts)

    monkeypatch.setattr(actiontk.Predictor, "predict", interfere)
    assert "Saved in out-2.csv" in cli("predict", blob_run, clip, "-o", "out.csv").stderr
    assert Path("out.csv").read_text() == "mine" and "across" in Path("out-2.csv").read_text()


def test_results_are_printed_when_they_cannot_be_saved(cli, blob_run, clip):
    result = cli("predict", blob_run, clip, "-o", clip / "out.csv", status=1)
    assert "across" in result.stdout and "Cannot write" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_saved(cli, blob_run, clip):
    Path("clips").mkdir()
    clip.rename(os.fsdecode(b"clips/caf\xe9.mp4"))
    cli("predict", blob_run, "clips", "-o", "out.csv")
    assert '.mp4","across"' in Path("out.csv").read_text("utf-8-sig")


@pytest.mark.parametrize("people", [[], ["--people"]])
def test_a_live_source_prints_each_segment_and_the_last_after_ctrl_c(cli, blob_run, monkeypatch, people):
    def camera(self):
        yield from ((number / FPS, frame) for number, frame in enumerate(film(SCRIPT, rng)[0]))
        raise KeyboardInterrupt

    rng = np.random.default_rng(0)
    monkeypatch.setattr(live.LiveSource, "__enter__", lambda self: self)
    monkeypatch.setattr(live.LiveSource, "__iter__", camera)
    result = cli("predict", blob_run, "camera:0", "--json", *people, status=130)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["input"], line["label"]) for line in lines] == [
        ("camera:0", "across"),
        ("camera:0", "upwards"),
    ]
    assert [line["start"] for line in lines] == pytest.approx([1, 9.6], abs=0.3)
    assert all(("box" in line) == bool(people) for line in lines)


def test_an_address_is_followed_and_its_password_is_never_printed(cli, blob_run, clip, serve):
    content = clip.read_bytes()

    def respond(connection, _):
        ranges = [line for line in connection.lines if line.startswith("Range: bytes=")]
        start = int(ranges[0].partition("=")[2].partition("-")[0]) if ranges else 0
        head = f"HTTP/1.0 206 OK\r\nContent-Range: bytes {start}-{len(content) - 1}/{len(content)}\r\n\r\n"
        connection.wfile.write(head.encode() + content[start:])

    address = serve(respond, path="clip.mp4")
    result = cli("predict", blob_run, address, "--json")
    assert json.loads(result.stdout)["label"] == "across" and SECRET not in result.output
    for arguments in [
        (blob_run, address, clip),
        (address, blob_run),
        (blob_run, address.replace("http", "rtmp")),
    ]:
        assert SECRET not in cli.error("predict", *arguments)
