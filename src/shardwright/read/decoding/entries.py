"""Single values picked out of many tf.train.Examples.

For small records, the general parser costs more than everything else in loading together. Those
of one length nearly always share a layout, which one call of `struct` takes apart.
"""

import re
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from shardwright.formats import example, varints
from shardwright.formats.example import Kind

_SIZE = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
_TAGS = {"bytes": rb"\x0a", "float": rb"\x12", "int64": rb"\x1a"}
_FRAME = re.compile(rb"\x0a(%s)" % _SIZE)
_LARGEST_SMALL = 4096

#: An entry's place among those wanted, or -1; then the start and end of what follows its head.
_Entry = tuple[int, int, int]


class _Template(NamedTuple):
    #: Gives the bytes before each value, and the value, in turn.
    unpack: Callable[[bytes], tuple[bytes, ...]]
    heads: tuple[bytes, ...]
    wanted: Callable[[tuple[bytes, ...]], Sequence[bytes]]


class Picker:
    """Finds named single values in records, without parsing the rest."""

    def __init__(self, wanted: Sequence[tuple[str, Kind]]) -> None:
        heads = [
            re.escape(example.frame(len(name.encode())) + name.encode())
            + rb"\x12%s%s%s\x0a(%s)" % (_SIZE, _TAGS[kind], _SIZE, _SIZE)
            for name, kind in wanted
        ]
        self._entry = re.compile(rb"\x0a(%s)(?:%s)?" % (_SIZE, b"|".join(heads)))
        self._wanted = wanted
        self._templates: dict[int, _Template] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Picker, (self._wanted,)

    def pick(self, records: Sequence[bytes]) -> list[list[bytes]] | None:
        """List, for each wanted entry, its bytes or packed numbers in each record.

        Gives None if any record is damaged or has an unusual layout.
        """
        rows, templates, places = [], self._templates, range(len(self._wanted))
        for record in records:
            if template := templates.get(len(record)):
                unpack, heads, wanted = template
                parts = unpack(record)
                if parts[::2] == heads:
                    rows.append(wanted(parts))
                    continue
            entries = self._entries(record)
            values = {place: record[start:stop] for place, start, stop in entries if place >= 0}
            if len(values) < len(places):
                return None
            rows.append([values[place] for place in places])
            if len(record) <= _LARGEST_SMALL and not template:
                templates[len(record)] = _template(record, entries)
        return [list(column) for column in zip(*rows, strict=True)]

    def _entries(self, record: bytes) -> list[_Entry]:
        """Find a record's entries. Gives an empty list unless their sizes add up."""
        entries, end, found = [], len(record), _FRAME.match(record)
        if not found or (at := found.end()) + _size(found[1]) != end:
            return []
        while at < end and (found := self._entry.match(record, at)):
            at, group = found.end(1) + _size(found[1]), found.lastindex or 1
            if found.end() + _size(found[group]) != at:
                return []
            entries.append((group - 2, found.end(), at))
        return entries if at == end else []


@lru_cache(maxsize=4096)
def _size(encoded: bytes) -> int:
    return varints.decode(encoded, 0)[0]


def _template(record: bytes, entries: list[_Entry]) -> _Template:
    pattern, end, parts = "", 0, {}
    for number, (place, start, stop) in enumerate(entries):
        pattern += f"{start - end}s{stop - start}s"
        end, parts[place] = stop, 2 * number + 1
    unpack = struct.Struct(pattern).unpack
    first, *rest = (parts[place] for place in sorted(parts) if place >= 0)
    wanted: Any = itemgetter(first, *rest) if rest else itemgetter(slice(first, first + 1))
    return _Template(unpack, unpack(record)[::2], wanted)
