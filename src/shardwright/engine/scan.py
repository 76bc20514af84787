"""The parent's side of a scan: sending a split's unfinished chunks to an executor."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial

import xxhash

from shardwright.engine.chunks import Chunk, finished_chunk
from shardwright.engine.executors import Executor, Task
from shardwright.engine.items import batches, selected_items, without_payloads
from shardwright.engine.scan_worker import ChunkScan
from shardwright.engine.split_config import ScanMode, SplitConfig, UnitSelection, digest
from shardwright.progress import Advance

_log = logging.getLogger("shardwright")


def scan_all(
    config: SplitConfig,
    selections: Sequence[UnitSelection],
    mode: ScanMode,
    executor: Executor,
    advance: Advance,
    *,
    by_unit: bool,
) -> list[Chunk]:
    """Scan the units, and give their chunks in the units' order.

    Progress is counted in units if `by_unit`, and otherwise in examples.
    """
    order: list[str] = []
    chunks: dict[str, Chunk] = {}
    kept = 0

    def unfinished() -> Iterator[Task]:
        nonlocal kept
        for selection in selections:
            for chunk_id, task in _tasks(config, selection, mode):
                order.append(chunk_id)
                if chunk := finished_chunk(config, chunk_id):
                    chunks[chunk_id] = chunk
                    kept += chunk.examples
                    advance(1 if by_unit else chunk.examples)
                else:
                    yield task

    for chunk in executor.run(unfinished(), partial(advance, 0)):
        chunks[chunk.id] = chunk
        advance(1 if by_unit else chunk.examples)
    if kept and mode is ScanMode.ENCODE:
        _log.info("%s: resumed; %s examples were already encoded.", config.split, f"{kept:,}")
    if reused := sum(chunk.reused for chunk in chunks.values()):
        _log.info("%s: %s unchanged examples were not checked again.", config.split, f"{reused:,}")
    return [chunks[chunk_id] for chunk_id in order]


def _tasks(
    config: SplitConfig, selection: UnitSelection, mode: ScanMode
) -> Iterator[tuple[str, Task]]:
    """Yield each chunk's id and task. A sequential unit is read here, and sent in batches."""
    unit, files = selection.unit, selection.files
    example = partial(unit.example, **files) if unit.example and files else unit.example
    identity = digest(mode.value, selection.identity())
    title = f"the unit {unit.name!r} of {config.split}"
    if not unit.sequential:
        scan = ChunkScan(config, mode, identity, unit.name, example)
        yield identity, Task(title, partial(scan.scan_unit, selection))
        return
    items = selected_items(selection, config.split, config.shuffled)
    if mode is ScanMode.LIST:
        items, example = without_payloads(items), None
    for number, batch in enumerate(batches(items, unit.name)):
        chunk_id = digest(identity, number, xxhash.xxh3_128_hexdigest(batch))
        scan = ChunkScan(config, mode, chunk_id, unit.name, example)
        yield chunk_id, Task(f"batch {number + 1} of {title}", partial(scan.scan_batch, batch))
