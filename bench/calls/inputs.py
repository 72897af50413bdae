"""The inputs. Each function writes files in the current folder, and gives the names that its
calls use. No other benchmark times this footage, and no constant was chosen on it."""

import shutil
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

import kinetrace as kt
from kinetrace.datasets import Dataset, Grouping
from kinetrace.report.entries import Entry, Origin
from kinetrace.video import write_video
from kinetrace.video.clip import Pixels

from ..data import data_files

Names = dict[str, Any]
_CLIP_FRAMES, _PEOPLE = 16, 4


def video(height: int, width: int, count: int, hevc: str) -> Names:
    """Three seconds of someone in a room, with every result that can be drawn of one frame."""
    source, fps = data_files("falls/fall/subject3_01.mp4")[0], count / 3
    picked = kt.read_frames(source, color="rgb")[np.linspace(0, 89, count, dtype=int)]
    rgb = np.stack([kt.video.resize(frame, (height, width)) for frame in picked])
    write_video("a.mp4", rgb, fps=fps)
    shutil.copy(data_files(hevc)[0], "a.265")
    grey, t = kt.read_frames("a.mp4"), count // 2
    pair, masks = grey[t - 1 : t + 1], kt.foreground(grey)
    vectors = kt.estimate_motion(pair).vectors[1]
    result = kt.evaluation.evaluate_model(Dataset([kt.Clip("a.mp4")], ["boxing"]), "../model.ktm")
    return {
        **{"result": result, "spare": rgb.copy(), "spare_grey": grey.copy()},
        **{"rgb": rgb, "grey": grey, "masks": masks, "fps": fps, "frame": rgb[t], "mask": masks[t]},
        **{"vectors": vectors, "panned": vectors + 2, "depth": kt.encode_features(pair).depth[1]},
    }


def recording(seconds: int) -> Names:
    """A small picture, in which someone runs past again and again."""
    write_video("a.mp4", islice(cycle(_kth()["running"][::2]), 12 * seconds), fps=12)
    Path("a.csv").write_text("path,start,end,label\na.mp4,0,2,running\n")
    return {}


def clips(count: int) -> Names:
    """Short clips in class folders."""
    _write_clips(Path("clips"), count)
    data = kt.load_dataset("clips")
    return {"data": data, "paths": [clip.path for clip in data.clips]}


def rows(count: int) -> Names:
    """Empty files in class folders, with their table and split file, and as many events."""
    paths = [Path(f"rows/class{n % 20}/person{n % 47}_{n}.mp4") for n in range(count)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    lines = (f"{path},{path.parent.name},{path.stem.split('_')[0]}\n" for path in paths)
    Path("rows.csv").write_text("path,label,group\n" + "".join(lines))
    for path in paths:
        (folder := Path("takes", path.parent.name, path.stem)).mkdir(parents=True)
        (folder / "video.mp4").touch()
    Path("takes.txt").write_text("".join(f"{p.parent.name}/{p.stem}/video.mp4 0\n" for p in paths))
    Path("splits").mkdir()
    for side, listed in (("train", paths[::2]), ("test", paths[1::2])):
        Path(f"splits/{side}list01.txt").write_text("\n".join(str(p)[5:] for p in listed))
    data, box = kt.load_dataset("rows.csv"), kt.Box(10, 20, 30, 40)
    events = [kt.Event(n, n + 1, "walk", 0.9, peak=n, track=n, box=box) for n in range(count)]
    entries = [Entry(event, Origin("a.mp4", Path("a.mp4").absolute())) for event in events]
    grouping = Grouping(data.groups, "the group column", 0, [])
    return {"data": data, "grouping": grouping, "events": events, "entries": entries}


def write_model(folder: Path) -> None:
    """The default method, as `folder/model.ktm`."""
    _write_clips(folder / "clips", 3 * _PEOPLE)
    data = kt.load_dataset(folder / "clips")
    kt.Recognizer().fit(data.clips, data.labels).save(folder / "model.ktm")


@cache
def _kth() -> dict[str, Pixels]:
    return {path.stem.split("_")[1]: kt.read_frames(path) for path in data_files("kth/*.avi")}


def _write_clips(folder: Path, count: int) -> None:
    for label, frames in _kth().items():
        (folder / label).mkdir(parents=True)
        for n in range(count // len(_kth())):
            clip = frames[n * _CLIP_FRAMES :][:_CLIP_FRAMES]
            write_video(folder / label / f"person{n % _PEOPLE}_{n}.mp4", clip, fps=25)
