"""Members as spans, for the sources that can be read in any order."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from shardwright.errors import NotFoundError, SourceError
from shardwright.sources.archives import tar
from shardwright.sources.archives.compression import describe, kind_of
from shardwright.sources.archives.folders import files_below, is_folder
from shardwright.stores import is_remote
from shardwright.stores.read_ahead import ReadAhead
from shardwright.stores.span import Span

#: How far to read ahead, and how near two headers must be for that to pay.
_IN_BUCKET, _ON_DISK = (8 << 20, 1 << 20), (1 << 20, 256 << 10)


class Member(NamedTuple):
    name: str
    span: Span


def members(source: str | Span) -> Iterator[Member]:
    """The files of a plain tar in stored order, or of a folder in sorted order."""
    if isinstance(source, str) and is_folder(source):
        folder = source.rstrip("/") if is_remote(source) else os.path.abspath(source)
        return (
            Member(name, Span(f"{folder}/{name}", 0, found.size))
            for name, found in files_below(folder)
        )
    span = whole(source)
    kind = kind_of(span.read(0, tar.BLOCK))
    if kind not in ("tar", None):
        raise SourceError(
            f"{describe(source)} is a {kind} file, and a plain tar or a folder is needed here. "
            "Unpack it first."
        )
    return _tar_members(span, describe(source))


def is_random_access(source: str | Span) -> bool:
    """Whether `members` can list it. Other archives are read with `stream`."""
    if isinstance(source, str) and is_folder(source):
        return True
    return kind_of(whole(source).read(0, tar.BLOCK)) == "tar"


def whole(source: str | Span) -> Span:
    try:
        return source if isinstance(source, Span) else Span.of(source)
    except NotFoundError:
        raise SourceError(f"There is no file or folder {source}. Check the path.") from None


def _tar_members(span: Span, where: str) -> Iterator[Member]:
    location, start, length = span
    linked = None
    for name, offset, size, target in tar.entries(_reader(span), where, length):
        if target is None:
            yield Member(name, Span(location, start + offset, size))
            continue
        if linked is None:
            linked = _linked_spans(span, where)
        if name in linked:
            yield Member(name, linked[name])
        else:
            tar.warn_of_dangling(where, name)


def _linked_spans(span: Span, where: str) -> dict[str, Span]:
    """Links are rare, so they get passes of their own and other tars need no table of names."""
    links = {n: target for n, _, _, target in tar.entries(_reader(span), where) if target}
    targets = {name: tar.follow(name, links) for name in links}
    wanted = set(targets.values())
    spans = {
        name: Span(span.location, span.offset + offset, size)
        for name, offset, size, target in tar.entries(_reader(span), where, span.length)
        if target is None and name in wanted
    }
    return {name: spans[target] for name, target in targets.items() if target in spans}


def _reader(span: Span) -> tar.Read:
    remote, disk = is_remote(span.location), ReadAhead()
    far, near = _IN_BUCKET if remote else _ON_DISK
    start, window, previous = 0, b"", -far

    def read(offset: int, length: int) -> bytes:
        """Among small members, one large request beats one for each header."""
        nonlocal start, window, previous
        if offset + length > start + len(window):
            is_slow = remote or disk.is_worthwhile()
            ahead = far if is_slow and offset - previous < near else 0
            start, window = offset, span.read(offset, max(length, ahead, 4 * tar.BLOCK))
        previous = offset
        return window[offset - start : offset - start + length]

    return read
