"""A folder of numbered images is a video."""

import csv
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from kinetrace import OutputError, VideoError, encode_features, estimate_motion, load_dataset
from kinetrace.datasets import find_videos
from kinetrace.datasets.groups import find_groups
from kinetrace.drawing import save_panels
from kinetrace.errors import DatasetError
from kinetrace.video import VideoInfo, content_digest, load_grey, probe, read_frames, resize
from kinetrace.video.footage import open_footage
from real_files.forms import scene
from support.clips import assert_close, moving_pattern, write_clip, write_images

SOURCE = moving_pattern()
COLOURS = np.stack([SOURCE, SOURCE[::-1], 255 - SOURCE], axis=-1)
KINDS = ["png", "JPG", "bmp", "TIFF", "webp", "ppm"]


@pytest.mark.parametrize("kind", KINDS)
def test_formats(tmp_path, kind):
    options = {"JPG": {"quality": 98, "subsampling": 0}, "webp": {"lossless": True}}.get(kind, {})
    write_images(tmp_path, COLOURS, "{}." + kind, **options)
    assert_close(read_frames(tmp_path, color="rgb"), COLOURS, 1.5 * (kind == "JPG"))
    assert_close(read_frames(tmp_path), COLOURS @ [0.299, 0.587, 0.114], 0.8)


@pytest.mark.parametrize("kind", ["png", "tif", "pgm"])
def test_deep_grey(tmp_path, kind):
    write_images(tmp_path, SOURCE.astype(np.uint16) * 257, "{}." + kind)
    assert_array_equal(read_frames(tmp_path), SOURCE)


def test_the_content_tells_the_format(tmp_path):
    write_images(tmp_path, SOURCE[:6], "{}.jpg", format="PNG")
    write_images(tmp_path, SOURCE[6:], "{}.tif", range(7, 13), compression="jpeg", quality=95)
    assert_close(read_frames(tmp_path), SOURCE)


def test_rate_range_and_size(tmp_path):
    frames = read_frames(write_images(tmp_path, SOURCE), fps=10, start=0.3, end=0.6, size=(20, 30))
    assert_array_equal(frames, [resize(frame, (20, 30)) for frame in SOURCE[3:6]])
    assert probe(tmp_path, fps=10) == VideoInfo((48, 64), 10, pytest.approx(1.2), "images")
    for function in (estimate_motion, encode_features):
        assert_allclose(function(tmp_path, fps=10).times, np.arange(12) / 10)
    with pytest.raises(VideoError, match=r"no frames in this time range; the last is at 0\.440"):
        read_frames(tmp_path, start=1)


@pytest.mark.parametrize(
    ("name", "numbers", "places"),
    [
        ("cam2_{:04}_left.png", [0, 1, 2, 3], [0, 1, 2, 3]),
        ("{}.png", [5, 10, 15, 20], [0, 1, 2, 3]),
        ("{}.png", [1, 2, 3, 10], [0, 1, 2, 9]),
        ("{0}_t{0}0.png", [8, 9, 10, 11], [0, 1, 2, 3]),
    ],
)
def test_numbers_give_order_and_time(tmp_path, name, numbers, places):
    write_images(tmp_path, SOURCE[:4], name, numbers)
    for stray in ("background.png", "sheet 1.png"):
        Image.new("L", (5, 5)).save(tmp_path / stray)
    frames, times = load_grey(tmp_path)
    assert_array_equal(frames, SOURCE[:4])
    assert_allclose(times * 25, places)


@pytest.mark.parametrize("kind", ["jpg", "png", "tif", "webp"])
def test_each_image_has_its_own_orientation(tmp_path, kind):
    upright = SOURCE[0]
    stored = [upright, upright[:, ::-1], upright[::-1, ::-1], upright[::-1], upright.T]
    stored += [np.rot90(upright), upright[::-1, ::-1].T, np.rot90(upright, -1)]
    for orientation, pixels in enumerate(stored, 1):
        exif = Image.Exif()
        exif[0x112] = orientation
        write_images(tmp_path, [pixels], "{}." + kind, [9 - orientation], exif=exif)
    assert_close(read_frames(tmp_path), np.stack([upright] * 8))


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("kind", ["jpg", "png", "webp"])
def test_damaged_exif_data_harms_no_pixel(tmp_path, kind):
    write_images(tmp_path, SOURCE, "{}." + kind, exif=b"Exif\0\0not what a camera writes")
    assert_close(read_frames(tmp_path), SOURCE)


def test_another_size_is_fitted_and_another_shape_refused(tmp_path):
    write_images(tmp_path, [*SOURCE[:3], SOURCE[3].repeat(2, 0).repeat(2, 1)])
    assert_close(read_frames(tmp_path), SOURCE[:4], 0.5)
    write_images(tmp_path, [SOURCE[0].T], numbers=[5])
    with pytest.raises(VideoError, match=r"5\.png: is 48x64 and 1\.png is 64x48"):
        read_frames(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ("rgb_{}.png", "depth_{}.png"),
        ("cam1_{}.png", "cam2_{}.png"),
        ("{}.png", "{}.jpg"),
        ("{}.png", "2024010{}.png"),
    ],
)
def test_several_sequences_are_refused(tmp_path, names):
    for name in names:
        write_images(tmp_path, SOURCE[:3], name)
    with pytest.raises(VideoError, match="not one numbered sequence") as raised:
        read_frames(tmp_path)
    assert all(re.search(name.format("[13]"), str(raised.value)) for name in names)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("number", [1, 3])
def test_a_cut_image_is_named(tmp_path, kind, number):
    image = write_images(tmp_path, COLOURS[:5], "{}." + kind) / f"{number}.{kind}"
    whole = image.read_bytes()
    for size in (0, 30, len(whole) // 2, len(whole) - 20):
        image.write_bytes(whole[:size])
        with pytest.raises(VideoError, match=rf"{image.name}: .*(empty|damaged)"):
            read_frames(tmp_path)
    with open_footage(tmp_path) as footage:
        times = [frame and round(frame.time * 25) for frame in footage]
    assert times == {1: [1, 2, 3, 4], 3: [0, 1, None, 3, 4]}[number]
    [loss] = footage.losses
    assert image.name in loss


def test_the_digest_follows_content_and_order(tmp_path):
    first = content_digest(write_images(tmp_path / "a", SOURCE[:4]))
    same = write_images(tmp_path / "b", SOURCE[:4], "frame{:03}.png")
    (same / "notes.txt").write_text("no frame")
    assert content_digest(same) == first
    others = [
        write_images(tmp_path / "changed", SOURCE[[0, 1, 2, 4]]),
        write_images(tmp_path / "swapped", SOURCE[:4], numbers=[2, 1, 3, 4]),
        write_images(tmp_path / "gap", SOURCE[:4], numbers=[1, 2, 3, 5]),
    ]
    assert len({first, *map(content_digest, others)} - {None}) == 4


def test_no_output_replaces_a_frame(tmp_path, run):
    frame = write_images(tmp_path, SOURCE) / "3.png"
    assert "may hold your work" in run("show", tmp_path, "-o", frame, status=1).stderr
    with pytest.raises(OutputError, match="may hold your work"):
        encode_features(tmp_path, bitstream=frame)
    with pytest.raises(OutputError, match="may hold your work"):
        save_panels(tmp_path, frame)
    assert_array_equal(read_frames(tmp_path), SOURCE)


def test_a_folder_named_in_a_command_or_a_table(tmp_path, run, monkeypatch):
    monkeypatch.chdir(write_images(tmp_path / "jump", SOURCE))
    run("extract", ".", "--features", "growth", "-o", "../out", "--jobs", 1)
    assert_allclose(np.load(tmp_path / "out" / "jump.npz")["times"], np.arange(1, 12) / 25)
    (tmp_path / "clips.csv").write_text("path,label,start,end\nJump\\,jump,0.2,0.4\n")
    [clip] = load_dataset(tmp_path / "clips.csv").clips
    assert_array_equal(read_frames(clip), SOURCE[5:10])


def test_a_scans_table_leads_back_to_the_folder(tmp_path, run):
    folder, table = write_images(tmp_path / "day", scene("slide")), tmp_path / "events.csv"
    run("scan", folder, "-o", table)
    [event] = csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines())
    assert (tmp_path / event["path"]).samefile(folder)


def test_copies_of_a_folder_share_a_group(tmp_path):
    for name, frames in {"a": SOURCE, "b": SOURCE[::-1], "c": SOURCE}.items():
        write_images(tmp_path / "walk" / name, frames)
    first, other, copy = find_groups(load_dataset(tmp_path), "(.)").groups
    assert first == copy != other


def make(root, *names, count=8):
    for name in names:
        for number in range(1, count + 1):
            (root / name.format(number)).parent.mkdir(parents=True, exist_ok=True)
            (root / name.format(number)).touch()
    return root


FILES = [f"walk/{number}.mp4" for number in range(1, 9)]


def clips_of(root):
    return [str(clip.path.relative_to(root)) for clip in load_dataset(root).clips]


@pytest.mark.parametrize(
    "pictures",
    [
        "walk/{}.jpg",
        "walk/thumb{}.jpg",
        "walk/Thumbnails/t{}.jpg",
        "walk/small/{}.jpg",
        "walk/2/frame{}.jpg",
        "walk/2_frames/{}.jpg",
        "frames/walk/2/img{}.jpg",
        "photos/IMG_{}.jpg",
    ],
)
def test_pictures_that_go_with_videos_are_no_clip(tmp_path, pictures):
    make(tmp_path, "walk/{}.mp4", pictures)
    assert clips_of(tmp_path) == FILES
    assert "8 files" in load_dataset(tmp_path).notes[0]
    assert len(find_videos(tmp_path / "walk")[0]) == 8


def test_a_few_pictures_among_videos_are_no_clip_and_no_class(tmp_path):
    make(tmp_path, "walk/stills/IMG_{}.jpg", "notes/figures/fig{}.png", count=7)
    assert clips_of(tmp_path) == ["notes/figures", "walk/stills"]
    assert clips_of(make(tmp_path, "walk/{}.mp4")) == FILES


def test_folders_and_files_in_one_dataset(tmp_path):
    make(tmp_path, "walk/{}.mp4", "walk/9/{}.png", "run/1/{}.png", "run/1/masks/{}.png")
    make(tmp_path, "run/ann/b/{}.jpg", "run/poster{}.jpg")
    assert clips_of(tmp_path) == ["run/1", "run/ann/b", *FILES, "walk/9"]


def test_a_class_folder_of_photos_is_no_clip(tmp_path):
    make(tmp_path, "cats/IMG_{}.jpg", "dogs/IMG_{}.jpg")
    with pytest.raises(DatasetError, match=r"directly in a class folder \(cats, dogs\)"):
        load_dataset(tmp_path)


def test_a_folder_of_videos_is_not_its_thumbnails(tmp_path):
    write_clip(write_images(tmp_path, SOURCE) / "1.mp4")
    with pytest.raises(VideoError, match=r"directory of videos; name one, such as 1\.mp4"):
        read_frames(tmp_path)
