"""Recognise compressed files by their content, and read them."""

import bz2
import io
import lzma
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, BinaryIO

from isal import igzip

from shardwright.errors import ShardwrightError, SourceError
from shardwright.sources.archives import limits, tar
from shardwright.stores.span import Span
from shardwright.stores.span_file import open_span

_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<zip>PK\x03\x04|PK\x05\x06)"
)
_BUFFER = 1 << 18
_BLOCK = 2 << 20


def _open_zstd(file: BinaryIO) -> Any:
    import pyarrow  # Unlike the zstandard package, it notices a file that is cut short.

    return pyarrow.CompressedInputStream(file, "zstd")


_OPENERS: dict[str | None, Callable[..., Any]] = {
    "gzip": igzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zstd": _open_zstd,
}


def kind_of(head: bytes) -> str | None:
    """Tell a file's kind from its first 512 bytes: tar, gzip, bz2, xz, zstd, zip or None."""
    if head == tar.END or tar.is_header(head):
        return "tar"
    match = _MAGIC.match(head)
    return match.lastgroup if match else None


def describe(span: Span) -> str:
    """Name a file, or an archive inside one, for a message."""
    inner = f"the archive at byte {span.offset:,} of " if span.offset else ""
    return inner + span.location


def open_decompressed(location: str | Span) -> BinaryIO:
    """Open the content of a gzip, bz2, xz or zstd file, or any other file as it is."""
    span = location if isinstance(location, Span) else Span.of(location)
    opener = _OPENERS.get(kind_of(span.read(0, tar.BLOCK)))
    return io.BufferedReader(_CheckedReader(span, opener), _BUFFER) if opener else open_span(span)


@contextmanager
def wrap_unpack_errors(where: str) -> Iterator[None]:
    """Turn the many kinds of error that decompressors raise on bad input into a SourceError."""
    try:
        yield
    except EOFError:
        raise SourceError(f"{where} is cut short. Get it again.") from None
    except Exception as error:
        if isinstance(error, ShardwrightError) or (isinstance(error, OSError) and error.errno):
            raise
        raise tar.damaged(where, str(error)[:200] or type(error).__name__) from None


class _CheckedReader(io.RawIOBase):
    """Decompresses a span, within the limit on expansion and with our own errors.

    A large one is decompressed a block ahead, on a thread that does nothing else.
    """

    def __init__(self, span: Span, opener: Callable[[BinaryIO], Any]) -> None:
        self._where, self._packed, self._unpacked = describe(span), span.length, 0
        self._file = open_span(span)
        self._content = opener(self._file)
        self._block = io.BytesIO()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="shardwright-unpacking")
        self._ahead: Future[bytes] | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with wrap_unpack_errors(self._where):
            if self._unpacked < _BLOCK:
                count: int = self._content.readinto(memoryview(buffer)[:_BUFFER])
            else:
                count = self._block.readinto(buffer) or self._next_block().readinto(buffer)
        self._unpacked += count
        limits.check_expansion(self._where, self._packed, self._unpacked)
        return count

    def _next_block(self) -> io.BytesIO:
        self._block = io.BytesIO(
            self._ahead.result() if self._ahead else self._content.read(_BLOCK)
        )
        self._ahead = self._thread.submit(self._content.read, _BLOCK)
        return self._block

    def close(self) -> None:
        # Nothing is waited for, since the collector may call this on any thread.
        self._thread.shutdown(wait=False)
        if self._ahead:
            self._ahead.add_done_callback(lambda _: self._file.close())
        else:
            self._file.close()
        super().close()
