"""Measuring the media in records: in a thread of the pass, or in a worker."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.features import Image
from shardwright.features.decoder import SlotDecoder
from shardwright.formats import example, names
from shardwright.formats.example_columns import parse_columns
from shardwright.quality.annotations import is_mask
from shardwright.quality.media import cameras, masks, pictures, sound, video
from shardwright.quality.media.kinds import Medium, media_of
from shardwright.quality.media.measures import field_of, row_type
from shardwright.quality.shard_parts import Part
from shardwright.read.records.reader import Records
from shardwright.stores import is_remote
from shardwright.versions.version import Version

ROWS_PER_BATCH, BYTES_PER_BATCH = 1024, 1 << 20
#: Records that are smaller on average are bound by Python, and threads only hinder each other.
SMALL_RECORD = 4096
_SIDE_FILE = f"{names.ASSETS}/".encode()
#: Up to this share of a part's records are read one by one, and not with all the others.
_FEW = 0.25


class Batch(NamedTuple):
    """Examples that follow each other, with the records of those that have yet to be measured."""

    rows: NDArray[Any]
    records: dict[int, bytes]


def measure_part(folder: str, part: Part, is_new: NDArray[np.bool_]) -> NDArray[Any]:
    """Give a row for each new record of a part. This runs on a worker."""
    media = media_of(Version(folder).features)
    rows, records, size = np.zeros(is_new.sum(), row_type(media)), {}, 0
    for place, record in enumerate(_chosen(part, is_new)):
        records[place] = record
        size += weight(record)
        if size >= BYTES_PER_BATCH or len(records) >= ROWS_PER_BATCH or place + 1 == len(rows):
            measure(Batch(rows, records), media, lambda: None)
            records, size = {}, 0
    return rows


def _chosen(part: Part, wanted: NDArray[np.bool_]) -> Iterator[bytes]:
    shard = part.piece.shard
    if wanted.mean() > _FEW or is_remote(shard.location) or shard.file_format != "tfrecord":
        return compress(part.records(), wanted)
    records = Records([part.piece])
    return (records.at(place).records[0] for place in np.flatnonzero(wanted).tolist())


def weight(record: bytes) -> int:
    """Estimate a record's work in bytes. That of a long recording only names a side file."""
    return BYTES_PER_BATCH if _SIDE_FILE in record[:SMALL_RECORD] else len(record)


def measure(batch: Batch, media: Sequence[Medium], tick: Callable[[], object]) -> None:
    """Fill in the rows of a batch's records."""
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
    if are_plain and max(map(len, records)) < SMALL_RECORD:  # Parsing would be most of the work.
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
