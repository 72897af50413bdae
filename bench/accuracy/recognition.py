"""The default method's time to predict, beside PyAV's to decode. This needs an idle machine."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

from kinetrace import Recognizer, _core
from kinetrace.datasets import Fold

from ..results import Row
from ..speed import timing
from ..speed.fresh import in_fresh_process
from .protocols import JHMDB, WEIZMANN, Protocol, load_protocol
from .times import PYAV, decode

WAYS = {JHMDB: "the command", WEIZMANN: "from Python"}
_TAUGHT = 150  # JHMDB clips. A model of more takes no longer to predict with.


def measure(quick: bool) -> list[Row]:
    """A row for each data set and CPU target."""
    jhmdb, weizmann = load_protocol(JHMDB, quick), load_protocol(WEIZMANN, quick)
    with tempfile.TemporaryDirectory() as name:
        train = jhmdb.split()[0].train
        some = Fold("", train[:: max(len(train) // _TAUGHT, 1)], range(len(jhmdb.dataset.clips)))
        # A model is surer of its training clips, and so quicker. These are of unseen people.
        folds = Protocol(weizmann.dataset, weizmann.groups, 3).split()
        jobs = {
            JHMDB: [_trained(jhmdb, some, Path(name) / "jhmdb.ktm")],
            WEIZMANN: [_trained(weizmann, f, Path(name) / f"{i}.ktm") for i, f in enumerate(folds)],
        }
        rows = in_fresh_process(_races, jobs)
        if rows[0]["target"] == "avx512":
            with patch.dict(os.environ, {"KINETRACE_CPU": "avx2"}):
                rows += in_fresh_process(_races, jobs)
    return rows


def _trained(protocol: Protocol, fold: Fold, file: Path) -> tuple[Path, list[Path]]:
    """The model's file, and the clips to predict."""
    clips = protocol.dataset.clips
    protocol.fit(Recognizer(), list(clips), fold).save(file)
    return file, [clips[index].path for index in fold.test]


def _races(jobs: dict[str, list[tuple[Path, list[Path]]]]) -> list[Row]:
    def command(_: int) -> None:
        [(file, paths)] = jobs[JHMDB]
        with tempfile.TemporaryDirectory() as cache:
            subprocess.run(
                [sys.executable, "-m", "kinetrace", "predict", file, *paths, "--jobs", "1"],
                env=os.environ | {"KINETRACE_CACHE": cache},
                stdout=subprocess.DEVNULL,
                check=True,
            )

    models = [(Recognizer.load(file), paths) for file, paths in jobs[WEIZMANN]]

    def from_python(_: int) -> None:
        with tempfile.TemporaryDirectory() as cache:
            for model, paths in models:
                model.set_params(jobs=1, cache=cache).predict(paths)

    def race(dataset: str, ours: Callable[[int], None], rounds: int) -> Row:
        paths = [path for _, some in jobs[dataset] for path in some]
        contenders = {PYAV: lambda _: decode(paths), timing.OURS: ours}
        (row,) = timing.measure(timing.Race(0, contenders, threads=(1,)), rounds)
        return {"dataset": dataset, "target": _core.cpu_target(), "clips": len(paths), **row}

    return [race(JHMDB, command, 1), race(WEIZMANN, from_python, 3)]


def ratio(row: Row) -> float:
    return float(row["seconds"][timing.OURS] / row["seconds"][PYAV])
