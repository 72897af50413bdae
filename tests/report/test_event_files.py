import csv
import io
import json
from datetime import datetime, timedelta
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from kinetrace import scan as scan_video
from kinetrace.datasets import load_dataset
from kinetrace.errors import DatasetError, OutputError
from kinetrace.report import EventWriter, ScanOutputs
from kinetrace.text import clock, csv_line, unescape, unguard
from kinetrace.video import Clip, read_frames, write_video
from kinetrace.video.regions import as_regions
from support.broker import wait_until
from support.reports import HOSTILE, ORIGIN, SHOWN, MadeUpScan, event, record


def written(events, format, **options):
    file = io.StringIO()
    writer = EventWriter(file, format, **options)
    for each in events:
        writer.write(each)
    return file.getvalue()


def test_json_lines_keep_names_and_carry_the_wall_clock():
    lines = written([event(5, name, live=True) for name in HOSTILE], "json").splitlines()
    found = list(map(json.loads, lines))
    assert [each["label"] for each in found] == HOSTILE
    assert datetime.fromisoformat(found[0]["wall_end"]) == ORIGIN + timedelta(seconds=7)
    plain = {"start": 5, "end": 7, "label": "walk", "score": 0.875, "peak": 6}
    whole = plain | {"track": None, "box": None}
    assert json.loads(written([event(5)], "json")).items() >= whole.items()
    line = written([event(5, track=3, box=np.float32([-2.26, 8, 20, 30]))], "json")
    assert json.loads(line).items() >= (plain | {"track": 3, "box": [-2.3, 8, 20, 30]}).items()


def test_ffmpeg_reads_the_subtitles_as_text(tmp_path):
    events = [event(3599.9996 + 100_000 * number, name) for number, name in enumerate(HOSTILE)]
    (tmp_path / "e.vtt").write_text(written(events, "vtt"), encoding="utf-8")
    with av.open(tmp_path / "e.vtt") as file:
        cues = [packet for packet in file.demux() if packet.size]
        times = [(cue.pts * cue.time_base, cue.duration * cue.time_base) for cue in cues]
        texts = [cue.decode()[0].dialogue.decode() for cue in cues]
    assert times == [(3600 + 100_000 * number, 2) for number in range(len(HOSTILE))]
    assert texts[:2] == HOSTILE[:2]
    assert texts[2].startswith("\"a\" & 'b' --> ")


def test_the_table_has_a_line_an_event():
    events = [event(61.25, name, live=True) for name in HOSTILE]
    _, *lines = written(events, "table", live=True).splitlines()
    assert [line.split(None, 5) for line in lines] == [
        ["2031-05-01", "22:11:06", "0:01:01.2", "0:01:03.2", "0.875", name] for name in SHOWN
    ]


@given(st.floats(0, 1e7), st.integers(0, 3))
def test_a_clock_reads_back(seconds, decimals):
    hours, minutes, rest = map(float, clock(seconds, decimals).split(":"))
    assert max(minutes, rest) < 60
    assert 3600 * hours + 60 * minutes + rest == pytest.approx(round(seconds, decimals), abs=1e-6)


@given(st.text("'=+-@ \t\r\n\",;ax\x1b\x85\u2028\udce9é", min_size=1))
def test_a_cell_is_no_formula_and_reads_back(name):
    [[cell]] = csv.reader(csv_line([name]).encode().decode().splitlines())
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert unescape(unguard(cell)) == name


@pytest.mark.parametrize("name", ["=cmd.mp4", 'a,"b"\n.mp4', "caf\udce9.mp4", "a\\n.mp4"])
def test_train_finds_the_source_wherever_the_table_is(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path(name).touch()
    labels = ["=1+1", "'-x", "unknown", "@home"]
    scan = MadeUpScan([event(3 * number, label) for number, label in enumerate(labels)], name)
    record(scan, output="else/where.csv")
    dataset = load_dataset("else/where.csv")
    assert dataset.clips == [Clip(tmp_path / name, start, start + 2) for start in (0, 3, 9)]
    assert dataset.labels == ["=1+1", "'-x", "@home"]
    assert dataset.notes == ["Skipped 1 row whose label is empty or unknown: line 4."]


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    table = tmp_path / "e.csv"
    table.write_text("path;start;end;label;score\na.mp4;1,125;3;;1\na.mp4;4,125;6;Unknown ;0,5\n")
    with pytest.raises(DatasetError, match="no event has a label yet"):
        load_dataset(table)
    table.write_text(table.read_text().replace(";;", ";walk;"))
    assert load_dataset(table).clips == [Clip(tmp_path / "a.mp4", 1.125, 3)]
    table.write_text("path,label\na.mp4,unknown\n")
    assert load_dataset(table).labels == ["unknown"]


def test_each_event_is_in_the_file_without_waiting_for_the_next(tmp_path):
    def events():
        for number in range(3):
            yield event(3 * number)
            wait_until(lambda n=number: (tmp_path / "e.jsonl").read_text().count("\n") == n + 1)

    record(MadeUpScan([event(9)] * 4), output=tmp_path / "e.jsonl")
    record(MadeUpScan(events()), output=tmp_path / "e.jsonl")


def test_a_table_is_replaced_only_while_nobody_has_worked_on_it(tmp_path):
    table = tmp_path / "e.csv"
    for start in (1, 5):
        record(MadeUpScan([event(start, "movement")]), output=table, labelled=False)
    fresh = table.read_text("utf-8-sig")
    assert fresh.splitlines() == [
        "path,start,end,label,score,track,x,y,width,height,peak",
        "porch.mp4,5.000,7.000,,0.875,,,,,,6.000",
    ]
    for edited in (
        fresh.replace(",,", ",walk,", 1),
        fresh.replace(",,", ",walk,", 1).replace(",", ";"),
        fresh.replace("score", "score,person").replace("875", "875,ann"),
        "path,label\na.mp4,walk\n",
    ):
        table.write_text(edited)
        with pytest.raises(OutputError, match="delete it first"):
            ScanOutputs("-", output=table)
        assert table.read_text() == edited


def test_a_streams_rows_name_its_clips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scan = MadeUpScan([event(10, live=True)], "rtsp://ann:***@porch.lan:554/a", live=True)
    record(scan, output="tables/e.csv", clips="c")
    [clip] = load_dataset("tables/e.csv").clips
    assert clip.path == tmp_path / "c/walk/porch_lan_554_2031-05-01_at_22h10m15.0s.mp4"
    frames = read_frames(clip)
    assert frames.shape == (10, 48, 64)
    assert frames.mean(axis=(1, 2)) == pytest.approx(range(100, 120, 2), abs=2)
    [row] = csv.DictReader(Path("tables/e.csv").read_text().splitlines())
    assert (row["source_start"], row["wall_start"]) == ("10.000", "2031-05-01T22:10:15.000+02:00")


def test_an_event_whose_clip_cannot_be_saved_is_still_written(tmp_path):
    (tmp_path / "walk").write_text("in the way")
    outputs = {"output": tmp_path / "e.json", "clips": tmp_path, "report": tmp_path / "r.html"}
    with pytest.raises(OutputError, match=r"walk.*cannot be written"):
        record(MadeUpScan([event(1)]), **outputs)
    assert json.loads((tmp_path / "e.json").read_text())["start"] == 1
    assert '"label": "walk"' in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("own_rate", [False, True])
def test_the_events_of_a_folder_of_images_are_read_back_at_its_rate(tmp_path, own_rate):
    frames = np.full((50, 48, 64), 40, np.uint8)
    (folder := tmp_path / "images").mkdir()
    for number, frame in enumerate(frames):
        left = 6 + 2 * min(max(number - 20, 0), 20)
        frame[14:34, left : left + 16] = 200
        Image.fromarray(frame).save(folder / f"{number:03}.png")
    source, table = Clip(folder, fps=10) if own_rate else folder, tmp_path / "e.csv"
    for _ in range(2):  # The second scan may replace the first one's file.
        with scan_video(None, source, fps=None if own_rate else 10) as events:
            ScanOutputs(source, output=table, labelled=False).record(events)
    table.write_text(table.read_text("utf-8").replace(",,", ",slide,", 1), "utf-8")
    [clip] = load_dataset(table).clips
    assert (clip.start, clip.end) == pytest.approx((2, 4), abs=0.3)
    shown = frames[round(10 * clip.start) : round(10 * clip.end)]
    np.testing.assert_array_equal(read_frames(clip), shown)


def test_the_table_names_the_subject_after_the_label():
    heading, line = written([event(1, track=12, box=(-3.2, 8, 20, 30))], "table").splitlines()
    assert heading.split()[3:] == ["Label", "Track", "Box"]
    assert line.split()[3:] == ["walk", "12", "-3,8,20,30"]


def test_training_on_the_csv_sees_what_the_scan_saw(tmp_path):
    write_video(video := tmp_path / "yard.mp4", np.zeros((200, 48, 64), np.uint8), fps=25)
    events = [event(1, "wave", track=2, box=(-3, 8, 20, 30)), event(1, track=1), event(4)]
    scan = MadeUpScan(events, video)
    scan.ignored = ignore = as_regions(["0,0,100%,12.5%", (10, 20, 30, 4)])
    record(scan, output=tmp_path / "e.csv")
    dataset = load_dataset(tmp_path / "e.csv")
    assert dataset.clips == [
        Clip(video, 1, 3, box=(-3, 8, 20, 30), box_time=2, ignore=ignore),
        Clip(video, 1, 3, box=(10, 8, 20, 30), box_time=2, ignore=ignore),
        Clip(video, 4, 6, ignore=ignore),
    ]
    assert dataset.notes == []


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("name", ["e.csv", "e.json", "e.txt", "e.vtt"])
def test_a_file_of_subjects_is_replaced_by_the_next_scan(tmp_path, name, labelled):
    for label in ("first", "second"):
        events = [event(5, label, track=2, box=(-3, 0.5, 20, 30), live=True), event(1, live=True)]
        scan = MadeUpScan(events, live=True)
        scan.ignored = as_regions(["0,0,100%,12.5%", "1,2,3,4"])
        record(scan, output=tmp_path / name, labelled=labelled)
    assert "first" not in (tmp_path / name).read_text()


@pytest.mark.parametrize(
    "text",
    [
        "path,start,end,label,score,fps\nporch,5.000,7.000,,0.875,10\n",
        '{"start": 5.0, "end": 7.0, "label": "walk", "score": 0.875, "clip": "a.mp4"}\n',
        "     Start         End  Score  Label\n 0:00:05.0   0:00:07.0  0.875  walk\n",
    ],
)
def test_the_events_of_0_2_0_are_still_recognised(tmp_path, text):
    (tmp_path / "e").write_text(text)
    record(MadeUpScan([event(1, "new")]), output=tmp_path / "e")
    assert "new" in (tmp_path / "e").read_text()


def test_subtitles_end_up_in_the_order_of_their_starts(tmp_path):
    events = [event(360_000, "c", track=3), event(40_000, "b", track=2), event(1, "a", 400_000)]
    record(MadeUpScan(events), output=tmp_path / "e.vtt")
    lines = (tmp_path / "e.vtt").read_text().split("\n")
    assert lines[4::4] == ["a", "b", "c"]
    assert [line[8:] for line in lines[2:-1:4]] == [""] + [
        f" track {track} box 10,8,20,30" for track in (2, 3)
    ]
    (tmp_path / "e.vtt").write_text("\n".join(lines).replace("track 2", "track 5"))
    with pytest.raises(OutputError, match="edits"):
        ScanOutputs("-", output=tmp_path / "e.vtt")
