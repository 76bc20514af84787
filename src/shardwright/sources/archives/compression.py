"""Compressed files, recognised by their content."""

import io
import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any, BinaryIO

from shardwright.errors import ShardwrightError, SourceError
from shardwright.sources.archives import limits, tar
from shardwright.stores.span import Span
from shardwright.stores.span_file import open_span

PIECE = 1 << 18

_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<zip>PK\x03\x04|PK\x05\x06)"
)
# The decompressor has no limit on its output, and a block of four bytes can give 128 KiB.
_ZSTD_INPUT = 4096


def kind_of(head: bytes) -> str | None:
    """From a file's first 512 bytes: tar, gzip, bz2, xz, zstd, zip or None."""
    if head == tar.END or tar.is_header(head):
        return "tar"
    match = _MAGIC.match(head)
    return match.lastgroup if match else None


def describe(source: str | Span) -> str:
    if isinstance(source, str):
        return source
    inner = f"the archive at byte {source.offset:,} of " if source.offset else ""
    return inner + source.location


def open_decompressed(location: str | Span) -> BinaryIO:
    """A reader of the content of a gzip, bz2, xz or zstd file, or of any other file as it is."""
    span = location if isinstance(location, Span) else Span.of(location)
    if kind_of(span.read(0, tar.BLOCK)) in ("tar", "zip", None):
        return open_span(span)
    return io.BufferedReader(_PieceReader(pieces(span, describe(location))), PIECE)


def pieces(span: Span, where: str) -> Generator[bytes, None, None]:
    kind = kind_of(span.read(0, tar.BLOCK))
    unpacked = 0
    with open_span(span) as file, unpacking(where):
        for piece in _zstd_pieces(file) if kind == "zstd" else _pieces(file, kind):
            unpacked += len(piece)
            limits.check_expansion(where, span.length, unpacked)
            yield piece


@contextmanager
def unpacking(where: str) -> Iterator[None]:
    """Each decompressor has errors of its own, and some raise others on damaged input."""
    try:
        yield
    except ShardwrightError:
        raise
    except EOFError:
        raise SourceError(f"{where} is cut short. Get it again.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        cause = str(error)[:200] or type(error).__name__
        raise SourceError(f"{where} is damaged: {cause}. Get it again.") from None


def _pieces(file: BinaryIO, kind: str | None) -> Iterator[bytes]:
    reader: Any = file
    if kind == "gzip":
        from isal.igzip import IGzipFile

        reader = IGzipFile(fileobj=file, mode="rb")  # type: ignore[no-untyped-call]
    elif kind == "bz2":
        from bz2 import BZ2File

        reader = BZ2File(file)
    elif kind == "xz":
        from lzma import LZMAFile

        reader = LZMAFile(file)  # noqa: SIM115
    with closing(reader):
        while piece := reader.read(PIECE):
            yield piece


def _zstd_pieces(file: BinaryIO) -> Iterator[bytes]:
    """Frame by frame, since the library's own reader takes a cut file for a whole one."""
    from zstandard import ZstdDecompressor

    decompressor = ZstdDecompressor()
    frame, data = None, b""
    while data := data or file.read(_ZSTD_INPUT):
        frame = frame or decompressor.decompressobj()
        if piece := frame.decompress(data):
            yield piece
        frame, data = (None, frame.unused_data) if frame.eof else (frame, b"")
    if frame:
        raise EOFError


class _PieceReader(io.RawIOBase):
    def __init__(self, source: Generator[bytes, None, None]) -> None:
        self._pieces = source
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        return count

    def close(self) -> None:
        self._pieces.close()
        super().close()
