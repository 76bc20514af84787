"""Reads the orientation in an EXIF block, and erases its GPS position in place.

Pillow can only write a block anew, which moves the maker's notes and breaks their offsets.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

PREFIX = b"Exif\0\0"
GPS = 0x8825

_ORIENTATION, _EXIF = 0x0112, 0x8769
#: Latitude and longitude, of the camera and of the subject, and the name of the area.
_POSITION_TAGS = frozenset({2, 4, 20, 22, 28})
_ENTRY_SIZE = 12
#: By the number of a type, the size of a value and, for integers, its `struct` code.
_SIZES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4}
_INTEGERS = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i"}

Block = bytes | bytearray


class _Directory(NamedTuple):
    start: int
    #: Each is a tag, a type, a count, and the value or its offset.
    entries: list[tuple[int, int, int, int]]

    def entry_start(self, index: int) -> int:
        return self.start + 2 + _ENTRY_SIZE * index

    @property
    def end(self) -> int:
        """Where the entries end, and the offset of the next directory is."""
        return self.entry_start(len(self.entries))


def orientation(block: Block) -> int:
    """Read the orientation. A missing or malformed one counts as upright."""
    order = _order(block)
    with suppress(struct.error):
        first = _directory(block, _offset(block, 4))
        for index, (tag, kind, _, _) in enumerate(first.entries):
            if tag == _ORIENTATION:
                code = order + _INTEGERS.get(kind, "H")
                (value,) = struct.unpack_from(code, block, first.entry_start(index) + 8)
                return int(value) if 1 <= value <= 8 else 1
    return 1


def has_position(block: Block) -> bool:
    """Tell whether a block holds a position. Many cameras write a GPS directory without one."""
    return next(_positions(block), None) is not None


def without_position(block: Block) -> bytes:
    """Erase each GPS directory that holds a position. Nothing else moves."""
    erased = bytearray(block)
    # Backwards, since removing an entry moves the later ones.
    for parent, index, gps in reversed(list(_positions(block))):
        for _, kind, count, offset in gps.entries:
            if (size := _SIZES.get(kind, 1) * count) > 4:
                _zero(erased, offset, offset + size)
        _zero(erased, gps.start, gps.end)
        entry, end = parent.entry_start(index), min(parent.end + 4, len(block))
        erased[entry:end] = erased[entry + _ENTRY_SIZE : end] + bytes(_ENTRY_SIZE)
        (count,) = struct.unpack_from(f"{_order(block)}H", erased, parent.start)
        struct.pack_into(f"{_order(block)}H", erased, parent.start, max(count - 1, 0))
    return bytes(erased)


def _positions(block: Block) -> Iterator[tuple[_Directory, int, _Directory]]:
    """Yield each GPS directory with a position, after the directory and entry that point to it."""
    with suppress(struct.error):
        first = _directory(block, _offset(block, 4))
        # The pointer belongs in the first directory. Some writers put it in these two.
        others = {value for tag, _, _, value in first.entries if tag == _EXIF}
        others.add(_offset(block, first.end))
        for parent in (
            first,
            *(_directory(block, at) for at in sorted(others - {first.start})[:2]),
        ):
            tags = [entry[0] for entry in parent.entries]
            if GPS in tags:
                index = tags.index(GPS)
                gps = _directory(block, parent.entries[index][3])
                if any(entry[0] in _POSITION_TAGS for entry in gps.entries):
                    yield parent, index, gps


def _directory(block: Block, start: int) -> _Directory:
    if not 8 <= start <= len(block) - 2:
        return _Directory(start, [])
    order = _order(block)
    (count,) = struct.unpack_from(f"{order}H", block, start)
    count = min(count, (len(block) - start - 2) // _ENTRY_SIZE)
    table = block[start + 2 : start + 2 + count * _ENTRY_SIZE]
    return _Directory(start, list(struct.iter_unpack(f"{order}HHII", table)))


def _order(block: Block) -> str:
    return "<" if block.startswith(b"II") else ">"


def _offset(block: Block, at: int) -> int:
    return int.from_bytes(block[at : at + 4], "little" if block.startswith(b"II") else "big")


def _zero(block: bytearray, start: int, end: int) -> None:
    if start >= 8:
        block[start:end] = bytes(len(block[start:end]))
