"""Every output, over every kind of file that may be in its way."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import kinetrace as kt
from kinetrace.drawing import save_panels
from kinetrace.files import Kind, check_output, write_output
from kinetrace.report import EventWriter, ScanOutputs, write_report
from kinetrace.video import write_timed_video, write_video
from support.clips import moving_bar, write_images
from support.reports import HOSTILE, MadeUpScan, event, made_up_evaluation, record

FRAMES = moving_bar("slide", 8, 14)
EVENTS = [event(3 * number, label, live=True) for number, label in enumerate(["walk", *HOSTILE])]
STRANGE = replace(event(1, "unknown"), nearest="<run>")
QUICK = ("--method", "growth", "--jobs", 1, "--folds", 2)


@pytest.fixture
def writers(model, original_clips):
    """For each of the library's outputs: its kind, an extension, and what writes it."""
    clip = kt.Clip(next(original_clips.glob("*/*.mp4")))
    result = made_up_evaluation(["a", "b"], [clip], tests=3)

    def events(format, **options):
        scan = {"name": 'a, "b".mp4', "live": True}
        return lambda to: record(MadeUpScan(EVENTS, **scan), output=to, format=format, **options)

    return [
        ("model", "ktm", kt.Recognizer.load(model).save),
        ("report", "html", lambda to: write_report(to, result)),
        ("report", "html", lambda to: record(MadeUpScan(EVENTS[:1]), report=to)),
        *(("events", "txt", events(format)) for format in ("table", "json", "csv", "vtt")),
        ("events", "csv", events("csv", labelled=False)),
        ("video", "mp4", lambda to: write_video(to, FRAMES[:2], fps=25)),
        ("video", "mp4", lambda to: write_timed_video(to, enumerate(FRAMES[:2]))),
        ("stream", "265", lambda to: kt.encode_features(FRAMES[:2], bitstream=to)),
        ("panels", "mp4", lambda to: save_panels(FRAMES[:3], to, panels=["mask"])),
        ("panels", "png", lambda to: save_panels(FRAMES[:3], to, panels=["mask"])),
    ]


def test_an_output_replaces_its_own_kind_and_no_other(writers, tmp_path):
    photo = io.BytesIO()
    Image.fromarray(FRAMES[0]).save(photo, "PNG")
    existing = [
        ("empty", b""),
        ("own", photo.getvalue()),
        ("own", b"path,label\na.mp4,walk\n"),
        ("own", b"path,start,end,label,score\na.mp4,1.000,2.000,walk,0.500\n"),
        ("own", b"WEBVTT\n\n00:00:01.000 --> 00:00:02.000\nHello\n\n"),
        ("own", b'{"start": 1, "note": "mine"}\n'),
        ("own", b"<!doctype html>\n<title>Mine</title>"),
        ("own", b"PK\x03\x04 a workbook"),
    ]
    for kind, extension, write in writers:
        write(path := tmp_path / f"{len(existing)}.{extension}")
        existing.append((kind, path.read_bytes()))
    for kind, extension, write in writers:
        link, real = tmp_path / f"link.{extension}", tmp_path / "real"
        link.unlink(missing_ok=True)
        link.symlink_to(real)
        for found, content in existing:
            real.write_bytes(content)
            if found in ("empty", kind) or (found, kind) == ("panels", "video"):
                write(link)
                assert link.is_symlink()
                assert real.stat().st_size
            else:
                with pytest.raises(kt.OutputError, match="delete it first"):
                    write(link)
                assert real.read_bytes() == content


def test_commands_refuse_before_any_work(run, clips, model, tmp_path, opened):
    video, own = clips / "rise/ann_rise.mp4", tmp_path / "own.png"
    for content in (model.read_bytes(), b"path,label\n", video.read_bytes()):
        own.write_bytes(content)
        for command in [
            ("evaluate", clips, "--predictions"),
            ("evaluate", clips, "--report"),
            ("scan", video, "-o"),
            ("scan", video, "--report"),
            ("scan", video, "--clips"),
            ("show", video, "-o"),
            ("demo", "--report"),
            *[("train", clips, "-o")] * (content != model.read_bytes()),
        ]:
            assert str(own) in run(*command, own, status=1).stderr
            assert own.read_bytes() == content
    assert opened == []


def edits(text):
    """What a person does to a table, in an editor or in Excel."""
    heading, first, *rest = text.splitlines(keepends=True)
    yield heading + first.replace(",rise,", ",slide,", 1) + "".join(rest)
    yield heading + "".join(rest)
    yield heading + "".join(reversed([first, *rest]))
    yield heading.replace("score", "verdict") + first + "".join(rest)
    yield text + "more.mp4,,,,,rise\n"
    yield text.replace(",", ";")
    yield "".join(f"{line},checked\n" for line in text.splitlines())


def test_a_table_is_written_again_until_someone_edits_it(run, clips, tmp_path):
    predictions, events = tmp_path / "p.csv", tmp_path / "e.csv"
    for _ in range(2):
        run("evaluate", clips, *QUICK, "--predictions", predictions)
        record(MadeUpScan([event(1, "rise"), event(4, "slide")]), output=events)
    assert (
        "is an input" in run("evaluate", predictions, "--predictions", predictions, status=1).stderr
    )
    for table, kind in ((predictions, Kind.PREDICTIONS), (events, Kind.EVENTS)):
        for edited in edits(table.read_text()):
            table.write_text(edited)
            with pytest.raises(kt.OutputError, match="delete it first"):
                check_output(table, kind)


def test_corrected_subtitles_are_kept(tmp_path):
    record(MadeUpScan(EVENTS), output=(path := tmp_path / "e.vtt"))
    path.write_text(path.read_text().replace("walk", "run"))
    with pytest.raises(kt.OutputError, match="edits"):
        ScanOutputs("-", output=path)


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    path = tmp_path / "out"
    with pytest.raises(kt.OutputError), write_output(path, Kind.MODEL):
        path.write_text("mine")
    assert path.read_text() == "mine"
    outputs = ScanOutputs("-", output=(path := tmp_path / "e.csv"))
    path.write_text("mine")
    with pytest.raises(kt.OutputError):
        outputs.record(MadeUpScan(EVENTS))
    assert path.read_text() == "mine"


def test_a_csv_file_starts_with_one_byte_order_mark(tmp_path):
    record(MadeUpScan([event(1, "Straße")]), output=(path := tmp_path / "e.csv"))
    assert path.read_bytes().startswith(b"\xef\xbb\xbfpath,")
    assert kt.load_dataset(path).labels == ["Straße"]
    for encoding in ("utf-8", "utf-8-sig"):
        for mode in "wa":
            with path.open(mode, encoding=encoding) as file:
                EventWriter(file, "csv")
            assert path.read_bytes().count(b"\xef\xbb\xbf") == 1
    EventWriter(screen := io.StringIO(), "csv")
    assert screen.getvalue().startswith("path,")


def test_the_score_of_an_unknown_event_comes_with_its_class(tmp_path):
    def written(format):
        writer = EventWriter(file := io.StringIO(), format)
        writer.write(STRANGE)
        writer.write(replace(event(4), nearest="walk"))
        return file.getvalue().splitlines()

    assert written("table")[1].endswith("0.875  unknown (nearest: <run>)")
    assert written("table")[2].endswith("0.875  walk")
    assert [json.loads(line).get("nearest") for line in written("json")] == ["<run>", None]
    assert [row["nearest"] for row in csv.DictReader(written("csv"))] == ["<run>", ""]
    assert "unknown (nearest: &lt;run&gt;)" in written("vtt")
    record(MadeUpScan([STRANGE]), report=tmp_path / "r.html")
    assert r'"nearest": "\u003crun\u003e"' in (tmp_path / "r.html").read_text()


def test_fps_is_the_rate_of_a_folder_of_images(run, model, tmp_path):
    frames = np.concatenate([FRAMES, FRAMES[::-1]])
    folder = write_images(tmp_path / "frames", frames)
    assert "Scanned 2.8 s" in run("scan", folder, "--fps", 10).stderr
    shown = ("show", folder, "--panels", "mask", "-o", tmp_path / "out.mp4")
    run(*shown, "--fps", 10)
    assert kt.video.probe(tmp_path / "out.mp4").duration == pytest.approx(2.8, abs=0.11)
    [expected] = kt.Recognizer.load(model).recognize([kt.ArrayClip(frames, 100)])
    said = json.loads(run("predict", model, folder, "--fps", 100, "--json", "--nearest").stdout)
    assert said["score"] == pytest.approx(expected.probabilities.max())
    assert "fps must be" in run(*shown, "--fps", 0, status=1).stderr


def test_a_dataset_takes_fps_and_columns(run, tmp_path):
    rows = ["Datei,Was,Wer"]
    for width in (8, 9):
        for action in ("slide", "rise"):
            write_images(tmp_path / f"{action}{width}", moving_bar(action, width, 14))
            rows.append(f"{action}{width},{action},{width}")
    (table := tmp_path / "t.csv").write_text("\n".join(rows))
    options = (table, "--columns", "path=Datei,label=Was", "--columns", "group=Wer", "--fps", 10)
    run("train", *options, *QUICK[:4], "-o", tmp_path / "m")
    assert kt.Recognizer.load(tmp_path / "m").clip_seconds_ == pytest.approx(1.4, abs=0.11)
    result = json.loads(run("evaluate", *options, *QUICK, "--json").stdout)
    assert {test["group"] for test in result["predictions"]} == {"8", "9"}
