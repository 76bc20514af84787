"""Reads from the records the values that the profile only sums up, such as texts and boxes."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from shardwright.errors import DamagedError
from shardwright.features.base import Slot
from shardwright.features.decoder import FLAT_VALUES
from shardwright.formats.example_columns import parse_columns
from shardwright.quality.profile import Profile

_ROWS_PER_BATCH, _BYTES_PER_BATCH = 1 << 14, 8 << 20


def stored_values(profile: Profile, split: str, slots: Sequence[Slot]) -> Iterator[tuple[int, Any]]:
    """Read features as `Profile.batches` reads columns: a flat list for each field and example."""
    kinds, names = {}, []
    for slot in slots:
        suffix = f"/{FLAT_VALUES}" if len(slot.lengths) > 1 else ""
        for name, field in zip(slot.field_names(), slot.leaf.fields.values(), strict=True):
            kinds[name + suffix] = field.kind
            names.append(name)
    first, size = 0, profile.sizes[split]
    for records in _batches(profile, split):
        if first + len(records) > size:
            raise DamagedError(f"The shards of {split} have too many records. Restore them.")
        yield first, pa.table(list(parse_columns(records, kinds).values()), names)
        first += len(records)
    if first < size:
        raise DamagedError(f"The shards of {split} lack records. Restore them.")


def _batches(profile: Profile, split: str) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for shard in profile.version.info.shard_names(split):
        for record in profile.version.records(shard):
            batch.append(record)
            size += len(record)
            if size >= _BYTES_PER_BATCH or len(batch) >= _ROWS_PER_BATCH:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch
