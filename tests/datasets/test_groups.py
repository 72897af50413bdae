import re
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
    "{c}/{name}_{place}_{c}.mp4",
    "{c}/{name}/{c}_{place}.mp4",
    "{c}/sub-{n:02}_task-{c}_run-{k}.mp4",
    "{c}/sub{n}/{place}_{c}.mp4",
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
        "{c}/{c}_{place}_{name}.avi",
        "{c}/{place}/{c}_{name}.avi",
        "{c}/{place}/{name}.avi",
        "{c}/{c}_{name}_s{k}.avi",
        "{c}/sub{k}/{name}_{c}.avi",
        "{c}/sub{k}_{c}_{name}.avi",
    ],
)
def test_a_place_or_session_does_not_pass_for_the_person(template):
    dataset, _ = named(template)
    with pytest.raises(DatasetError, match=r"ann, bob.*--groups"):
        grouped_split(dataset.labels, find_groups(dataset))


PLACES = ["hall", "park", "yard", "gym"]


def two_people_in(places, template):
    rows = [(c, p, name) for c in CLASSES for p in places for name in NAMES[:2]]
    clips = [Clip(Path("/nowhere", template.format(c=c, p=p, name=name))) for c, p, name in rows]
    return Dataset(clips, [c for c, _, _ in rows])


@pytest.mark.parametrize("template", ["{c}/{p}_{name}_{c}.mp4", "{c}/{p}/{c}_{name}.mp4"])
def test_places_that_outnumber_the_people_do_not_pass_for_them(template):
    dataset = two_people_in(PLACES, template)
    with pytest.raises(DatasetError, match="--groups"):
        grouped_split(dataset.labels, find_groups(dataset))


@pytest.mark.parametrize(
    ("places", "template", "doubt"),
    [
        (["oslo", "rome", "bern"], "{c}/{p}_{name}_{c}.mp4", "also hold ann, bob, in several"),
        (PLACES, "{c}/{p}_{c}.mp4", r"\(gym, hall, park and 1 more\) look like places"),
    ],
)
def test_a_doubtful_reading_gets_a_note(places, template, doubt):
    [note] = find_groups(two_people_in(places, template)).notes
    assert re.search(doubt, note)


def test_a_surname_may_be_a_place():
    grouping = find_groups(two_people_in(["park", "kim", "lee"], "{c}/{p}_{c}.mp4"))
    assert (set(grouping.groups), grouping.notes) == ({"park", "kim", "lee"}, [])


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
