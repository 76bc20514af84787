"""Spills in a bucket, where each read is a request.

Every shard needs a part of every spill. To keep those parts few and large, each spill is one sorted
run, and one task writes several neighbouring shards from a copy of their parts on its own disk.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

import numpy as np

from shardwright.engine.chunks import ROW, Chunk, rank_order, spill_location
from shardwright.engine.write_worker import ShardPlan, chunk_list_location, plan_groups, write_shard
from shardwright.errors import NotFoundError
from shardwright.progress import Advance
from shardwright.stores import store_for
from shardwright.stores.hashing import FileRecord
from shardwright.stores.joined_reads import largest_request
from shardwright.stores.transfer import in_parallel

_EXAMPLES_PER_REQUEST = 100
#: What one task keeps on its worker's disk, unless a single shard is larger.
_MOST_TASK_BYTES = 4 << 30
_PIECE = 1 << 20


def write_sorted(file: BinaryIO, unsorted: BinaryIO, index: bytearray) -> None:
    """Copy a local spill into `file` as one run, and change the offsets in its index to match."""
    unsorted.flush()
    rows, piece = np.frombuffer(index, ROW), bytearray()
    order = rank_order(rows)
    lengths = rows["length"][order]
    for offset, length in zip(rows["offset"][order].tolist(), lengths.tolist(), strict=True):
        unsorted.seek(offset)
        piece += unsorted.read(length)
        if len(piece) >= _PIECE:
            file.write(piece)
            piece.clear()
    file.write(piece)
    rows["offset"][order] = np.cumsum(lengths, dtype=np.uint64) - lengths


def groups_of(shards: Sequence[ShardPlan], chunks: Sequence[Chunk]) -> Iterator[list[ShardPlan]]:
    """Cut shards into as many groups of neighbours as keep the reads of spills large."""
    examples, size = sum(c.examples for c in chunks), sum(c.num_bytes for c in chunks)
    tasks = max(examples / (_EXAMPLES_PER_REQUEST * len(chunks)), size / _MOST_TASK_BYTES, 1)
    groups: dict[int, list[ShardPlan]] = {}
    for shard in shards:
        groups.setdefault(shard.index // max(int(shard.count / tasks), 1), []).append(shard)
    return iter(groups.values())


def write_group(shards: Sequence[ShardPlan]) -> list[tuple[ShardPlan, dict[str, FileRecord]]]:
    """Write neighbouring shards, reading one range of each spill for all of them."""
    config = shards[0].config
    store = store_for(config.folder)
    chunk_ids = store.read(chunk_list_location(config)).decode().split()
    starts = np.full(len(chunk_ids), np.iinfo(np.uint64).max, np.uint64)
    stops = np.zeros(len(chunk_ids), np.uint64)
    for shard in shards:
        with store.open(shard.location("plan")) as plan:
            for rows in plan_groups(plan, shard):
                np.minimum.at(starts, rows["chunk"], rows["offset"])
                np.maximum.at(stops, rows["chunk"], rows["offset"] + rows["length"])
    step = largest_request()
    ranges = [
        (chunk_id, offset, min(step, stop - offset))
        for chunk_id, start, stop in zip(chunk_ids, starts.tolist(), stops.tolist(), strict=True)
        for offset in range(start, stop, step)
    ]
    with tempfile.TemporaryDirectory(prefix="shardwright-") as folder:

        def fetch(part: tuple[str, int, int], advance: Advance) -> None:
            chunk_id, offset, length = part
            copy = spill_location(folder, chunk_id)
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            # The copy is sparse, so entries keep their offsets. A lost one fails its CRC later.
            with open(os.open(copy, os.O_WRONLY | os.O_CREAT), "wb") as file:
                file.seek(offset)
                with suppress(NotFoundError):
                    file.write(store.read(spill_location(config.folder, chunk_id), offset, length))

        in_parallel(fetch, ranges, lambda amount: None)
        return [write_shard(shard, folder) for shard in shards]
