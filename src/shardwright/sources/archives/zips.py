"""Read zip archives."""

from collections.abc import Iterator
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from shardwright.errors import SourceError, brief
from shardwright.sources.archives import limits
from shardwright.sources.archives.compression import describe, wrap_unpack_errors
from shardwright.sources.archives.names import clean
from shardwright.stores.span import Span
from shardwright.stores.span_file import open_span

_ENCRYPTED = 0x1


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
    files = [(name, entry) for entry in entries if (name := clean(entry.filename, where))]
    if not files:
        raise SourceError(f"{where} is empty: it holds no files. Get it again.")
    return files
