"""Read the files of an archive or folder: as spans in any order, or as bytes in one pass."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO, NamedTuple

from shardwright.errors import NotFoundError, SourceError
from shardwright.sources.archives import limits, tar
from shardwright.sources.archives.batches import batches
from shardwright.sources.archives.compression import describe, kind_of, open_decompressed
from shardwright.sources.archives.folders import files_below, is_folder
from shardwright.sources.archives.zips import zip_files
from shardwright.stores import is_remote
from shardwright.stores.cluster import cluster_for_source
from shardwright.stores.read_ahead import ReadAhead
from shardwright.stores.span import Span, joining_reads

#: How far to read ahead, and how near two headers must be for that to pay.
_IN_BUCKET, _ON_DISK = (8 << 20, 1 << 20), (1 << 20, 256 << 10)
_SKIP = 1 << 20
_MEMBERS_AT_ONCE = 10_000


class Member(NamedTuple):
    """A file of an archive or folder."""

    name: str
    span: Span


def members(source: str | Span) -> Iterator[Member]:
    """List the files of a plain tar in stored order, or of a folder in sorted order."""
    if isinstance(source, str) and is_folder(source):
        return _folder_members(source)
    span, kind = _identify(source)
    if kind not in ("tar", None):
        raise SourceError(
            f"{describe(span)} is a {kind} file, and a plain tar or a folder is needed here. "
            "Unpack it first."
        )
    return _tar_members(span)


def all_members(source: str) -> Iterator[Member]:
    """List as `members` does. A tar in a bucket is gone through by the cluster, if there is one."""
    if is_folder(source) or not (cluster := cluster_for_source(source)):
        return members(source)
    [packed] = cluster.map(f"listing {source}", [partial(_packed_members, source)])
    return chain.from_iterable(unpack() for unpack in packed)


def _packed_members(source: str) -> list[Callable[[], list[Member]]]:
    with joining_reads():
        return list(batches(members(source), _MEMBERS_AT_ONCE))


def stream(source: str | Span) -> Iterator[tuple[str, bytes]]:
    """Give the name and bytes of each file of a folder, a zip, or a tar that may be compressed."""
    if isinstance(source, str) and is_folder(source):
        return _folder_files(source)
    span, kind = _identify(source)
    return zip_files(span) if kind == "zip" else _tar_files(span)


def is_random_access(source: str | Span) -> bool:
    """Tell whether `members` can list a source. Other archives are read with `stream`."""
    return (isinstance(source, str) and is_folder(source)) or _identify(source)[1] == "tar"


def _identify(source: str | Span) -> tuple[Span, str | None]:
    try:
        span = source if isinstance(source, Span) else Span.of(source)
    except NotFoundError:
        raise SourceError(f"There is no file or folder {source}. Check the path.") from None
    return span, kind_of(span.read(0, tar.BLOCK))


def _folder_members(folder: str) -> Iterator[Member]:
    is_local = not is_remote(folder)
    folder = os.path.abspath(folder) if is_local else folder.rstrip("/")
    for path, found in files_below(folder):
        # Python decodes paths by the locale, and the names must not depend on that.
        name = os.fsencode(path).decode("utf-8", "surrogateescape") if is_local else path
        yield Member(name, Span(f"{folder}/{path}", 0, found.size))


def _folder_files(folder: str) -> Iterator[tuple[str, bytes]]:
    for name, span in _folder_members(folder):
        limits.check_member(folder, name, span.length)
        yield name, span.read()


def _tar_members(span: Span) -> Iterator[Member]:
    location, start, length = span
    linked = None
    for name, offset, size, target in tar.entries(_header_reader(span), describe(span), length):
        if target is None:
            yield Member(name, Span(location, start + offset, size))
            continue
        if linked is None:
            linked = _linked_spans(span)
        if name in linked:
            yield Member(name, linked[name])


def _linked_spans(span: Span) -> dict[str, Span]:
    """Resolve a tar's links. They are rare, so other tars are spared a table of names."""
    where = describe(span)
    entries = tar.entries(_header_reader(span), where)
    links = {name: target for name, _, _, target in entries if target is not None}
    files = (
        (name, Span(span.location, span.offset + offset, size))
        for name, offset, size, target in tar.entries(_header_reader(span), where, span.length)
        if target is None
    )
    return dict(tar.resolve_links(links, files, where))


def _tar_files(span: Span) -> Iterator[tuple[str, bytes]]:
    links: dict[str, str] = {}
    yield from _one_pass(span, links)
    if links:  # Their targets have gone by, so they come last and cost a second pass.
        yield from tar.resolve_links(links, _one_pass(span, {}), describe(span))


def _one_pass(span: Span, links: dict[str, str]) -> Iterator[tuple[str, bytes]]:
    """Give a tar's files, and collect its links in `links`."""
    where = describe(span)
    with open_decompressed(span) as file:
        read = _forward_reader(file)
        for name, offset, size, target in tar.entries(read, where):
            if target is not None:
                links[name] = target
                continue
            limits.check_member(where, name, size)
            data = read(offset, size)
            if len(data) != size:
                raise tar.cut_inside(where, name)
            yield name, data
        while file.read(_SKIP):  # A compressed file's own checksum comes at its end.
            pass


def _forward_reader(file: BinaryIO) -> tar.Read:
    position = 0

    def read(offset: int, length: int) -> bytes:
        nonlocal position
        while position < offset and (skipped := file.read(min(offset - position, _SKIP))):
            position += len(skipped)
        position += length
        return file.read(length)

    return read


def _header_reader(span: Span) -> tar.Read:
    remote, disk = is_remote(span.location), ReadAhead()
    far, near = _IN_BUCKET if remote else _ON_DISK
    start, window, previous = 0, b"", -far

    def read(offset: int, length: int) -> bytes:
        nonlocal start, window, previous
        if offset + length > start + len(window):
            # Among small members, one large request beats one for each header.
            is_slow = remote or disk.is_worthwhile()
            ahead = far if is_slow and offset - previous < near else 0
            start, window = offset, span.read(offset, max(length, ahead, 4 * tar.BLOCK))
        previous = offset
        return window[offset - start : offset - start + length]

    return read
