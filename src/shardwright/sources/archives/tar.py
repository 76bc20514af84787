"""Read tar headers. `tarfile` takes three times as long for each, which a slice would feel."""

import logging
import posixpath
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeVar
from zlib import adler32

from shardwright.errors import SourceError, brief
from shardwright.sources.archives import limits
from shardwright.sources.archives.names import clean

BLOCK = 512
END = bytes(BLOCK)
#: Gives `length` bytes at `offset`, or fewer at the end. Offsets never go back.
Read = Callable[[int, int], bytes]
#: Name, offset, size, and for a link the name of its target.
TarEntry = tuple[str, int, int, str | None]

_Content = TypeVar("_Content")
_FILES = b"0\x007"
_HARD_LINK, _SYMLINK, _LONG_NAME, _LONG_LINK, _GLOBAL, _SPARSE = b"12LKgS"
_EXTENSIONS = b"LKxXg"
_WITHOUT_DATA = b"123456"
_ADLER_MODULUS = 65521
_log = logging.getLogger("shardwright")


def is_header(block: bytes) -> bool:
    """Tell whether a block is a tar header, by its checksum."""
    field = block[148:156]
    try:
        stated = int(field.partition(b"\0")[0], 8)
    except ValueError:
        return False
    # The low half of Adler-32 is one more than the sum of the bytes, and much quicker than sum().
    total = (adler32(block) & 0xFFFF) - (adler32(field) & 0xFFFF) + 8 * ord(" ")
    return len(block) == BLOCK and (total - stated) % _ADLER_MODULUS == 0


def entries(read: Read, where: str, length: int | None = None) -> Iterator[TarEntry]:
    """List a tar's files and links, under clean names. `length` is the tar's, when known."""
    offset, name, found = 0, "", False
    extended: dict[bytes, bytes] = {}
    extensions = 0
    while (header := read(offset, BLOCK)) != END:
        if not is_header(header):
            raise _no_header(where, offset, header, name)
        kind = header[156]
        try:
            size = _number(header[124:136])
            if kind in _EXTENSIONS:
                extensions += 1
                if size > limits.LARGEST_HEADER or extensions > limits.MOST_HEADERS:
                    raise ValueError
                extended.update(_extension(kind, read(offset + BLOCK, size)))
                offset += BLOCK + (size + 511 & ~511)
                continue
            raw = header[:100].partition(b"\0")[0]
            if header[345] and header[257:263] == b"ustar\0":
                raw = header[345:500].partition(b"\0")[0] + b"/" + raw
            if extended:
                raw = extended.get(b"path", raw)
                size = int(extended.get(b"size", size))
            if size < 0:
                raise ValueError
        except ValueError:
            raise damaged(where, f"the header at byte {offset:,} cannot be read") from None
        name = raw.decode("utf-8", "surrogateescape")
        offset += BLOCK
        if kind in _WITHOUT_DATA:
            size = 0
        if length is not None and offset + size > length:
            raise cut_inside(where, name)
        if kind == _SPARSE or (extended and any(b"GNU.sparse" in key for key in extended)):
            raise SourceError(
                f"{where} holds the sparse file {brief(name)}. Pack it again without --sparse."
            )
        if kind in _FILES:
            if cleaned := clean(name, where):
                found = True
                yield cleaned, offset, size, None
        elif kind in (_HARD_LINK, _SYMLINK) and (cleaned := clean(name, where)):
            link = extended.get(b"linkpath") or header[157:257].partition(b"\0")[0]
            yield cleaned, offset, 0, _target(cleaned, link, kind)
        offset += size + 511 & ~511
        if extensions:
            extended, extensions = {}, 0
    if read(offset + BLOCK, BLOCK).strip(b"\0"):
        raise damaged(where, f"the header at byte {offset:,} is blank")
    if not found:
        raise SourceError(f"{where} is empty: it holds no files. Get it again.")


def resolve_links(
    links: dict[str, str], files: Iterable[tuple[str, _Content]], where: str
) -> Iterator[tuple[str, _Content]]:
    """Give each link the content of the file that it leads to, and warn of the other links."""
    by_target: dict[str, list[str]] = {}
    for name, target in links.items():
        for _ in range(limits.MOST_LINK_HOPS):
            target = links.get(target, target)
        by_target.setdefault(target, []).append(name)
    for target, content in files:
        yield from ((name, content) for name in by_target.pop(target, ()))
    for name in chain.from_iterable(by_target.values()):
        _log.warning("Skipped %s in %s: it links to no file of the archive.", brief(name), where)


def cut_inside(where: str, name: str) -> SourceError:
    """Make the error for an archive that ends inside a member."""
    return SourceError(f"{where} is cut short, inside its member {brief(name)}. Get it again.")


def damaged(where: str, cause: str) -> SourceError:
    """Make the error for a damaged archive."""
    return SourceError(f"{where} is damaged: {cause}. Get it again.")


def _no_header(where: str, offset: int, block: bytes, last: str) -> SourceError:
    if not offset:
        if not block:
            return SourceError(f"{where} is empty: it has 0 bytes. Get it again.")
        return SourceError(
            f"{where} is not a tar archive: it starts with {block[:24]!r}. "
            "Check that it is the right file, and whole."
        )
    if len(block) < BLOCK:
        return SourceError(
            f"{where} is cut short: it stops at {brief(last)}, with no end marker. Get it again."
        )
    return damaged(where, f"there is no header at byte {offset:,}, after {brief(last)}")


def _number(field: bytes) -> int:
    if field[0] == 0x80:
        size = int.from_bytes(field[1:])
    else:
        size = int(field.partition(b"\0")[0].strip() or b"0", 8)
    if size < 0:
        raise ValueError
    return size


def _extension(kind: int, data: bytes) -> Iterator[tuple[bytes, bytes]]:
    if kind in (_LONG_NAME, _LONG_LINK):
        yield b"path" if kind == _LONG_NAME else b"linkpath", data.partition(b"\0")[0]
    elif kind != _GLOBAL:
        start = 0
        while start < len(data) and data[start]:
            space = data.index(b" ", start, start + 20)
            stop = start + int(data[start:space])
            if not space < stop <= len(data):
                raise ValueError
            key, _, value = data[space + 1 : stop - 1].partition(b"=")
            if value:
                yield key, value
            start = stop


def _target(name: str, link: bytes, kind: int) -> str:
    target = link.decode("utf-8", "surrogateescape").replace("\\", "/")
    if kind == _HARD_LINK:
        return posixpath.normpath(target.lstrip("/"))
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
