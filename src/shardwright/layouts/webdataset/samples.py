"""Read a shard's members as samples: runs of neighbours whose names agree up to the first dot."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from shardwright.errors import SetAside
from shardwright.features.media.content import Content, read_all
from shardwright.layouts.listing import is_about_the_data
from shardwright.sources import archives

_LARGEST_UNPACKED = 256 << 20
_GZIP = 16 + zlib.MAX_WBITS


class Sample(NamedTuple):
    """The members that share a key. With no fields, it is one member that belongs to no sample."""

    key: str
    fields: list[tuple[str, Content]]


def split_name(name: str) -> tuple[str, str]:
    """Give a member's key and field, or its name and no field."""
    folder, slash, base = name.rpartition("/")
    stem, _, field = base.partition(".")
    top = name.partition("/")[0]
    is_reserved = len(top) > 3 and top.startswith("__") and top.endswith("__")
    is_readme = stem.isupper() and is_about_the_data(name)
    if not (stem and field) or is_reserved or is_readme:
        return name, ""
    return folder + slash + stem, field.lower()


def samples_of(location: str, *, as_spans: bool) -> Iterator[Sample]:
    """Read the samples of a shard, in order."""
    members: Iterable[tuple[str, Content]]
    members = archives.members(location) if as_spans else archives.stream(location)
    others: list[Sample] = []

    def with_fields() -> Iterator[tuple[str, str, Content]]:
        for name, content in members:
            key, field = split_name(name)
            if field:
                yield key, field, content
            else:  # It must not cut the sample around it in two.
                others.append(Sample(name, []))

    for key, run in groupby(with_fields(), lambda member: member[0]):
        yield Sample(key, [(field, content) for _, field, content in run])
    yield from others


def unpacked(field: str, content: Content) -> Content:
    """Undo the compression of a field whose name ends in .gz."""
    if not field.endswith(".gz"):
        return content
    packed, pieces, room = read_all(content), [], _LARGEST_UNPACKED
    try:
        while packed:
            reader = zlib.decompressobj(_GZIP)
            pieces.append(reader.decompress(packed, room + 1))
            room -= len(pieces[-1])
            if not reader.eof or room < 0:
                raise SetAside(f"{field} is cut short, or unpacks to more than 256 MiB")
            packed = reader.unused_data
    except zlib.error:
        raise SetAside(f"{field} is not a gzip file") from None
    return b"".join(pieces)
