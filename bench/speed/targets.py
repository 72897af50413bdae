"""The speed targets, and whether the results meet them."""

from collections.abc import Iterator

from ..results import Results, Row, rows_of
from ..target import Target
from .decoding import PYAV
from .growth import CONTIGUOUS, COPY, OUT, PACKED
from .starting import NEEDED, PREDICT
from .stored import EXTRACTOR
from .timing import OURS

# Section, function, peer, and how many times faster than the peer it must be at each size.
_SPEEDUPS = (
    ("growth", "growth_patterns", "NumPy reference", {"320x240": 7, "1080p": 6}),
    ("growth", "growth_patterns", "OpenCV", {"320x240": 3, "1080p": 2}),
    ("median", "median_background", "np.median", {"320x240": 60, "1080p": 60}),
    ("search", "estimate_motion", "DIS", {"320x240": 8, "1080p": 8}),
    ("encoder", "encode_features", "x265", {"320x240": 1.25, "720p": 1.25, "1080p": 1.25}),
)


def targets(results: Results) -> Iterator[Target]:
    """Those of the sections that have been run."""
    for section, function, peer, bounds in _SPEEDUPS:
        for row in rows_of(results, section):
            if row["threads"] == 1 and row["size"] in bounds:
                what = f"`{function}`, {row['size']}: speed over {peer}"
                ratio = row["seconds"][peer] / row["seconds"][OURS]
                yield Target(what, ratio, low=bounds[row["size"]])

    for row in rows_of(results, "out"):
        size, seconds = row["size"], row["seconds"]
        for name, high in (OUT, 1.5 if size == "320x240" else 1.7), (PACKED, 1.2):
            what = f"`growth_patterns` with {name}, {size}: time over `{COPY}`"
            yield Target(what, seconds[name] / seconds[COPY], high=high)
    for row in rows_of(results, "views"):
        what = f"The slowest view of RGB, {row['size']}: time over the contiguous array"
        yield Target(what, max(row["seconds"].values()) / row["seconds"][CONTIGUOUS], high=1.3)

    for relit, when in ((False, ""), (True, " in changing light")):
        errors = [row for row in rows_of(results, "error") if bool(row.get("light")) == relit]
        for size in dict.fromkeys(row["size"] for row in errors):
            means = [row["error"] for row in errors if row["size"] == size]
            ours, dis = (sum(mean[name] for mean in means) for name in (OURS, "DIS"))
            what = f"`estimate_motion`, {size}: end-point error{when} over DIS's"
            yield Target(what, ours / dis, high=1)

    for row in rows_of(results, "parser"):
        what = f"`stream_features`, {row['file']}: speed over PyAV's decoding"
        low = 3 if row["file"].startswith("KristenAndSara") else 1.5
        yield Target(what, row["seconds"][PYAV] / row["seconds"][OURS], low=low)

    for row in rows_of(results, "vectors"):
        if peer := row["seconds"].get(EXTRACTOR):
            what = f"`stream_motion`, {row['size']}, {row['file']}: speed over {EXTRACTOR}"
            yield Target(what, peer / row["seconds"][OURS], low=2)

    for one, two in _one_and_two(rows_of(results, "search")):
        ratio = one["seconds"][OURS] / two["seconds"][OURS]
        yield Target(f"`estimate_motion`, {one['size']}: two threads over one", ratio, low=1.7)
    for one, two in _one_and_two(rows_of(results, "jobs")):
        ratio = one["seconds"][OURS] / two["seconds"][OURS]
        yield Target(f"Extracting {one['clips']} clips: two jobs over one", ratio, low=1.7)

    for row in rows_of(results, "length"):
        what = f"`{row['function']}`, {row['size']}, ten times the frames"
        for key, name, high in (("seconds", "time", 11), ("peak_mib", "peak memory", 1.1)):
            yield Target(f"{what}: {name}", row[key]["long"] / row[key]["short"], high=high)

    for row in rows_of(results, "import"):
        ratio = row["seconds"][OURS] / row["seconds"][NEEDED]
        yield Target(f"`import kinetrace`: time over `import {NEEDED}`", ratio, high=1.5)
        ratio = row["seconds"][PREDICT] / row["seconds"][NEEDED]
        yield Target(f"`predict` of one short clip: time over `import {NEEDED}`", ratio, high=4.5)


def _one_and_two(rows: list[Row]) -> Iterator[tuple[Row, Row]]:
    ones, twos = ([row for row in rows if row["threads"] == count] for count in (1, 2))
    return zip(ones, twos, strict=True)
