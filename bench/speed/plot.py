"""The results as one picture."""

import io
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from ..results import Results, Row, distinct_runs, rows_of

_RACES = {
    "growth": "growth_patterns",
    "median": "median_background",
    "foreground": "foreground",
    "search": "estimate_motion",
    "encoder": "encode_features",
    "decoding": "From an H.264 file",
}
_BLUES = ("#0b5cad", "#4a90d0", "#86b7e3", "#bcd8f1")
_PEERS = {
    "memcpy": "#bbbbbb",
    "PyAV": "#bbbbbb",
    "NumPy loop": "#f2c078",
    "OpenCV": "#5a9e6f",
    "MOG2": "#5a9e6f",
    "DIS": "#5a9e6f",
    "NumPy reference": "#e08a1e",
    "np.median": "#e08a1e",
    "x265": "#a05195",
}


def save_plot(path: Path, results: Results) -> None:
    figure = Figure((13, 11), dpi=100, layout="constrained")
    *races, error, seconds, memory = figure.subplots(3, 3).flat
    for axes, (section, title) in zip(races, _RACES.items(), strict=True):
        _rates(axes, [row for row in rows_of(results, section) if row["threads"] == 1])
        axes.set(title=title, xlabel="frames a second on one thread (log scale)")
    _errors(error, rows_of(results, "error"))
    _sweep(seconds, memory, rows_of(results, "sweep"))
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        if axes.has_data():
            axes.legend(
                loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=3, fontsize=8, frameon=False
            )
    if len(distinct_runs(results)) > 1:
        figure.suptitle("The panels come from different runs")
    png = io.BytesIO()
    figure.savefig(png)
    # A palette makes the file a third of the size.
    Image.open(png).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(path)


def _rates(axes: Axes, rows: list[Row]) -> None:
    """Dots, because a bar's length means nothing on a log scale."""
    rates = [{name: row["frames"] / s for name, s in row["seconds"].items()} for row in rows]
    for name, y, values, color in _series(axes, [row["size"] for row in rows], rates):
        axes.plot(values, y, "o", color=color, label=name)
        for point in zip(values, y, strict=True):
            text = f"{point[0]:,.{0 if point[0] >= 10 else 1}f}"
            axes.annotate(text, point, (6, 0), textcoords="offset points", va="center", size=8)
    if rows:
        values = [value for rate in rates for value in rate.values()]
        axes.set(xscale="log", xlim=(min(values) / 2, max(values) * 6))


def _errors(axes: Axes, rows: list[Row]) -> None:
    labels = [f"{row['size']} {row['kind']}" for row in rows]
    for name, y, values, color in _series(axes, labels, [row["error"] for row in rows]):
        axes.barh(y, values, 0.38, color=color, label=name)
    axes.set(title="Error on known motion", xlabel="mean end-point error in pixels")


def _series(
    axes: Axes, labels: list[str], groups: list[dict[str, float]]
) -> list[tuple[str, list[float], list[float], str]]:
    """Lays out a band for each group. Gives each contender's name, heights, values and colour."""
    if not groups:
        return []
    axes.set(yticks=range(len(labels)), yticklabels=labels, ylim=(len(labels) - 0.5, -0.5))
    for band in range(1, len(labels), 2):
        axes.axhspan(band - 0.5, band + 0.5, color="#f4f4f4", zorder=0)
    names, blues = list(groups[0]), iter(_BLUES)
    shifts = (np.arange(len(names)) - (len(names) - 1) / 2) * 0.8 / len(names)
    return [
        (
            name,
            [band + shift for band in range(len(groups))],
            [group[name] for group in groups],
            _PEERS.get(name) or next(blues),
        )
        for name, shift in zip(names, shifts, strict=True)
    ]


def _sweep(seconds: Axes, memory: Axes, rows: list[Row]) -> None:
    videos = [row["videos"] for row in rows]
    for key, label, color in (
        ("growth", "Growth and training", _BLUES[0]),
        ("rgb", "loading RGB", _PEERS["np.median"]),
    ):
        costs = [row[key] for row in rows]
        totals = [cost["seconds"] + cost.get("training_seconds", 0) for cost in costs]
        seconds.plot(videos, totals, "o-", color=color, label=label)
        memory.plot(videos, [cost["peak_mib"] for cost in costs], "o-", color=color, label=label)
    seconds.set(title="Time for a dataset", xlabel="videos", ylabel="seconds", ylim=(0, None))
    memory.set(title="Memory for a dataset", xlabel="videos", ylabel="peak MiB", ylim=(0, None))
