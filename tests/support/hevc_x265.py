"""Streams from the x265 command, and its own account of the decisions in them."""

import csv
import struct
import subprocess

import numpy as np

from support.hevc import tool

# Each part's (x, y, width, height) in quarters of its unit, by x265's partition number.
PARTS = (
    [(0, 0, 4, 4)],
    [(0, 0, 4, 2), (0, 2, 4, 2)],
    [(0, 0, 2, 4), (2, 0, 2, 4)],
    [(0, 0, 2, 2), (2, 0, 2, 2), (0, 2, 2, 2), (2, 2, 2, 2)],
    [(0, 0, 4, 1), (0, 1, 4, 3)],
    [(0, 0, 4, 3), (0, 3, 4, 1)],
    [(0, 0, 1, 4), (1, 0, 3, 4)],
    [(0, 0, 3, 4), (3, 0, 1, 4)],
)
INTRA, SKIP = 2, 5
P_SLICE = 3

# Options that between them use every coding tool that x265 has.
TOOL_SETS = (
    "--preset=ultrafast",
    "--rect --amp --tu-intra-depth=4 --tu-inter-depth=4 --limit-tu=0 --max-merge=5 --qp=12",
    "--tskip --rdoq-level=2 --no-signhide --scaling-list=default --cu-lossless --qp=4",
    "--lossless",
    "--slices=2 --ctu=32 --pools=2 --wpp --weightb --qg-size=8 --aq-strength=3",
    "--ctu=16 --max-tu-size=8 --temporal-layers --opt-qp-pps --opt-ref-list-length-pps",
    "--min-cu-size=32 --no-temporal-mvp --no-sao --no-deblock --constrained-intra",
    "--keyint=4 --open-gop --repeat-headers --aud --hash=1 --log2-max-poc-lsb=4",
    "--keyint=5 --min-keyint=5 --no-open-gop --radl=2 --scenecut=0 --deblock=2:-1",
    "--input-csp=i400 --bitrate=400 --vbv-maxrate=400 --vbv-bufsize=50 --hrd --strict-cbr",
    "--input-csp=i422 --output-depth=10 --tskip --tu-intra-depth=3 --tu-inter-depth=3 --rect",
    "--input-csp=i444 --output-depth=12 --tskip --tu-intra-depth=3 --crf=8 --sar=5:7 --weightb",
    "--output-depth=10 --qp=0 --chromaloc=1 --display-window=2,2,2,2 --overscan=show",
)


def run_x265(video, options, folder):
    """Encodes grey frames, with chroma made from them."""
    chroma = {"i400": [], "i422": [video[:, :, ::2]], "i444": [video]}
    planes = next((v for k, v in chroma.items() if k in options), [video[:, ::2, ::2]])
    planes = [video, *planes, *(255 - plane for plane in planes)]
    np.hstack([plane.reshape(len(video), -1) for plane in planes]).tofile(folder / "in.yuv")
    _, height, width = video.shape
    fixed = f"--input=in.yuv --input-res={width}x{height} --fps=25 --output=out.hevc --no-info"
    command = [tool("x265"), *fixed.split(), "--frame-threads=1", "--pools=none", *options.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return (folder / "out.hevc").read_bytes()


def run_x265_with_decisions(video, options, folder, ctu):
    """The stream, and for each predicted frame's number its modes, depths and motion per frame
    at every 4x4 block."""
    saving = "--analysis-save=saved --analysis-save-reuse-level=10 --csv=log.csv --csv-log-level=1"
    fixed = f"--ctu={ctu} --qp=24 --b-intra --no-cutree --scenecut=0"
    stream = run_x265(video, f"{options} {fixed} {saving}", folder)
    with (folder / "log.csv").open() as log:
        rows = [row for row in csv.DictReader(log, skipinitialspace=True) if row["List 1"]]
    lists = {
        int(row["POC"]): (row["List 0"].split(), row["List 1"].split())
        for row in rows
        if row["Encode Order"].isdigit()
    }
    saved, at, decisions = (folder / "saved").read_bytes(), 80, {}  # after 20 settings
    while at < len(saved):
        size, count, poc, kind = struct.unpack_from("4i", saved, at)
        if kind >= P_SLICE:
            fields = _read_fields(saved[at + 36 : at + size], count, 1 + (kind > P_SLICE))
            distances = [[poc - int(r) for r in refs if r != "-"] for refs in lists[poc]]
            decisions[poc] = _paint(fields, distances, video.shape[1:], ctu)
        at += size
    return stream, decisions


def _read_fields(data, count, lists):
    at = 3 * 16 * lists  # after the weights

    def take(dtype, width=1):
        nonlocal at
        values = np.frombuffer(data, dtype, count * width, at)
        at += values.nbytes
        return values

    depths, modes, partitions, _, directions, _ = (take(np.uint8).tolist() for _ in range(6))
    motion = [(take(np.uint8), take(np.int8), take(np.int32, 2))[1:] for _ in range(lists)]
    return depths, modes, partitions, directions, motion


def _paint(fields, distances, shape, ctu):
    depths, modes, partitions, directions, motion = fields
    rows, columns = (-(-side // ctu) for side in shape)
    grid = rows * ctu // 4, columns * ctu // 4
    mode, depth, vectors = np.zeros(grid, int), np.zeros(grid, int), np.zeros((*grid, 2))
    i = 0

    def visit(x, y, side, level):
        nonlocal i
        if depths[i] > level:
            for down, across in np.ndindex(2, 2):
                visit(x + across * side // 2, y + down * side // 2, side // 2, level + 1)
            return
        unit = np.s_[y : y + side, x : x + side]
        mode[unit], depth[unit] = modes[i], 5 - side.bit_length()
        if modes[i] in (0, INTRA):  # 0 is outside the frame
            i += 1
            return
        for part in PARTS[partitions[i]]:
            left, top, width, height = (side * quarters // 4 for quarters in part)
            moves = [
                -coded[2 * i : 2 * i + 2] / 4 / distances[n][indices[i]]
                for n, (indices, coded) in enumerate(motion)
                if directions[i] >> n & 1
            ]
            vectors[unit][top : top + height, left : left + width] = np.mean(moves, axis=0)
            i += 1

    for row, column in np.ndindex(rows, columns):
        visit(column * ctu // 4, row * ctu // 4, ctu // 4, 0)
    assert i == len(depths)
    return [array[: shape[0] // 4, : shape[1] // 4] for array in (mode, depth, vectors)]
