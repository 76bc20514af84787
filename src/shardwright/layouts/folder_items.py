"""What a worker does with its share of a folder or archive."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from xxhash import xxh3_128_hexdigest

from shardwright.definition import Example
from shardwright.errors import SetAside, Skip
from shardwright.layouts.listing import File
from shardwright.layouts.options import nfc
from shardwright.sources import archives
from shardwright.stores.read_ahead import ReadAhead
from shardwright.stores.span import Span

_FIELDS = 7
_FILES_AHEAD = 32
_HEAD_BYTES = 16 << 10
_CODEC = ("utf-8", "surrogatepass")


class Entries:
    """One unit's files, packed as text: a fifth of the memory that tuples would take."""

    def __init__(self) -> None:
        self._packed = bytearray()

    def add(self, file: File, key: str, file_name: str, label: int | str | None) -> None:
        row = f"{file.name}\0{file.size}\0{file.mtime}\0{file.offset}\0{key}\0{file_name}\0"
        self._packed += f"{row}{'' if label is None else label}\0".encode(*_CODEC)

    def skip(self, file: File, reason: str) -> None:
        self.add(File(file.name), "", "", reason)

    def digest(self) -> str:
        return xxh3_128_hexdigest(self._packed)

    def times(self) -> Iterator[tuple[str, int]]:
        """Of the files that are read."""
        return ((name, int(mtime)) for name, size, mtime, _, key, *_ in self if key and size != "0")

    def __iter__(self) -> Iterator[list[str]]:
        fields = self._packed.decode(*_CODEC).split("\0")
        return (fields[at : at + _FIELDS] for at in range(0, len(fields) - 1, _FIELDS))


def listed(path: str, is_tar: bool, entries: Entries) -> Iterator[tuple[str, Any]]:
    items = _items(path, is_tar, entries)
    batches = iter(lambda: list(islice(items, _FILES_AHEAD)), [])
    return chain.from_iterable(ReadAhead().through(batches, _ends))


def _ends(batch: list[tuple[str, Any]]) -> Iterator[Span]:
    """What the structural check of each file reads."""
    for location, offset, length in (item[0] for _, item in batch if type(item) is tuple):
        yield Span(location, offset, min(length, _HEAD_BYTES))
        yield Span(location, offset + length - 1, 1)


def _items(path: str, is_tar: bool, entries: Entries) -> Iterator[tuple[str, Any]]:
    for name, size, mtime, offset, key, file_name, label in entries:
        if not key:
            yield nfc(name), Skip(label)
        elif size == "0":
            yield key, SetAside("the file is empty, or a link to nothing")
        else:
            # Each item is pickled to be recognised later, and a plain tuple is quick to pickle.
            span = (path if is_tar else f"{path}/{name}", int(offset), int(size))
            yield key, (span, file_name, label, mtime)


def streamed(path: str, entries: Entries) -> Iterator[tuple[str, Any]]:
    wanted = {entry[0]: entry[4:] for entry in entries}
    for name, data in archives.stream(path):
        if name in wanted:
            key, file_name, label = wanted[name]
            yield (key, (data, file_name, label)) if key else (nfc(name), Skip(label))


def example(kind: str, item: tuple[Any, ...]) -> Example:
    content = Span(*item[0]) if type(item[0]) is tuple else item[0]
    made = {kind: content, "file_name": item[1].encode(errors="surrogateescape")}
    return made | {"label": int(item[2])} if item[2] else made
