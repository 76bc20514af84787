"""The worker's side of a scan: encoding one chunk and saving its checkpoint."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from shardwright.engine import checkpoints
from shardwright.engine.bucket_spill import write_sorted
from shardwright.engine.check_cache import CheckCache
from shardwright.engine.chunks import ROW, Chunk, index_location, spill_location
from shardwright.engine.encode import ChunkEncoder
from shardwright.engine.items import Item, list_items, selected_items, unpack
from shardwright.engine.spill import SpillWriter
from shardwright.engine.split_config import ScanMode, SplitConfig, UnitSelection, digest
from shardwright.features.columns import Columns
from shardwright.stores import store_for
from shardwright.stores.span import joining_reads, keeping_files_open


@dataclass(frozen=True)
class ChunkScan:
    """The scan of one chunk."""

    config: SplitConfig
    mode: ScanMode
    chunk_id: str
    unit_name: str
    #: The unit's function from an item to an example, if it has one.
    example: Callable[[Any], Any] | None

    def scan_unit(self, selection: UnitSelection) -> Chunk:
        """Scan a unit that the worker lists itself."""
        config, unit = self.config, selection.unit
        is_whole = selection.ranges is None and selection.limit is None
        encodes_all = is_whole and self.mode is ScanMode.ENCODE
        cache = CheckCache(config, unit.name) if unit.reusable and encodes_all else None
        with self._reading():
            items: Any = list_items(selection)
            if not (isinstance(items, Columns) and encodes_all and self.example is None):
                items = selected_items(selection, config.split, config.shuffled, listed=items)
            return self._scan(items, cache, watch_files=not unit.stamp)

    def scan_batch(self, batch: bytes) -> Chunk:
        """Scan one batch of a sequential unit, which the parent has read."""
        with self._reading():
            return self._scan(unpack(batch), None, watch_files=True)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with keeping_files_open(), joining_reads() if self.config.in_bucket else nullcontext():
            yield

    def _scan(
        self, items: Iterable[Item] | Columns, cache: CheckCache | None, *, watch_files: bool
    ) -> Chunk:
        """Encode the items and save the chunk's checkpoint.

        With `watch_files`, the checkpoint becomes invalid when a file that holds its spans changes.
        """
        config, writes_spill = self.config, self.mode is ScanMode.ENCODE
        location = spill_location(config.folder, self.chunk_id)
        store = store_for(location)
        with ExitStack() as stack:
            file = unsorted = None
            if writes_spill:
                file = stack.enter_context(store.writer(location, durable=False))
            if file and config.in_bucket:
                unsorted = stack.enter_context(tempfile.TemporaryFile(prefix="shardwright-"))
            spill = SpillWriter(unsorted or file, config.buffer_bytes)
            encoder = ChunkEncoder(config, self.mode, self.example, cache, spill)
            if isinstance(items, Columns):
                encoder.add_columns(items)
            else:
                encoder.add_items(items)
            spill.flush()
            if file and unsorted:
                write_sorted(file, unsorted, spill.index)
        if cache:
            cache.save()
        watched = sorted(encoder.span_files) if watch_files else []
        chunk = Chunk(
            id=self.chunk_id,
            unit=self.unit_name,
            examples=len(spill.index) // ROW.itemsize,
            num_bytes=spill.total("size"),
            reused=cache.hits if cache else 0,
            dropped=encoder.dropped,
            content=digest(spill.total("crc"), [store_for(file).stat(file) for file in watched]),
        )
        header = {
            "chunk": chunk,
            "notes": encoder.notes,
            "histograms": encoder.histograms.packed(),
            "assets": encoder.assets,
        }
        outputs = [location, *watched, *(f"{config.staged}/{name}" for name in encoder.assets)]
        index = index_location(config.folder, self.chunk_id)
        checkpoints.save(index, header, bytes(spill.index), outputs if writes_spill else ())
        return chunk
