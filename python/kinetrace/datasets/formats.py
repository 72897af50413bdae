"""The tables of particular programs and collections, brought to one row for each clip."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePath

from kinetrace.datasets.boxes import settle_box_roles
from kinetrace.datasets.columns import Roles, find_roles, key, named, rough_seconds
from kinetrace.datasets.folders import is_video_name
from kinetrace.datasets.table import ELAN_TIME, Row, Table
from kinetrace.errors import VideoError
from kinetrace.results import UNKNOWN
from kinetrace.text import loose, some, unify
from kinetrace.video import probe

_SCAN_COLUMNS = (
    *("score", "wallstart", "wallend", "sourcestart", "sourceend"),
    *("track", "peak", "nearest", "checksum"),
)
_PREDICTION_COLUMNS = ("fold", "predicted", "score", "cause", "method", "checksum")
_ELAN_MEDIA = re.compile(r'"?#(file:.+?) -- offset: (-?\d+)')
_ELAN_TIMES = {  # in the order in which ELAN writes them
    "hh:mm:ss.ms": re.compile(r"\d+:\d\d:\d\d[.,]\d+"),
    "ss.msec": re.compile(r"\d+[.,]\d+"),
    "msec": re.compile(r"\d+"),
}
_ELAN_ID = re.compile(r"\s*\[a\d+\]$")


def apply_format(table: Table, chosen: Roles) -> None:
    """Gives the columns of a table without a header their roles, and applies its format's rules."""
    if not table.has_header:
        with table.at(table.rows[0].line):
            _name_columns(table, chosen)
    with table.at(len(table.title) + 1):
        settle_box_roles(table, chosen)
    if table.heading("predicted") and table.heading("score"):
        _predictions(table)
    elif all(map(table.heading, ("start", "end", "score"))):
        _scan(table)
    elif table.heading("youtubeid") and not table.roles["path"]:
        _kinetics(table)
    elif table.heading("behavior") and table.heading("observationid", "behaviortype", "status"):
        _boris(table)
    elif any(map(ELAN_TIME.search, table.headings)):
        _elan(table)


def _name_columns(table: Table, chosen: Roles) -> None:
    first = list(table.rows[0].cells.values())
    if "path" in chosen and "label" in chosen:
        table.roles = find_roles(table.headings, chosen)
    elif table.delimiter == " " or not (any(first[2:]) or is_video_name(first[1])):
        table.roles = find_roles(table.headings, {"path": ["1"], "label": ["2"]} | chosen)
    elif not any(map(is_video_name, first)) and _name_elan_columns(table):
        table.roles = find_roles(table.headings, chosen)
    else:
        raise ValueError(
            "no header above it names the columns path and label; "
            "add one, or give their numbers, as in --columns path=1,label=2"
        )
    table.known = {heading for heading, cells in table.spare().items() if not any(cells)}
    if table.delimiter == " ":
        _search_videos(table)
    above = [
        f"line {number}" for number, line in enumerate(table.title, 1) if re.match(r'"?\w', line)
    ]
    if above:
        table.notes.append(f"Skipped as a title: {some(above)}.")


def _search_videos(table: Table) -> None:
    """These tables are made for a folder of videos that is given apart, or on another machine."""
    found: dict[str, Path] = {}
    for row in table.rows:
        if not row.video and (typed := table.cell(row, "path")):
            with table.at(row.line):
                row.video = found[typed] = found.get(typed) or table.finder.search(typed)


def _scan(table: Table) -> None:
    table.known.update(map(table.heading, _SCAN_COLUMNS))
    table.thousandths = True
    if table.needs_labels:
        table.keep(
            [row for row in table.rows if loose(table.cell(row, "label")) not in ("", UNKNOWN)],
            f"whose label is empty or {UNKNOWN}",
            "no event has a label yet; fill in the label column",
        )


def _predictions(table: Table) -> None:
    """A clip that `evaluate` could not read has a cause and no group."""
    table.known.update(map(table.heading, _PREDICTION_COLUMNS))
    cause, predicted = table.heading("cause"), table.heading("predicted")
    table.keep(
        [row for row in table.rows if row.cells[predicted] or not row.cells.get(cause)],
        "whose clip the evaluation left out",
        "the evaluation left out all of its clips",
    )


def _kinetics(table: Table) -> None:
    """The table names YouTube videos, of which most people have only some, and those cut."""
    source = table.heading("youtubeid")
    table.roles["path"] = [source]
    if source not in table.roles["unused"]:
        table.roles["group"].append(source)
    times = table.roles["start"] + table.roles["end"]
    for row in table.rows:
        name = row.cells[source]
        start, end = (rough_seconds(table.cell(row, role) or "0") for role in ("start", "end"))
        folders = [table.cell(row, role) for role in ("label", "split")]
        with table.at(row.line):
            if start is None or end is None:
                raise ValueError("the start or the end is not a number of seconds")
            stems = f"{name}_{start:06.0f}_{end:06.0f}", f"{name}_{start:g}_{end:g}", name
            found = (table.finder.video_named(stem, folders) for stem in stems)
            row.video = next(filter(None, found), None)
        if row.video and (loose(row.video.stem) != loose(name) or _is_cut(row.video, end - start)):
            row.cells.update(dict.fromkeys(times, ""))
    table.keep(
        [row for row in table.rows if row.video],
        "whose video is not in or below the table's folder",
        "none of its videos is in or below its folder, as ID_000012_000022.mp4 or ID.mp4",
    )


def _is_cut(video: Path, seconds: float) -> bool:
    """A download that is named by its ID alone may be the clip or the whole video."""
    try:
        return (probe(video).duration or 0) <= seconds + 1
    except VideoError:
        return False  # reported when the clip is decoded


def _boris(table: Table) -> None:
    table.thousandths = True
    kind = table.heading("behaviortype", "status")
    if kind and table.heading("time") and not table.roles["start"]:
        _pair_events(table, table.heading("time"), kind)
    table.known.add(kind)
    table.keep(
        [
            row
            for row in table.rows
            if loose(row.cells.get(kind, "")) != "point"
            and (table.cell(row, "start") or "0") != table.cell(row, "end")
        ],
        "with a point event, which has no length",
        "holds only point events, which have no length; code the behaviors as state events",
    )
    _find_zeros(table)
    _search_videos(table)
    for row in table.rows:
        for heading in table.roles["group"]:
            if loose(row.cells[heading]) == "no focal subject":
                row.cells[heading] = ""
    _group_by_video_if_unnamed(table)


def _pair_events(table: Table, time: str, kind: str) -> None:
    """Joins each START row and its STOP row into one."""
    same = [table.heading("observationid"), *table.roles["label"], table.heading("subject")]
    same += [heading for heading in table.headings if key(heading).startswith("modifier")]
    started: dict[tuple[str, ...], Row] = {}
    rows = []
    for row in table.rows:
        state = tuple(loose(row.cells.get(heading, "")) for heading in same)
        status = loose(row.cells[kind])
        with table.at(row.line):
            if status == "stop":
                if state not in started:
                    raise ValueError("a STOP with no START before it")
                started.pop(state).cells[kind] = row.cells[time]
                continue
            if status not in ("start", "point"):
                raise ValueError(f"the {kind} '{row.cells[kind]}' is not START, STOP or POINT")
            if status == "start" and started.setdefault(state, row) is not row:
                raise ValueError(f"a START, though that on line {started[state].line} has no STOP")
        rows.append(row)
    for row in started.values():
        with table.at(row.line):
            raise ValueError("a START with no STOP after it")
    table.rows = rows
    table.roles |= {"start": [time], "end": [kind]}


def _find_zeros(table: Table) -> None:
    """BORIS counts on through the videos of an observation, and adds the observation's offset."""
    offset, source, lengths = map(table.heading, ("timeoffsets", "source", "mediadurations"))
    table.known.update((offset, source, lengths))
    stated = re.search(r"^Time offset \(s\)\W*?(-?\d[\d.]*)", "\n".join(table.title), re.MULTILINE)
    first_video: dict[str | None, str] = {}
    for row in table.rows:
        video = table.cell(row, "path")
        # As in `player #1:a.mp4;b.mp4|player #2:c.mp4`.
        played = row.cells.get(source, "").split("|")[0].partition(":")[2].split(";")
        with table.at(row.line):
            row.zero = _decimal(row.cells.get(offset) or (stated[1] if stated else "0"))
            if lengths and len(played) > 1:
                seconds = list(map(_decimal, row.cells[lengths].split("|")[0].split(";")))
                if video not in played or len(seconds) != len(played):
                    raise ValueError(f"the {source} and {lengths} do not list {video}")
                row.zero += sum(seconds[: played.index(video)])
                if _decimal(table.cell(row, "end")) > row.zero + seconds[played.index(video)]:
                    row.cells[table.roles["end"][0]] = ""  # it goes on in the next video
            elif table.heading("totallength"):
                observation = row.cells.get(table.heading("observationid"))
                if first_video.setdefault(observation, video) != video:
                    raise ValueError(
                        "the observation's times run on through several videos, whose lengths "
                        "the table lacks; export it again with a current BORIS"
                    )


def _decimal(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"'{cell}' is not a number of seconds") from None


def _group_by_video_if_unnamed(table: Table) -> None:
    """A stretch that names nobody may show anyone who is in its video."""
    named_rows = [any(row.cells[h] for h in table.roles["group"]) for row in table.rows]
    if any(named_rows) and not all(named_rows):
        unnamed = {row.video for row, has in zip(table.rows, named_rows, strict=True) if not has}
        table.roles["group"].append(" video")  # no heading starts with a space
        for row in table.rows:
            row.cells[" video"] = str(row.video) if row.video in unnamed else ""


def _name_elan_columns(table: Table) -> bool:
    """Gives rows of `tier, participant, times, annotation, file` the form that has a header.

    The participant, the duration and the file may be left out, and each time may be there in
    several formats.
    """
    columns = [table.column(heading) for heading in table.headings]
    for form, pattern in _ELAN_TIMES.items():  # noqa: B007
        places = [i for i, cells in enumerate(columns) if all(map(pattern.fullmatch, cells))]
        if len(places) > 1:
            break
    else:
        return False
    if form == "msec" and len(places) > 2:  # participants and annotations may be numbers too
        sums = [
            places[i : i + 3]
            for i in range(len(places) - 2)
            if all(
                int(b) - int(a) == int(c)
                for a, b, c in zip(*(columns[p] for p in places[i : i + 3]), strict=True)
            )
        ]
        if not sums:
            return False
        places = sums[0]
    begin, end = places[:2]
    value = places[:3][-1] + end - begin
    if begin > 2 or value >= len(columns):
        return False
    blank = [""] * len(table.rows)
    tiers, people = [*map(unify, columns[:begin]), blank, blank][:2]
    values = columns[value] if any(columns[value]) else tiers  # a tier for each class
    tiers_of = defaultdict(set)
    for tier, person in zip(tiers, people, strict=True):
        tiers_of[person].add(tier)
    if values is tiers or (all(people) and 1 < len(tiers_of) == sum(map(len, tiers_of.values()))):
        tiers = blank  # The tiers are classes or people, so all of them hold labels.
    tiers = [tier or "Annotation" for tier in tiers]
    renamed = {f"Begin Time - {form}": columns[begin], f"End Time - {form}": columns[end]}
    renamed["Participant"] = people
    for heading, cells in list(zip(table.headings, columns, strict=True))[value + 1 :]:
        renamed["File" if cells[0].lower().endswith(".eaf") else heading] = cells
    for name in dict.fromkeys(tiers):
        renamed[name] = [v if tier == name else "" for tier, v in zip(tiers, values, strict=True)]
    table.headings = list(renamed)
    for index, row in enumerate(table.rows):
        row.cells = {heading: cells[index] for heading, cells in renamed.items()}
    return True


def _elan(table: Table) -> None:
    """Each tier has a column, which is empty in the rows of other tiers."""
    table.thousandths = True
    table.known.update(named("path", table.headings))
    spare = table.spare()
    tiers = [h for h, cells in spare.items() if any(cells) and not ELAN_TIME.search(h)]
    if table.roles["start"] and table.roles["end"]:  # the rest are the same times over again
        table.known.update(filter(ELAN_TIME.search, spare))
    with table.at():
        if not table.roles["label"] and len(tiers) > 1:
            raise ValueError(
                f"it has the tiers {', '.join(tiers)}; name each that holds labels, "
                f"as in --columns 'label={tiers[0]}'"
            )
    labels = table.roles["label"] or tiers
    table.known.update(labels)
    table.roles["label"] = labels[:1]
    table.keep(
        [
            replace(row, cells=row.cells | {labels[0]: _ELAN_ID.sub("", row.cells[tier])})
            for row in table.rows
            for tier in labels
            if row.cells[tier]
        ],
        f"with no annotation in {some(labels)}",
        "holds no annotations",
    )
    linked = _linked_video(table)
    for row in table.rows:
        typed = PurePath(table.cell(row, "path").replace("\\", "/") or table.path.name)
        if not table.roles["path"] or typed.suffix.lower() == ".eaf":
            with table.at(row.line):
                row.video = linked or table.finder.video_named(typed.stem, typed.parts)
                if not row.video:
                    raise ValueError(
                        f"it names no video, and none in or below its folder is called "
                        f"{typed.stem}; export it with the header lines that name the media file"
                    )
    _search_videos(table)
    _group_by_video_if_unnamed(table)


def _linked_video(table: Table) -> Path | None:
    """The first video that the lines above an ELAN table name, if the table is of one file."""
    if table.roles["path"] and len(set(table.column(table.roles["path"][0]))) > 1:
        return None
    for number, line in enumerate(table.title, 1):
        if (media := _ELAN_MEDIA.match(line)) and is_video_name(media[1]):
            with table.at(number):
                if int(media[2]):
                    raise ValueError(
                        f"the times may or may not include the video's offset of {media[2]} ms; "
                        "export them with the offset added, then set it to 0 in this line"
                    )
                return table.finder.search(media[1])
    return None
