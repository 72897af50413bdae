"""A progress bar for a pass through a video."""

import math
from collections.abc import Callable

from kinetrace.video import VideoLike, probe
from kinetrace.video.clip import as_clip, frames_of

Progress = Callable[[str, int], Callable[[], object]]
"""Given a stage's name and its number of steps, returns a function to call after each step."""


def follow(progress: Progress | None, stage: str, video: VideoLike) -> Callable[[float], None]:
    """A function to tell each frame's time to. It steps a file's bar once for each second."""
    if progress is None or frames_of(video) is not None:
        return lambda _: None
    clip = as_clip(video)
    done = clip.start or 0.0
    end = min(clip.end or math.inf, probe(clip).duration or math.inf)
    step = progress(f"{stage} (seconds)", math.ceil(end - done) if done < end < math.inf else 0)

    def reached(time: float) -> None:
        nonlocal done
        while done <= time < end:
            done += 1
            step()

    return reached
