import json
from pathlib import Path

import numpy as np

from kinetrace.synthetic import render_clip
from kinetrace.video import write_video

MODEL = Path(__file__).parents[1] / "models/v1/growth_unknown.ktm"


def test_predict_says_why_a_clip_is_unknown(run, tmp_path):
    videos = [render_clip(action, 21, size=(64, 80), frames=30) for action in ("run", "wave")]
    for index, video in enumerate([*videos, np.repeat(videos[1][:1], 30, axis=0)]):
        write_video(tmp_path / f"{index}.mp4", video, fps=25)

    def lines(*options):
        output = run("predict", MODEL, tmp_path, "--json", *options).stdout
        return [json.loads(line) for line in output.splitlines()]

    (known, strange, still), named = lines(), lines("--nearest")
    assert [list(line) for line in named] == [["path", "label", "score"]] * 3
    assert {line["label"] for line in named} == {"run", "squat"}
    assert known == named[0]
    unknown = {"label": "unknown", "cause": "unfamiliar", "nearest": named[1]["label"]}
    assert strange == named[1] | unknown
    assert still == named[2] | {"label": "unknown", "score": 0, "cause": "still"}
    assert run("predict", MODEL, tmp_path / "2.mp4").stdout.endswith("2.mp4\tunknown\t0.000\n")
