"""Read zip archives, and the names of their members."""

import re
from collections.abc import Iterator
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo
from zlib import crc32

from shardwright.errors import SourceError, brief
from shardwright.sources.archives import limits
from shardwright.sources.archives.compression import describe, wrap_unpack_errors
from shardwright.sources.archives.names import clean
from shardwright.stores.span import Span
from shardwright.stores.span_file import open_span

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800


def zip_names(span: Span) -> list[str]:
    """List the names that `zip_files` gives, without unpacking anything."""
    with open_span(span) as file, wrap_unpack_errors(describe(span)), ZipFile(file) as archive:
        return [name for name, _ in _files(archive, describe(span))]


def zip_files(span: Span) -> Iterator[tuple[str, bytes]]:
    """Give the name and bytes of each file, in stored order."""
    where = describe(span)
    with open_span(span) as file, wrap_unpack_errors(where), ZipFile(file) as archive:
        files = _files(archive, where)
        limits.check_expansion(where, span.length, sum(entry.file_size for _, entry in files))
        for name, entry in files:
            limits.check_member(where, name, entry.file_size)
            # For other methods, zipfile puts no bound on what one read may unpack.
            is_bounded = entry.compress_type in (ZIP_STORED, ZIP_DEFLATED)
            if entry.flag_bits & _ENCRYPTED or not is_bounded:
                raise SourceError(
                    f"{brief(name)} in {where} is encrypted, or packed by another method than "
                    "deflate. Unpack the archive, and use the folder."
                )
            with archive.open(entry) as member:
                data = member.read(entry.file_size + 1)
            yield name, data


def _files(archive: ZipFile, where: str) -> list[tuple[str, ZipInfo]]:
    entries = sorted(archive.infolist(), key=lambda entry: entry.header_offset)
    files = [(name, entry) for entry in entries if (name := clean(_name(entry, where), where))]
    if not files:
        raise SourceError(f"{where} is empty: it holds no files. Get it again.")
    return files


def _name(entry: ZipInfo, where: str) -> str:
    """Decode a name as UTF-8, which Unix and macOS tools write without setting its flag."""
    if entry.flag_bits & _UTF8_NAME or entry.filename.isascii():
        return entry.filename
    raw = entry.orig_filename.encode("cp437")  # Undoes zipfile's decoding.
    # Windows tools may add a Unicode Path field: its size, a version, the name's CRC, and UTF-8.
    checksum = re.escape(crc32(raw).to_bytes(4, "little"))
    if field := re.search(b"up(..)\x01" + checksum, entry.extra, re.DOTALL):
        raw = entry.extra[field.end() : field.end(1) + int.from_bytes(field[1], "little")]
    try:
        return raw.decode()
    except UnicodeDecodeError:
        raise SourceError(
            f"{where} holds the name {raw[:80]!r}, which is not UTF-8, and a zip does not state "
            "its encoding. Unpack it with the right one, as in `unzip -O cp932` for Japanese or "
            "`unzip -O cp850` for western European names, and use the folder."
        ) from None
