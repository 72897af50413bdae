"""The gate sleeps through stillness, and still gives the events of a scan that decodes it all."""

import pytest

from support.outdoors import street
from support.surveillance import Encoding, hard_actor, judge, noisy, planar, record, staged

FPS = 10
X264, X265 = Encoding("x264", "veryfast", 2, 2, bits=0.1), Encoding("x265", "ultrafast", 2, crf=26)


@pytest.mark.parametrize(
    ("kind", "encoding"),
    [("small", X264), ("slow", X264), ("brief", X264), ("brief", X265)],
    ids=str,
)
def test_a_hard_subject_wakes_the_gate(kind, encoding, tmp_path):
    # The brief one comes and goes between the key frames at 14 and 16 s.
    actor = hard_actor(kind, 14.5)
    # Smaller pictures are always decoded.
    backdrop = planar(street((304, 512)))
    frames = noisy(staged(backdrop, [actor], actor.start + actor.seconds + 1, FPS), 2)
    score = judge(record(tmp_path / "camera.mp4", frames, FPS, encoding))
    assert score["events"] >= 1
    assert score["skipped"] > 2 * FPS
    assert score["missed"] == score["added"] == []
