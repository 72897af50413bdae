"""The accuracy targets, and whether the results meet them."""

from collections.abc import Iterator
from statistics import fmean

from ..results import Results, rows_of
from ..target import Target
from . import fights, recognition, subjects
from .masks import OURS, PEERS, held_out, scene_f1
from .parts import part_name, times_name
from .protocols import JHMDB, UCF4, WEIZMANN
from .rare import TAUGHT, percents
from .times import NO_CACHE, PYAV
from .unknown import percent

_ACCURACIES = (
    ("motion", WEIZMANN, 97),
    ("motion", UCF4, 94),
    ("motion", JHMDB, 56),
    ("fusion", JHMDB, 82),
)


def targets(results: Results) -> Iterator[Target]:
    """Those of the parts that have been run."""
    for method, dataset, low in _ACCURACIES:
        for row in rows_of(results, part_name(method, dataset)):
            yield Target(f"`{method}` on {dataset}: accuracy, %", 100 * row["accuracy"], low=low)

    # The first rows are those of the CPU's best target.
    for row, high in zip(rows_of(results, "recognition"), (1.6, 4), strict=False):
        what = f"`motion` on {row['dataset']}, {recognition.WAYS[row['dataset']]}"
        yield Target(f"{what}: time over PyAV's to decode", recognition.ratio(row), high=high)

    for row in rows_of(results, times_name("stream", JHMDB)):
        seconds = row["predict"]["seconds"]
        what = f"`stream` on {JHMDB}: time over PyAV's to decode"
        yield Target(what, seconds[NO_CACHE] / seconds[PYAV], high=1.2)

    for row in rows_of(results, "scaling"):
        if row["together"]:
            yield Target(f"Clips {row['change']}: same label, %", 100 * row["same"], low=90)

    if rows := rows_of(results, part_name("unknown", WEIZMANN)):
        what = f"`motion` on {WEIZMANN}: unknown among clips of"
        yield Target(f"{what} a class left out, %", percent(rows, "new_unknown", "new"), low=50)
        yield Target(f"{what} the others, %", percent(rows, "known_unknown", "known"), high=10)

    rows = rows_of(results, "subjects")
    for task, low in ((subjects.SMALL, 90), (subjects.THREE, 85), (subjects.ONE_CLIP, 85)):
        for command in ("predict", "scan"):
            if (right := subjects.percent(rows, task, command)) is not None:
                yield Target(f"{task}: named rightly by `{command}`, %", right, low=low)

    if rows := rows_of(results, "fights"):
        yield Target("`motion` on fights: accuracy, %", fights.percent(rows, "following"), low=71.7)
        yield Target(
            "Fights still found beside a walker, %", fights.percent(rows, "beside"), low=80
        )

    if rows := rows_of(results, "rare"):
        what = f"`motion` taught {TAUGHT} fights:"
        yield Target(f"{what} fights found, %", fmean(percents(rows, "found")), low=70)
        yield Target(f"{what} others called fights, %", fmean(percents(rows, "false")), high=30)

    if rows := rows_of(results, "scene"):
        yield Target("The tracker's masks: mean F1", fmean(scene_f1(rows, OURS).values()), low=0.8)

    if rows := rows_of(results, "masks"):
        for peer in PEERS:
            ours, theirs = (fmean(held_out(rows, name).values()) for name in (OURS, peer))
            yield Target(f"`foreground`: mean F1 over tuned {peer}'s", ours / theirs, low=1)
