import pytest

from kinetrace.datasets import load_dataset
from kinetrace.errors import DatasetError
from kinetrace.video import Clip


def test_class_folders_with_litter_and_nesting(make_files):
    root = make_files(
        "walk/a [1].MP4",
        "walk/day 2/-b.avi",
        "walk/._a [1].MP4",
        "walk/.DS_Store",
        "walk/notes.txt",
        "run/c.mov",
        "run/Thumbs.db",
        "__MACOSX/run/c.mov",
        "README.md",
    )
    (root / "run" / "loop").symlink_to(root)
    dataset = load_dataset(root)
    assert [clip.path.name for clip in dataset.clips] == ["c.mov", "a [1].MP4", "-b.avi"]
    assert dataset.labels == ["run", "walk", "walk"]
    [note] = dataset.notes
    assert "2 files" in note
    assert "notes.txt" in note


def test_linked_class_folders_are_followed(make_files, tmp_path):
    root = make_files("walk/a.mp4")
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "stroll").symlink_to(root / "walk")
    assert load_dataset(tmp_path / "links").labels == ["stroll"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["walk/a.mp4", "b.mp4"], "no class folder holds b.mp4"),
        (["walk/notes.txt"], "holds no videos"),
        (["train/walk/a.mp4", "test/walk/b.mp4"], "are not classes"),
        (["person1/walk/a.mp4", "person2/walk/b.mp4"], "are not classes"),
        ([], "no such file"),
    ],
)
def test_folders_that_are_no_dataset(make_files, names, cause):
    with pytest.raises(DatasetError, match=cause):
        load_dataset(make_files(*names))


CLEAN = "path,label,group,start,end\nwalk/é a.mp4,walk,ann,1.5,62\nrun/b.mp4,run,bob,,\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        "My clips, May\n\n" + CLEAN,
        CLEAN.replace("path,label,group,start", "File Name,LABEL,Person,Start (s)"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("run/b.mp4", "Run/B.MP4"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("62", "1:02"),
        CLEAN.replace("62", "6.2E+01"),
        CLEAN.replace("bob,,", "bob"),
        CLEAN + CLEAN,
        CLEAN + "\ufeff" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("start,end", "Begin time (s),Stop [mm:ss]"),
        CLEAN.replace("run/b.mp4", "\u202arun/b.mp4"),
        CLEAN.replace("1.5,62", "00:00:01.50,00:01:02"),
    ],
)
def test_csv_as_people_save_it(make_files, text):
    root = make_files("walk/é a.mp4", "run/b.mp4")
    (root / "clips.csv").write_bytes(text.encode())
    dataset = load_dataset(root / "clips.csv")
    assert dataset.clips == [Clip(root / "walk/é a.mp4", 1.5, 62), Clip(root / "run/b.mp4")]
    assert (dataset.labels, dataset.groups) == (["walk", "run"], ["ann", "bob"])


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["1:02.5", "01:02,5", "90:00", "\uff11\uff0e\uff15"], [62.5, 62.5, 5400, 1.5]),
        (["0:01:00", "0:01:02", "1:00:00.0"], [60, 62, 3600]),
        (["59:50", "1:00:00"], [3590, 3600]),
        (["1,5", "12,345", "1.234,5", "1\xa0234,5", "2 000"], [1.5, 12.345, 1234.5, 1234.5, 2000]),
        (["1.5", "12.345", "1,234.5", "3"], [1.5, 12.345, 1234.5, 3]),
        (["0", "1.125", "12.345"], [0, 1.125, 12.345]),
    ],
)
def test_times_are_read_in_the_light_of_the_others(tmp_path, cells, seconds):
    rows = "".join(f"{number}.mp4;walk;{cell}\n" for number, cell in enumerate(cells))
    (tmp_path / "c.csv").write_text(f"path;label;start\n{rows}", encoding="utf-8")
    assert [clip.start for clip in load_dataset(tmp_path / "c.csv").clips] == seconds


def test_one_number_in_several_spellings_is_one_person(tmp_path):
    (tmp_path / "c.csv").write_text(
        "path,label,group\na.mp4,1,07\nb.mp4,1.0,7\nc.mp4,10,7.0\nd.mp4,1.5,70\n"
    )
    dataset = load_dataset(tmp_path / "c.csv")
    assert (dataset.labels, dataset.groups) == (["1", "1", "10", "1.5"], ["07", "07", "07", "70"])


@pytest.mark.parametrize("header", ["", "path,label\n", "walk,May\npath,label\n"])
@pytest.mark.parametrize("second", ["run/take.2", "run/b.mp4"])
def test_a_row_may_name_a_folder_of_images(make_files, header, second):
    root = make_files("walk/take.1/1.png", "run/take.2/1.png", "run/b.mp4")
    (root / "c.csv").write_text(f"{header}walk\\take.1\\,walk\n{second},run\n")
    dataset = load_dataset(root / "c.csv")
    assert dataset.clips == [Clip(root / "walk/take.1"), Clip(root / second)]
    assert dataset.labels == ["walk", "run"]


def test_csv_without_header_keeps_every_row_and_joins_spellings(tmp_path):
    (tmp_path / "c.csv").write_text("a.mp4,Walk\nb.mp4,walk\nc.mp4,walk \n/else/d.mp4,run\n")
    dataset = load_dataset(tmp_path / "c.csv")
    assert dataset.labels == ["walk", "walk", "walk", "run"]
    assert str(dataset.clips[3].path) == "/else/d.mp4"
    assert dataset.groups is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header"),
        (b"a.mp4,walk,ann\n", "line 1: no header"),
        (b"path,label\n", "holds no videos"),
        (b"path,label,label\na.mp4,x,y\n", "two columns are named label"),
        (b"path,label\n\na.mp4,\n", "line 3: no label"),
        (b"path,label\na,b.mp4,walk\n", "line 2: 3 cells for 2 columns"),
        (b'path,label\na.mp4,"walk\nb.mp4,run\n', "line 2: a quote"),
        (b"path,label\na.mp4,walk\na.mp4,run\n", "line 3: .* 'run' here and 'walk' on line 2"),
        (b"path,label,group\na.mp4,walk,ann\nb.mp4,run,\n", "line 3: no group"),
        (b"path,label,start,end\na.mp4,walk,5,2\n", "line 2: the end"),
        (b"path,label,start\na.mp4,walk,nan\n", "line 2: the start 'nan' is not a time"),
        (b"path;label;start\na.mp4;walk;1,234\n", "may be 1.234 or 1234"),
        (b"path;label;start;end\na.mp4;x;12;15\na.mp4;y;1.234;1.240\n", "may be 1.234 or 1234"),
        (b"path,label,start,end\na.mp4,x,00:00:00,00:05:00\n", "may be 300 seconds, or 5 that"),
        (b"path,label,start,end\na.mp4,x,1:02:00,01:05.5\n", "when 1:02 was typed"),
        (b"path,label,start,end\na.mp4,x,23:50,24:10:00\n", "when 24:10 was typed"),
        (b"path,label,start\na.mp4,x,1:02:00 AM\n", "is not a time"),
        (b"path,label,start\na.mp4,x,1:75\n", "is not a time"),
        (b"path,label,start\na.mp4,x,02. Jan\n", "is not a time"),
        (b"path,label,start,End (min)\na.mp4,x,1,1.30\n", "line 2: .* is not in seconds"),
        (b"path,label\na.mp4,#NAME?\n", "line 2: the label is a spreadsheet's error"),
        ("path,label\n".encode("utf-16"), "not UTF-8"),
        ("path,label\na.mp4,é\n".encode("cp1252"), "not UTF-8"),
        ("path,label\n".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_ambiguous_csv_names_line_and_cause(tmp_path, content, cause):
    (tmp_path / "c.csv").write_bytes(content)
    with pytest.raises(DatasetError, match=cause):
        load_dataset(tmp_path / "c.csv")


def test_a_workbook_is_refused_with_the_way_out(tmp_path):
    (tmp_path / "labels.XLSX").write_bytes(b"PK\x03\x04\xff")
    with pytest.raises(DatasetError, match="save the sheet as CSV"):
        load_dataset(tmp_path / "labels.XLSX")
