"""The time of `fusion`, beside transformers with the same encoder. This needs an idle machine."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from kinetrace import Recognizer
from kinetrace.features.pretrained import DEFAULT_ENCODER

from ..results import Row
from ..speed import timing
from ..speed.fresh import in_fresh_process
from .protocols import JHMDB, load_protocol
from .times import PYAV, decode, sample

TRANSFORMERS = "transformers"

# Each library reads its variable once, so each setting gets a process of its own.
_AS_AVX2 = {
    "KINETRACE_CPU": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
_CLIPS_AND_ROUNDS, _FOR_QUICK = (4, 2), (1, 1)


def measure(quick: bool) -> list[Row]:
    count, rounds = _FOR_QUICK if quick else _CLIPS_AND_ROUNDS
    paths, few = sample(load_protocol(JHMDB, quick), count), load_protocol(JHMDB, True).dataset
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "fusion.ktm"
        Recognizer("fusion").fit(few.clips, few.labels).save(model)
        rows = [in_fresh_process(_race, model, paths, rounds)]
        if rows[0]["instructions"] == "AVX512":
            with patch.dict(os.environ, _AS_AVX2):
                rows.append(in_fresh_process(_race, model, paths, rounds))
    return rows


def _race(file: Path, paths: list[Path], rounds: int) -> Row:
    import torch
    from transformers import XCLIPModel

    from kinetrace.neural.xclip import product_type

    torch.set_num_threads(1)
    model = Recognizer.load(file).set_params(jobs=1, cache=False, device="cpu")
    peer = XCLIPModel.from_pretrained(DEFAULT_ENCODER).vision_model.requires_grad_(False)
    pixels = torch.randn(peer.config.num_frames, 3, *[peer.config.image_size] * 2)
    contenders = {
        PYAV: lambda _: decode(paths),
        TRANSFORMERS: lambda _: [peer(pixel_values=pixels) for _ in paths],
        timing.OURS: lambda _: model.predict(paths),
    }
    model.predict(paths[:1])  # Imports and weights load here, untimed.
    peer(pixel_values=pixels)
    (row,) = timing.measure(timing.Race(decode(paths), contenders, threads=(1,)), rounds)
    return {
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "products": str(product_type("cpu")).removeprefix("torch."),
        "clips": len(paths),
        **row,
    }
