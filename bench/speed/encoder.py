"""`encode_features` beside the stock x265 command."""

import io
import shutil
import subprocess

from kinetrace import encode_features
from kinetrace.hevc import EncoderSettings

from .inputs import FPS, SIZES, Inputs
from .timing import OURS, Race, with_avx2


def encode(inputs: Inputs, size: str) -> Race:
    if not shutil.which("x265"):
        raise SystemExit("the encoder section needs the x265 command on PATH")
    video = inputs.grey(size)
    video = video[: max(2, len(video) // 4)]
    raw, stream = inputs.scratch / "frames.yuv", inputs.scratch / "stock.hevc"
    video.tofile(raw)
    arguments = EncoderSettings().x265_arguments(SIZES[size], FPS)
    command = ["x265", *arguments, "--no-progress", f"--input={raw}", f"--output={stream}"]

    ours = io.BytesIO()
    encode_features(video[:2], fps=FPS, bitstream=ours)
    subprocess.run([*command, "--frames=2"], check=True)
    if ours.getvalue() != stream.read_bytes():
        raise RuntimeError("the x265 command does not write the same bitstream")
    contenders = {
        **with_avx2(OURS, lambda _: encode_features(video, fps=FPS)),
        "x265": lambda _: subprocess.run(command, check=True),
    }
    return Race(len(video), contenders, threads=(1,))
