"""A reader that gives a damaged file's good frames, and keeps account of the rest."""

import os
import warnings
from dataclasses import dataclass
from typing import Generic, TypeVar

import av

from kinetrace.errors import DamagedVideoWarning, DtypeError, VideoError
from kinetrace.video.clip import Clip, VideoLike, as_clip
from kinetrace.video.container import is_folder, open_video
from kinetrace.video.images import list_frames
from kinetrace.video.reader import Opened, Reader

Content = TypeVar("Content")

_CAUSES_IN_A_MESSAGE = 3


@dataclass(slots=True)
class StoredFrame(Generic[Content]):
    content: Content
    pts: int | None
    dts: int | None
    key_frame: bool
    damage: str | None
    order: int
    """Its place in decoding order."""

    @property
    def is_corrupt(self) -> bool:
        return self.damage is not None


def open_stored(path: VideoLike) -> tuple[Clip, Opened]:
    if not isinstance(path, str | os.PathLike | Clip):
        raise DtypeError(
            f"expected the path of a compressed video, got {type(path).__name__}: "
            "frames in an array have no stored vectors or coding decisions"
        )
    clip = as_clip(path)
    if is_folder(clip.path) and list_frames(clip.path):
        raise VideoError(
            f"{clip.path}: a folder of images has no stored vectors or coding decisions; "
            "estimate_motion (method motion) and encode_features (method hevc) take any video"
        )
    return clip, open_video(clip.path, whole=False)


def codec_name(stream: av.VideoStream) -> str:
    return stream.codec_context.codec.canonical_name


class StoredReader(Reader[StoredFrame[Content]]):
    def __init__(self, clip: Clip, opened: Opened) -> None:
        # For each cause: how many frames it cost, and the times of the first and the last.
        self._left_out: dict[str, tuple[int, float, float]] = {}
        self._faults: dict[str, None] = {}
        self._unreadable_after: float | None = None
        super().__init__(clip, opened)

    @property
    def losses(self) -> tuple[str, ...]:
        """What has been lost so far, and why."""
        found = [
            f"the frame at {first:.2f} s is left out: {cause}"
            if count == 1
            else f"{count} frames from {first:.2f} to {last:.2f} s are left out: {cause}"
            for cause, (count, first, last) in self._left_out.items()
        ]
        if (time := self._unreadable_after) is not None:
            found.append(f"data that cannot be read is skipped, first after {time:.2f} s")
        return (*found, *self._faults)

    def warn_of_losses(self) -> None:
        """Called from a public function, whose caller the warning names."""
        if self.losses:
            warnings.warn(self._summary(), DamagedVideoWarning, stacklevel=3)

    def refuse_losses(self) -> None:
        if self.losses:
            raise VideoError(self._summary())

    def _summary(self) -> str:
        losses = list(self.losses)
        if (more := len(losses) - _CAUSES_IN_A_MESSAGE) > 0:
            losses[_CAUSES_IN_A_MESSAGE:] = [f"and {more} more"]
        return f"{self.clip}: damaged or truncated: {'; '.join(losses)}"

    def _open(self) -> Opened:
        return open_video(self.clip.path, whole=False)

    def _meet(self, damage: VideoError) -> None:
        self._faults[str(damage).removeprefix(f"{self.clip.path}: ")] = None

    def _meet_unreadable(self) -> None:
        if self._unreadable_after is None:
            self._unreadable_after = self._time or 0.0

    def _meet_corrupt(self, frame: StoredFrame[Content], time: float) -> None:
        if time >= self._start:
            count, first, _ = self._left_out.get(str(frame.damage), (0, time, time))
            self._left_out[str(frame.damage)] = count + 1, first, time

    def _empty(self, last_time: float) -> VideoError:
        return VideoError(self._summary()) if self.losses else super()._empty(last_time)
