"""Ways to damage a model file. Each takes its bytes and a `random.Random`, and gives new bytes."""

import io
import json
import struct
import zipfile
import zlib
from functools import cache

import numpy as np

VALUES = [
    *(None, True, False, 0, -1, 1, 2, 33, 255, 512, 4096, 2**31, 2**64, 10**400),
    *(0.1, 0.5, 1e-320, 1e308, float("nan"), float("inf")),
    *("", "7", "paper", "growth:c3d", "hevc:lstm", "motion", "a\nb", "\udce9", "x" * 5000),
    *([], [[]], [1, 2], [-1, 2**70], [False, True], ["a", None], ["a", "unknown"], ["", "\0a"]),
    *({}, {"a": 1, "b": 2}, ["flow", "flow"]),
]
NUMBERS = [0, -1, 1, 2**31 - 1, -(2**31), 1e-40, 1e6, 1e19, -1e19, 3e38, 1e308, np.nan, np.inf]


def unpack(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def pack(members, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def with_header(data, **changes):
    members = unpack(data)
    return pack(members | {"header.json": json.dumps(json.loads(members["header.json"]) | changes)})


def raw_bytes(data, random):
    at = random.randrange(random.choice([0, len(data) - 400]), len(data))
    size = random.choice([1, 2, 4, 64])
    return random.choice(
        [
            data[:at],
            data[at:],
            data[:at] + data[at + size :],
            data[:at] + random.randbytes(size) + data[at + size :],
            data[:at] + b"\xff" * size + data[at + size :],
        ]
    )


def member_bytes(data, random):
    """Damage that the zip's checksums agree with, mostly in a member's own header."""
    members = unpack(data)
    name = random.choice(list(members))
    content = bytearray(members[name])
    reach = min(len(content), random.choice([128, 1500, len(content)]))
    for _ in range(random.choice([1, 1, 4])):
        content[random.randrange(reach)] = random.choice(b"\0\xff\x7f0129-,()[]{}'\"eOf")
    return pack(members | {name: bytes(content)})


def header_value(data, random):
    members = unpack(data)
    header = json.loads(members["header.json"])
    owner = random.choice([header, header, *(v for v in header.values() if isinstance(v, dict))])
    key = random.choice([*owner, "still_classes", "clip_seconds"])
    owner[key] = random.choice(VALUES)
    if random.random() < 0.1:
        del owner[key]
    return pack(members | {"header.json": json.dumps(header)})


def array_value(data, random):
    members = unpack(data)
    name = random.choice([name for name in members if name != "header.json"])
    if name.endswith(".safetensors"):
        start = 8 + struct.unpack_from("<Q", members[name])[0]
        values = np.frombuffer(members[name], np.float32, offset=start)
        return pack(members | {name: members[name][:start] + _spoiled(values, random).tobytes()})
    array, file = np.load(io.BytesIO(members[name])), io.BytesIO()
    flat = array.ravel()
    reshaped = [flat[:0], flat[1:], array[np.newaxis], array.T, np.tile(flat, 2), flat[0]]
    retyped = [array.astype(kind) for kind in ("?", ">f8", "c8", "U3")]
    spoil = random.random() < 0.5
    np.save(file, _spoiled(array, random) if spoil else random.choice(reshaped + retyped))
    return pack(members | {name: file.getvalue()})


def _spoiled(array, random):
    values = array.flatten()
    with np.errstate(all="ignore"):
        number = np.float64(random.choice(NUMBERS)).astype(array.dtype)
    values[random.choice([slice(None), random.randrange(len(values))])] = number
    return values.reshape(array.shape)


def members_mixed(data, random):
    members = unpack(data)
    first, second = random.sample(list(members), 2)
    if random.random() < 0.5:
        members[first], members[second] = members[second], members[first]
    else:
        del members[first]
    return pack(members)


def deep_json(data, random):
    depth = random.choice([20, 500, 950, 100_000])
    key = random.choice(["classes", "method", "still_classes", "format_version", "seed", "other"])
    members = unpack(with_header(data, **{key: "HERE"}))
    text = members["header.json"].replace(b'"HERE"', b"[" * depth + b"]" * depth)
    return pack(members | {"header.json": text})


def false_size(data, random):
    """An array's header, or the zip's directory, claims what is not there."""
    if random.random() < 0.5:
        at = data.rindex(b"PK\x01\x02") + random.choice([20, 24, 42])
        return (
            data[:at] + struct.pack("<I", random.choice([0, 1 << 30, 2**32 - 2])) + data[at + 4 :]
        )
    members, file = unpack(data), io.BytesIO()
    shape = random.choice([(1 << 40,), (1 << 62, 4), (-1,), (0, 1 << 60), (1,) * 100])
    np.lib.format.write_array_header_1_0(
        file, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return pack(members | {random.choice(list(members)): file.getvalue() + bytes(16)})


@cache
def bomb(name, mebibytes):
    """A zip whose one member unpacks to that many spaces. Its checksum is wrong."""

    packer = zlib.compressobj(wbits=-15)
    block = packer.compress(b" " * (1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    data = bytearray(pack({"header.json": "{}", name: block * mebibytes + packer.flush()}))
    entry = data.rindex(b"PK\x01\x02")
    struct.pack_into("<H", data, entry + 10, zipfile.ZIP_DEFLATED)
    struct.pack_into("<I", data, entry + 24, mebibytes << 20)
    return bytes(data)


def too_large(data, random):
    return random.choice([bomb("header.json", 1000), bomb("classifier/weights.npy", 3000)])


KINDS = [
    *[raw_bytes] * 5,
    *[header_value] * 4,
    *[array_value] * 3,
    *[member_bytes] * 3,
    *[false_size] * 2,
    members_mixed,
    deep_json,
    too_large,
]
