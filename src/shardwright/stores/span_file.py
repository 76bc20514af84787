"""A span, as a file of its own."""

import io
from typing import Any, BinaryIO

from shardwright.stores import store_for
from shardwright.stores.span import Span


def open_span(span: Span) -> BinaryIO:
    file = store_for(span.location).open(span.location)
    return io.BufferedReader(_SpanReader(file, span), 1 << 16)


class _SpanReader(io.RawIOBase):
    def __init__(self, file: BinaryIO, span: Span) -> None:
        self._file = file
        self._span = span
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max((0, self._position, self._span.length)[whence] + offset, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        _, offset, length = self._span
        wanted = min(len(buffer), length - self._position)
        if wanted <= 0:
            return 0
        if self._file.tell() != offset + self._position:
            self._file.seek(offset + self._position)
        data = self._file.read(wanted)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
