"""A file's content, as bytes in memory or as a span of a stored file."""

import io
import os
from collections.abc import Callable
from functools import lru_cache
from typing import Any, BinaryIO, TypeVar

from shardwright.errors import NotFoundError, SetAside, brief
from shardwright.stores import store_for
from shardwright.stores.span import Span
from shardwright.stores.span_file import open_span

Content = Span | bytes
T = TypeVar("T")


class UnreadableError(Exception):
    """The bytes are not what they should be. A build sets them aside; a reader reports damage."""


def size_of(content: Content) -> int:
    """Count the bytes, without reading them."""
    return content.length if isinstance(content, Span) else len(content)


def read_at(content: Content, start: int, length: int) -> bytes:
    """Read up to `length` bytes from `start`."""
    if isinstance(content, Span):
        return content.read(start, length)
    return content[start : start + length]


def read_all(content: Content) -> bytes:
    """Read all the bytes into memory."""
    return content.read() if isinstance(content, Span) else content


def opened(content: Content) -> BinaryIO:
    """Open the content as a seekable file."""
    return open_span(content) if isinstance(content, Span) else io.BytesIO(content)


def file_bytes(value: Any) -> Content | None:
    """Give the content of bytes, a span, a path or an open file, and None for anything else."""
    if isinstance(value, Content):
        return value
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, str | os.PathLike):
        try:
            return Span.of(value)
        except NotFoundError:
            raise SetAside(f"there is no file {brief(os.path.basename(value))}") from None
    return bytes(value.read()) if hasattr(value, "read") else None


def examined(examine: Callable[[Content], T], content: Content) -> T:
    """Call `examine(content)` through a cache, since many clips in a row share a file."""
    if not isinstance(content, Span):
        return examine(content)
    result: T = _remembered(examine, content, store_for(content.location).stat(content.location))
    return result


@lru_cache(maxsize=8)
def _remembered(examine: Callable[[Content], Any], span: Span, revision: object) -> Any:
    return examine(span)
