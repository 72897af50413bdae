import json
import subprocess
import sys
from pathlib import Path


def test_a_thousand_damaged_videos(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "real_files.damage", tmp_path, "1000", "0"],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    outcomes = json.loads(done.stdout)
    assert outcomes["read_frames refused"] + outcomes["read_frames read"] == 1000
    assert outcomes["read_frames refused"] > 400
    assert outcomes["messages of several lines"] == 0
    for reader in ("stream_motion", "stream_features", "scan"):
        assert outcomes[f"{reader} reported"] > 20
    assert min(outcomes["show read"], outcomes["show refused"]) > 10
