"""The index beside a TFRecord shard: where each record starts, and where the last one ends.

Eight bytes of magic, whose last is the format version, then little-endian 64-bit offsets.
"""

import numpy as np
from numpy.typing import NDArray

MAGIC = b"SWOFFS\x00\x01"
DTYPE = "<u8"
ENTRY_SIZE = 8


def position(number: int) -> int:
    """Find where in the index the start of record `number` is."""
    return len(MAGIC) + ENTRY_SIZE * number


def parse(data: bytes, records: int) -> NDArray[np.int64] | None:
    """Read the offsets. Gives None unless it is a sound index of that many records."""
    if not data.startswith(MAGIC) or len(data) != position(records + 1):
        return None
    starts = np.frombuffer(data, DTYPE, offset=len(MAGIC)).astype(np.int64)
    return starts if starts[0] == 0 and (starts[1:] > starts[:-1]).all() else None
