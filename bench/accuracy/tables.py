"""The tables of docs/accuracy.md."""

from collections.abc import Callable
from statistics import fmean, pstdev

from ..pages import provenance, table
from ..results import Results, Row, rows_of
from ..speed.timing import OURS
from ..target import verdicts
from . import fights, masks, rare, recognition, subjects, unknown
from .encoder import TRANSFORMERS
from .parts import channel_rows, method_rows, part_name, time_rows
from .targets import targets
from .times import COLD_CACHE, NO_CACHE, PYAV


def page_parts(results: Results) -> dict[str, str]:
    methods, times = method_rows(results), time_rows(results)
    return {
        "run": provenance(results),
        "targets": verdicts(targets(results)),
        "accuracy": _by_dataset(
            methods, "method", lambda r: f"{100 * r['accuracy']:.1f} ± {100 * r['spread']:.1f}"
        ),
        "calibration": _by_dataset(
            methods, "method", lambda r: f"{100 * r['calibration_error']:.1f}"
        ),
        "training": _by_dataset(times, "method", lambda r: f"{r['train_seconds']:.2f}"),
        "prediction": _by_dataset(times, "method", _prediction_speed),
        "recognition": table([_recognition(row) for row in rows_of(results, "recognition")]),
        "encoder": table([_encoder_speed(row) for row in rows_of(results, "encoder")]),
        "channels": _by_dataset(channel_rows(results), "channel", _channel_share),
        "scaling": table(
            [
                {
                    "Clips": row["change"],
                    "Same label, %": f"{100 * row['same']:.1f}",
                    "Right label, %": f"{100 * row['accuracy']:.1f}",
                }
                for row in rows_of(results, "scaling")
            ]
        ),
        "unknown": table(
            [
                _unknown(rows)
                for name in unknown.DATASETS
                if (rows := rows_of(results, part_name("unknown", name)))
            ]
        ),
        "subjects": _subjects(rows_of(results, "subjects")),
        "fights": _fights(rows_of(results, "fights")),
        "rare": _rare(rows_of(results, "rare")),
        "masks": _masks(rows_of(results, "masks")),
        "scene": _scene(rows_of(results, "scene"), "f1"),
        "scene-held-out": _scene(rows_of(results, "scene"), "held_out"),
    }


def _by_dataset(rows: list[Row], key: str, cell: Callable[[Row], str]) -> str:
    """A line for each value of `key`, and a column for each data set."""
    blank = {row["dataset"]: "not run" for row in rows}
    lines = {row[key]: {key.capitalize(): f"`{row[key]}`", **blank} for row in rows}
    for row in rows:
        lines[row[key]][row["dataset"]] = cell(row)
    return table(list(lines.values()))


def _prediction_speed(row: Row) -> str:
    frames, seconds = row["predict"]["frames"], row["predict"]["seconds"]
    ratios = f"{seconds[NO_CACHE] / seconds[PYAV]:.1f}x"
    if COLD_CACHE in seconds:
        ratios += f"; cold cache {seconds[COLD_CACHE] / seconds[PYAV]:.1f}x"
    return f"{frames / seconds[NO_CACHE]:,.0f} ({ratios})"


def _recognition(row: Row) -> dict[str, str]:
    return {
        "Data set": f"{row['dataset']}, {recognition.WAYS[row['dataset']]}",
        "CPU target": f"`{row['target']}`",
        "Milliseconds a clip": f"{1000 * row['seconds'][OURS] / row['clips']:.1f}",
        "Time over PyAV's decoding": f"{recognition.ratio(row):.2f}x",
    }


def _encoder_speed(row: Row) -> dict[str, str]:
    each = {name: seconds / row["clips"] for name, seconds in row["seconds"].items()}
    return {
        "Instructions": row["instructions"],
        "Products in": row["products"],
        "`fusion`, s": f"{each[OURS]:.2f}",
        "transformers' encoder alone, s": f"{each[TRANSFORMERS]:.2f}",
        "Time over PyAV's decoding": f"{each[OURS] / each[PYAV]:.0f}x",
    }


def _channel_share(row: Row) -> str:
    return " / ".join(f"{100 * row[key]:.1f}" for key in ("alone", "without", "all"))


def _unknown(rows: list[Row]) -> dict[str, str]:
    def share(part: str, whole: str) -> str:
        return f"{unknown.percent(rows, part, whole):.1f}"

    missed = [row["left_out"] for row in rows if 2 * row["new_unknown"] < row["new"]]
    return {
        "Data set": rows[0]["dataset"],
        "Left-out class: unknown, %": share("new_unknown", "new"),
        "Known classes: unknown, %": share("known_unknown", "known"),
        "Known classes: right, %": share("right", "known"),
        "With `--nearest`, %": share("right_if_named", "known"),
        "Unknown in under half of their clips": ", ".join(missed) or "none",
    }


def _subjects(rows: list[Row]) -> str:
    def cell(task: str, key: str) -> str:
        percent = subjects.percent(rows, task, key)
        return "not run" if percent is None else f"{percent:.1f}"

    tasks = dict.fromkeys(row["task"] for row in rows)
    return table(
        [
            {"Task": task, "`predict`, %": cell(task, "predict"), "`scan`, %": cell(task, "scan")}
            for task in tasks
        ]
    )


def _fights(rows: list[Row]) -> str:
    names = {
        "following": "Accuracy",
        "whole": "Accuracy with `--whole`",
        "alone": "Fights that a scan finds alone",
        "beside": "Of those, found beside the walker",
    }
    lines = [{"What": name, "%": f"{fights.percent(rows, key):.1f}"} for key, name in names.items()]
    return table(lines if rows else [])


def _rare(rows: list[Row]) -> str:
    def cell(key: str) -> str:
        values = rare.percents(rows, key)
        return f"{fmean(values):.1f} ± {pstdev(values):.1f}"

    if not rows:
        return table([])
    line = {"Fights found, %": cell("found"), "Other clips called fights, %": cell("false")}
    return table([{"Draws": len(rows), **line}])


def _with_mean(f1: dict[str, float]) -> dict[str, str]:
    return {name: f"{v:.3f}" for name, v in (f1 | {"Mean": fmean(f1.values())}).items()}


def _scene(rows: list[Row], key: str) -> str:
    names = dict.fromkeys(row["subtractor"] for row in rows)
    return table([{"Subtractor": n, **_with_mean(masks.scene_f1(rows, n, key))} for n in names])


def _masks(rows: list[Row]) -> str:
    def line(subtractor: str, settings: str, f1: dict[str, float]) -> dict[str, str]:
        return {"Subtractor": subtractor, "Settings": settings, **_with_mean(f1)}

    if not rows:
        return table([])
    subtractors = dict.fromkeys(row["subtractor"] for row in rows)
    tuned = [line(name, "chosen on the others", masks.held_out(rows, name)) for name in subtractors]
    stock = [line(row["subtractor"], "defaults", row["f1"]) for row in rows if row["default"]]
    picked = masks.best(rows, masks.OURS)["settings"]
    words = " and ".join(f"`{name}={value}`" for name, value in picked.items())
    return f"{table(tuned + stock)}\n\nOn all the sequences together, {words} do best."
