"""Chunks: the spill file and index of one scanned unit, or one batch of a sequential unit."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.engine import checkpoints
from shardwright.engine.split_config import SplitConfig
from shardwright.errors import DamagedError
from shardwright.formats.documents import Json
from shardwright.stores import store_for

#: A row of the index. `offset`, `length` and `crc` describe the example's entry in the spill.
#: `size` is the record's size. `inline` is the same, or 0 if the entry holds a recipe.
ROW = np.dtype(
    [
        ("rank", "S16"),
        ("offset", "<u8"),
        ("length", "<u4"),
        ("crc", "<u4"),
        ("size", "<u4"),
        ("inline", "<u4"),
        ("chunk", "<u4"),
    ]
)
Rows = NDArray[Any]


def rank_order(rows: Rows) -> NDArray[np.intp]:
    """Give the permutation that sorts rows by rank.

    Sorting the first 8 bytes as numbers is much faster, and is enough unless two are equal.
    """
    halves = np.ascontiguousarray(rows["rank"]).view(">u8")[::2].astype(np.uint64)
    order = np.argsort(halves)
    return order if np.diff(halves[order]).all() else np.argsort(rows["rank"], kind="stable")


class Chunk(NamedTuple):
    """What a scan reports about one chunk."""

    id: str
    unit: str
    examples: int
    num_bytes: int
    #: How many examples were taken from an earlier version's checks.
    reused: int
    #: The ranks, in hex, of items that were listed, but then set aside or skipped.
    dropped: list[str]
    #: A hash of its entries, and of the sizes and times of the files that hold its spans.
    content: str


class LostWorkError(DamagedError):
    """A work file is gone or damaged. Its checkpoint has been dropped, so a retry redoes it."""


def spill_location(folder: str, chunk_id: str) -> str:
    """Locate a chunk's spill file."""
    return f"{folder}/chunks/{chunk_id}.spill"


def index_location(folder: str, chunk_id: str) -> str:
    """Locate a chunk's checkpoint, whose body is its index."""
    return f"{folder}/chunks/{chunk_id}.index"


def finished_chunk(config: SplitConfig, chunk_id: str) -> Chunk | None:
    """Give a chunk that an earlier run scanned, if its checkpoint is valid."""
    found = checkpoints.load(index_location(config.folder, chunk_id))
    return Chunk(*found[0]["chunk"]) if found else None


def read_chunk(config: SplitConfig, chunk: Chunk) -> tuple[Json, Rows]:
    """Read a chunk's checkpoint: its header and its index rows."""
    found = checkpoints.load(index_location(config.folder, chunk.id), check_files=False)
    if found is None:
        raise discard_damaged(config.folder, chunk.id)
    return found[0], np.frombuffer(found[1], ROW)


def discard(folder: str, chunk_id: str) -> None:
    """Delete a chunk's files."""
    store_for(folder).delete(index_location(folder, chunk_id))
    store_for(folder).delete(spill_location(folder, chunk_id))


def discard_damaged(folder: str, chunk_id: str) -> LostWorkError:
    """Delete a damaged chunk, and give the error that has it scanned again."""
    discard(folder, chunk_id)
    return LostWorkError(
        f"Work files in {folder} keep getting damaged or removed. Check the disk and run again."
    )


def rank_bytes(rank: np.bytes_) -> bytes:
    """Give a row's rank with the trailing zeros that NumPy strips."""
    return bytes(rank).ljust(16, b"\0")
