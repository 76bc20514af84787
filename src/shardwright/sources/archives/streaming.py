"""Any archive, in one pass."""

from collections.abc import Iterator
from contextlib import closing

from shardwright.errors import SourceError, brief
from shardwright.sources.archives import limits, tar
from shardwright.sources.archives.compression import describe, kind_of, pieces, unpacking
from shardwright.sources.archives.folders import is_folder
from shardwright.sources.archives.listing import members, whole
from shardwright.sources.archives.names import clean
from shardwright.stores.span import Span
from shardwright.stores.span_file import open_span


def stream(source: str | Span) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each file of a folder, a zip, or a tar that may be compressed."""
    where = describe(source)
    if isinstance(source, str) and is_folder(source):
        return _folder_files(source)
    span = whole(source)
    if kind_of(span.read(0, tar.BLOCK)) == "zip":
        return _zip_files(span, where)
    return _tar_files(span, where)


def _folder_files(folder: str) -> Iterator[tuple[str, bytes]]:
    for name, span in members(folder):
        limits.check_member(folder, name, span.length)
        yield name, span.read()


def _tar_files(span: Span, where: str) -> Iterator[tuple[str, bytes]]:
    links: dict[str, str] = {}
    yield from _one_pass(span, where, links)
    if not links:
        return
    # A link's target has gone by, so links come last and cost a second pass.
    waiting: dict[str, list[str]] = {}
    for name in links:
        waiting.setdefault(tar.follow(name, links), []).append(name)
    for target, data in _one_pass(span, where, {}):
        yield from ((name, data) for name in waiting.pop(target, ()))
    for names in waiting.values():
        for name in names:
            tar.warn_of_dangling(where, name)


def _one_pass(span: Span, where: str, links: dict[str, str]) -> Iterator[tuple[str, bytes]]:
    with closing(pieces(span, where)) as content:
        read = _forward_reader(content)
        for name, offset, size, target in tar.entries(read, where):
            if target is not None:
                links[name] = target
                continue
            limits.check_member(where, name, size)
            data = read(offset, size)
            if len(data) != size:
                raise tar.cut_inside(where, name)
            yield name, data
        for _ in content:  # The compressed file's own checksum comes at its end.
            pass


def _forward_reader(content: Iterator[bytes]) -> tar.Read:
    start, piece = 0, b""

    def read(offset: int, length: int) -> bytes:
        nonlocal start, piece
        data = piece[offset - start : offset - start + length]
        if len(data) == length:
            return data
        parts = [data]
        while start + len(piece) < offset + length:
            start += len(piece)
            if not (piece := next(content, b"")):
                break
            parts.append(piece[max(offset - start, 0) : offset - start + length])
        return b"".join(parts)

    return read


def _zip_files(span: Span, where: str) -> Iterator[tuple[str, bytes]]:
    from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

    with open_span(span) as file, unpacking(where), ZipFile(file) as archive:
        entries = sorted(archive.infolist(), key=lambda entry: entry.header_offset)
        files = [(name, entry) for entry in entries if (name := clean(entry.filename, where))]
        if not files:
            raise SourceError(f"{where} is empty: it holds no files. Get it again.")
        limits.check_expansion(where, span.length, sum(entry.file_size for entry in entries))
        for name, entry in files:
            limits.check_member(where, name, entry.file_size)
            # For other methods, zipfile puts no bound on what one read may unpack.
            if entry.flag_bits & 1 or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise SourceError(
                    f"{brief(name)} in {where} is encrypted, or packed by another method than "
                    "deflate. Unpack the archive, and use the folder."
                )
            with archive.open(entry) as member:
                data = member.read(entry.file_size + 1)
            yield name, data
