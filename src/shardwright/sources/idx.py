"""IDX, the array format of MNIST and its relatives."""

import math
import struct

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import SourceError
from shardwright.sources.archives import open_decompressed


def read_idx(location: str, item_shape: tuple[int, ...] = ()) -> NDArray[np.uint8]:
    """Read all items of an IDX file of bytes, which may be compressed."""
    header = struct.Struct(f">{len(item_shape) + 2}I")
    with open_decompressed(location) as file:
        magic, count, *shape = header.unpack(file.read(header.size).ljust(header.size, b"\xff"))
        if magic != 0x801 + len(item_shape) or tuple(shape) != item_shape:
            raise SourceError(
                f"{location} is not an IDX file of items with shape {item_shape}. "
                "Check that it is the right file."
            )
        size, data = count * math.prod(item_shape), bytearray()
        while len(data) <= size and (piece := file.read(1 << 20)):
            data += piece
    if len(data) != size:
        raise SourceError(
            f"{location} states {count:,} items, and holds "
            f"{'fewer' if len(data) < size else 'more'}. Get it again."
        )
    return np.frombuffer(data, np.uint8).reshape(count, *item_shape)
