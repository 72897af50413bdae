import csv
import json
import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

from kinetrace.datasets import load_dataset
from kinetrace.video import probe, read_frames
from support.clips import write_clip
from support.scenes import Scene

PASSWORD = "hunter2"
SPANS = [(1, 2.2), (3.4, 4.6), (5.8, 7), (8.2, 9.4)]


def scene():
    """A textured block that slides, rises, slides and rises in `SPANS`, and rests between."""
    block = np.random.default_rng(0).integers(150, 255, (6, 4), np.uint8).repeat(4, 0).repeat(4, 1)
    frames = np.full((265, 160, 160), 30, np.uint8)
    x, y = 4, 130
    for number, frame in enumerate(frames):
        for turn, (start, end) in enumerate(SPANS):
            if start <= number / 25 < end:
                x, y = (x, y - 2) if turn % 2 else (x + 2, y)
        frame[y : y + 24, x : x + 16] = block
    return frames


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("scan") / "porch.mp4", scene())


@pytest.fixture(scope="module")
def unfinished(tmp_path_factory):
    """The bytes of a stream that has got as far as the middle of the second event."""
    path = tmp_path_factory.mktemp("scan") / "part.ts"
    return write_clip(path, scene()[:113], options={"tune": "zerolatency"}).read_bytes()


@contextmanager
def started(*arguments, **options):
    command = [sys.executable, "-m", "kinetrace", *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, **options) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def test_a_note_tells_of_movement_in_one_place_that_gave_no_event(run, tmp_path):
    video = write_clip(tmp_path / "gym.mp4", Scene().act("swell", 3.2).frames())
    result = run("scan", video, "--json")
    assert not result.stdout
    note = re.match(r"note: (\S+) s of movement gave no event.*--whole", result.stderr)
    assert float(note[1]) == pytest.approx(3.2, abs=0.5)
    assert run("scan", video, "--whole").stderr == "Scanned 3.2 s: 1 event.\n"


def test_movement_is_found_labelled_and_learned(run, video, tmp_path, monkeypatch):
    monkeypatch.chdir(video.parent)
    table = tmp_path / "tables" / "events.csv"
    result = run("scan", video.name, "-o", table, "--json")
    events = list(map(json.loads, result.stdout.splitlines()))
    np.testing.assert_allclose([(e["start"], e["end"]) for e in events], SPANS, atol=0.3)
    assert result.stderr == "Scanned 10.6 s: 4 events.\n"
    assert run("scan", video.name, "--format", "csv").stdout == table.read_text("utf-8-sig")

    monkeypatch.chdir(tmp_path)
    rows = zip(table.read_text().splitlines(True), ["", "slide", "rise", "slide", ""], strict=True)
    labelled = "".join(row.replace(",,", f",{label},", 1) for row, label in rows)
    table.write_text(labelled)
    assert "holds labels" in run("scan", video, "-o", table, status=1).stderr
    assert table.read_text() == labelled
    trained = run("train", table, "-o", "m.ktm", "--jobs", 1)
    assert "3 clips in 2 classes" in trained.stdout
    assert "Skipped 1 row" in trained.stderr
    run("scan", "m.ktm", video, "--nearest", "-o", "e.vtt", "--seed", 3, "--no-cache", "-j", 1)
    assert Path("e.vtt").read_text().split("\n")[4::4] == ["slide", "rise"] * 2


def test_sorted_clips_train_and_evaluate(run, video, tmp_path):
    run("scan", video, "--clips", tmp_path)
    assert "sort them" in run("evaluate", tmp_path, status=1).stderr
    saved = sorted(tmp_path.glob("movement/*"))
    for clip, label, (start, end) in zip(saved, ["slide", "rise"] * 2, SPANS, strict=True):
        assert probe(clip).size == (160, 160)
        assert len(read_frames(clip)) / 25 == pytest.approx(end - start, abs=0.5)
        (tmp_path / label).mkdir(exist_ok=True)
        clip.rename(tmp_path / label / clip.name)
    result = json.loads(run("evaluate", tmp_path, "--json", "--jobs", 1).stdout)
    assert len(result["predictions"]) == 4
    assert "may be on both sides" in result["protocol"]


def test_what_is_ignored_is_hidden_from_training_too(run, video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = ("scan", video, "--ignore", "0,0,100%,30", "--format", "csv", "-o", "-")
    Path("e.csv").write_text(run(*arguments).stdout.replace(",,", ",slide,", 1))
    np.testing.assert_equal(read_frames(load_dataset("e.csv").clips[0])[:, :30], 128)
    rows = list(csv.DictReader(run(*arguments, "--clips", "saved").stdout.splitlines()))
    assert not Path("-").exists()
    assert len(rows) == len(SPANS)
    frames = read_frames(rows[0]["path"])
    np.testing.assert_allclose(frames[:, :24], 128, atol=4)
    np.testing.assert_allclose(frames[:, 40:60], 30, atol=4)


def test_options_reach_the_scan(run, video):
    assert (
        "0 events"
        in run("scan", video, "--ignore", "0,0,50%,100%", "--ignore", "80,0,80,160").stderr
    )
    assert "0 events" in run("scan", video, "--min-duration", 3).stderr
    assert "0 events" in run("scan", video, "--min-area", 0.5).stderr
    assert "1 event." in run("scan", video, "--pause", 2).stderr


def test_options_that_do_nothing_are_not_in_the_help(run):
    words = run("scan", "--help").stdout
    assert "--jobs" in words
    assert "--seed" not in words


def test_a_cut_file_gives_its_events_and_status_3(run, unfinished, tmp_path):
    (tmp_path / "cut.ts").write_bytes(unfinished[:-100])
    result = run("scan", tmp_path / "cut.ts", "--report", tmp_path / "r.html", status=3)
    assert "movement" in result.stdout
    assert "truncated" in result.stderr
    assert "truncated" in (tmp_path / "r.html").read_text()


def test_a_scan_that_cannot_start_keeps_earlier_files(run, video, tmp_path):
    files = [tmp_path / "e.jsonl", tmp_path / "r.html"]
    for file in files:
        file.write_text("earlier")
    outputs = ["-o", files[0], "--report", files[1], "--clips", tmp_path / "c"]
    for arguments in ([tmp_path / "no.mp4"], ["-"], [video, "--ignore", "900,900,5,5"]):
        [line] = run("scan", *arguments, *outputs, status=1).output.splitlines()
        assert line.startswith("error: ")
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        files, "earlier"
    )


def test_slips_on_the_command_line(run, model, video, tmp_path):
    url = f"rtsp://ann:{PASSWORD}@127.0.0.1:1/a"
    for arguments, status, cause in [
        ([model], 2, "that is a model"),
        ([video, model], 2, "the model comes first"),
        ([url, model], 2, "the model comes first"),
        ([video, "--cameras", "c.toml"], 2, "either"),
        ([url, "--start", 5], 1, "are for recordings"),
        ([video.parent, "--updates"], 1, "are for recordings"),
        ([video, url, "--boxes", video], 1, "one source"),
        ([video, url, "--format", "vtt"], 1, "one video"),
        ([video, "--lead-in", 2], 1, "need --clips"),
        ([video, "--mqtt", url], 1, "mqtt://"),
        (["--pause", url], 2, "--pause"),
        (["--jobs", url], 2, "--jobs"),
        (["--seed", url], 2, "--seed"),
        ([video, "--nearest"], 1, "need a model"),
        ([video, "--format", "xml"], 1, "table, json, csv, vtt"),
        ([video, "--format", "csv", "--json"], 1, "give one"),
        ([video, "-o", video], 1, "is an input"),
        ([model, video, "--report", model], 1, "is a model"),
        ([video, "--clips", video], 1, "not a folder"),
        ([video, "-o", tmp_path / "x", "--report", tmp_path / "x"], 1, "two outputs"),
    ]:
        output = run("scan", *arguments, status=status).output
        assert cause in output
        assert PASSWORD not in output
    assert PASSWORD not in run("predict", model, url, status=1).output


def test_no_error_repeats_a_password(run, video, monkeypatch):
    url = f"rtsp://ann:{PASSWORD}\\'@127.0.0.1:1/a"
    for arguments in (
        ["scan", video, f"--ignore={url}"],
        ["scan", video, "--format", url],
        ["scan", url.removeprefix("rtsp://"), video],
        ["evaluate", url],
    ):
        monkeypatch.setattr(sys, "argv", ["kinetrace", *map(str, arguments)])
        output = run(*arguments, status=1).output
        assert "127.0.0.1" in output
        assert PASSWORD not in output
    for arguments in ([url], ["scan", video, "--pause", url], ["info", video, url]):
        monkeypatch.setattr(sys, "argv", ["kinetrace", *map(str, arguments)])
        assert PASSWORD not in run(*arguments, status=2).output


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_open_event(unfinished, tmp_path, number):
    outputs = ["-o", "e.csv", "--clips", "c", "--report", "r.html", "--json", "--min-duration", 0.2]
    with started("scan", "-", *outputs, cwd=tmp_path) as process:
        # Null packets, more than the pipe and the reader hold, so that the video has been taken.
        padding = (b"\x47\x1f\xff\x10" + bytes(184)) * 4000
        process.stdin.write(unfinished + padding)
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["end"] < 3
        assert len((tmp_path / "e.csv").read_text().splitlines()) == 2
        process.send_signal(number)
        assert process.wait() == 128 + number
        assert process.stderr.read().endswith(b": 2 events.\n")
    rows = list(csv.DictReader((tmp_path / "e.csv").read_text("utf-8-sig").splitlines()))
    assert [row["path"] for row in rows] == sorted(map(str, tmp_path.glob("c/movement/*")))
    assert float(rows[1]["source_start"]) == pytest.approx(SPANS[1][0], abs=0.3)
    assert (tmp_path / "r.html").read_text().count("data:image/jpeg") == 2


def test_a_second_ctrl_c_exits_at_once():
    code = """
import time
from kinetrace.cli.terminal import stopped_by_signals
with stopped_by_signals(lambda: None):
    for _ in range(3):
        signal.raise_signal(signal.SIGINT)
    print("an echo is no second press", flush=True)
    time.sleep(0.1)
    signal.raise_signal(signal.SIGINT)
    print("went on")
"""
    result = subprocess.run([sys.executable, "-c", f"import signal{code}"], capture_output=True)
    assert (result.returncode, result.stdout) == (130, b"an echo is no second press\n")


def test_a_live_scan_that_fails_keeps_its_events_and_its_password(run, unfinished, tmp_path):
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(unfinished)

        def log_message(self, *_):
            pass

    def serve_once():
        with server:
            server.handle_request()

    server = HTTPServer(("127.0.0.1", 0), Camera)
    threading.Thread(target=serve_once, daemon=True).start()
    url = f"http://ann:{PASSWORD}@127.0.0.1:{server.server_port}/a?token={PASSWORD}"
    outputs = ["-o", tmp_path / "e.csv", "--clips", tmp_path / "c", "--report", tmp_path / "r.html"]
    result = run("scan", url, *outputs, "--json", "--give-up", 2, status=1)
    first = json.loads(result.stdout.splitlines()[0])
    assert (
        abs(datetime.fromisoformat(first["wall_start"]) - datetime.now(UTC)).total_seconds() < 120
    )
    page = (tmp_path / "r.html").read_text()
    assert "The scan ended early" in page
    assert page.count("data:image/jpeg") == 2
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == 5
    assert PASSWORD not in result.output
    assert all(PASSWORD.encode() not in os.fsencode(path) + path.read_bytes() for path in files)
