"""The note by which a clip that a scan saved names its subject, wherever the clip is moved."""

import re
from contextlib import suppress

from kinetrace.errors import InputError
from kinetrace.results import Box
from kinetrace.video.clip import Focus, VideoLike, as_clip, focus_of, frames_of
from kinetrace.video.container import open_bytes
from kinetrace.video.regions import checked_box

_NUMBER = rb"(-?\d{1,9}\.\d{1,3})"
_NOTE = re.compile(rb"kinetrace subject: box %s at %s s" % (b",".join([_NUMBER] * 4), _NUMBER))
_TAIL = 1024  # bytes: an MP4 that kinetrace writes ends with its metadata


def subject_note(box: Box, time: float) -> str:
    """The comment for a file's metadata. `time` counts from the file's first frame."""
    return "kinetrace subject: box {:.1f},{:.1f},{:.1f},{:.1f} at {:.3f} s".format(*box, time)


def subject_of(video: VideoLike) -> Focus:
    """`focus_of` a video, with the subject that its file names if the video itself names none."""
    focus = focus_of(video)
    if focus.box or frames_of(video) is not None:
        return focus
    clip = as_clip(video)
    with suppress(OSError, InputError):  # Reading its frames will say what is wrong with a file.
        if clip.data or clip.path.is_file():
            with open_bytes(clip) as file:
                file.seek(max(0, file.seek(0, 2) - _TAIL))
                note = _NOTE.search(file.read())
            if note:
                *box, time = map(float, note.groups())
                holds = (clip.start or 0) <= time <= (clip.end or time)
                return Focus(checked_box(box), time if holds else None, focus.ignore)
    return focus
