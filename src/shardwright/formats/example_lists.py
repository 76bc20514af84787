"""Where the values of a tf.train.Example lie, so that some can be taken without the others."""

from collections.abc import Callable, Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from shardwright.formats import varints
from shardwright.formats.example import Kind, Values, fields

_KINDS: dict[int, Kind] = {0x0A: "bytes", 0x12: "float", 0x1A: "int64"}
#: More than an entry's tags, sizes and name take.
_HEAD_BYTES = 1024
_PEEK_BYTES = 16 << 10


class StoredList:
    """One entry's values, still encoded. Raises ValueError or IndexError if they are malformed."""

    def __init__(self, record: bytes, kind: Kind, start: int, end: int) -> None:
        items = [(a, b) for tag, a, b in fields(record, start, end) if tag >> 3 == 1]
        self.kind, self.data = kind, record
        if kind != "bytes" and len(items) == 1:
            start, end = items[0]
        elif kind != "bytes":  # Numbers need not be packed into one item.
            self.data = b"".join(record[a:b] for a, b in items)
            start, end = 0, len(self.data)
        self._start = start
        if kind == "float":
            self.count = (end - start) // 4
            return
        if kind == "bytes":
            ends = np.array([b for _, b in items], np.int64)
        else:
            ends = np.flatnonzero(np.frombuffer(self.data, np.uint8)[start:end] < 128) + start + 1
        self._bounds, self.count = np.append(start, ends), len(ends)

    def offsets(self, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        """Find where these values start in `data`. The number `count` gives the end."""
        return self._start + 4 * numbers if self.kind == "float" else self._bounds[numbers]

    def values(self) -> Values:
        """Decode all the values."""
        start, end = self.offsets(np.array([0, self.count]))
        return decode(self.kind, self.data[start:end])


def locate(record: bytes, names: Collection[str]) -> dict[str, StoredList]:
    """Find those of the named entries that a record has."""
    found = {}
    for tag, start, end in fields(record, 0, len(record)):
        for _, entry, entry_end in fields(record, start, end) if tag == 0x0A else ():
            parts = {part: (a, b) for part, a, b in fields(record, entry, entry_end)}
            if (name := record[slice(*parts[0x0A])].decode()) in names:
                # An empty list may state no kind.
                kind, a, b = (fields(record, *parts.get(0x12, (0, 0))) or [(0x0A, 0, 0)])[-1]
                found[name] = StoredList(record, _KINDS[kind], a, b)
    return found


def decode(kind: Kind, data: bytes) -> Values:
    """Decode the bytes between two `offsets`, or several such stretches end to end."""
    if kind == "bytes":
        return [data[a:b] for tag, a, b in fields(data, 0, len(data)) if tag == 0x0A]
    return np.frombuffer(data, "<f4") if kind == "float" else varints.decode_array(data)


def peek(read: Callable[[int, int], bytes], size: int, widths: Mapping[bytes, int]) -> int | None:
    """Count the rows of the first of some lists of numbers, from the heads of a record's entries.

    `read` takes an offset and a length, and `widths` gives a row's bytes by name. No checksum
    covers the heads, so this gives None unless they are as usual and all their sizes agree.
    """
    data, base = read(0, min(_PEEK_BYTES, size)), 0
    try:
        at, end = _inside(data, 0, b"\x0a")
        while at < end == size:
            if min(at + _HEAD_BYTES, size) > base + len(data):
                data, base = read(at, min(_PEEK_BYTES, size - at)), at
            entry, entry_end = _inside(data, at - base, b"\x0a")
            name, inner = _inside(data, entry, b"\x0a")
            if width := widths.get(data[name:inner]):
                for tags in (b"\x12", b"\x12\x1a", b"\x0a"):
                    inner, inner_end = _inside(data, inner, tags)
                    if inner_end != entry_end:
                        return None
                rows, rest = divmod(entry_end - inner, width)
                return None if rest else rows
            at = base + entry_end
    except (ValueError, IndexError):
        pass
    return None


def _inside(data: bytes, at: int, tags: bytes) -> tuple[int, int]:
    """Give the start and the end of a field's content, which may run past `data`."""
    if data[at] not in tags:
        raise ValueError("another field is here")
    size, start = varints.decode(data, at + 1)
    return start, start + size
