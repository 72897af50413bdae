import io
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from kinetrace import Recognizer, evaluation
from kinetrace.datasets import Dataset, find_groups, load_dataset
from kinetrace.errors import DatasetError, InputError
from kinetrace.report import write_report
from kinetrace.video import Clip, read_frames
from support.clips import write_clip, write_images

ROOM = np.kron(np.random.default_rng(0).uniform(50, 150, (8, 10)), np.ones((12, 12)))
ROUGH = {"crf": "30"}


def scene(seed, count=30, rises=False):
    """One fixed camera's view of a figure whose shape, place and pace depend on `seed`."""
    random = np.random.default_rng(seed)
    figure = np.kron(random.uniform(120, 220, (4, 3)), np.ones((6, 6)))
    (top, left), pace = random.integers(2, 20, 2), random.uniform(1.1, 1.7)
    frames = np.repeat(ROOM[np.newaxis], count, axis=0)
    for t, frame in enumerate(frames):
        step = round(pace * t)
        y, x = (top + 50 - step, left + 30) if rises else (top + 20, left + step)
        frame[y : y + 24, x : x + 18] = figure
    return (frames + random.normal(0, 1.5, frames.shape)).round().astype(np.uint8)


def rescaled(frames, size):
    return np.stack([np.asarray(Image.fromarray(frame).resize(size)) for frame in frames])


def copies_among(paths):
    clips = [path if isinstance(path, Clip) else Clip(path) for path in paths]
    return find_groups(Dataset(clips, ["a"] * len(clips)), jobs=1).copies


ALTERATIONS = {
    "remuxed": lambda path, frames: write_clip(path, frames, container="matroska"),
    "re-encoded": lambda path, frames: write_clip(path, frames, options=ROUGH),
    "smaller": lambda path, frames: write_clip(path, rescaled(frames, (64, 48))),
    "mirrored": lambda path, frames: write_clip(path, frames[..., ::-1], options=ROUGH),
    "brighter": lambda path, frames: write_clip(path, (frames * 1.08 + 10).astype(np.uint8)),
    "fewer frames": lambda path, frames: write_clip(path, frames[::2], fps=12.5),
    "more frames": lambda path, frames: write_clip(path, frames.repeat(2, axis=0), fps=50),
    "faster": lambda path, frames: write_clip(path, frames, fps=30),
    "trimmed": lambda path, frames: write_clip(path, frames[5:-3]),
    "letterboxed": lambda path, frames: write_clip(path, np.pad(frames, ((0,), (20,), (0,)))),
    "pillarboxed": lambda path, frames: write_clip(
        path, np.pad(frames[..., ::-1], ((0, 0), (0, 0), (24, 26))), options=ROUGH
    ),
    "images": lambda path, frames: write_images(path.with_suffix(""), frames),
}


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    return [write_clip(folder / f"{seed}.mp4", scene(seed)) for seed in range(8)]


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_a_copy_is_found_among_other_takes_of_its_camera(takes, tmp_path, alteration):
    copy = ALTERATIONS[alteration](tmp_path / "copy.mp4", scene(3))
    assert copies_among([*takes, copy]) == [[3, 8]]


def test_takes_in_dim_light_are_no_copies(tmp_path):
    paths = [write_clip(tmp_path / f"{seed}.mp4", scene(seed) // 8) for seed in range(8)]
    assert copies_among(paths) == []


def test_many_copies_make_one_set(tmp_path):
    versions = [scene(0)[start:] + np.uint8(light) for start in (0, 4) for light in range(7)]
    paths = [write_clip(tmp_path / f"{n}.mp4", frames) for n, frames in enumerate(versions)]
    assert copies_among(paths) == [list(range(14))]


def test_a_copy_is_found_when_the_action_starts_late(tmp_path):
    def late(seed):
        return np.concatenate([scene(seed)[:1].repeat(60, axis=0), scene(seed)])

    versions = [late(0), late(1), late(0)[..., ::-1]]
    paths = [write_clip(tmp_path / f"{n}.mp4", frames) for n, frames in enumerate(versions)]
    assert copies_among(paths) == [[0, 2]]


def test_clips_that_only_open_alike_are_no_copies(tmp_path):
    versions = [np.concatenate([scene(9), scene(seed)]) for seed in range(3)]
    paths = [write_clip(tmp_path / f"{n}.mp4", frames) for n, frames in enumerate(versions)]
    assert copies_among(paths) == []


@pytest.mark.parametrize("clock", [0, 80])
def test_still_scenes_are_no_copies(tmp_path, clock):
    paths = []
    for seed in range(3):
        frames = ROOM + np.random.default_rng(seed).normal(0, 3, (40, *ROOM.shape))
        frames[np.arange(40) // 4 % 2 == 1, 3:9, 4:8] += clock
        paths.append(write_clip(tmp_path / f"{seed}.mp4", frames.astype(np.uint8)))
    assert copies_among(paths) == []


@pytest.fixture(scope="module")
def doubled(tmp_path_factory):
    """Clips 2k and 2k + 1 are an original and its mirror image, in different stated groups."""
    root, clips, labels = tmp_path_factory.mktemp("doubled"), [], []
    for seed in range(6):
        label, frames = ("rise", "slide")[seed % 2], scene(seed, 20, rises=seed % 2 == 0)
        for layout, version in (("original", frames), ("mirrored", frames[..., ::-1])):
            (root / label / layout).mkdir(parents=True, exist_ok=True)
            clips.append(Clip(write_clip(root / label / layout / f"{len(clips)}.mp4", version)))
            labels.append(label)
    return Dataset(clips, labels)


def small():
    return Recognizer("growth", settings={"size": 48}, jobs=1)


@pytest.mark.parametrize(
    ("stated", "options"),
    [
        (None, {}),
        (None, {"groups": r"(\d+)"}),
        (None, {"random_splits": True}),
        (list("abcdefghijkl"), {}),
    ],
)
def test_copies_are_tested_in_one_fold(doubled, stated, options):
    result = evaluation.evaluate(replace(doubled, groups=stated), small(), **options)
    fold_of = {row.clip: row.fold for row in result.predictions}
    folds = [fold_of[clip] for clip in doubled.clips]
    assert folds[::2] == folds[1::2]
    assert len(set(folds)) >= 5
    assert "Found 6 clips with the same footage" in " ".join(result.notes)


def test_a_second_run_decodes_nothing(doubled, opened):
    find_groups(doubled, jobs=1, cache=False)
    assert len(opened) >= len(doubled)
    evaluation.evaluate(doubled, small())
    opened.clear()
    evaluation.evaluate(doubled, small())
    assert opened == []


def test_training_keeps_copies_together_and_names_its_groups(doubled):
    training = evaluation.train(replace(doubled, groups=list("aabcddeeffgg")), small())
    assert training.groups == ["a", "a", "b+c", "b+c", *"ddeeffgg"]
    assert "Training used 6 groups, by the group column (a, b, c and 4 more)." in training.notes


def test_copies_with_two_labels_are_named(doubled):
    [note] = find_groups(replace(doubled, labels=["slide", *doubled.labels[1:]])).notes[1:]
    assert re.fullmatch(r"Copies carry two labels \(slide and rise\): .*0.mp4 = .*1.mp4\.", note)


def test_copies_that_cross_split_files_are_named(doubled, tmp_path):
    lines = [f"{n}.avi {1 if n < 9 else 2}\n" for n in range(12)]
    (tmp_path / "all_test_split1.txt").write_text("".join(lines))
    note = evaluation.evaluate(doubled, small(), splits=tmp_path).notes[-1]
    assert re.search(r"Copies are on both sides.* 1 held-out clip: .*8.mp4 = .*9.mp4", note)


def parted(dataset, letters, groups=None):
    names = {"t": "train", "v": "validation", "x": "test"}
    return replace(dataset, parts=[names[letter] for letter in letters], groups=groups)


def clips_tested(result, dataset):
    return sorted(dataset.clips.index(row.clip) for row in result.predictions)


@pytest.mark.parametrize(
    ("letters", "learned", "held"),
    [
        ("ttttttttxxxx", 8, [8, 9, 10, 11]),
        ("ttttttttvvxx", 8, [10, 11]),
        ("t" * 10 + "vv", 10, [10, 11]),
    ],
)
def test_the_split_column_is_the_fold(doubled, letters, learned, held):
    dataset = parted(doubled, letters)
    result = evaluation.evaluate(dataset, small())
    assert clips_tested(result, dataset) == held
    assert result.protocol.startswith(f"The split column: {learned} train rows")
    assert "both sides" not in " ".join(result.notes)
    training = evaluation.train(dataset, small())
    assert training.clips == training.model.clip_counts_.sum() == learned
    assert "Learned only the train rows" in " ".join(training.notes)


def test_people_and_copies_on_both_sides_of_the_split_column_are_named(doubled):
    dataset = parted(doubled, "tttttttttxxx", list("aabbccddeeaa"))
    for result in (evaluation.evaluate(dataset, small()), evaluation.train(dataset, small())):
        copies, people = result.notes[-2:]
        assert re.search("Copies are on both sides.*8.mp4 = .*9.mp4", copies)
        assert re.search(r"People or source videos are on both sides.*: a\.$", people)


@pytest.mark.parametrize("options", [{"folds": 2}, {"random_splits": True}])
def test_folds_leave_held_out_rows_alone(doubled, options):
    dataset = parted(doubled, "ttttttttvvxx")
    result = evaluation.evaluate(dataset, small(), **options)
    assert clips_tested(result, dataset) == list(range(8))
    assert "without 4 rows" in result.notes[0]


def test_held_out_rows_above_the_train_rows_change_no_fold(doubled):
    above = evaluation.evaluate(parted(doubled, "xxtttttttttt"), small(), folds=2)
    alone = evaluation.evaluate(Dataset(doubled.clips[2:], doubled.labels[2:]), small(), folds=2)
    assert above.predictions == alone.predictions


def test_split_columns_that_cannot_be_followed(doubled, tmp_path):
    with pytest.raises(InputError, match="has a split column"):
        evaluation.evaluate(parted(doubled, "ttttttttxxxx"), splits=tmp_path)
    for run in (evaluation.evaluate, evaluation.train):
        with pytest.raises(DatasetError, match="mark more rows as train"):
            run(parted(doubled, "x" * 12))


def test_stretches_of_one_camera_are_no_copies(data):
    [video] = (data / "long").iterdir()
    starts = [0, 2, 6, 22.7, 46, 50.1, 74.4, 88, 92, 123.4]  # empty, or someone walks in
    assert copies_among([Clip(video, start, start + 2) for start in starts]) == []


def test_copies_of_real_clips_are_paired_and_nothing_else(data, tmp_path):
    for label in ("run", "side", "skip", "wave1"):
        for video in sorted(shutil.copytree(data / "weizmann" / label, tmp_path / label).iterdir()):
            frames = rescaled(read_frames(video)[..., ::-1], (120, 96))
            write_clip(video.with_suffix(".mp4"), frames, options=ROUGH)
    copies = find_groups(load_dataset(tmp_path), jobs=1).copies
    assert copies == [[n, n + 1] for n in range(0, 72, 2)]


@pytest.mark.parametrize("kind", ["text", "bytes", "file object"])
def test_a_dataset_made_by_hand_is_evaluated_as_its_files_are(doubled, tmp_path, kind):
    def given(path):
        content = path.read_bytes()
        return {"text": str(path), "bytes": content, "file object": io.BytesIO(content)}[kind]

    dataset = Dataset([given(clip.path) for clip in doubled.clips], doubled.labels)
    groups = find_groups(dataset, jobs=1).groups
    assert groups[::2] == groups[1::2]
    assert len(set(groups)) == 6
    people = [str(index // 4) for index in range(12)]
    ours, expected = (
        evaluation.evaluate(replace(each, groups=people), small()) for each in (dataset, doubled)
    )
    assert [test.score for test in ours.predictions] == [t.score for t in expected.predictions]
    write_report(tmp_path / "r.html", ours)
    assert "data:image/jpeg" in (tmp_path / "r.html").read_text("utf-8")


def test_stretches_of_the_same_bytes_share_a_group(doubled):
    first, other = (doubled.clips[index].path for index in (0, 2))
    clips = [Clip(first.read_bytes(), 0, 0.3), Clip(first.read_bytes(), 0.4), other.read_bytes()]
    groups = find_groups(Dataset(clips, ["a", "b", "a"]), jobs=1).groups
    assert groups[0] == groups[1] != groups[2]


def test_a_dataset_made_by_hand_is_checked():
    with pytest.raises(DatasetError, match="got 2 clips and 1 labels"):
        Dataset(["a.mp4", "b.mp4"], ["walk"])
    with pytest.raises(DatasetError, match="give arrays to Recognizer"):
        Dataset([scene(0, 2)], ["walk"])
