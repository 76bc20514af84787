"""Handing a split's units to an executor, except those already scanned."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial

import xxhash

from shardwright.engine.chunks import Chunk, finished_chunk
from shardwright.engine.executors import Executor, Task
from shardwright.engine.items import batches, wanted_items, without_payloads
from shardwright.engine.scan_worker import scan_batch, scan_unit
from shardwright.engine.split_config import Depth, SplitConfig, UnitSelection, digest
from shardwright.progress import Advance

_log = logging.getLogger("shardwright")


def scan_all(
    work: SplitConfig,
    picks: Sequence[UnitSelection],
    depth: Depth,
    executor: Executor,
    advance: Advance,
    *,
    by_unit: bool,
) -> list[Chunk]:
    """The chunks, in the order of their units whichever finished first."""
    order: list[str] = []
    chunks: dict[str, Chunk] = {}
    kept = 0

    def unfinished() -> Iterator[Task]:
        nonlocal kept
        for pick in picks:
            for chunk_id, task in _tasks(work, pick, depth):
                order.append(chunk_id)
                if chunk := finished_chunk(work, chunk_id):
                    chunks[chunk_id] = chunk
                    kept += chunk.examples
                    advance(1 if by_unit else chunk.examples)
                else:
                    yield task

    for chunk in executor.run(unfinished(), partial(advance, 0)):
        chunks[chunk.id] = chunk
        advance(1 if by_unit else chunk.examples)
    if kept and depth is Depth.ENCODE:
        _log.info("%s: resumed; %s examples were already encoded.", work.split, f"{kept:,}")
    if reused := sum(chunk.reused for chunk in chunks.values()):
        _log.info("%s: %s unchanged examples were not checked again.", work.split, f"{reused:,}")
    return [chunks[chunk_id] for chunk_id in order]


def _tasks(work: SplitConfig, pick: UnitSelection, depth: Depth) -> Iterator[tuple[str, Task]]:
    unit = pick.unit
    example = partial(unit.example, **pick.files) if unit.example and pick.files else unit.example
    identity = digest(depth.value, pick.identity())
    title = f"the unit {unit.name!r} of {work.split}"
    if not unit.sequential:
        yield identity, Task(title, partial(scan_unit, work, depth, identity, pick, example))
        return
    items = wanted_items(pick, work.split, shuffled=work.shuffled)
    if depth is Depth.LIST:
        items, example = without_payloads(items), None
    for number, batch in enumerate(batches(items, unit.name)):
        chunk_id = digest(identity, number, xxhash.xxh3_128_hexdigest(batch))
        run = partial(scan_batch, work, depth, chunk_id, unit.name, example, batch)
        yield chunk_id, Task(f"batch {number + 1} of {title}", run)
