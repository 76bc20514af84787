"""The worker's side of a scan: encoding one chunk and saving its checkpoint."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from shardwright.engine import checkpoints
from shardwright.engine.check_cache import CheckCache
from shardwright.engine.chunks import ROW, Chunk, index_location, spill_location
from shardwright.engine.encode import ChunkEncoder
from shardwright.engine.items import Item, list_items, selected_items, unpack
from shardwright.engine.spill import SpillWriter
from shardwright.engine.split_config import ScanMode, SplitConfig, UnitSelection, digest
from shardwright.features.columns import Columns
from shardwright.stores import store_for
from shardwright.stores.span import keeping_files_open


def scan_unit(
    config: SplitConfig, mode: ScanMode, chunk_id: str, selection: UnitSelection, example: Any
) -> Chunk:
    """Scan a unit that the worker lists itself."""
    unit = selection.unit
    is_whole = mode is ScanMode.ENCODE and selection.ranges is None and selection.limit is None
    cache = CheckCache(config, unit.name) if unit.reusable and is_whole else None
    with keeping_files_open():
        items: Any = list_items(selection)
        if not (isinstance(items, Columns) and is_whole and example is None):
            items = selected_items(selection, config.split, shuffled=config.shuffled, listed=items)
        return _scan(config, mode, chunk_id, unit.name, example, items, cache, not unit.stamp)


def scan_batch(
    config: SplitConfig, mode: ScanMode, chunk_id: str, unit: str, example: Any, batch: bytes
) -> Chunk:
    """Scan one batch of a sequential unit, which the parent has read."""
    with keeping_files_open():
        return _scan(config, mode, chunk_id, unit, example, unpack(batch))


def _scan(
    config: SplitConfig,
    mode: ScanMode,
    chunk_id: str,
    unit: str,
    example: Any,
    items: Iterable[Item] | Columns,
    cache: CheckCache | None = None,
    watch_files: bool = True,
) -> Chunk:
    """Encode the items and save the chunk's checkpoint.

    With `watch_files`, the checkpoint becomes invalid when a file that holds its spans changes.
    """
    location = spill_location(config.folder, chunk_id)
    writes_spill = mode is ScanMode.ENCODE
    with (
        store_for(location).writer(location, durable=False)
        if writes_spill
        else nullcontext() as file
    ):
        spill = SpillWriter(file, config.buffer_bytes)
        encoder = ChunkEncoder(config, mode, example, cache, spill)
        if isinstance(items, Columns):
            encoder.add_columns(items)
        else:
            encoder.add_items(items)
        spill.flush()
    if cache:
        cache.save()
    watched = sorted(encoder.span_files) if watch_files else []
    content = digest(spill.total("crc"), [store_for(file).stat(file) for file in watched])
    examples, reused = len(spill.index) // ROW.itemsize, cache.hits if cache else 0
    chunk = Chunk(chunk_id, unit, examples, spill.total("size"), reused, encoder.dropped, content)
    header = {
        "chunk": chunk,
        "notes": encoder.notes,
        "histograms": encoder.histograms.packed(),
        "assets": encoder.assets,
    }
    outputs = [location, *watched, *(f"{config.staged}/{name}" for name in encoder.assets)]
    index = index_location(config.folder, chunk_id)
    checkpoints.save(index, header, bytes(spill.index), outputs if writes_spill else ())
    return chunk
