"""Scanning one chunk in a worker, and its checkpoint."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from shardwright.engine import checkpoints
from shardwright.engine.chunks import ROW, Chunk, index_location, spill_location
from shardwright.engine.entries import EntryMaker
from shardwright.engine.items import Item, listing, unpack, wanted_items
from shardwright.engine.memo import Memo
from shardwright.engine.spill import SpillWriter
from shardwright.engine.split_config import Depth, SplitConfig, UnitSelection, digest
from shardwright.features.columns import Columns
from shardwright.stores import store_for
from shardwright.stores.span import keeping_files_open


def scan_unit(
    work: SplitConfig, depth: Depth, chunk_id: str, pick: UnitSelection, example: Any
) -> Chunk:
    unit = pick.unit
    is_whole = depth is Depth.ENCODE and pick.ranges is None and pick.limit is None
    memo = Memo(work, unit.name) if unit.reusable and is_whole else None
    with keeping_files_open():
        items: Any = listing(pick)
        if not (isinstance(items, Columns) and is_whole and example is None):
            items = wanted_items(pick, work.split, shuffled=work.shuffled, listed=items)
        return _scan(work, depth, chunk_id, unit.name, example, items, memo, not unit.stamp)


def scan_batch(
    work: SplitConfig, depth: Depth, chunk_id: str, unit: str, example: Any, batch: bytes
) -> Chunk:
    with keeping_files_open():
        return _scan(work, depth, chunk_id, unit, example, unpack(batch))


def _scan(
    work: SplitConfig,
    depth: Depth,
    chunk_id: str,
    unit: str,
    example: Any,
    items: Iterable[Item] | Columns,
    memo: Memo | None = None,
    watch_files: bool = True,
) -> Chunk:
    """With `watch_files`, the checkpoint lapses when a file that its spans are in changes."""
    location = spill_location(work.folder, chunk_id)
    stores = depth is Depth.ENCODE
    with store_for(location).writer(location, durable=False) if stores else nullcontext() as file:
        spill = SpillWriter(file, work.buffer_bytes)
        maker = EntryMaker(work, depth, example, memo, spill)
        if isinstance(items, Columns):
            maker.add_columns(items)
        else:
            maker.add_items(items)
        spill.flush()
    if memo:
        memo.save()
    watched = sorted(maker.span_files) if watch_files else []
    content = digest(spill.total("crc"), [store_for(file).stat(file) for file in watched])
    examples, reused = len(spill.index) // ROW.itemsize, memo.hits if memo else 0
    chunk = Chunk(chunk_id, unit, examples, spill.total("size"), reused, maker.lost, content)
    facts = {
        "chunk": chunk,
        "notes": maker.notes,
        "histograms": maker.histograms.packed(),
        "assets": maker.assets,
    }
    made = [location, *watched, *(f"{work.staged}/{name}" for name in maker.assets)]
    index = index_location(work.folder, chunk_id)
    checkpoints.save(index, facts, bytes(spill.index), made if stores else ())
    return chunk
