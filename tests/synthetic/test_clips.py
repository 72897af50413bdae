import numpy as np
import pytest

from kinetrace.errors import InputError
from kinetrace.synthetic import ACTIONS, clip_count, render_clip, write_dataset
from kinetrace.synthetic.actions import REPERTOIRE
from kinetrace.synthetic.figure import build_figure, make_body
from kinetrace.video import load_grey, read_frames
from support.clips import assert_close


def test_a_clip_is_fixed_by_its_arguments():
    clip = render_clip("walk", 3, frames=4)
    assert (clip.shape, clip.dtype) == ((4, 120, 160, 3), np.uint8)
    np.testing.assert_array_equal(clip, render_clip("walk", 3, frames=4))
    for change in ({"figure": 4}, {"seed": 1}, {"take": 1}):
        other = render_clip(**{"action": "walk", "figure": 3, "frames": 4} | change)
        assert np.abs(other.astype(int) - clip).mean() > 5


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("figure", [1, 2, 3])
def test_the_figure_moves_before_a_still_noisy_scene(action, figure):
    grey = load_grey(render_clip(action, figure))[0].astype(float)
    assert 0.3 < grey[:, :10].std(axis=0).mean() < 4
    moved = np.abs(np.diff(grey[::3], axis=0)) > 25
    assert 0.001 < moved.mean() < 0.1
    early, late = (np.nonzero(part)[2].mean() for part in (moved[:6], moved[-6:]))
    assert (abs(late - early) > 20) == (action in ("walk", "run"))


@pytest.mark.parametrize("action", ACTIONS)
def test_limbs_keep_their_length_and_feet_reach_the_ground(action):
    pose = REPERTOIRE[action].pose(np.linspace(0, 2 * np.pi, 60)[:, None], 1.0)
    figure = build_figure(make_body(1), pose, 60, planted=True)
    limbs = [limb for part in figure.legs + figure.arms for limb in part]
    for limb in limbs:
        assert np.ptp(np.linalg.norm(limb.end - limb.start, axis=1)) < 1e-9
    assert 0 < min(limb.end[:, 1].min() for limb in limbs) < 0.06


@pytest.mark.parametrize(("size", "frames"), [((1, 1), 1), ((61, 35), 200), ((360, 640), 3)])
def test_any_size_and_length(size, frames):
    assert render_clip("run", 0, size=size, frames=frames).shape == (frames, *size, 3)


def test_dataset(tmp_path):
    done, small = [], {"size": (60, 80), "frames": 6, "seed": 5}
    write_dataset(tmp_path / "a", figures=2, jobs=2, progress=lambda: done.append(1), **small)
    write_dataset(tmp_path / "b", figures=1, jobs=1, **small)
    names = {str(path.relative_to(tmp_path / "a")) for path in (tmp_path / "a").glob("*/*")}
    assert names == {f"{a}/person0{n}_{a}_1.mp4" for a in ACTIONS for n in (1, 2)}
    assert len(done) == clip_count(figures=2) == len(names)
    a, b = (read_frames(tmp_path / x / "wave/person01_wave_1.mp4", color="rgb") for x in "ab")
    np.testing.assert_array_equal(a, b)
    assert_close(a, render_clip("wave", 1, take=1, **small), 6)


def test_bad_arguments(tmp_path):
    with pytest.raises(InputError, match="unknown action 'fly'; the actions are jumping_jacks"):
        render_clip("fly", 1)
    with pytest.raises(InputError, match="frames"):
        render_clip("run", 1, frames=0)
    with pytest.raises(InputError, match="figures"):
        write_dataset(tmp_path, figures=0)
