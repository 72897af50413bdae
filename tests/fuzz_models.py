"""Opens and uses damaged models under a cap on memory: `python tests/fuzz_models.py FIRST LAST`.

Prints how many were refused and how many worked. Anything else stops it, naming the seed.
"""

import faulthandler
import json
import resource
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import torch  # noqa: F401 (its libraries are mapped before the cap is set)
from typer.testing import CliRunner

from kinetrace import InputError, ModelError, Recognizer, VideoError, scan
from kinetrace.cli.app import app
from support.model_damage import KINDS

MODELS = sorted(Path(__file__).parent.glob("models/v*/*.ktm"))
MORE_MEMORY = 2 << 30
SECONDS_EACH = 60


def moving_bar():
    frames = np.full((8, 64, 64, 3), 30, np.uint8)
    for t, frame in enumerate(frames):
        frame[20:44, 4 + 5 * t : 16 + 5 * t] = 220
    return frames


def cap_memory():
    statm = Path("/proc/self/statm")
    if statm.exists():
        cap = int(statm.read_text().split()[0]) * resource.getpagesize() + MORE_MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def use(path, original, folder):
    model = Recognizer.load(path).set_params(jobs=1, cache=folder, device="cpu")
    if contents(model) == original:
        return "unchanged"
    described = CliRunner().invoke(app, ["info", str(path), "--json"], catch_exceptions=False)
    assert json.loads(described.stdout)["model"]["classes"] == model.classes_.tolist()
    stored = model.method.startswith("stream")
    try:
        [answer] = model.recognize([MODELS[0].parents[1] / "run.mp4" if stored else moving_bar()])
    except (InputError, VideoError) as error:
        # At a very low rate the clip is too short, and run.mp4 may not be HEVC.
        if not any(cause in str(error) for cause in ("only one frame", "HEVC")):
            raise
    else:
        assert np.isclose(answer.probabilities.sum(), 1)
        assert not np.isnan(answer.familiarity)
    if not stored:
        with scan(model, moving_bar(), fps=5) as events:
            assert all(0 <= event.score <= 1.001 for event in events)
    return "worked"


def contents(model):
    arrays = model.model_.features.to_arrays() | model.model_.classifier.to_arrays()
    return model.describe(), {name: array.tobytes() for name, array in arrays.items()}


def main(first, last):
    originals = {source: contents(Recognizer.load(source)) for source in MODELS}
    cap_memory()
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.ktm")
        for seed in range(first, last):
            random, source = Random(seed), MODELS[seed % len(MODELS)]
            damage = random.choice(KINDS)
            path.write_bytes(damage(source.read_bytes(), random))
            print(f"seed {seed}: {damage.__name__} in {source.name}", file=sys.stderr, flush=True)
            faulthandler.dump_traceback_later(SECONDS_EACH, exit=True)
            try:
                outcomes[use(path, originals[source], folder)] += 1
            except ModelError:
                outcomes["refused"] += 1
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
