from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.datasets import Grouping, grouped_split, load_dataset, official_split, random_split
from kinetrace.errors import DatasetError


def known(groups):
    return Grouping(list(groups), "name", 0, [])


@given(st.lists(st.tuples(st.sampled_from("xyz"), st.sampled_from("abcdefgh"))), st.integers(2, 8))
def test_folds_test_each_clip_once_and_part_no_group(clips, count):
    labels, groups = [label for label, _ in clips], [group for _, group in clips]
    if count > len(set(groups)):
        with pytest.raises(DatasetError):
            grouped_split(labels, known(groups), count)
        return
    folds = grouped_split(labels, known(groups), count).folds
    assert len(folds) == count
    assert sorted(i for fold in folds for i in fold.test) == list(range(len(clips)))
    for fold in folds:
        assert fold.test
        assert len(fold.train) + len(fold.test) == len(clips)
        assert not {groups[i] for i in fold.train} & {groups[i] for i in fold.test}


def test_folds_are_stratified():
    labels = ["x"] * 20 + ["y"] * 10
    grouped = grouped_split(labels, known(str(i // 2) for i in range(30)))
    for fold in grouped.folds + random_split(labels).folds:
        assert Counter(labels[i] for i in fold.test) == {"x": 4, "y": 2}


def test_random_folds_follow_the_seed():
    labels = ["x", "y"] * 10
    assert random_split(labels, seed=1) == random_split(labels, seed=1)
    assert random_split(labels, seed=1).folds != random_split(labels, seed=2).folds


HMDB = "a (1).avi 1\nb.v2.avi 2\nc.avi 0\n"


@pytest.fixture
def clips(make_files):
    return load_dataset(make_files("walk/a (1).mp4", "walk/b.v2.mp4", "walk/c.mp4"))


@pytest.mark.parametrize(
    "text",
    [
        HMDB,
        "\ufeff" + HMDB.replace("\n", " \r\n\r\n"),
        HMDB.upper(),
        HMDB.replace(".avi ", ".avi\t"),
        HMDB.replace(".avi ", ".avi;"),
        HMDB.replace(".avi", ""),
        "Split 1\n" + HMDB,
    ],
)
def test_hmdb_split_files(clips, tmp_path, text):
    (tmp_path / "walk_test_split1.txt").write_bytes(text.encode())
    (tmp_path / "._walk_test_split1.txt").write_bytes(b"\0\5\xff")
    split = official_split(clips, tmp_path)
    assert [(fold.train, fold.test) for fold in split.folds] == [([0], [1])]
    assert split.notes == []


def test_a_folder_of_images_is_matched_on_its_whole_name(make_files, tmp_path):
    root = make_files("a (1)/1.png", "b.v2/1.png")
    (root / "c.csv").write_text("a (1),walk\nb.v2,walk\n")
    (tmp_path / "walk_test_split1.txt").write_text(HMDB)
    [fold] = official_split(load_dataset(root / "c.csv"), tmp_path).folds
    assert (fold.train, fold.test) == ([0], [1])


def test_ucf_split_files_say_what_does_not_match(make_files, tmp_path):
    root = make_files(*(f"HandstandPushups/v_HandStandPushups_g0{g}_c01.mp4" for g in (1, 2, 3)))
    (tmp_path / "trainlist01.txt").write_text(
        "HandstandPushups\\v_HandstandPushups_g02_c01.avi 37\r\nYoYo/v_YoYo_g08_c01.avi 101\r\n"
    )
    (tmp_path / "TestList01.txt").write_text("HandstandPushups/v_HandStandPushups_g01_c01.avi\r\n")
    split = official_split(load_dataset(root), tmp_path)
    assert [(fold.train, fold.test) for fold in split.folds] == [([1], [0])]
    assert "g03" in split.notes[0]
    assert "v_YoYo_g08_c01" in split.notes[1]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("notes.txt", HMDB, "no split files"),
        ("walk_test_split1.txt", HMDB + "d.avi 3\n", "line 4: expected a video"),
        ("walk_test_split1.txt", "c.avi\n" + HMDB, "line 1: expected a video"),
        ("walk_test_split1.txt", HMDB + "b.v2.avi 1\n", "line 4: .* both test and train"),
        ("walk_test_split1.txt", "c.avi 1\n", "none of the dataset's clips for testing"),
    ],
)
def test_bad_split_files(clips, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(DatasetError, match=cause):
        official_split(clips, tmp_path)


def test_jhmdb_splits_cover_every_clip(data):
    split = official_split(load_dataset(data / "jhmdb"), data / "jhmdb-splits")
    sizes = [(len(fold.train), len(fold.test)) for fold in split.folds]
    assert sizes == [(660, 268), (658, 270), (663, 265)]
    assert split.notes == []
