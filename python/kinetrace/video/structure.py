"""Finding cuts and holes that FFmpeg's demuxers step over in silence.

Most files are chains of chunks that each state their length, or rows of equal packets. In a whole
file every link leads to the next, and the last ends within the file.
"""

import re
import struct
from collections.abc import Callable, Iterator
from itertools import islice
from typing import BinaryIO

from kinetrace import _core
from kinetrace.errors import InputError
from kinetrace.video import nal
from kinetrace.video.faults import Fault, Kind

OGG_PAGE = 65307  # bytes, at most
_OGG_MAGIC, _OGG_HEADER, _OGG_LAST = b"OggS\0", 27, 4
_TRUNCATED = Fault(Kind.CUT_DATA)
_HEADER_BYTES = 16
_OPENING_BYTES = 2048
_FOURCC = re.compile(rb"[ -~]{4}")
_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"skip")
_SMALL_INDEX = 1 << 18
_IDENTITY = struct.pack(">9i", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
_EBML, _SEGMENT, _CLUSTER = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
# A segment's children have IDs of four bytes, and a cluster's are these.
_IN_CLUSTER = re.compile(rb"[\xa0\xa3\xa7\xab\xaf\xbf\xe7\xec]|\x58\x54")
_ASF_HEADER, _ASF_PROPERTIES = bytes.fromhex("3026b2758e66cf11"), bytes.fromhex("a1dcab8c47a9cf11")
_FLV_SIZE = re.compile(rb"\x08filesize\x00(.{8})", re.DOTALL)
# The sync bytes of five transport packets: plain, with a time code, or with error correction.
_TS_SYNC = re.compile(rb"(?=(G.{187}){5}|(G.{191}){5}|(G.{203}){5})", re.DOTALL)
_DAHUA_CHUNK = 2 << 20  # bytes, enough for a key frame
_JPEG_END = b"\xff\xd9"
_MOST_HELD = 16 << 20

# The bytes of its header; its length with the header, or None where a live recorder left that open;
# and whether it holds other chunks.
_Chunk = tuple[int, int | None, bool]


def find_fault(file: BinaryIO, span: range, transport: bool = False) -> Fault | None:
    """Finds a cut, or a hole within the bytes of `span`. A `transport` stream has no signature."""
    magic = file.read(_OPENING_BYTES)
    size = file.seek(0, 2)
    if transport:
        return _check_transport_stream(file, size, span, magic)
    if magic[4:8] in _MP4_BOXES:
        return _walk_mp4(file, size)
    if magic.startswith(b"RIFF") and magic[8:12] == b"AVI ":
        return _walk(file, size, span, _riff_chunk, b"RIFF")
    if magic.startswith(_EBML):
        return _walk(file, size, span, _ebml_element, _SEGMENT)
    if magic.startswith((b"HXVS", b"HXVT")) and span.stop > size:
        return _walk_hx(file, size)
    if magic.startswith((b"DHAV", b"DAHUA")):
        return _check_dahua(file, size)
    if magic.startswith(_OGG_MAGIC):
        return _check_ogg(file, size, span)
    if magic.startswith(b"GIF8"):
        return None if 0 < span.stop <= size else _walk_gif(file)
    if magic.startswith(_ASF_HEADER):
        return _check_asf(file, size, span, int.from_bytes(magic[16:24], "little"))
    if magic.startswith(b"FLV") and (stated := _FLV_SIZE.search(magic)):
        return _TRUNCATED if struct.unpack(">d", stated[1])[0] > size else None
    return None


def _check_transport_stream(file: BinaryIO, size: int, span: range, magic: bytes) -> Fault | None:
    if not (sync := _TS_SYNC.search(magic)):
        return None
    packets = range(sync.start(), size, len(sync[sync.lastindex or 0]))
    return _TRUNCATED if size - packets[-1] < 188 else _find_blank(file, packets, span)


def is_cut_ogg(tail: bytes) -> bool:
    """Whether the last page in a file's last bytes is cut, or is not marked as the last."""
    page = tail[max(tail.rfind(_OGG_MAGIC), 0) :]
    length = _ogg_length(page)
    return length is None or length > len(page) or not page[5] & _OGG_LAST


def _check_ogg(file: BinaryIO, size: int, span: range) -> Fault | None:
    file.seek(max(size - 2 * OGG_PAGE, 0))
    if is_cut_ogg(tail := file.read()):
        return _TRUNCATED
    position = span.start
    while position < min(span.stop, size - len(tail) + tail.rfind(_OGG_MAGIC)):
        file.seek(position)
        if (length := _ogg_length(file.read(_OGG_HEADER + 255))) is None:
            return Fault(Kind.HOLE, position)
        position += length
    return None


def _ogg_length(page: bytes) -> int | None:
    if not page.startswith(_OGG_MAGIC) or len(page) < _OGG_HEADER:
        return None
    body = _OGG_HEADER + page[_OGG_HEADER - 1]
    return body + sum(page[_OGG_HEADER:body])


def _find_blank(file: BinaryIO, packets: range, span: range) -> Fault | None:
    """Looks for a packet that starts with a zero, where its format has a marker."""
    pitch = packets.step
    first, last = (max(byte - packets.start, 0) // pitch for byte in (span.start, span.stop))
    packets = packets[first:last]
    for position in packets[::256]:
        file.seek(position)
        blank = file.read(min(256 * pitch, packets.stop - position))[::pitch].find(0)
        if blank >= 0:
            return Fault(Kind.HOLE, position + blank * pitch)
    return None


def _check_asf(file: BinaryIO, size: int, span: range, data_start: int) -> Fault | None:
    if data_start + 50 > size:
        return _TRUNCATED
    file.seek(0)
    properties = file.read(min(data_start, 1 << 20)).partition(_ASF_PROPERTIES)[2]
    count, pitch = (int.from_bytes(properties[at : at + 4], "little") for at in (48, 84))
    packets = range(data_start + 50, data_start + 50 + count * pitch, pitch or 1)
    return _TRUNCATED if packets.stop > size else _find_blank(file, packets, span)


def _walk_gif(file: BinaryIO) -> Fault | None:
    def skip_palette(fields: int, after: int) -> None:
        flags = int.from_bytes(file.read(fields + 1)[fields:])
        file.seek(after + (6 << (flags & 7) if flags & 0x80 else 0), 1)

    file.seek(6)
    skip_palette(4, 2)
    while (kind := file.read(1)) != b";":
        if kind == b",":
            skip_palette(8, 1)
        elif kind == b"!":
            file.seek(1, 1)
        else:
            return Fault(Kind.HOLE, file.tell() - 1) if kind else _TRUNCATED
        while length := int.from_bytes(file.read(1)):
            file.seek(length, 1)
    return None


def is_upright_h264_mp4(file: BinaryIO) -> bool:
    """Whether a small index lists one video track, of H.264, and turns no track."""
    for kind, start, end in islice(_mp4_boxes(file, file.seek(0, 2)), 8):
        if kind == b"moov" and end - start <= _SMALL_INDEX:
            file.seek(start)
            index = file.read(end - start)
            upright = index.count(_IDENTITY) == index.count(b"tkhd") + index.count(b"mvhd")
            return upright and index.count(b"vmhd") == 1 and b"avcC" in index
    return False


def _walk_mp4(file: BinaryIO, size: int) -> Fault | None:
    """Holes need no search here: the index gives the decoder every sample, whatever it holds."""
    # Phones append data of their own, which need not be a box.
    cut = any(end > size and kind in _MP4_BOXES for kind, _, end in _mp4_boxes(file, size))
    return _TRUNCATED if cut else None


def _mp4_boxes(file: BinaryIO, size: int) -> Iterator[tuple[bytes, int, int]]:
    """The type, start and end of each box at the top level."""
    position = 0
    while position + 8 <= size:
        file.seek(position)
        header = file.read(_HEADER_BYTES)
        length = int.from_bytes(header[:4])
        if length == 1:
            length = int.from_bytes(header[8:])
        if length < 8:
            return
        yield header[4:8], position, position + length
        position += length


def _walk(
    file: BinaryIO, size: int, span: range, parse: Callable[[bytes], _Chunk | None], root: bytes
) -> Fault | None:
    position, root_end = 0, size
    while position < size:
        file.seek(position)
        header = file.read(_HEADER_BYTES)
        is_root = header.startswith(root)
        if position >= root_end and not is_root:
            break
        chunk = parse(header)
        if chunk is None:
            return Fault(Kind.HOLE, position)
        header_bytes, length, nests = chunk
        end = size if length is None else position + length
        # Some writers count the root's own header into its length, or leave out the last padding.
        if end > size and end > size + (8 if is_root else header[:4].isascii()):
            return _TRUNCATED
        if is_root:
            root_end = end
        enter = length is None or (nests and position < span.stop and end > span.start)
        position = position + header_bytes if enter else end
        if span and position >= span.stop:
            break
    return None


def _check_dahua(file: BinaryIO, size: int) -> Fault | None:
    """The last chunk must end within the file. Recorders may append padding or an index."""
    file.seek(max(size - _DAHUA_CHUNK, 0))
    _, found, chunk = file.read().rpartition(b"DHAV")
    cut = len(chunk) < 12 or int.from_bytes(chunk[8:12], "little") > len(chunk) + len(found)
    return _TRUNCATED if found and cut else None


def _walk_hx(file: BinaryIO, size: int) -> Fault | None:
    """An IP camera's wrapper: chunks of video and sound, and perhaps an index."""
    position = _HEADER_BYTES
    while position < size:
        file.seek(position)
        header = file.read(_HEADER_BYTES)
        if header.startswith(b"HXFI"):
            return None
        if len(header) == _HEADER_BYTES and header[:4] not in (b"HXVF", b"HXAF"):
            return Fault(Kind.HOLE, position)
        position += _HEADER_BYTES + int.from_bytes(header[4:8], "little")
    return _TRUNCATED if position > size else None


def _riff_chunk(header: bytes) -> _Chunk | None:
    name, length = header[:4], int.from_bytes(header[4:8], "little")
    if name not in (b"RIFF", b"LIST"):
        return (8, 8 + length + length % 2, False) if _FOURCC.match(name) else None
    if length in (0, 0xFFFFFFFF):
        return 12, None, True
    return 12, 8 + length + length % 2, name == b"RIFF" or header[8:12] == b"movi"


def _ebml_element(header: bytes) -> _Chunk | None:
    id_bytes = 9 - header[0].bit_length()
    if id_bytes != 4 and not _IN_CLUSTER.match(header):
        return None
    header = header.ljust(_HEADER_BYTES, b"\x80")
    length_bytes = 9 - header[id_bytes].bit_length()
    if length_bytes > 8:
        return None
    used, unknown = id_bytes + length_bytes, (1 << 7 * length_bytes) - 1
    length = int.from_bytes(header[id_bytes:used]) & unknown
    nests = header[:4] in (_SEGMENT, _CLUSTER)
    return used, None if nests and length == unknown else used + length, nests


class RawEnding:
    """Finds half a frame at the end of raw HEVC or MJPEG, which FFmpeg takes for a whole one.

    Of HEVC it keeps the packets since the last headers, to parse them.
    """

    @classmethod
    def of(cls, format_name: str) -> "RawEnding | None":
        return cls(format_name == "hevc") if format_name in ("hevc", "mjpeg", "jpeg_pipe") else None

    def __init__(self, is_hevc: bool) -> None:
        self._is_hevc = is_hevc
        self._held: list[bytes] = []
        self._size = 0

    def add(self, packet: bytes, is_key: bool) -> None:
        if not self._is_hevc or (is_key and nal.has_hevc_sequence(packet)):
            self._held, self._size = [], 0
        self._size += len(packet)
        if self._size <= _MOST_HELD or not self._is_hevc:
            self._held.append(packet)

    def is_cut(self) -> bool:
        if not self._is_hevc:
            return any(_JPEG_END not in packet for packet in self._held)
        # Damage further up is the decoder's to find, or is a feature that the parser lacks.
        parser, damaged = _core.HevcParser(), set()
        try:
            for number, data in enumerate(self._held if self._size <= _MOST_HELD else ()):
                frames = parser.push(data, 0, number)
                damaged |= {frame["tag"] for frame in frames if frame["damage"]}
            damaged |= {frame["tag"] for frame in parser.flush() if frame["damage"]}
        except InputError:
            return False
        return damaged == {len(self._held) - 1}
