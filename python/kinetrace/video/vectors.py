"""What a compressed file stores about its frames: motion vectors, and HEVC's coding decisions."""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.sidedata.sidedata import Type as SideDataType
from av.video.frame import PictureType
from numpy.typing import NDArray

from kinetrace import _core
from kinetrace.errors import DamagedVideoWarning, DtypeError, InputError, VideoError
from kinetrace.video import nal
from kinetrace.video.clip import Clip, Size, VideoLike, as_clip, frames_of
from kinetrace.video.decoding import Content, Decoder, OnDamage, Picture, PixelDecoder, Reader
from kinetrace.video.faults import Fault, Kind
from kinetrace.video.grid import BLOCK
from kinetrace.video.images import list_frames
from kinetrace.video.length import RESERVED_BYTES, GrowingArray, within_limit
from kinetrace.video.packets import Feed, FileSource, Gap, Packet, padded_packet
from kinetrace.video.references import BlockMotion, Exported, ReferenceResolver

if TYPE_CHECKING:
    from kinetrace._core import ParsedFrame

_EXPORTING_CODECS = ("h264", "mpeg4", "mpeg2video", "mpeg1video")
# The vectors do not depend on the pixels, so the decoder is spared what work it can be.
_EXPORTING = {"flags2": "+export_mvs", "skip_loop_filter": "all", "skip_idct": "all"}
_NO_PARTS = np.zeros((0, 7), np.float32)
_UPRIGHT = (False, False, False)
_RESERVED_FRAMES = 4096


class VectorReader(Reader[Content]):
    """Gives a damaged file's good frames, and keeps account of the rest."""

    source: FileSource

    @property
    def clip(self) -> Clip:
        return self.source.clip

    @property
    def losses(self) -> tuple[str, ...]:
        """What has been lost so far, and why."""
        return self.lost.lines()

    def __iter__(self) -> Iterator[tuple[float, Picture[Content]]]:
        return ((picture.time, picture) for picture in self.read() if picture)

    def warn_of_losses(self) -> None:
        """Called from a public function, whose caller the warning names."""
        if self.lost:
            warnings.warn(f"{self.clip}: {self.summary()}", DamagedVideoWarning, stacklevel=3)

    def refuse_losses(self) -> None:
        if self.lost:
            raise self._error(self.summary())


def open_parsed(video: VideoLike) -> "VectorReader[ParsedFrame]":
    source = _open(video)
    if (codec := source.feed.codec) == "hevc":
        return _parsed(source)
    source.close()
    vectors = "stream_motion (method stream) reads its vectors, and " * (codec in _EXPORTING_CODECS)
    raise VideoError(
        f"{source.clip.name}: its codec is {codec}, and only HEVC can be parsed; "
        f"{vectors}encode_features (method hevc) takes any video"
    )


def open_vectors(video: VideoLike) -> "VectorReader[ParsedFrame] | VectorReader[BlockMotion]":
    source = _open(video)
    if (codec := source.feed.codec) == "hevc":
        return _parsed(source)
    if codec in _EXPORTING_CODECS:
        return VectorReader(source, partial(_ExportingDecoder, source.name), OnDamage.LEAVE_OUT)
    source.close()
    raise VideoError(
        f"{source.clip.name}: its codec is {codec}, and vectors can be read only from HEVC, H.264, "
        "MPEG-4, MPEG-2 and MPEG-1; estimate_motion (method motion) takes any video"
    )


def _open(video: VideoLike) -> FileSource:
    if frames_of(video) is not None:
        raise DtypeError(
            f"expected the path of a compressed video, got {type(video).__name__}: "
            "frames in an array have no stored vectors or coding decisions"
        )
    clip = as_clip(video)
    if clip.is_folder and list_frames(clip.path):
        raise VideoError(
            f"{clip.name}: a folder of images has no stored vectors or coding decisions; "
            "estimate_motion (method motion) and encode_features (method hevc) take any video"
        )
    return FileSource(clip)


def _parsed(source: FileSource) -> "VectorReader[ParsedFrame]":
    source.checks_last_frame = False
    return VectorReader(source, partial(_ParsingDecoder, source.name), OnDamage.LEAVE_OUT)


def stack_frames(
    clip: Clip | None, frames: Iterable[tuple[float, Mapping[str, Any]]], names: Sequence[str]
) -> tuple[NDArray[np.float64], dict[str, NDArray[Any]]]:
    """The times, and an array for each named field. The frames' `clip` is refused if too long."""

    def bytes_of(timed: tuple[float, Mapping[str, Any]]) -> int:
        return sum(np.asarray(timed[1][name]).nbytes for name in names)

    if clip:
        advice = "use iter_stream_features (for HEVC), iter_motion or a time range"
        frames = within_limit(clip, frames, bytes_of, advice)
    times: list[float] = []
    stacks: dict[str, GrowingArray] = {}
    for time, frame in frames:
        if not times:
            reserved = (
                min(_RESERVED_FRAMES, RESERVED_BYTES // bytes_of((time, frame))) if clip else 0
            )
            first = {name: np.asarray(frame[name]) for name in names}
            stacks = {name: GrowingArray(f.shape, f.dtype, reserved) for name, f in first.items()}
        for name, stack in stacks.items():
            stack.add()[...] = frame[name]
        times.append(time)
    return np.array(times), {name: stack.finish() for name, stack in stacks.items()}


class _ParsingDecoder(Decoder["ParsedFrame"]):
    """Puts HEVC packets through the core's parser."""

    def __init__(self, name: str, feed: Feed) -> None:
        self._name = name
        # The latest that the container has announced. It does not announce one again after a seek.
        self._header = feed.context.extradata or b""
        self._length_size = nal.length_size("hevc", self._header)
        self._pixels = PixelDecoder(name, feed, 1, {"err_detect": "0", "skip_loop_filter": "all"})
        self.reset()

    def reset(self) -> None:
        self._parser: _core.HevcParser | None = None
        self._faults_told = 0
        # Of each packet whose picture is yet to come: whether it is a key, and is shown.
        self._waiting: dict[int, tuple[bool, bool]] = {}
        # A format that has only decoding times gives them to the frames in turn.
        self._decoding_times: deque[int | None] = deque()

    def decode(self, packet: "Packet | None") -> "list[Picture[ParsedFrame] | Gap | Fault]":
        if self.geometry is None and packet is not None:
            # PyAV tells a video's rotation only on a decoded frame, so one picture is decoded.
            self._pixels.decode(_shown(packet))
            self._pixels.decode(None)
            self._pixels.reset()
            self.geometry = self._pixels.geometry
        if self.geometry is None:
            return [Gap.DAMAGED]
        frames = []
        try:
            if self._parser is None:
                self._parser = _core.HevcParser(self.geometry.orientation)
                frames += self._push_header(self._parser)
            if packet is None:
                frames += self._parser.flush()
            else:
                if packet.has_sidedata("new_extradata"):
                    self._header = bytes(packet.get_sidedata("new_extradata"))
                    frames += self._push_header(self._parser)
                order = packet.pts or 0
                self._waiting[order] = packet.is_keyframe, not packet.is_discard
                self._decoding_times.append(packet.dts)
                frames += self._parser.push(bytes(packet), self._length_size, order)
        except InputError as error:
            raise VideoError(f"{self._name}: {error}") from error
        causes = self._parser.lost[self._faults_told :]
        self._faults_told += len(causes)
        faults = [Fault(Kind.BAD_SYNTAX, detail=cause) for cause in causes]
        return [*faults, *self._pictures(frames, self.geometry.size)]

    def _push_header(self, parser: _core.HevcParser) -> "list[ParsedFrame]":
        self._length_size = nal.length_size("hevc", self._header)
        units = nal.hevc_header_units(self._header)
        return parser.push(b"".join(nal.START_CODE + unit for unit in units), 0, -1)

    def _pictures(
        self, frames: "list[ParsedFrame]", size: Size
    ) -> "Iterator[Picture[ParsedFrame]]":
        for frame in frames:
            is_key, shown = self._waiting.pop(frame["tag"], (False, True))
            dts = self._decoding_times.popleft() if self._decoding_times else None
            if not shown:
                continue
            if regrid := _regrid((frame["height"], frame["width"]), _UPRIGHT, size):
                frame["vectors"] = regrid.vectors(frame["vectors"])
                for name in ("valid", "depth", "intra", "skip"):
                    frame[name] = regrid(frame[name])
            yield Picture(frame, frame["tag"], dts, is_key, frame["damage"])


class _ExportingDecoder(Decoder[BlockMotion]):
    """Takes the vectors that FFmpeg's H.264 and MPEG decoders export."""

    def __init__(self, name: str, feed: Feed) -> None:
        self._codec, self._pixels = feed.codec, PixelDecoder(name, feed, 1, _EXPORTING)
        self.reset()

    def reset(self) -> None:
        self._pixels.reset()
        self._resolver = ReferenceResolver(several=self._codec == "h264")
        # Of each packet whose picture is yet to come: whether it is a reference, and is shown.
        self._waiting: dict[int, tuple[bool, bool]] = {}

    def decode(self, packet: "Packet | None") -> list[Picture[BlockMotion] | Gap]:
        if packet is not None:
            is_reference = self._codec == "h264" and nal.h264_is_reference(
                memoryview(packet), self._pixels.length_size
            )
            self._waiting[packet.pts or 0] = is_reference, not packet.is_discard
            # A frame that an edit list hides still counts in the distances of others.
            packet = _shown(packet) if packet.is_discard else packet
        decoded = self._pixels.decode(packet)
        self.geometry = self._pixels.geometry
        ready: list[Picture[BlockMotion] | Gap] = [gap for gap in decoded if isinstance(gap, Gap)]
        exported = [self._export(picture) for picture in decoded if isinstance(picture, Picture)]
        for picture, motion in self._resolver.push(exported, last=packet is None):
            assert self.geometry
            if not picture.content.shown:
                continue
            stored = picture.content.size
            if regrid := _regrid(stored, self.geometry.orientation, self.geometry.size):
                motion["vectors"] = regrid.vectors(motion["vectors"])
                motion["valid"] = regrid(motion["valid"])
            ready.append(picture.holding(motion))
        return ready

    def _export(self, picture: Picture[av.VideoFrame]) -> Picture[Exported]:
        frame = picture.content
        is_reference, shown = self._waiting.pop(picture.order, (False, True))
        is_b = frame.pict_type == PictureType.B
        # For an MPEG-4 B frame, FFmpeg exports zeros.
        parts = _NO_PARTS if (is_b and self._codec == "mpeg4") or picture.damage else _parts(frame)
        is_reference = is_reference if self._codec == "h264" else not is_b
        size = frame.height, frame.width
        return picture.holding(Exported(parts, size, is_b, is_reference, shown))


def _parts(frame: av.VideoFrame) -> NDArray[np.float32]:
    # `frame.side_data` would tie the frame into a cycle, and keep its pixels until a collection.
    exported = SideDataContainer(frame).get(SideDataType.MOTION_VECTORS)  # type: ignore[call-arg]
    if not exported:
        return _NO_PARTS
    table = exported.to_ndarray()
    parts = np.empty((len(table), 7), np.float32)
    for column, name in enumerate(("source", "dst_x", "dst_y", "w", "h", "motion_x", "motion_y")):
        parts[:, column] = table[name]
    parts[:, 5:] /= table["motion_scale"][0]
    return parts


def _shown(packet: Packet) -> Packet:
    """A copy, which no edit list has marked to be discarded."""
    copy = padded_packet(bytes(packet))
    copy.pts, copy.dts, copy.is_keyframe = packet.pts, packet.dts, packet.is_keyframe
    for side_data in packet.iter_sidedata():
        copy.set_sidedata(side_data)
    return copy


class _Regrid:
    """Turns and stretches the block maps of a `stored` frame to the one that `read_frames` gives.

    A block takes the value under its centre.
    """

    def __init__(self, stored: Size, orientation: tuple[bool, bool, bool], size: Size) -> None:
        self._transposed, flip_x, flip_y = orientation
        height, width = stored[::-1] if self._transposed else stored
        self._rows = _sources(height, size[0], flip_y)
        self._columns = _sources(width, size[1], flip_x)
        scales = [(-1) ** flip_x * size[1] / width, (-1) ** flip_y * size[0] / height]
        self._scales = np.tile(np.array(scales, np.float32), (len(self._columns), 1))

    def __call__(self, blocks: NDArray[Any]) -> NDArray[Any]:
        turned = blocks.swapaxes(0, 1) if self._transposed else blocks
        return turned.take(self._rows, axis=0).take(self._columns, axis=1)

    def vectors(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        turned = self(vectors[..., ::-1] if self._transposed else vectors)
        # Adding zero turns -0.0 into 0.0.
        return np.asarray(turned * self._scales + 0, np.float32)


@lru_cache(maxsize=16)
def _regrid(stored: Size, orientation: tuple[bool, bool, bool], size: Size) -> _Regrid | None:
    """None where the maps are right as they are."""
    return None if (stored, orientation) == (size, _UPRIGHT) else _Regrid(stored, orientation, size)


def _sources(stored: int, shown: int, flipped: bool) -> NDArray[np.intp]:
    starts = np.arange(0, shown, BLOCK)
    centres = (starts + np.minimum(starts + BLOCK, shown)) / (2 * shown)
    return ((1 - centres if flipped else centres) * stored / BLOCK).astype(np.intp)
