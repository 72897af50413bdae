"""A labelled set of rendered clips, written as video files."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import product
from pathlib import Path

from joblib import cpu_count

from kinetrace.errors import InputError
from kinetrace.synthetic.actions import ACTIONS
from kinetrace.synthetic.render import FRAMES, SIZE, render_clip
from kinetrace.video import DEFAULT_FPS, write_video

FIGURES = 8


def clip_count(figures: int = FIGURES, takes: int = 1) -> int:
    """How many clips `write_dataset` writes."""
    return figures * len(ACTIONS) * takes


def write_dataset(
    folder: str | os.PathLike[str],
    *,
    figures: int = FIGURES,
    takes: int = 1,
    seed: int = 0,
    size: tuple[int, int] = SIZE,
    frames: int = FRAMES,
    jobs: int | None = None,
    progress: Callable[[], object] | None = None,
) -> None:
    """Writes `folder/ACTION/personNN_ACTION_K.mp4` for figures NN and takes K, both from 1.

    `jobs=None` uses all cores. `progress` is called once a clip, on the calling thread.
    """
    if min(figures, takes) < 1 or (jobs is not None and jobs < 1):
        raise InputError("figures, takes and jobs must be 1 or more")

    def write(figure: int, action: str, take: int) -> None:
        clip = render_clip(action, figure, seed=seed, take=take, size=size, frames=frames)
        name = f"person{figure:02}_{action}_{take}.mp4"
        write_video(Path(folder, action, name), clip, fps=DEFAULT_FPS)

    # Threads: NumPy and the encoder release the GIL, and processes take longer to start.
    pool = ThreadPoolExecutor(jobs or cpu_count())
    clips = product(range(1, figures + 1), ACTIONS, range(1, takes + 1))
    try:
        for written in as_completed([pool.submit(write, *clip) for clip in clips]):
            written.result()
            if progress:
                progress()
    finally:
        pool.shutdown(cancel_futures=True)  # waits, so that nothing is written after an interrupt
