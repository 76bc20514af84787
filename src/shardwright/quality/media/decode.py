"""The pass itself: reads the shards, and decodes in threads what has no stored measures yet."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DamagedError
from shardwright.features import Image
from shardwright.features.decoder import SlotDecoder
from shardwright.features.encoder import content_paths
from shardwright.formats import example, names
from shardwright.formats.example_columns import parse_columns
from shardwright.progress import Advance, Progress
from shardwright.quality.annotations import is_mask
from shardwright.quality.media import cameras, masks, pictures, sound, store, video
from shardwright.quality.media.kinds import Medium, media_of
from shardwright.quality.media.measures import Measures, field_of, row_type
from shardwright.quality.media.store import RowFile
from shardwright.quality.profile import Profile
from shardwright.quality.shard_parts import Part, parts_of
from shardwright.quality.summary import Summaries
from shardwright.resources import total_memory, usable_cores
from shardwright.stores.cluster import Cluster, cluster_for
from shardwright.versions.version import Version

_ROWS_PER_BATCH, _BYTES_PER_BATCH = 1024, 1 << 20
_ROWS_PER_TASK = 1 << 14
#: Records that are smaller on average are bound by Python, and threads only hinder each other.
_SMALL_RECORD = 4096
#: While a picture is measured, with its copies.
_BYTES_PER_PIXEL = 16
_MEMORY_SHARE = 0.25
_SIDE_FILE = f"{names.ASSETS}/".encode()


class _Batch(NamedTuple):
    """Examples that follow each other, with the records of those that have yet to be measured."""

    rows: NDArray[Any]
    records: dict[int, bytes]


def measure_media(profile: Profile, summaries: Summaries, progress: Progress) -> Measures | None:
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
    batches = _batches(profile, hashes, places, earlier or RowFile(dtype))
    with progress("Decoding media", int((places < 0).sum()), "examples") as advance:
        if cluster := cluster_for(profile.version.folder):
            blocks = _on_cluster(
                cluster, profile, hashes, places, earlier or RowFile(dtype), advance
            )
        else:
            blocks = _in_threads(batches, media, _threads(summaries), advance)
        for measured in blocks:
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


def _batches(
    profile: Profile, hashes: NDArray[Any], places: NDArray[Any], earlier: RowFile
) -> Iterator[_Batch]:
    """Go through the shards, and read only those that have something new."""
    version, first = profile.version, 0

    def batch(start: int, stop: int, records: dict[int, bytes]) -> _Batch:
        rows, old = np.zeros(stop - start, earlier.dtype), places[start:stop]
        rows[old >= 0] = earlier.take(old[old >= 0])
        rows["hash"] = hashes[start:stop]
        return _Batch(rows, records)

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
                    size += _weight(record)
                if size >= _BYTES_PER_BATCH or place + 1 in (end, start + _ROWS_PER_BATCH):
                    yield batch(start, place + 1, records)
                    start, size, records = place + 1, 0, {}
            first = end


def _on_cluster(
    cluster: Cluster,
    profile: Profile,
    hashes: NDArray[Any],
    places: NDArray[Any],
    earlier: RowFile,
    advance: Advance,
) -> Iterator[NDArray[Any]]:
    """Yield the rows in order. The workers read and measure the parts that have something new."""
    version, parts, first = profile.version, [], 0
    for split, size in profile.sizes.items():
        for part in parts_of(version, split, _ROWS_PER_TASK):
            parts.append((part, slice(first + part.first, first + part.first + part.piece.size)))
        first += size
    calls = (
        partial(_measure_part, version.folder, part, places[at] < 0)
        for part, at in parts
        if (places[at] < 0).any()
    )
    with closing(cluster.map("decoding media", calls, advance)) as measured:
        for _, at in parts:
            rows, old = np.zeros(len(places[at]), earlier.dtype), places[at]
            rows[old >= 0] = earlier.take(old[old >= 0])
            if new := int((old < 0).sum()):
                rows[old < 0] = next(measured)
            rows["hash"] = hashes[at]
            advance(new)
            yield rows


def _measure_part(folder: str, part: Part, is_new: NDArray[np.bool_]) -> NDArray[Any]:
    """Give a row for each new record of a part. This runs on a worker."""
    media = media_of(Version(folder).features)
    rows, records, size = np.zeros(is_new.sum(), row_type(media)), {}, 0
    for place, record in enumerate(compress(part.records(), is_new)):
        records[place] = record
        size += _weight(record)
        if size >= _BYTES_PER_BATCH or len(records) >= _ROWS_PER_BATCH or place + 1 == len(rows):
            _measure(_Batch(rows, records), media, lambda: None)
            records, size = {}, 0
    return rows


def _weight(record: bytes) -> int:
    """Estimate a record's work in bytes. That of a long recording only names a side file."""
    return _BYTES_PER_BATCH if _SIDE_FILE in record[:_SMALL_RECORD] else len(record)


def _threads(summaries: Summaries) -> int:
    """Use every core, unless the records are tiny or the pictures too large for the memory."""
    features = [feature for split in summaries.values() for feature in split.features.values()]
    record = max(split.record_bytes.max if split.examples else 0 for split in summaries.values())
    sides = [[f.numbers.get(side) for side in ("height", "width")] for f in features]
    pixels = max((h.max * w.max for h, w in sides if h and w and h.count), default=0)
    if record < _SMALL_RECORD and not any("duration" in feature.numbers for feature in features):
        return 1
    each = 4 * max(record, _BYTES_PER_BATCH) + _BYTES_PER_PIXEL * pixels
    return max(1, min(usable_cores(), int(total_memory() * _MEMORY_SHARE / each)))


def _in_threads(
    batches: Iterator[_Batch], media: Sequence[Medium], threads: int, advance: Advance
) -> Iterator[NDArray[Any]]:
    """Yield each batch's rows in order. The decoders release Python's lock."""
    stopped = threading.Event()
    running: deque[tuple[Future[None], _Batch]] = deque()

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
            running.append((pool.submit(_measure, batch, media, tick), batch))
            yield from finished(2 * threads if threads > 1 else 0)
        yield from finished(0)
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def _measure(batch: _Batch, media: Sequence[Medium], tick: Callable[[], object]) -> None:
    if not batch.records:
        return
    for medium, values in zip(media, _values(list(batch.records.values()), media), strict=True):
        column = batch.rows[field_of(medium)]
        rows = np.zeros(len(values), column.dtype)
        for_images = cameras if medium.is_camera else masks if is_mask(medium.slot) else pictures
        measurer: Any = {"sound": sound, "video": video}.get(medium.kind, for_images)
        measurer.measure(values, medium.slot.leaf, rows, tick)
        column[list(batch.records)] = rows


def _values(records: list[bytes], media: Sequence[Medium]) -> Iterator[list[list[Any]]]:
    """Yield for each medium a list of each example's items, as they are stored."""
    are_plain = all(isinstance(m.slot.leaf, Image) and len(m.slot.lengths) < 2 for m in media)
    if are_plain and max(map(len, records)) < _SMALL_RECORD:  # Parsing would be most of the work.
        columns = parse_columns(records, dict.fromkeys((m.path for m in media), "bytes"))
        yield from (column.to_pylist() for column in columns.values())
        return
    parsed = [example.parse(record) for record in records]
    for slot, *_ in media:
        decoder = SlotDecoder(slot, slot.leaf.undecoded)
        yield [_items(decoder.decode(entries), len(slot.lengths)) for entries in parsed]


def _items(value: Any, depth: int) -> list[Any]:
    """Flatten a value that lies in `depth` sequences."""
    if not depth:
        return [] if value is None else [value]
    return list(chain.from_iterable(_items(inner, depth - 1) for inner in value))
