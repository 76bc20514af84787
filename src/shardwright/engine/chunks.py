"""A chunk is one scanned unit, or one batch of a sequential unit: a spill file and an index."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.engine import checkpoints
from shardwright.engine.split_config import SplitConfig
from shardwright.errors import DamagedError
from shardwright.formats.documents import Json
from shardwright.stores import store_for

#: `size` is the record's; `offset`, `length` and `crc` are those of its entry in the spill, whose
#: first `inline` bytes are the record, unless that is 0.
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
    """Hashes nearly always differ in their first half, and numbers sort much faster than bytes."""
    halves = np.ascontiguousarray(rows["rank"]).view(">u8")[::2].astype(np.uint64)
    order = np.argsort(halves)
    return order if np.diff(halves[order]).all() else np.argsort(rows["rank"], kind="stable")


class Chunk(NamedTuple):
    id: str
    unit: str
    examples: int
    num_bytes: int
    #: How many examples were taken from an earlier version's checks.
    reused: int
    #: The ranks, in hex, of listed items that then gave no example.
    lost: list[str]
    #: Differs if scanning it again gave other entries, or found its spans' files changed.
    content: str


class LostWorkError(DamagedError):
    """A work file is gone or damaged. Its checkpoint has been dropped, so a retry redoes it."""


def spill_location(folder: str, chunk_id: str) -> str:
    return f"{folder}/chunks/{chunk_id}.spill"


def index_location(folder: str, chunk_id: str) -> str:
    return f"{folder}/chunks/{chunk_id}.index"


def finished_chunk(work: SplitConfig, chunk_id: str) -> Chunk | None:
    found = checkpoints.load(index_location(work.folder, chunk_id))
    return Chunk(*found[0]["chunk"]) if found else None


def read_chunk(work: SplitConfig, chunk: Chunk) -> tuple[Json, Rows]:
    found = checkpoints.load(index_location(work.folder, chunk.id), check_files=False)
    if found is None:
        raise forget(work.folder, chunk.id)
    return found[0], np.frombuffer(found[1], ROW)


def discard(folder: str, chunk_id: str) -> None:
    store_for(folder).delete(index_location(folder, chunk_id))
    store_for(folder).delete(spill_location(folder, chunk_id))


def forget(folder: str, chunk_id: str) -> LostWorkError:
    discard(folder, chunk_id)
    return LostWorkError(
        f"Work files in {folder} keep getting damaged or removed. Check the disk and run again."
    )
