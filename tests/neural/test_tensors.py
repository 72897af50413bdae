import numpy as np
import pytest

import kinetrace
from kinetrace import DtypeError, InputError, Recognizer
from kinetrace.video.clip import as_array

torch = pytest.importorskip("torch")

FUNCTIONS = {
    "median": kinetrace.median_background,
    "median of all": lambda v: kinetrace.median_background(v, samples=None),
    "foreground": kinetrace.foreground,
    "patterns": kinetrace.growth_patterns,
    "reference": kinetrace.reference.growth_patterns,
    "iter_growth": lambda v: list(kinetrace.iter_growth(v)),
    "motion": lambda v: kinetrace.estimate_motion(v).vectors,
    "iter_motion": lambda v: [frame.vectors for frame in kinetrace.iter_motion(v)],
    "coding": lambda v: kinetrace.encode_features(v).variables,
    "growth stream": lambda v: list(map(kinetrace.GrowthStream().push, v))[1:],
    "motion stream": lambda v: list(map(kinetrace.MotionStream().push, v))[1:],
}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_tensor_gives_what_its_array_gives_and_is_left_as_it_was(function):
    grey, channels_first = noise(4, 24, 32), noise(4, 3, 24, 32)
    for tensor in (torch.tensor(grey), torch.tensor(channels_first).permute(0, 2, 3, 1)):
        array = tensor.numpy().copy()
        np.testing.assert_array_equal(function(tensor), function(array))
        np.testing.assert_array_equal(tensor, array)


def test_backgrounds_masks_and_bitstreams(tmp_path):
    video = noise(4, 24, 32)
    tensor = torch.tensor(video)
    assert np.shares_memory(as_array(tensor), tensor.numpy())
    masks = kinetrace.foreground(video, background=video[0])
    np.testing.assert_array_equal(kinetrace.foreground(tensor, background=tensor[0]), masks)
    np.testing.assert_array_equal(kinetrace.GrowthStream(tensor[0]).background, video[0])
    for growth in (kinetrace.growth, kinetrace.reference.growth):
        np.testing.assert_array_equal(growth(torch.tensor(masks)), masks[1:] & ~masks[:-1])
    kinetrace.encode_features(tensor, bitstream=tmp_path / "a.hevc")
    assert len(kinetrace.read_frames(tmp_path / "a.hevc")) == 4


def test_a_recognizer_finds_the_arrays_cache_entries(cache_dir):
    videos = noise(4, 5, 32, 32)
    model = Recognizer("growth", settings={"size": 32}, jobs=1).fit(videos, ["a", "b", "a", "b"])
    expected, entries = model.predict_proba(videos), set(cache_dir.iterdir())
    for batch in (torch.tensor(videos), list(torch.tensor(videos))):
        np.testing.assert_array_equal(model.predict_proba(batch), expected)
    assert set(cache_dir.iterdir()) == entries
    with pytest.raises(InputError, match="list of videos"):
        model.predict(torch.tensor(videos[0]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dtype": torch.float32}, "uint8.*float32"),
        ({"dtype": torch.bfloat16}, "uint8.*bfloat16"),
        ({"requires_grad": True}, "uint8.*float32"),
        ({"dtype": torch.uint8, "device": "meta"}, "on the CPU.*on meta"),
        pytest.param(
            {"dtype": torch.uint8, "device": "cuda"},
            "on the CPU.*on cuda",
            marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"),
        ),
    ],
)
def test_other_tensors_are_refused(options, cause):
    with pytest.raises(DtypeError, match=cause):
        kinetrace.growth_patterns(torch.zeros(3, 8, 8, **options))
