"""What recorders' names say."""

from datetime import UTC, datetime
from pathlib import PurePath
from zoneinfo import ZoneInfo

import pytest

from kinetrace.recordings.names import instants, read_name

# Two files of one camera: the first begins at 12:59:30, and the second at 13:00:30.
CAMERAS = [
    ("2027-01-01_12-59-30.mp4", "2027-01-01_13-00-30.mp4", ""),
    ("a/20270101125930.mkv", "a/20270101130030.mkv", ""),
    ("ch01_20270101T125930.mp4", "ch01_20270101T130030.mp4", ""),
    ("ch02_20270101T125930.mp4", "ch02_20270101T130030.mp4", ""),
    ("20270101T125930_cam101.mp4", "20270101T130030_cam101.mp4", ""),
    ("20270101T125930_cam102.mp4", "20270101T130030_cam102.mp4", ""),
    ("door-1798808370.ts", "door-1798808430.ts", "Z"),
    ("gate_1798808370250_1798808430250.ts", "gate_1798808430250_1798808490250.ts", ".250Z"),
    ("2027-01-01/12/yard/59.30.mp4", "2027-01-01/13/yard/00.30.mp4", "Z"),
    ("2027-01-01/12/hall/59.30.mp4", "2027-01-01/13/hall/00.30.mp4", "Z"),
    (
        "Mp4Record/2027-01-01/RecM01_20270101_125930_130029_6D28808_1A468F9.mp4",
        "Mp4Record/2027-01-01/RecM01_DST20270101_130030_130129_6D28A08_9B01F.mp4",
        "",
    ),
    ("2027/01/01/Porch_00_20270101125930.mp4", "2027/01/01/Porch_00_20270101130030.mp4", ""),
    ("10.0.0.64_01_20270101125930250.mp4", "10.0.0.64_01_20270101130030731.mp4", ".250"),
    (
        "A01_20270101125930_20270101130030_482913.mp4",
        "A01_20270101130030_20270101130130_77120.mp4",
        "",
    ),
    (
        "2027-01-01/001/dav/12/12.59.30-13.00.30[M][0@0][0].dav",
        "2027-01-01/001/dav/13/13.00.30-13.01.30[R][0@0][0].dav",
        "",
    ),
    ("Camera1/2027-01-01/12-59-30.mp4", "Camera1/2027-01-01/13-00-30.mp4", ""),
    ("mtx/2027-01-01_12-59-30-250000.mp4", "mtx/2027-01-01_13-00-30-731002.mp4", ".250"),
    ("iris.20270101_125930Z.mp4", "iris.20270101_130030Z.mp4", "Z"),
    ("east 2027-01-01T12:59:30+05:30.mp4", "east 2027-01-01T13:00:30+05:30.mp4", "+05:30"),
    ("west 2027-01-01 12.59.30 GMT-8.mp4", "west 2027-01-01 13.00.30 GMT-8.mp4", "-08:00"),
    ("Film 2027-01-01 at 12.59.30 PM.mov", "Film 2027-01-01 at 1.00.30 PM.mov", ""),
    ("dash/20270101125930_000123.MP4", "dash/20270101130030_000124.MP4", ""),
    ("mi/2027010112/59M30S_1798808370.mp4", "mi/2027010113/00M30S_1798808430.mp4", "Z"),
]


@pytest.mark.parametrize(("first", "second", "rest"), CAMERAS)
def test_a_recorders_names_give_the_time_and_one_camera(first, second, rest):
    before, after = (read_name(PurePath("/video", name)) for name in (first, second))
    assert before.time == datetime.fromisoformat(f"2027-01-01T12:59:30{rest}")
    assert round((after.time - before.time).total_seconds()) == 60
    assert before.camera == after.camera


def test_cameras_are_told_apart():
    assert len({read_name(PurePath("/video", name)).camera for name, *_ in CAMERAS}) == len(CAMERAS)


@pytest.mark.parametrize(
    "name",
    [
        "01-02-2027_12-00-00.mp4",
        "270101_120000.mp4",
        "2027-13-01_12-00-00.mp4",
        "2027-02-30_12-00-00.mp4",
        "2027-01-01.mp4",
        "2027-01-01_12-00-00/holiday.mp4",
        "00000000123000000.mp4",
    ],
)
def test_a_name_that_leaves_doubt_gives_no_time(name):
    assert read_name(PurePath("/video", name)).time is None


def test_a_reading_has_two_meanings_or_none_when_the_clocks_change():
    zone = ZoneInfo("Europe/Berlin")

    def utc(*fields):
        return datetime(*fields, tzinfo=UTC).timestamp()

    assert instants(datetime(2027, 7, 1, 12), zone) == [utc(2027, 7, 1, 10)]
    assert instants(datetime(2027, 3, 28, 2, 30), zone) == []
    twice = [utc(2027, 10, 31, 0, 30), utc(2027, 10, 31, 1, 30)]
    assert instants(datetime(2027, 10, 31, 2, 30), zone) == twice
