"""Both pages, as Chromium shows them."""

import csv
import json
import os
import shutil
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

from kinetrace.cli.app import app
from kinetrace.datasets import load_dataset
from kinetrace.evaluation import Comparison, LeftOut
from kinetrace.report import ScanPage, ScanReport, write_report
from kinetrace.report.entries import Entry, Origin, SavedClip, Summary
from kinetrace.report.pages import Thumbnail
from kinetrace.report.scan import MOST_THUMBNAILS
from kinetrace.video import Clip, write_video
from kinetrace.video.regions import Region
from support.clips import moving_bar, write_clip
from support.reports import HOSTILE, ORIGIN, SHOWN, MadeUpScan, event, made_up_evaluation

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
LEVELS = """images => images.map(image => {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.drawImage(image, 0, 0, 1, 1);
    return context.getImageData(0, 0, 1, 1).data[1];
})"""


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
        assert page.locator("[onerror], img[src]:not([src^='data:image/jpeg'])").count() == 0
        assert page.locator("script").count() == 2 * page.locator("#events").count()
        page.locator("img[src]").evaluate_all("all => Promise.all(all.map(one => one.decode()))")
        for width in (320, 768, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_report
    page.close()
    assert all(url.startswith(("data:", "file:///")) for url in requests)
    assert [text for text in map(str, complaints) if "ERR_FILE_NOT_FOUND" not in text] == []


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


def write_scan(path, entries, summaries=()):
    page = ScanPage()
    for entry in entries:
        page.add(entry)
    page.write(path, summaries)
    return path


def entries_of(events, file):
    origin = Origin(file.name, file)
    return [Entry(replace(each, id=f"id{each.start}"), origin) for each in events]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def type_label(page, key, label):
    press(page, key)
    page.keyboard.insert_text(label)
    press(page, "Enter")


def labels(page):
    return page.locator("#cards b").all_text_contents()


def saved(page, folder):
    with page.expect_download() as download:
        press(page, "s")
    download.value.save_as(file := folder / download.value.suggested_filename)
    return file


def test_a_scan_shows_each_event_at_its_time_and_its_peak(opened, tmp_path):
    events = [event(3 * number, name) for number, name in enumerate(HOSTILE)]
    scan = MadeUpScan(events, HOSTILE[1], size=(720, 1280))
    report = ScanReport(scan)
    for each in scan:
        report.add(each)
    report.write(tmp_path / "r.html", failure=HOSTILE[0])
    page = opened(tmp_path / "r.html")
    assert page.inner_text("h1") == HOSTILE[1]
    assert HOSTILE[0] in page.inner_text("#losses")
    assert labels(page) == SHOWN
    assert table(page, "#totals") == [[name, "1", "0", "2.0 s", "2.0 s"] for name in SHOWN]
    levels = page.locator("#cards img").evaluate_all(LEVELS)
    np.testing.assert_allclose(levels, [10 * e.peak for e in events], atol=2)
    lane = page.locator("[title='=1+1'] + .lane")
    mark = lane.locator(".marks").evaluate("mark => [mark.getBBox().x, mark.getBBox().width]")
    assert mark == pytest.approx([1000 * 9 / 24, 1000 * 2 / 24], abs=1)
    lane.click()
    assert page.inner_text("#about b") == "=1+1"
    assert "Scan with --clips" in page.inner_text("#reason")
    press(page, "a", "s")
    assert "Left out 1 event of which no video was kept" in page.inner_text("#status")


def test_corrections_go_through_train(opened, run, tmp_path):
    actions = ["slide", "rise", "slide", "rise", "slide", "rise"]
    frames = np.concatenate([moving_bar(action, 8 + n, 25) for n, action in enumerate(actions)])
    write_video(file := tmp_path / 'a, "day".mp4', np.stack([frames] * 3, axis=-1), fps=25)
    guesses = ["slide", "slide", "unknown", "rise", "slide", "rise"]
    origin = Origin("day", file, None, (Region((0, 0, 4, 4)),))
    events = [event(n, guess, 1, track=n, box=(1, 2, 60, 70)) for n, guess in enumerate(guesses)]
    page = opened(write_scan(tmp_path / "r.html", [Entry(each, origin) for each in events]))
    # Accept, correct, fail to accept "unknown" and then name it, exclude, and undo a slip.
    press(page, "a", "1", "a", "2", "x", "1", "z")
    assert page.inner_text("#reviewed .value") == "4"
    data = load_dataset(file := saved(page, tmp_path))
    assert (file.name, data.labels, data.notes) == ("r-labels.csv", actions[:3], [])
    assert data.clips == [
        Clip(origin.file, n, n + 1, box=(1, 2, 60, 70), box_time=n + 0.5, ignore=origin.ignored)
        for n in range(3)
    ]
    trained = run("train", file, "-o", tmp_path / "m.ktm", "--jobs", 1)
    assert "3 clips in 2 classes (rise, slide)" in trained.stdout


def test_typed_labels_stay_text_and_read_back(opened, ramp, tmp_path):
    typed = [*HOSTILE[:4], "'-x", "@a,b;c", "Straße"]
    entries = entries_of([event(n / 10) for n in range(len(typed))], ramp.path)
    page = opened(write_scan(tmp_path / "r.html", entries))
    type_label(page, "n", "Unknown")
    assert "cannot learn" in page.inner_text("#status")
    press(page, "Escape")
    for label in typed:
        type_label(page, "n", label)
    file = saved(page, tmp_path)
    assert labels(page) == load_dataset(file).labels == typed
    with file.open(encoding="utf-8-sig", newline="") as text:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(text) for cell in row)


def test_corrections_outlast_a_rewritten_page_and_stay_out_of_another(opened, ramp, tmp_path):
    entries = entries_of([event(0), event(1), event(2)], ramp.path)
    page = opened(write_scan(tmp_path / "r.html", entries[1:]))
    type_label(page, "n", "cat")
    press(page, "x")
    assert labels(opened(write_scan(tmp_path / "other.html", entries))) == ["walk"] * 3
    assert labels(opened(write_scan(tmp_path / "r.html", entries))) == ["walk", "cat", "walk"]
    assert page.locator(".badge").all_inner_texts() == ["✓ was walk", "excluded"]


def test_filters_orders_and_labelling_in_bulk(opened, tmp_path):
    rows = [("door", "fall", 0.9, 2), ("yard", "fall", 0.6, 5), ("yard", "fall", 0.7, 3)]
    rows += [("yard", "walk", 0.8, 1)]
    entries = [
        Entry(replace(event(n, label, seconds, live=True), score=score), Origin(source))
        for n, (source, label, score, seconds) in enumerate(rows)
    ]
    entries += [Entry(replace(event(9), state="start"), Origin("door"))]
    entries += [Entry(replace(event(9), confirmed=False), Origin("door"))]
    page = opened(write_scan(tmp_path / "r.html", entries))

    def shown(**choices):
        for name, value in choices.items():
            page.select_option(f"#{name}", value)
        return [int(text[-2:]) - 5 for text in page.locator(".when").all_inner_texts()]

    assert page.inner_text("#busy .value") == "7.0 s"  # 2 s at the door, and 5 s in the yard
    assert shown(order="lowest score") == [1, 2, 3, 0]
    assert shown(order="longest", source="yard") == [1, 2, 3]
    page.fill("#least", "0.7")
    assert shown() == [2, 3]
    page.fill("#least", "")
    press(page, "Enter")
    assert shown(order="earliest", source="", label="fall") == [0, 1, 2]
    press(page, "a", "b", "Enter")
    assert labels(page) == ["fall", "ordinary", "ordinary"]
    assert shown(label="", state="corrected") == [1, 2]
    assert shown(state="not reviewed") == [3]
    press(page, "z")
    assert shown(state="reviewed") == [0]
    assert shown(state="excluded") == []
    press(page, "1", "x", "b", "Enter", "Escape")
    assert page.inner_text("#reviewed .value") == "1"


def test_a_clip_plays_with_its_box_after_both_are_moved(opened, ramp, tmp_path):
    (tmp_path / "a/clips").mkdir(parents=True)
    clip = shutil.copy(ramp.path, tmp_path / "a/clips/50% #1?.mp4")
    seen, origin = event(100, seconds=1, track=1, box=(16, 12, 32, 24)), Origin("door")
    write_scan(tmp_path / "a/r.html", [Entry(seen, origin, SavedClip(clip, 2.5))])
    page = opened((tmp_path / "a").rename(tmp_path / "b") / "r.html")
    page.emulate_media(reduced_motion="reduce")  # It then waits at the peak.
    page.reload()
    expect(page.locator("#time")).to_have_text("0.5 s in", timeout=30_000)
    assert page.locator("video").evaluate("video => video.currentTime") == pytest.approx(3)
    press(page, " ")
    expect(page.locator("#time")).to_contain_text("before", timeout=30_000)  # It has looped.
    screen, box = page.locator("video").bounding_box(), page.locator("rect").last.bounding_box()
    assert box["height"] == pytest.approx(screen["height"] / 2, abs=4)
    assert box["x"] + box["width"] / 2 == pytest.approx(screen["x"] + screen["width"] / 2, abs=1)
    press(page, "a")
    [row] = load_dataset(saved(page, tmp_path)).clips
    assert (row.start, row.end, row.box_time) == (2.5, 3.5, 3)


def test_without_its_clip_an_event_has_its_source_and_then_its_thumbnail(opened, ramp, tmp_path):
    (broken := tmp_path / "broken.mp4").write_text("no video")
    picture = Thumbnail.of(np.zeros((8, 8, 3), np.uint8), (8, 8), None)
    entries = [
        Entry(event(2, seconds=1), Origin("ramp", ramp.path), SavedClip(tmp_path / "gone.mp4")),
        Entry(event(0), Origin("broken", broken), None, picture),
    ]
    page = opened(write_scan(tmp_path / "r.html", entries))
    expect(page.locator("#seek")).to_have_attribute("max", "3", timeout=30_000)
    assert page.get_attribute("video", "src") == "ramp.mp4"
    press(page, "ArrowRight")
    expect(page.locator("#reason")).to_contain_text("cannot play broken.mp4", timeout=30_000)
    assert page.locator("#screen img").is_visible()


@pytest.mark.parametrize("clocks", [True, False])
def test_recordings_share_one_timeline_and_the_most_active_come_first(opened, tmp_path, clocks):
    entries, summaries = [], []
    for hour, name in enumerate(["a.mp4", "b.mp4"]):
        wall = ORIGIN + timedelta(hours=3 * hour) if clocks else None
        found = replace(event(1800, "movement"), activity=hour, id=name)
        found = replace(found, wall_start=wall and wall + timedelta(seconds=1800))
        entries.append(Entry(found, Origin(f"nvr/{name}", tmp_path / name)))
        summaries.append(Summary(entries[-1].origin, 3600, wall, ("damage",) * hour))
    page = opened(write_scan(tmp_path / "r.html", entries, summaries))
    assert page.locator("#cards small[title]").all_inner_texts() == ["b.mp4", "a.mp4"]
    assert page.inner_text("#losses li") == "nvr/b.mp4: damage"
    assert page.is_disabled("#accept")
    page.select_option("#lanes-by", "source")
    places = page.locator(".marks").evaluate_all("marks => marks.map(mark => mark.getBBox().x)")
    assert places == ([125, 875] if clocks else [250, 750])


def test_a_scan_of_days_lists_every_event_and_keeps_its_rare_pictures(opened, tmp_path):
    count, picture = 2 * MOST_THUMBNAILS, Thumbnail.of(np.zeros((8, 8, 3), np.uint8), (8, 8), None)
    events = [event(100.0 * number, live=True, track=number) for number in range(count)]
    events[700] = event(70_000.0, "fall", 0.5, live=True)
    origin = Origin("porch", tmp_path / "porch.mp4")
    file = write_scan(tmp_path / "r.html", [Entry(each, origin, None, picture) for each in events])
    assert file.read_text().count("data:image/jpeg") == MOST_THUMBNAILS
    page = opened(file)
    assert [row[:2] for row in table(page, "#totals")] == [["walk", "3,999"], ["fall", "1"]]
    assert page.locator("*").count() < 1000
    assert page.locator(".axis text").first.text_content() == "02 May"
    page.locator("[title=fall] + .lane").click()
    assert page.inner_text("[aria-current=true] .when") == "2031-05-02 17:36:45"
    assert page.locator("[aria-current=true] img").count() == 1
    page.select_option("#lanes-by", "track")
    assert 1 <= page.locator(".lane").count() <= 24
    press(page, "a", "b", "Enter")
    rows = saved(page, tmp_path).read_text().splitlines()
    assert (len(rows), sum('"ordinary"' in row for row in rows)) == (1 + count, count - 1)


def test_a_scan_without_events_says_so(opened, tmp_path):
    page = opened(write_scan(tmp_path / "r.html", [], [Summary(Origin("porch"), 60)]))
    assert page.inner_text("#none h2") == "No events"
