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
    ],
)
def test_csv_as_people_save_it(make_files, text):
    root = make_files("walk/é a.mp4", "run/b.mp4")
    (root / "clips.csv").write_bytes(text.encode())
    dataset = load_dataset(root / "clips.csv")
    assert dataset.clips == [Clip(root / "walk/é a.mp4", 1.5, 62), Clip(root / "run/b.mp4")]
    assert (dataset.labels, dataset.groups) == (["walk", "run"], ["ann", "bob"])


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
        ("path,label\na.mp4,é\n".encode("cp1252"), "not UTF-8"),
        ("path,label\n".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_ambiguous_csv_names_line_and_cause(tmp_path, content, cause):
    (tmp_path / "c.csv").write_bytes(content)
    with pytest.raises(DatasetError, match=cause):
        load_dataset(tmp_path / "c.csv")
