"""The docs' links lead somewhere, their commands parse, and the cheap ones run."""

import re
import shlex
from pathlib import Path

import click
import pytest

from actiontk.cli import main
from tests.support.helpers import numbered_frames, write_video

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("actiontk ")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pages
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pages
def test_commands_have_the_options_that_are_shown(page):
    for name, *arguments in commands(page):
        command = main.get_command(context := click.Context(main), name)
        options = {option for parameter in command.get_params(context) for option in parameter.opts}
        assert {word for word in arguments if word.startswith("-")} <= options, name


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


def test_the_model_zoo_lists_every_config(cli):
    zoo = (ROOT / "docs/model-zoo.md").read_text()
    names = [item["name"] for item in cli.json("list", "configs") if item["distribution"] == "actiontk"]
    assert names and [name for name in names if f"`{name}`" not in zoo] == []


def test_the_readme_goes_from_a_folder_to_onnx(cli, capsys):
    pytest.importorskip("onnxruntime")
    pytest.importorskip("torch", minversion="2.8")
    for number in range(6):
        (folder := Path("my_clips", ("jump", "wave")[number % 2])).mkdir(parents=True, exist_ok=True)
        write_video(folder / f"{number}.mp4", numbered_frames(4 + number))
    write_video(Path("new.mp4"), numbered_frames(12))
    train, predict, report, *_ = commands(PAGES[0])
    small = [f"model.backbone.{option}" for option in ("pretrained=None", "width=8", "stages=1")]
    cli(*train, "--epochs", 1, "--device", "cpu", "--cfg-options", *small)
    (prediction,) = cli.json(*predict)
    cli(*report)
    # The small model needs no download, and its one stream is named video.
    cli(*(word.replace("skeleton", "video") for word in commands(ROOT / "docs/export.md")[-1]))
    assert Path("work_dirs/my_clips/report.html").exists()
    capsys.readouterr()
    exec(blocks(ROOT / "docs/export.md", "python")[-1].replace("skeleton", "video"), {})
    assert capsys.readouterr().out.strip() == prediction["label"]
