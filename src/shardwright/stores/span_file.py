"""A span, as a file of its own."""

from typing import BinaryIO

from shardwright.stores import store_for
from shardwright.stores.ranges import open_ranges
from shardwright.stores.span import Span


def open_span(span: Span) -> BinaryIO:
    """Open a span as a seekable file that starts and ends where the span does."""
    file = store_for(span.location).open(span.location)

    def read(start: int, length: int) -> bytes:
        if start >= span.length:
            return b""
        file.seek(span.offset + start)
        return file.read(min(length, span.length - start))

    return open_ranges(read, lambda: span.length, buffer_size=1 << 16, on_close=file.close)
