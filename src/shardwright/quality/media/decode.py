"""The pass itself: finds what has no stored measures yet, and shares it among workers."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.engine.budget import Budget
from shardwright.engine.executors import Task, numbered
from shardwright.engine.executors.pool import LocalPool
from shardwright.errors import DamagedError
from shardwright.features.encoder import content_paths
from shardwright.progress import Advance, Progress
from shardwright.quality.media import store
from shardwright.quality.media.decode_worker import (
    BYTES_PER_BATCH,
    ROWS_PER_BATCH,
    SMALL_RECORD,
    Batch,
    measure,
    measure_part,
    weight,
)
from shardwright.quality.media.kinds import Medium, media_of
from shardwright.quality.media.measures import Measures, field_of, row_type
from shardwright.quality.media.store import RowFile
from shardwright.quality.profile import Profile
from shardwright.quality.shard_parts import parts_of
from shardwright.quality.summary import Summaries
from shardwright.stores.cluster import cluster_for

_ROWS_PER_TASK, _BYTES_PER_TASK = 1 << 14, 16 << 20
#: Less is decoded in threads, sooner than processes would start.
_BYTES_WORTH_PROCESSES = 16 << 20
#: While a picture is measured, with its copies.
_BYTES_PER_PIXEL = 16


class _Work(NamedTuple):
    """The examples of a version, and what is known of them."""

    profile: Profile
    hashes: NDArray[Any]
    #: Each example's place in `earlier`, or -1 if it has yet to be measured.
    places: NDArray[Any]
    earlier: RowFile


def measure_media(
    profile: Profile, summaries: Summaries, budget: Budget, progress: Progress
) -> Measures | None:
    """Measure every picture, sound and video of a version. Gives None if it has none."""
    if not (media := media_of(profile.version.features)):
        return None
    # The content's hash outlasts a change of label, but need not cover all media.
    content = content_paths(profile.slots, profile.version.info.supervised_keys)
    column = "content_hash" if content >= {medium.path for medium in media} else "record_hash"
    dtype, location = row_type(media), store.location_for(profile)
    identity = repr([column, *((medium.kind, medium.slot.leaf.to_json()) for medium in media)])
    earlier = store.load(location, dtype, identity) if location else None
    known = _joined(_reusable(block, media) for block in (earlier.blocks() if earlier else ()))
    hashes = _joined(
        table[column].to_numpy()
        for split in profile.sizes
        for _, table in profile.batches(split, [column])
    )
    if earlier and np.array_equal(known, hashes):
        return Measures(media, profile.sizes, earlier)
    places, rows = _places(hashes, known), RowFile(dtype)
    work = _Work(profile, hashes, places, earlier or RowFile(dtype))
    with progress("Decoding media", int((places < 0).sum()), "examples") as advance:
        for measured in _measured(work, media, summaries, budget, advance):
            rows.append(measured)
    if location:
        # A slice or a build's draft may hold only some of the examples, so the others' rows stay.
        is_part = not profile.version.folder.endswith(profile.version.reference.path)
        others = _other_rows(earlier, hashes) if earlier and is_part else ()
        store.save(location, dtype, chain(rows.blocks(), others), identity)
    return Measures(media, profile.sizes, rows)


def _other_rows(rows: RowFile, hashes: NDArray[np.uint64]) -> Iterator[NDArray[Any]]:
    stored = _joined(block["hash"].copy() for block in rows.blocks())
    is_other, first = ~np.isin(stored, hashes), 0
    for block in rows.blocks():
        yield block[is_other[first : first + len(block)]]
        first += len(block)


def _reusable(rows: NDArray[Any], media: Sequence[Medium]) -> NDArray[np.uint64]:
    """Give the hashes, but 0 for what did not decode: a side file may have been restored since."""
    timed = [rows[field_of(medium)] for medium in media if medium.kind in ("sound", "video")]
    return np.where(np.any([each["undecodable"] for each in timed], 0), np.uint64(0), rows["hash"])


def _joined(hashes: Iterable[NDArray[Any]]) -> NDArray[np.uint64]:
    return np.concatenate([np.empty(0, np.uint64), *hashes])


def _places(hashes: NDArray[np.uint64], known: NDArray[np.uint64]) -> NDArray[Any]:
    """Give the place of each hash among the known ones, or -1."""
    if not len(known):
        return np.full(len(hashes), -1)
    order = np.argsort(known)
    places = order[np.minimum(np.searchsorted(known, hashes, sorter=order), len(known) - 1)]
    return np.where(known[places] == hashes, places, -1)


def _measured(
    work: _Work, media: Sequence[Medium], summaries: Summaries, budget: Budget, advance: Advance
) -> Iterator[NDArray[Any]]:
    """Yield all rows in order, from a cluster's workers, from local ones, or from threads."""
    version = work.profile.version
    if cluster := cluster_for(version.folder):
        on_cluster = partial(cluster.map, "decoding media", advance=advance)
        yield from _in_parts(work, _ROWS_PER_TASK, on_cluster, advance)
        return
    features = [feature for split in summaries.values() for feature in split.features.values()]
    record = max(split.record_bytes.max if split.examples else 0 for split in summaries.values())
    sides = [[f.numbers.get(side) for side in ("height", "width")] for f in features]
    pixels = max((h.max * w.max for h, w in sides if h and w and h.count), default=0)
    each = 4 * max(record, BYTES_PER_BATCH) + _BYTES_PER_PIXEL * pixels
    workers = budget.workers_holding(int(each))
    mean = sum(split.num_bytes for split in version.info.splits.values()) / max(len(work.places), 1)
    # Recordings are decoded in long calls that release Python's lock, so threads serve them well.
    has_recordings = any(medium.kind in ("sound", "video") for medium in media)
    is_indexed = version.info.file_format == "tfrecord" and not version.is_from_tfds
    is_much = mean * (work.places < 0).sum() > _BYTES_WORTH_PROCESSES
    if workers > 1 and is_much and is_indexed and not has_recordings:
        rows = int(np.clip(_BYTES_PER_TASK / mean, 1, _ROWS_PER_TASK))
        yield from _in_parts(work, rows, partial(_in_processes, workers, advance), advance)
    else:
        threads = workers if record >= SMALL_RECORD or has_recordings else 1
        yield from _in_threads(_batches(work), media, threads, advance)


def _batches(work: _Work) -> Iterator[Batch]:
    """Go through the shards, and read only those that have something new."""
    profile, hashes, places, earlier = work
    version, first = profile.version, 0

    def batch(start: int, stop: int, records: dict[int, bytes]) -> Batch:
        rows, old = np.zeros(stop - start, earlier.dtype), places[start:stop]
        rows[old >= 0] = earlier.take(old[old >= 0])
        rows["hash"] = hashes[start:stop]
        return Batch(rows, records)

    for split, info in version.info.splits.items():
        for shard, length in zip(version.info.shard_names(split), info.shard_lengths, strict=True):
            end, stream = first + length, version.records(shard)
            is_new = (places[first:end] < 0).tolist()
            needs_reading, start, size, records = any(is_new), first, 0, {}
            for place, wanted in enumerate(is_new, first):
                if (record := next(stream, None) if needs_reading else b"") is None:
                    raise DamagedError(f"{version.folder}/{shard} lacks records. Restore it.")
                if wanted:
                    records[place - start] = record
                    size += weight(record)
                if size >= BYTES_PER_BATCH or place + 1 in (end, start + ROWS_PER_BATCH):
                    yield batch(start, place + 1, records)
                    start, size, records = place + 1, 0, {}
            first = end


def _in_parts(
    work: _Work,
    most: int,
    run: Callable[[Iterable[Callable[[], Any]]], Generator[Any, None, None]],
    advance: Advance,
) -> Iterator[NDArray[Any]]:
    """Yield the rows in order. The workers read and measure the parts that have something new."""
    profile, hashes, places, earlier = work
    version, parts, first = profile.version, [], 0
    for split, size in profile.sizes.items():
        for part in parts_of(version, split, most):
            parts.append((part, slice(first + part.first, first + part.first + part.piece.size)))
        first += size
    calls = (
        partial(measure_part, version.folder, part, places[at] < 0)
        for part, at in parts
        if (places[at] < 0).any()
    )
    with closing(run(calls)) as measured:
        for _, at in parts:
            rows, old = np.zeros(len(places[at]), earlier.dtype), places[at]
            rows[old >= 0] = earlier.take(old[old >= 0])
            if new := int((old < 0).sum()):
                rows[old < 0] = next(measured)
            rows["hash"] = hashes[at]
            advance(new)
            yield rows


def _in_processes(
    workers: int, advance: Advance, calls: Iterable[Callable[[], Any]]
) -> Generator[Any, None, None]:
    """Make the calls in a local pool, and yield their results in order."""
    tasks = (Task("decoding media", partial(numbered, *each)) for each in enumerate(calls))
    early, due = dict[int, Any](), 0
    with closing(LocalPool(workers)) as pool, closing(pool.run(tasks, partial(advance, 0))) as run:
        for number, result in run:
            early[number] = result
            while due in early:
                yield early.pop(due)
                due += 1


def _in_threads(
    batches: Iterator[Batch], media: Sequence[Medium], threads: int, advance: Advance
) -> Iterator[NDArray[Any]]:
    """Yield each batch's rows in order. The decoders release Python's lock."""
    stopped = threading.Event()
    running: deque[tuple[Future[None], Batch]] = deque()

    def tick() -> None:
        if stopped.is_set():
            raise CancelledError

    def finished(leaving: int) -> Iterator[NDArray[Any]]:
        while len(running) > leaving:
            future, batch = running.popleft()
            while not wait([future], 1).done:
                advance(0)  # Lets a cancelled run stop.
            future.result()
            advance(len(batch.records))
            yield batch.rows

    pool = ThreadPoolExecutor(threads, thread_name_prefix="shardwright-decode")
    try:
        for batch in batches:
            running.append((pool.submit(measure, batch, media, tick), batch))
            yield from finished(2 * threads if threads > 1 else 0)
        yield from finished(0)
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
