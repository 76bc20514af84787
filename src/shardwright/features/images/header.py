"""Reads an image's size and kind, in any format, without decoding its pixels."""

import struct
from functools import partial
from typing import NamedTuple

from shardwright.features.images import jpeg, png_chunks
from shardwright.features.images.base import Header, Read
from shardwright.features.images.orientation import turn_size
from shardwright.features.media.content import Content, opened, read_at
from shardwright.stores.span import Span


class Geometry(NamedTuple):
    """An image's size as it is stored, and the EXIF orientation that `Image` applies to it."""

    height: int
    width: int
    orientation: int

    @property
    def upright_size(self) -> tuple[int, int]:
        """The height and the width once it is turned."""
        return turn_size(*self)


def geometry(content: Content) -> Geometry:
    """Read the size and the orientation of an image in a Span or bytes, or raise SetAside.

    The module `orientation` turns boxes, points and masks to match.
    """
    header = header_of(content)
    return Geometry(header.height, header.width, header.orientation)


def header_of(content: Content, *, verify: bool = False) -> Header:
    """Read the header of an image in any format, or raise SetAside with the reason."""
    if isinstance(content, Span):
        header = read_header(content.read, content.length, verify=verify)
    else:
        header = read_header(partial(read_at, content), len(content), verify=verify)
    if header:
        return header
    from shardwright.features.images import other_formats

    with opened(content) as file:
        return other_formats.read_header(file)


def read_header(read: Read, size: int, *, verify: bool = False) -> Header | None:
    """Read the header of a JPEG or a PNG. Gives None for a damaged one, or another format.

    A PNG is read whole, since its metadata may follow its pixels. With `verify`, one that fails
    its checksums raises SetAside.
    """
    start = read(0, jpeg.WINDOW)
    try:
        if start.startswith(jpeg.START):
            return jpeg.read_header(read, size, start)
        if start.startswith(png_chunks.SIGNATURE):
            data = start if size == len(start) else read(0, size)
            return png_chunks.read_header(data, verify=verify)
    except (struct.error, LookupError):
        pass
    return None
