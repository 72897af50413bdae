"""Measures a fight model as an alarm, and writes the results and the docs' tables.

The protocol was fixed before any result was seen:

- Of the fight clips' sources in sorted order, every third is held out, and the rest train.
- Each held-out source's clips are joined in a seeded order, with nothing between them.
- Of the videos that hold no fight, the one with the most false alarms in its first half is
  corrected: every event in that half is labelled `other`, and the model is trained again.
- Both models are scored with no threshold, and with 0.9.

A third model, corrected with every video's first half, was added after those results were seen.
"""

import math
import tempfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from kinetrace import Clip, Recognizer, load_dataset, scan
from kinetrace.datasets import Dataset
from kinetrace.evaluation import evaluate_scan, train
from kinetrace.evaluation.alarms import most_expected, rate_text
from kinetrace.files import atomic_write
from kinetrace.report.entries import Entry, Origin
from kinetrace.report.events import training_cells
from kinetrace.text import counted, csv_line
from kinetrace.video import iter_timed_frames, probe, resize, write_timed_video
from kinetrace.video.clip import TimedFrame

from . import ROOT
from .data import data_files
from .pages import fill_markers, provenance, table
from .results import Results, Row, load_results, results_file, rows_of
from .runner import run, sections

FIGHT, ORDINARY, JOINED, STRICT = "fight", "other", "joined", 0.9
EVERY = "every video"


def measure(quick: bool) -> list[Row]:
    """A row for each model, video and threshold."""
    fights = load_dataset(data_files("fights/clips.csv")[0])
    groups = fights.groups or []
    sources = sorted(set(groups))[slice(9, 15) if quick else slice(None)]
    held_out = sources[2::3]
    calm = [
        video for part in ("long", "people", "outdoor") for video in data_files(f"{part}/*.mp4")
    ]
    calm = [video for video in calm if not quick or video.stem == "stadtmitte"]
    with tempfile.TemporaryDirectory() as scratch:
        taught, corrected = Path(scratch, "taught.csv"), Path(scratch, "corrected.csv")
        rows = zip(fights.clips, fights.labels, groups, strict=True)
        _write_csv(
            taught,
            [
                {"path": clip.path.absolute(), "label": label, "group": group}
                for clip, label, group in rows
                if group in sources and group not in held_out
            ],
        )
        joined = _join(fights, held_out, Path(scratch))
        first = train(taught, Recognizer(jobs=1)).model
        before = list(_score(first, joined, calm))
        halves = {r["video"]: r["false"] - r["false_later"] for r in before if not r["threshold"]}
        added = max(calm, key=lambda video: halves[video.stem])
        ordinary, after = {video: _first_half(first, video) for video in calm}, []
        for name, videos in ((added.stem, [added]), (EVERY, calm)):
            _write_csv(corrected, cells := [row for video in videos for row in ordinary[video]])
            model = train([taught, corrected], Recognizer(jobs=1)).model
            correction = {"added": name, "added_events": len(cells)}
            after += [row | correction for row in _score(model, joined, calm)]
    return before + after


def _first_half(model: Recognizer, video: Path) -> list[Row]:
    """Its events, as the report saves them once all are labelled as ordinary."""
    with scan(model, Clip(video, end=_half(video))) as events:
        return [training_cells(Entry(e, Origin.of(events))) | {"label": ORDINARY} for e in events]


def _write_csv(path: Path, rows: list[Row]) -> None:
    lines = [rows[0], *(row.values() for row in rows)]
    path.write_text("".join(f"{csv_line(line)}\n" for line in lines), "utf-8")


def _half(video: Path) -> float:
    return (probe(video).duration or 0) / 2


def _join(fights: Dataset, sources: list[str], folder: Path) -> Dataset:
    """One video for each source, and the times of its clips in it."""
    clips, labels, rng = [], [], np.random.default_rng(0)
    for source in sources:
        own = [index for index, group in enumerate(fights.groups or []) if group == source]
        path, size, start = folder / f"{source}.mp4", probe(fights.clips[own[0]]).size, 0.0
        frames: list[TimedFrame] = []
        for index in rng.permutation(own).tolist():
            timed = list(iter_timed_frames(fights.clips[index]))
            frames += [(start + time, resize(frame, size)) for time, frame in timed]
            end = start + timed[-1][0] * len(timed) / (len(timed) - 1)
            clips.append(Clip(path, start, end))
            labels.append(fights.labels[index])
            start = end
        write_timed_video(path, frames)
    return Dataset(clips, labels)


def _score(model: Recognizer, joined: Dataset, calm: list[Path]) -> Iterator[Row]:
    datasets = {video.stem: Dataset([Clip(video)], ["none"]) for video in calm}
    halves = {video.stem: _half(video) for video in calm}
    for name, dataset in {JOINED: joined, **datasets}.items():
        alarms = evaluate_scan(dataset, model, only=[FIGHT], jobs=1).per_class[FIGHT]
        for point in (point for point in alarms.curve if point.threshold in (0, STRICT)):
            row = {
                "video": name,
                "threshold": point.threshold,
                "hours": alarms.hours,
                "events": alarms.events,
                "found": point.found,
                "false": point.false_alarms,
                "delay": point.median_delay,
                "longest": point.longest_delay,
            }
            if not point.threshold:
                ends = [mistake.clip.end or 0 for mistake in alarms.false_alarms]
                row["false_later"] = sum(end >= halves.get(name, math.inf) for end in ends)
            yield row


def _line(name: str, rows: list[Row]) -> Row:
    hours, false, events = (sum(row[key] for row in rows) for key in ("hours", "false", "events"))
    return {
        "Footage": name,
        "Seconds with no fight": f"{3600 * hours:.0f}",
        "Fights found": f"{sum(row['found'] for row in rows)} of {events}" if events else "",
        "False alarms": false,
        "An hour": rate_text(false / hours),
        "At most": rate_text(most_expected(false) / hours),
        "Median delay, s": "" if rows[0]["delay"] is None else f"{rows[0]['delay']:.1f}",
    }


def _totals(rows: list[Row], threshold: float) -> list[Row]:
    own = [row for row in rows if row["threshold"] == threshold]
    lines = [
        _line("Unseen sources' clips, joined", own[:1]),
        _line("Videos with no fight", own[1:]),
    ]
    return [{"Threshold": threshold or "none", **line} for line in lines]


def _changes(before: list[Row], after: list[Row]) -> str:
    added, changes = after[0]["added"], []
    for old, new in zip(before, after, strict=True):
        if old["threshold"]:
            continue
        name, key, seconds = f"`{old['video']}`", "false", 3600 * old["hours"]
        if added in (old["video"], EVERY) and not old["events"]:
            name, key, seconds = f"{name}, second half", "false_later", seconds / 2
        found = f"{old['found']}, then {new['found']}, of {old['events']}"
        changes.append(
            {
                "Footage": "Unseen sources' clips, joined" if old["events"] else name,
                "Seconds with no fight": f"{seconds:.0f}",
                "False alarms before": old[key],
                "After": new[key],
                "Fights found": found if old["events"] else "",
            }
        )
    events, name = (
        counted(after[0]["added_events"], "event"),
        added if added == EVERY else f"`{added}`",
    )
    return f"The first half of {name} added {events}.\n\n{table(changes)}"


def page_parts(results: Results) -> dict[str, str]:
    rows = rows_of(results, "fights")
    before, one, every = (list(own) for _, own in groupby(rows, lambda row: row.get("added")))
    return {
        "false-alarms": table(_totals(before, 0) + _totals(before, STRICT)),
        "corrected": _changes(before, one),
        "all-corrected": _changes(before, every),
        "run": provenance(results),
    }


if __name__ == "__main__":
    out = run("alarms", __doc__, sections({"fights": measure}), "docs/measuring.md", page_parts)
    figures = {
        "false-alarms": page_parts(load_results(results_file("alarms", out)))["false-alarms"]
    }
    guide = fill_markers((ROOT / "docs/alarm.md").read_text("utf-8"), figures)
    with atomic_write(out / "docs/alarm.md") as file:
        file.write(guide.encode())
