"""Reads from the records the values that the profile only sums up, such as texts and boxes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from shardwright.errors import DamagedError
from shardwright.features.base import Slot
from shardwright.features.decoder import FLAT_VALUES
from shardwright.formats.example_columns import parse_columns
from shardwright.quality.profile import Profile
from shardwright.quality.shard_parts import Part, parts_of
from shardwright.stores.cluster import cluster_for

_ROWS_PER_BATCH, _BYTES_PER_BATCH = 1 << 14, 8 << 20
_ROWS_PER_TASK = 1 << 19


def stored_values(
    profile: Profile,
    split: str,
    slots: Sequence[Slot],
    reduce: Callable[[Any], Any] | None = None,
    *,
    only_start: bool = False,
) -> Iterator[tuple[int, Any]]:
    """Read features as `Profile.batches` reads columns: a flat list for each field and example.

    Each table is passed through `reduce`. A cluster's workers do all that, unless the caller will
    read `only_start`.
    """
    kinds, names = {}, []
    for slot in slots:
        suffix = f"/{FLAT_VALUES}" if len(slot.lengths) > 1 else ""
        for name, field in zip(slot.field_names(), slot.leaf.fields.values(), strict=True):
            kinds[name + suffix] = field.kind
            names.append(name)
    version, parse = profile.version, partial(_parse, kinds, names, reduce)
    if not only_start and (cluster := cluster_for(version.folder)):
        parts = parts_of(version, split, _ROWS_PER_TASK)
        calls = (partial(_read_part, part, parse) for part in parts)
        yield from chain.from_iterable(cluster.map(f"the records of {split}", calls))
        return
    first, size = 0, profile.sizes[split]
    shards = version.info.shard_names(split)
    for records in _batches(chain.from_iterable(map(version.records, shards))):
        if first + len(records) > size:
            raise DamagedError(f"The shards of {split} have too many records. Restore them.")
        yield first, parse(records)
        first += len(records)
    if first < size:
        raise DamagedError(f"The shards of {split} lack records. Restore them.")


def _parse(
    kinds: dict[str, Any],
    names: list[str],
    reduce: Callable[[Any], Any] | None,
    records: list[bytes],
) -> Any:
    table = pa.table(list(parse_columns(records, kinds).values()), names)
    return reduce(table) if reduce else table


def _read_part(part: Part, parse: Callable[[list[bytes]], Any]) -> list[tuple[int, Any]]:
    parsed, first = [], part.first
    for records in _batches(part.records()):
        parsed.append((first, parse(records)))
        first += len(records)
    return parsed


def _batches(records: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += len(record)
        if size >= _BYTES_PER_BATCH or len(batch) >= _ROWS_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
