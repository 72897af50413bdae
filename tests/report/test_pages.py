"""Both pages, as Chromium shows them."""

import base64
import io
import json
import os
import shutil
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from kinetrace.cli.app import app
from kinetrace.errors import VideoError
from kinetrace.evaluation import Comparison, LeftOut
from kinetrace.report import write_report
from kinetrace.report.scan import MOST_CARDS
from kinetrace.video import Clip
from support.clips import write_clip
from support.reports import HOSTILE, SHOWN, MadeUpScan, event, made_up_evaluation, record

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
LEVELS = """images => images.map(image => {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.drawImage(image, 0, 0, 1, 1);
    return context.getImageData(0, 0, 1, 1).data[1];
})"""
MARKS = """lanes => lanes.map(lane => [...lane.querySelectorAll("rect")]
    .map(mark => mark.getBBox()).map(box => [box.x, box.x + box.width]))"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "chromium is not on PATH; tests/fetch-oracles provides it"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def opened(browser):
    """Opens a report, and checks what must hold for every one."""
    page = browser.new_page(offline=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda complaint: complaints.append(complaint))

    def open_report(path):
        page.goto(path.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.locator("script, [onerror], img:not([src^='data:image/jpeg'])").count() == 0
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        for width in (320, 768, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert complaints == []
        return page

    yield open_report
    page.close()


@pytest.fixture
def ramp(tmp_path):
    """A clip whose level is twice its frame's number."""
    levels = np.arange(0, 200, 2, np.uint8)[:, None, None]
    return Clip(write_clip(tmp_path / "ramp.mp4", np.tile(levels, (1, 48, 64))))


def table(page, selector):
    return page.locator(f"{selector} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].filter(cell => cell.className != 'bar')"
        ".map(cell => cell.textContent.trim()))"
    )


def test_an_evaluation_shows_the_figures_of_its_json(opened, tmp_path):
    for width, person in enumerate(["ann", "bob", "cy"], 8):
        for action, (dx, dy) in {"slide": (3, 0), "rise": (0, -3)}.items():
            frames = np.full((14, 80, 80), 30, np.uint8)
            for t, frame in enumerate(frames):
                frame[52 + dy * t :, 10 + dx * t :][:16, :width] = 220
            (tmp_path / "set" / action).mkdir(parents=True, exist_ok=True)
            write_clip(tmp_path / "set" / action / f"{person}_{action}.mp4", frames)
    (tmp_path / "set/rise/cy_rise.mp4").rename(tmp_path / "set/slide/cy_slide_2.mp4")
    (tmp_path / "set/rise/ann_rise_2.mp4").touch()
    report = tmp_path / "new" / "report.html"
    command = ["evaluate", tmp_path / "set", "--json", "--report", report, "--jobs", 1]
    run = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    assert run.exit_code == 3
    result, page = json.loads(run.stdout), opened(report)

    assert page.inner_text("h1") == "motion on set"
    assert page.inner_text("#accuracy .value") == f"{result['accuracy']:.1%}"
    assert page.inner_text("#balanced .value") == f"{result['balanced_accuracy']:.1%}"
    assert page.inner_text("#auc .value") == f"{result['auc']:.3f}"
    assert page.inner_text("#baseline .value") == f"{result['largest_class_accuracy']:.1%}"
    assert page.inner_text("#protocol p") == result["protocol"]
    assert table(page, "#folds") == [
        [f["name"], str(f["train_clips"]), str(f["test_clips"]), f"{f['accuracy']:.1%}"]
        for f in result["folds"]
    ]
    assert table(page, ".per-class") == [
        [name, str(s["support"]), *(f"{s[key]:.1%}" for key in ("precision", "recall", "f1"))]
        for name, s in result["per_class"].items()
    ]
    counts = [[int(cell or 0) for cell in row[1:]] for row in table(page, ".confusion")]
    assert counts == result["confusion"]
    assert sum(result["importances"].values()) == pytest.approx(1)
    assert table(page, ".variables") == [[n, f"{s:.1%}"] for n, s in result["importances"].items()]
    assert table(page, "#left-out") == [["rise", result["left_out"][0]["cause"]]]
    [mistake] = [text for text in page.locator("figure").all_inner_texts() if "slide_2" in text]
    assert "slide taken for rise" in mistake


def test_mistakes_are_ranked_and_a_lost_clip_keeps_its_place(opened, ramp, tmp_path):
    clips = [ramp, Clip(tmp_path / "gone.mp4"), Clip(ramp.path, 2, 4), Clip(ramp.path, 0, 1)]
    result = made_up_evaluation(["a", "b"], clips, right=1, tests=4)
    for index, score in [(0, 0.6), (1, 0.9), (2, 0.7), (4, 0.5)]:
        test = result.predictions[index]
        result.predictions[index] = replace(test, predicted="ba"[index // 4], score=score)
    write_report(tmp_path / "r.html", result)
    page = opened(tmp_path / "r.html")
    assert page.locator("figcaption small").all_inner_texts() == [
        "gone.mp4 · fold 1",
        "ramp.mp4 (2-4 s) · fold 2",
        "ramp.mp4 · fold 0",
    ]
    assert "can no longer be read" in page.locator("figure").first.inner_text()
    eighths = np.array([1, 3, 5, 7]) / 8
    expected = [*(100 + 100 * eighths), *(200 * eighths)]
    np.testing.assert_allclose(page.locator("img").evaluate_all(LEVELS), expected, atol=9)


def test_a_comparison_with_hostile_names(opened, ramp, tmp_path):
    clips = [Clip(tmp_path / name.replace("/", "")) for name in HOSTILE] + [ramp]
    each = [
        replace(
            made_up_evaluation(HOSTILE, clips, method=method, right=right),
            left_out=[LeftOut(ramp, name, name) for name in HOSTILE],
            importances=dict.fromkeys(HOSTILE, 0.125),
            protocol=HOSTILE[0],
            notes=HOSTILE,
        )
        for method, right in [("hevc", 0.4), ("motion", 0.9)]
    ]
    result = Comparison(each)
    write_report(tmp_path / "r.html", result, title=HOSTILE[1])
    page = opened(tmp_path / "r.html")
    assert page.title() == f"2 methods on {HOSTILE[1]} · kinetrace"
    for part in (
        "#left-out",
        *(f"#method-2 .{c}" for c in ("confusion", "per-class", "variables")),
    ):
        assert [row[0] for row in table(page, part)] == SHOWN
    baseline, other = table(page, "#methods")
    assert baseline[:4] == [
        "hevc",
        f"{each[0].balanced_accuracy:.1%}",
        "\u2013",
        f"{each[0].accuracy:.1%}",
    ]
    assert other[6:8] == [f"{result.t_tests[0].p:.3g}", "yes"]
    assert [row[4] for row in table(page, "#folds")] == [f"{f.accuracy:.1%}" for f in each[1].folds]


def test_a_matrix_of_101_classes_fits_a_desktop(opened, tmp_path):
    classes = [f"PlayingInstrument{number:03}" for number in range(101)]
    result = made_up_evaluation(classes, [Clip(tmp_path / "gone.mp4")])
    write_report(tmp_path / "r.html", result)
    page = opened(tmp_path / "r.html")
    counts = [[int(cell or 0) for cell in row[1:]] for row in table(page, ".confusion")]
    assert counts == result.confusion.tolist()
    assert page.locator(".confusion .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
    worst = (result.confusion * (1 - np.eye(101))).max()
    assert int(table(page, ".pairs")[0][2]) == worst


def test_a_scan_shows_each_event_at_its_time_and_its_peak(opened, tmp_path):
    events = [event(3 * number, name) for number, name in enumerate(HOSTILE)]
    scan = MadeUpScan([*events, VideoError(HOSTILE[0])], HOSTILE[1], size=(720, 1280))
    with pytest.raises(VideoError):
        record(scan, report=tmp_path / "r.html")
    page = opened(tmp_path / "r.html")
    assert page.inner_text("h1") == HOSTILE[1]
    assert HOSTILE[0] in page.inner_text("#losses")
    assert page.locator("figcaption b").all_text_contents() == SHOWN
    assert table(page, "#totals") == [[name, "1", "2.0 s", "2.0 s"] for name in SHOWN]
    levels = page.locator("img").evaluate_all(LEVELS)
    np.testing.assert_allclose(levels, [10 * e.peak for e in events], atol=2)
    lane, mark = (page.locator(part).nth(3).bounding_box() for part in (".lane", ".lane rect"))
    assert (mark["x"] - lane["x"]) / lane["width"] == pytest.approx(9 / 24, abs=0.005)
    assert mark["width"] / lane["width"] == pytest.approx(2 / 24, abs=0.005)


def test_a_scan_of_days_is_bounded_and_keeps_its_rare_events(opened, tmp_path):
    events = [event(100.0 * number, live=True) for number in range(2 * MOST_CARDS)]
    events[700] = event(70_000.0, "fall", 0.5, live=True)
    scan = MadeUpScan(events, live=True, size=(16, 16))
    record(scan, report=tmp_path / "r.html")
    page = opened(tmp_path / "r.html")
    assert [row[:2] for row in table(page, "#totals")] == [["walk", "3,999"], ["fall", "1"]]
    assert page.locator("figure").count() == MOST_CARDS
    assert 400 < page.locator("rect").count() <= 1001
    assert "2,000 of 4,000" in page.inner_text("#events .hint")
    assert page.locator(".axis text").first.text_content() == "02 May"
    assert not page.locator("#event-701").is_visible()
    page.locator(".lane a").last.dispatch_event("click")
    page.locator("#event-701").wait_for(timeout=10_000)
    assert page.inner_text("#event-701 .wall") == "2031-05-02 17:36:45"


def test_overlapping_events_have_their_boxes_and_lanes(opened, tmp_path):
    events = [
        event(2, "wave", 4, track=2, box=(800, 160, 160, 400)),
        event(1, "walk", 6, track=1),
        event(4, "walk", 4, track=3),
        event(7, "walk", 2, track=2),
    ]
    record(MadeUpScan(events, size=(720, 1280)), report=tmp_path / "r.html")
    page = opened(tmp_path / "r.html")
    assert page.inner_text("#busy .value") == "8.0 s"
    assert table(page, "#totals")[0] == ["walk", "3", "6.0 s", "8.0 s"]
    assert page.locator("figure .who").all_inner_texts() == [f"track {n}" for n in (1, 2, 3, 2)]
    assert page.locator(".lanes .who").all_inner_texts() == ["track 1", "track 2", "track 3"]
    assert [lane.locator("rect").count() for lane in page.locator(".tracks").all()] == [1, 2, 1]
    jpeg = base64.b64decode(page.get_attribute("#event-1 img", "src").partition(",")[2])
    pixels = np.asarray(Image.open(io.BytesIO(jpeg)), int)
    rows, columns = np.nonzero(pixels[..., 0] - pixels[..., 2] > 128)
    drawn = columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)
    assert drawn == pytest.approx((150, 30, 30, 75), abs=3)


def test_hundreds_of_tracks_share_a_few_lanes(opened, tmp_path):
    events = [event(2 * track, seconds=7, track=track) for track in range(1, 301)]
    record(MadeUpScan(events, size=(16, 16)), report=tmp_path / "r.html")
    lanes = opened(tmp_path / "r.html").locator(".tracks").evaluate_all(MARKS)
    assert sum(map(len, lanes)) == 300
    assert 4 <= len(lanes) <= 5
    assert all(a[1] < b[0] for marks in lanes for a, b in pairwise(marks))


def test_a_crowd_in_a_long_scan_takes_no_more_lanes(tmp_path):
    events = [event(track, track=track) for track in range(1, 101)] + [event(90_000, track=101)]
    record(MadeUpScan(events, size=(16, 16)), report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert (page.count('<svg class="lane tracks'), page.count("<g data-track")) == (24, 101)


def test_a_scan_without_events_says_so(opened, tmp_path):
    record(MadeUpScan([]), report=tmp_path / "r.html")
    assert opened(tmp_path / "r.html").inner_text("#none h2") == "No events"
