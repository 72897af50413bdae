"""kinetrace beside other libraries, in many threads, and after a fork."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from kinetrace import encode_features, read_frames
from support.clips import moving_pattern, write_clip

HERE = Path(__file__).parent

# Each library works as soon as it is imported, and again when all are there.
PROGRAM = """
import json, sys

sys.path.append(sys.argv[1])
video, order = sys.argv[2], sys.argv[3:]

def use_kinetrace():
    import kinetrace
    return [int(kinetrace.read_frames(video).sum()), kinetrace.encode_features(video).bits.tolist()]

def use_av():
    from support.clips import packet_spans, write_clip
    return len(packet_spans(write_clip(video + ".mkv", codec="libx265")))

def use_cv2():
    import cv2
    return cv2.VideoCapture(video).read()[1].shape

def use_torch():
    import torch
    return (torch.ones(99, 99) @ torch.ones(99, 99)).mean().item()

print(json.dumps([{name: globals()["use_" + name]() for name in order} for _ in range(2)]))
"""


def output_of(*arguments):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


@pytest.mark.parametrize("order", ["kinetrace av cv2 torch", "torch cv2 av kinetrace"])
def test_the_order_of_imports_does_not_matter(tmp_path, order):
    video = write_clip(tmp_path / "a.mp4", moving_pattern(4))
    ours = [int(read_frames(video).sum()), encode_features(video).bits.tolist()]
    expected = {"kinetrace": ours, "av": 12, "cv2": [48, 64, 3], "torch": 99}
    assert json.loads(output_of("-c", PROGRAM, HERE, video, *order.split())) == [expected] * 2


def test_threads_and_forks_give_the_answers_of_a_lone_call():
    assert output_of(HERE / "concurrent_calls.py", 1) == "all agree\n"
