"""The .pose format of the pose-format library, versions 0, 0.1 and 0.2.

Read by hand: the library holds a whole body and its mask in memory, and takes no byte ranges.
A file is a header, then every frame's coordinates, then every frame's confidences.
"""

import math
import struct
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.features.media.content import Content, UnreadableError, opened, read_at, size_of

_FLOAT = np.dtype("<f4")
_MOST_COUNTED_FRAMES = 0xFFFF
#: Past this many bytes, giving every frame as many people as the fullest may grow a file so much.
_FREE_PADDING, _MOST_GROWTH = 64 << 20, 100


class PoseHeader(NamedTuple):
    """What a .pose file holds, and where its frames start."""

    version: float
    width: int
    height: int
    #: The names of the points, by component.
    components: dict[str, list[str]]
    fps: float
    #: Frames, people, points and dimensions.
    shape: tuple[int, int, int, int]
    header_size: int
    body_start: int


def read_layout(content: Content) -> PoseHeader:
    """Read a file's header, and check it against the file's size."""
    with opened(content) as file:
        try:
            return _layout(file, size_of(content))
        except (struct.error, UnicodeDecodeError):
            raise UnreadableError("the .pose header is damaged or cut short") from None


def read_frames(
    content: Content, layout: PoseHeader, first: int, last: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Read the coordinates and the confidences of frames `first` up to `last`."""

    def block(start: int, shape: tuple[int, ...]) -> NDArray[np.float32]:
        size = math.prod(shape) * _FLOAT.itemsize
        data = read_at(content, start + first * size, (last - first) * size)
        return np.frombuffer(data, _FLOAT).reshape(last - first, *shape)

    confidences = layout.body_start + math.prod(layout.shape) * _FLOAT.itemsize
    return block(layout.body_start, layout.shape[1:]), block(confidences, layout.shape[1:3])


def header(components: Mapping[str, Any], dims: int, width: int, height: int) -> bytes:
    """Pack a header. A component has `points` (names) and `limbs` (pairs of their numbers)."""
    parts = [struct.pack("<f4H", 0.2, width, height, 0, len(components))]
    for name, component in components.items():
        points, limbs = component["points"], component["limbs"]
        parts += [_packed(name), _packed("XYZW"[:dims] + "C")]
        parts += [struct.pack("<3H", len(points), len(limbs), 1), *map(_packed, points)]
        parts += [struct.pack("<2H", *limb) for limb in limbs]
        parts.append(struct.pack("<3H", 255, 0, 0))
    return b"".join(parts)


def body_head(fps: float, frames: int, people: int) -> bytes:
    """Pack the counts that precede the frames."""
    return struct.pack("<fIH", fps, frames, people)


def body(fps: float, data: NDArray[Any], conf: NDArray[Any]) -> bytes:
    """Pack all that follows the header."""
    blocks = (np.ascontiguousarray(block, _FLOAT).tobytes() for block in (data, conf))
    return b"".join([body_head(fps, *data.shape[:2]), *blocks])


def upgraded(content: Content, layout: PoseHeader) -> bytes:
    """Convert a file of version 0 to 0.2. Its frames vary in size, so it allows no seeking."""
    count, _, points, dims = layout.shape
    person = np.dtype([("id", "<i2"), ("points", _FLOAT, (points, dims + 1))])
    frames = []
    with opened(content) as file:
        file.seek(layout.body_start)
        for number in range(count):
            people = file.read(2)
            size = int.from_bytes(people, "little") * person.itemsize
            left = size_of(content) - file.tell()
            if len(people) < 2 or size > left:
                raise UnreadableError(f"the poses are cut short at frame {number:,} of {count:,}")
            frames.append(np.frombuffer(file.read(size), person)["points"])
    shape = (count, max([1, *map(len, frames)]), points, dims + 1)
    if math.prod(shape) * _FLOAT.itemsize > max(_FREE_PADDING, _MOST_GROWTH * size_of(content)):
        raise UnreadableError(f"padding the poses to {shape} would take far more than they do")
    values = np.zeros(shape, _FLOAT)
    for row, frame in zip(values, frames, strict=True):
        row[: len(frame)] = frame
    head = struct.pack("<f", 0.2) + read_at(content, 4, layout.header_size - 4)
    return head + body(layout.fps, values[..., :-1], values[..., -1])


def _layout(file: BinaryIO, size: int) -> PoseHeader:
    version, width, height, _, count = _unpack(file, "<f4H")
    version = round(version, 3)
    if version not in (0, 0.1, 0.2) or not count:
        raise UnreadableError("it is no .pose file of version 0, 0.1 or 0.2")
    components = {}
    points = dims = 0
    for _ in range(count):
        name, axes = _texts(file, 2)
        named, limbs, colours = _unpack(file, "<3H")
        components[name] = list(_texts(file, named))
        file.seek(limbs * 4 + colours * 6, 1)
        points, dims = points + named, max(dims, len(axes) - 1)
    header_size = file.tell()
    fps, frames = _unpack(file, "<fI" if version == 0.2 else "<2H")
    (people,) = _unpack(file, "<H") if version else (1,)
    if not (points and dims and 1e-3 < fps < 1e6):
        raise UnreadableError("the .pose header states no points or no frame rate")
    frame_size = people * points * (dims + 1) * _FLOAT.itemsize
    present = size - file.tell()
    if version == 0.1 and frame_size and present // frame_size >= _MOST_COUNTED_FRAMES:
        frames = present // frame_size  # Its 16-bit count has overflowed.
    if version and present != frames * frame_size:
        raise UnreadableError(
            f"the poses are cut short or damaged: {frames:,} frames take "
            f"{frames * frame_size:,} bytes, and there are {present:,}"
        )
    shape = (frames if people else 0, people, points, dims)
    return PoseHeader(version, width, height, components, fps, shape, header_size, file.tell())


def _unpack(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _texts(file: BinaryIO, count: int) -> Iterable[str]:
    return [file.read(*_unpack(file, "<H")).decode() for _ in range(count)]


def _packed(text: str) -> bytes:
    return struct.pack("<H", len(text.encode())) + text.encode()
