"""The page in Chromium: by mouse and keyboard, on a phone, and on paper."""

import base64
import re
import shutil

import cv2
import numpy as np
import pypdfium2
import pytest
from playwright.sync_api import sync_playwright
from sklearn import metrics as reference

import actiontk
from tests.support.cues import CELL, record
from tests.support.report import random_scores, write_fused_run, write_run

HOSTILE = ["<script>top.hacked=1</script>", "'\"><img src=x onerror=top.hacked=1>", "=1+1 &amp; {{ 7*7 }} é"]
MANY = [f"k{number:03}" for number in range(120)]
HISTORY = [dict(epoch=epoch, loss=1 / epoch, lr=2.5e-5 * epoch) for epoch in (1, 2, 3)]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def visit(browser, tmp_path):
    """Open the report of some runs. No page may log an error."""
    page, errors = browser.new_page(reduced_motion="reduce"), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def open_report(*runs, **options):
        page.goto(actiontk.write_report(runs, tmp_path / "report.html", **options).as_uri())
        return page

    yield open_report
    page.close()
    assert not errors


def two_streams(folder, classes, clips):
    fused, joints, video = (random_scores(clips, classes, seed, skill=3 - seed) for seed in range(3))
    return write_fused_run(folder, dict(joints=joints, video=video), fused, HISTORY), video


def shown(page, selector):
    return page.locator(f"{selector} >> visible=true")


def test_clips_play_and_names_stay_text(visit, tiny_run, tmp_path):
    scores = random_scores(30, HOSTILE, ids=[f"<img src=x onerror=top.hacked={k}>" for k in range(30)])
    page = visit(tiny_run, write_run(tmp_path / "<b>run", scores), mistakes=1)
    assert shown(page, "article").get_attribute("id") == "comparison"

    page.locator("nav a").nth(1).click()
    card = page.locator(".mistake").first

    def pictures():
        return card.locator("canvas").evaluate_all("all => all.map((canvas) => canvas.toDataURL())")

    card.locator("input").fill("0")
    start = pictures()
    card.locator("input").fill("0.5")
    assert [now != before for now, before in zip(pictures(), start, strict=True)] == [True, True]
    page.clock.install()
    card.locator("button").click()
    page.clock.run_for(200)
    assert card.locator("input").input_value() != "0.5"

    page.locator("nav a").nth(2).click()
    page.locator("#run-2").wait_for()
    names = shown(page, ".classes tbody th")
    assert names.all_text_contents() == HOSTILE
    board = shown(page, ".matrix svg")
    side = board.bounding_box()["width"]
    board.click(position=dict(x=side / 6, y=side / 6))
    right = np.array(scores.ids)[(scores.labels == 0) & (scores.probabilities.argmax(1) == 0)]
    assert shown(page, ".readout").text_content() == f"{HOSTILE[0]}: {len(right)} of 10 recognised"
    assert sorted(shown(page, ".cell-clips li > :first-child").all_text_contents()) == sorted(right)

    shown(page, ".classes thead button").nth(5).click()
    ap = reference.average_precision_score(np.eye(3)[scores.labels], scores.probabilities, average=None)
    assert names.all_text_contents() == [HOSTILE[label] for label in np.argsort(ap, kind="stable")]
    shown(page, ".classes input").fill("SCRIPT")
    assert names.all_text_contents() == HOSTILE[:1]
    shown(page, ".classes input").fill("<img>")
    assert "No class has “<img>”" in shown(page, ".empty").text_content()
    assert page.locator("img, h1 b, script").count() == 1 and page.evaluate("window.hacked") is None


def test_the_keyboard_chooses_a_stream_a_cell_a_clip_and_a_curve(visit, tmp_path):
    classes = MANY[:25]
    run, video = two_streams(tmp_path / "run", classes, 200)
    page, predicted = visit(run), video.probabilities.argmax(1)
    confusion = reference.confusion_matrix(video.labels, predicted)

    def tab_to(selector):
        for _ in range(10):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to(".chooser input")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    assert shown(page, ".headline dd").first.text_content() == f"{(predicted == video.labels).mean():.1%}"
    assert shown(page, ".view h2 span small").all_text_contents() == ["video"] * 5
    assert set(page.locator(".training .chosen").all_text_contents()) == {"video"}
    precision = reference.precision_score(video.labels, predicted, average=None, zero_division=0)
    assert shown(page, ".classes tbody td:nth-child(3)").all_text_contents() == [
        f"{p:.1%}" for p in precision
    ]
    assert shown(page, ".matrix text").all_text_contents() == [str(n) for n in confusion[confusion > 0]]

    tab_to(".matrix svg")
    for key in "ArrowDown", "ArrowDown", "ArrowRight":
        page.keyboard.press(key)
    assert shown(page, ".readout").text_content() == f"k002: {confusion[2, 1]} of 8 taken for k001"

    tab_to(".confusions button")
    page.keyboard.press("Enter")
    row, column = np.unravel_index((confusion * (1 - np.eye(25))).argmax(), confusion.shape)
    clips = np.array(video.ids)[(video.labels == row) & (predicted == column)]
    assert sorted(shown(page, ".cell-clips li > :first-child").all_text_contents()) == clips.tolist()
    tab_to(".cell-clips button")
    page.keyboard.press("Enter")
    assert page.locator(".mistake:focus code").text_content() in clips

    shown(page, ".classes button[data-curve]").nth(7).press("Enter")
    page.keyboard.press("ArrowDown")
    assert page.locator(".precision-recall .chosen").all_text_contents() == ["k008"]
    ap = reference.average_precision_score(video.labels == 8, video.probabilities[:, 8])
    assert f"Average precision {ap:.1%}" in shown(page, ".precision-recall [role=status]").text_content()


def test_on_a_phone_the_keyboard_shows_and_hides_each_streams_marks(visit, cue_run):
    page = visit(cue_run, mistakes=1, why=True)
    page.set_viewport_size(dict(width=390, height=800))

    def pictures():
        """Return the card's video and skeleton, as height x width x RGB."""
        canvases = [shown(page, f"canvas[aria-label={kind}]") for kind in ("video", "skeleton")]
        addresses = [canvas.evaluate("canvas => canvas.toDataURL()") for canvas in canvases]
        files = [np.frombuffer(base64.b64decode(own.partition(",")[2]), np.uint8) for own in addresses]
        return [cv2.imdecode(file, cv2.IMREAD_COLOR_RGB).astype(int) for file in files]

    page.locator(".chooser input[data-stream=video]").check()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert "without the marked parts" in shown(page, ".mistake .why").text_content()
    marked = pictures()
    shown(page, ".precision-recall select").press("Tab")
    page.keyboard.press("Space")
    assert not shown(page, ".why").count()
    video, skeleton = (np.abs(now - before).sum(-1) for now, before in zip(pictures(), marked, strict=True))
    by_cell = video.reshape(4, CELL, 8, CELL).min((1, 3))
    clip = record(int(shown(page, ".mistake code").text_content()))
    assert by_cell[clip.sources["video"].cell] > 0 and not video[:, 6 * CELL :].any() and not skeleton.any()

    page.locator(".chooser input[data-stream=skeleton]").check()
    assert not shown(page, ".why-legend input").is_checked()
    plain = pictures()
    shown(page, ".why-legend input").press("Space")
    video, skeleton = (np.abs(now - before).sum(-1) for now, before in zip(pictures(), plain, strict=True))
    assert not video.any()
    row, column = np.argwhere(skeleton).mean(0).round().astype(int)
    # The mark is on the left body, which has the second colour, and four fifths of the way down it.
    assert column < 160 and 205 < row < 265 and plain[1][row, column].tolist() == [255, 184, 107]


def test_on_a_phone_names_stay_whole_and_beside_their_figures(visit, tmp_path):
    classes = [f"ApplyEyeMakeup{number} in the bathroom" for number in range(30)]
    page = visit(two_streams(tmp_path / "run", classes, 90)[0])
    page.set_viewport_size(dict(width=390, height=800))
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for box, name, figure in [
        (".classes .scroll", "tbody th", "td:last-child"),
        (".matrix", ".true li", ".predicted li:last-child"),
    ]:
        scroller = shown(page, box)
        assert scroller.evaluate("box => (box.scrollLeft = 9999, box.scrollLeft)") > 0
        left, right = (scroller.locator(part).first.bounding_box() for part in (name, figure))
        assert 0 < left["x"] < left["x"] + left["width"] <= right["x"] < 390
    lines_of_first_word = shown(page, ".classes tbody th").first.evaluate(
        """cell => {
          const word = new Range();
          word.setStart(cell.firstChild, 0);
          word.setEnd(cell.firstChild, cell.textContent.indexOf(" "));
          return word.getClientRects().length;
        }"""
    )
    assert lines_of_first_word == 1
    for chart in page.locator(".training svg").all():
        starts = chart.locator("text").evaluate_all(
            "all => all.map((text) => text.getBoundingClientRect().x)"
        )
        assert min(starts) >= chart.bounding_box()["x"]


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_on_paper_no_run_stream_row_or_column_is_hidden(visit, tmp_path, paper):
    run, video = two_streams(tmp_path / "run", MANY, 240)
    page = visit(run, write_run(tmp_path / "other", video), mistakes=0)
    shown(page, ".classes input").fill("k007")
    sheets = []
    for sheet in pypdfium2.PdfDocument(page.pdf(format=paper)):
        margin = 30  # Points. Whatever lies beyond it is cut off.
        text = sheet.get_textpage().get_text_bounded(left=margin, right=sheet.get_width() - margin)
        sheets.append("".join(text.split()))
    row = re.compile(r"(k\d\d\d)[\d.]+%")
    rows = [name for sheet in sheets for name in row.findall(sheet)]
    assert rows == MANY * 5  # The comparison, the fused result, two streams and the other run.
    assert all("Class" in sheet for sheet in sheets if row.search(sheet))
    matrices = [sheet for sheet in sheets if "Trueclassinrows" in sheet]
    assert len(matrices) == 4
    assert all(sheet.count(name) >= 2 for sheet in matrices for name in MANY)
    assert "".join(sheets).count("test_pipeline") == 3
