import re
from itertools import product
from pathlib import Path

import pytest

from kinetrace.datasets import Dataset, find_groups, grouped_split, load_dataset
from kinetrace.errors import DatasetError
from kinetrace.video import Clip

CLASSES = ["walk", "jump_rope", "wave2"]
NAMES = ["ann", "bob", "cy", "dee"]


def same_partition(ours, truth):
    return len(set(zip(ours, truth, strict=True))) == len(set(ours)) == len(set(truth))


def named(template, extra=()):
    """Three takes of each class by each of four people, and who is in each."""
    rows = [
        (
            template.format(c=c, n=n, name=name, Name=name.title(), k=k, i=3 * n + k, place=place),
            c,
            name,
        )
        for c in CLASSES
        for n, name in enumerate(NAMES, 1)
        for k, place in enumerate(["hall", "park", "yard"], 1)
    ]
    paths, labels, people = zip(*rows, *extra, strict=True)
    return Dataset([Clip(Path("/nowhere", path)) for path in paths], list(labels)), people


SCHEMES = [
    "{c}/v_{c}_g{n:02}_c{k:02}.avi",
    "{c}/A_walk_by_{name}_(2)_{c}_f_cm_np1_ba_med_{k}.avi",
    "{c}/person{n:02}_{c}_d{k}_uncomp.avi",
    "{c}/{c}-Subject{n}-take{k}.mp4",
    "{c}/a01_s{n:02}_e{k:02}.avi",
    "{c}/S00{k}C001P00{n}R001A001_rgb.avi",
    "{c}/{name}_{c}_{k}.avi",
    "{c}/{Name} {c} ({k}).MOV",
    "{c}/gym_{name}_{c}_{k}.avi",
    "{c}/2024-05-0{k}_{name}_{c}.avi",
    "{c}/{c}_{name}_{k}.avi",
    "{c}/{name}{k}.avi",
    "{c}/{n:02}_{c}_{k}.avi",
    "{c}/{name}/{c}_{k}.mp4",
    "{c}/{name}/IMG_{k}.mp4",
    "{c}/cam{k}/{name}_{c}.mp4",
    "{name}/{c}/{k}.mp4",
    "{c}/p{n}/{k}.mp4",
    "{c}/v_{c}_{n:02}_{k:02}.mpg",
    "{c}/x{n}Zq-aBc_d9_0000{k}0_0000{k}9.mp4",
    "{c}/{c}_athlete_{n}_{k}.mp4",
    "{c}/day{k}/{c}_{name}.mp4",
    "{c}/2024050{k}_{n}_{c}.mp4",
    "{c}/video{n}_clip{k}.mp4",
    "{c}/IMG_004{n}-Scene-00{k}.mp4",
    "{c}/{c}_{n}_part{k}.mp4",
    "{c}/a01s{n:02}e{k:02}.avi",
    "{c}/sub-{n:02}_task-{c}_run-{k}.mp4",
]


@pytest.mark.parametrize("template", SCHEMES)
def test_people_are_told_from_names(template):
    dataset, people = named(template)
    grouping = find_groups(dataset)
    assert same_partition(grouping.groups, people)
    assert (grouping.unknown, grouping.notes) == (0, [])


@pytest.mark.parametrize("template", SCHEMES)
def test_odd_files_leave_the_others_grouped(template):
    odd = [("walk/IMG_0042.mp4", "walk", "x"), ("wave2/untitled.mp4", "wave2", "y")]
    dataset, people = named(template, odd)
    grouping = find_groups(dataset)
    assert same_partition(grouping.groups, people)
    assert "IMG_0042.mp4" in grouping.notes[0]
    assert "no person could be told for 2 clips" in grouped_split(dataset.labels, grouping).protocol


@pytest.mark.parametrize(
    "template",
    [
        "{c}/{c}_{i:02}.mp4",
        "{c}/{c}{i}.mp4",
        "{c}/clip_{c}_{i}.mp4",
        "{c}/gym_{c}_{i}.mp4",
        "{c}/videos/IMG_{i}.mp4",
        "{c}/P10100{i}.MOV",
        "{c}/{c}_720p30_{i}.mp4",
        "{c}/{i}.mp4",
        "{c}/{c}_clip{i}.mp4",
    ],
)
def test_a_class_or_prefix_is_no_person(template):
    dataset, _ = named(template)
    grouping = find_groups(dataset)
    assert len(set(grouping.groups)) == grouping.unknown == len(dataset)
    assert "No person could be told" in grouped_split(dataset.labels, grouping).protocol


@pytest.mark.parametrize(
    "template",
    [
        "{c}/{place}_{name}_{c}.avi",
        "{c}/{name}_{place}_{c}.avi",
        "{c}/{name}/{c}_{place}.mp4",
        "{c}/sub{n}/{place}_{c}.mp4",
        "{c}/s{n:02}_{c}_p{k}.mp4",
        "{c}/p{n}s{k}_{c}.mp4",
        "{c}/{n:02}_{c}_{place}.mp4",
        "{c}/{c}_{place}_{name}.avi",
        "{c}/{place}/{c}_{name}.avi",
        "{c}/{place}/{name}.avi",
        "{c}/{c}_{name}_s{k}.avi",
        "{c}/sub{k}/{name}_{c}.avi",
        "{c}/sub{k}_{c}_{name}.avi",
    ],
)
def test_readings_that_cross_are_asked_about(template):
    dataset, _ = named(template)
    with pytest.raises(DatasetError, match=r"--groups.*can be read in several ways"):
        grouped_split(dataset.labels, find_groups(dataset))


def test_two_readings_are_both_kept_apart():
    rows = [(c, s, p) for c in CLASSES for s in range(6) for p in (s // 2, s // 2 + 3)]
    clips = [Clip(Path(f"/nowhere/{c}/s{s:02}_{c}_p{p}.mp4")) for c, s, p in rows]
    grouping = find_groups(Dataset(clips, [c for c, _, _ in rows]))
    assert same_partition(grouping.groups, [s // 2 for _, s, _ in rows])
    assert "several ways (p00, s00)" in grouping.notes[0]


def test_one_person_may_have_nearly_all_clips(make_files):
    names = [f"{c}/ann_{c}_{k}.mp4" for c in ("run", "walk") for k in range(9)]
    root = make_files(*names, "run/bob_run.mp4", "walk/bob_walk.mp4")
    assert find_groups(load_dataset(root)).groups == (["ann"] * 9 + ["bob"]) * 2


@pytest.mark.parametrize(
    ("layouts", "copied", "by_person"),
    [
        (("{c}/original/{i}.mp4", "{c}/mirrored/{i}.mp4"), 1, False),
        (("{c}/original/{i}.mp4", "{c}/mirrored/{i}.mp4"), 3, False),
        (("{c}/{i}.mp4", "{c}/{i}_flipped.mp4"), 2, False),
        (("{c}/{i}.mp4", "{c}/small/{i}.mp4", "{c}/gespiegelt/{i}.mp4"), 1, False),
        (("original/{c}/{name}_{c}_{i}.mp4", "mirrored/{c}/{name}_{c}_{i}.mp4"), 1, True),
        (("{c}/original/{name}_{c}_{i}.mp4", "{c}/mirrored/{name}_{c}_{i}.mp4"), 3, True),
        (("{c}/{name}_{c}_{i}.mp4", "{c}/{name}_{c}_{i}_flipped.mp4"), 2, True),
        (("{c}/{name}_{c}_{i}.mp4", "{c}/flipped_{i}.mp4"), 1, True),
        (("{c}/{name}_{c}_{i}.mp4", "{c}/{i}.mp4"), 1, True),
    ],
)
def test_a_word_that_marks_copies_is_no_person(tmp_path, layouts, copied, by_person):
    clips, labels, truth = [], [], []
    for i, (c, name, _) in enumerate(product(CLASSES, NAMES, range(2))):
        for layout in layouts[: 1 if i % copied else None]:
            path = tmp_path / layout.format(c=c, name=name, i=i)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(i))
            clips.append(Clip(path))
            labels.append(c)
            truth.append(name if by_person else i)
    grouping = find_groups(Dataset(clips, labels))
    assert same_partition(grouping.groups, truth)
    assert grouping.unknown == (0 if by_person else len(clips))


@pytest.mark.parametrize(
    ("folders", "advice"),
    [
        ("S01 S02 calibration", "walk/S01/1.mp4"),
        ("S01 S02 calibration extra", "walk/S01/1.mp4"),
        ("Subject_A Subject_B", "path, label and group"),
        ("train test unlabelled misc", "path, label and split"),
        ("sub-01 sub-02", "path, label and group"),
        ("P_1 P_2", "path, label and group"),
        ("train dev test", "path, label and split"),
        ("Training_set Test_set", "path, label and split"),
        ("original mirrored", "versions of the same clips"),
    ],
)
@pytest.mark.parametrize("below", ["walk/1.mp4", "walk.mp4"])
def test_top_folders_that_are_no_classes(make_files, folders, advice, below):
    with pytest.raises(DatasetError, match=f"are not classes.*{advice}"):
        load_dataset(make_files(*(f"{folder}/{below}" for folder in folders.split())))


@pytest.mark.parametrize("folders", ["wave1 wave2", "A001 A002", "1 2", "bus train", "c0 c1"])
def test_top_folders_that_are_classes(make_files, folders):
    root = make_files(*(f"{folder}/ann/1.mp4" for folder in folders.split()))
    assert load_dataset(root).classes == folders.split()


def test_another_word_for_the_class_is_no_person(make_files):
    root = make_files(*(f"{c}ing/{c}_{k}.mp4" for c in ("walk", "jump") for k in range(3)))
    assert find_groups(load_dataset(root)).unknown == 6


def test_a_person_may_share_a_name_with_a_class(make_files):
    root = make_files(*(f"{c}/{p}_{c}.avi" for c in ("jack", "run") for p in ("jack", "ann")))
    assert find_groups(load_dataset(root)).groups == ["ann", "jack", "ann", "jack"]


def test_copies_and_stretches_stay_together(make_files):
    root = make_files("1.mp4", "2.mp4", "3.mp4")
    (root / "4.mp4").write_bytes((root / "1.mp4").read_bytes())
    (root / "c.csv").write_text(
        "path,label,start,end\n1.mp4,a\n2.mp4,a,0,1\n2.mp4,b,1,2\n3.mp4,b\n4.mp4,a\n"
    )
    assert same_partition(find_groups(load_dataset(root / "c.csv")).groups, [1, 2, 2, 3, 1])


@pytest.mark.parametrize("heading", ["Actor", "participant_id", "Person name"])
def test_other_headings_for_the_person(tmp_path, heading):
    (tmp_path / "c.csv").write_text(f"path,label,{heading}\n1.mp4,a,ann\n2.mp4,b,ann\n")
    assert find_groups(load_dataset(tmp_path / "c.csv")).groups == ["ann", "ann"]


def test_pattern_comes_before_group_column_before_names(tmp_path):
    (tmp_path / "c.csv").write_text("path,label,group\ns1_x.mp4,a,Ann\ns2_y.mp4,b,ann\n")
    dataset = load_dataset(tmp_path / "c.csv")
    assert find_groups(dataset).groups == ["Ann", "Ann"]
    assert find_groups(dataset, r"_(\w)\.mp4").groups == ["x", "y"]


@pytest.mark.parametrize(
    ("pattern", "cause"), [("(", "not valid"), ("ann", "captures nothing"), ("(ann)", "bob_walk")]
)
def test_bad_patterns(pattern, cause):
    with pytest.raises(DatasetError, match=cause):
        find_groups(named("{name}_{c}_{k}.avi")[0], pattern)


@pytest.mark.parametrize(
    ("folder", "pattern"),
    [
        ("weizmann", "^([a-z]+)_"),
        ("ucf4", r"_(g\d\d)_"),
        ("jhmdb", r"^(.*)_{label}(_[a-z0-9]+){{6}}\.mp4"),
    ],
)
def test_public_sets(data, folder, pattern):
    dataset = load_dataset(data / folder)
    truth = [
        re.search(pattern.format(label=label), clip.path.name)[1].lower()
        for clip, label in zip(dataset.clips, dataset.labels, strict=True)
    ]
    assert same_partition(find_groups(dataset).groups, truth)
