"""The hash of each example's content, and whether equal content could be chance.

The profile has such a hash. That of a table's row covers its id, which would hide every copy, so
the rows of such a table are hashed again from their records.
"""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from shardwright.errors import DamagedError
from shardwright.features.base import Slot
from shardwright.features.encoder import content_paths
from shardwright.formats import example
from shardwright.quality.hash_sort import Rows, make_rows
from shardwright.quality.profile import Profile, flatten

#: Examples whose optional content is absent are not copies of each other.
NO_CONTENT = xxh3_64_intdigest(b"")
#: Short texts and a few numbers repeat by nature. Long ones rarely do, nor arrays and media.
SHORT, DISTINCT, MEDIA = range(3)

_DISTINCT_BYTES = 32
#: What a number counts for: most are small, or have few digits.
_NUMBER_BYTES = {"f": 4, "i": 1, "u": 1}
_SAMPLE = 1000
_ONE_WORD = re.compile(rb"[!-~]+")


class Content:
    """The features that say what a version's examples are, and the hashes of their values."""

    def __init__(self, profile: Profile, paths: Collection[str] | None = None) -> None:
        """Use the profile's hashes, or hash the features in `paths` from the records."""
        self.profile, self._from_records = profile, paths is not None
        self.paths = set(
            paths or content_paths(profile.slots, profile.version.info.supervised_keys)
        )
        self._slots = [slot for slot in profile.slots if slot.path in self.paths]
        self.is_media = any(slot.leaf.is_payload for slot in self._slots)
        self._hashes: dict[str, NDArray[np.uint64]] = {}

    def without_ids(self) -> "Content":
        """Leave out the features that only identify a row, if enough is left to tell rows apart."""
        if self.is_media or len(self._slots) < 2:
            return self
        sample = list(islice(self._records(self.profile.largest_split), _SAMPLE))
        sizes = {slot.path: sum(_size(slot, row) for row in sample) for slot in self._slots}
        ids = {slot.path for slot in self._slots if _is_id(slot, sample)}
        rest = self.paths - ids | {max(sizes, key=sizes.__getitem__)}
        is_enough = 2 * sum(sizes[path] for path in rest) >= _DISTINCT_BYTES * len(sample)
        return Content(self.profile, rest) if is_enough and rest != self.paths else self

    def rows(self, split: str, group: int) -> Iterator[Rows]:
        """Read a split's hashes, each marked as SHORT, DISTINCT or MEDIA."""
        lengths = [name for s in self._slots for name in s.columns() if name.endswith(":length")]
        fixed = sum(_NUMBER_BYTES.get(slot.leaf.dtype.kind, 0) for slot in self._slots)
        for first, table, hashes in self.batches(split, lengths):
            sizes = np.full(table.num_rows, fixed)
            for values, rows in (flatten(table[name]) for name in lengths):
                np.add.at(sizes, rows, values.to_numpy())
            marks = np.where(sizes >= _DISTINCT_BYTES, DISTINCT, SHORT)
            yield make_rows(hashes, np.where(self.is_media, MEDIA, marks), first, group)

    def batches(self, split: str, columns: list[str]) -> Iterator[tuple[int, Any, NDArray[Any]]]:
        """Read columns as `Profile.batches` does, with the hashes of each batch."""
        if self._from_records and split not in self._hashes:
            fields = sorted(name for slot in self._slots for name in slot.field_names())
            found = (_hash(row, fields) for row in self._records(split))
            self._hashes[split] = np.fromiter(found, np.uint64)
            if len(self._hashes[split]) != self.profile.sizes[split]:
                raise DamagedError(f"The shards of {split} lack records. Restore them.")
        for first, table in self.profile.batches(split, ["content_hash", *columns]):
            if self._from_records:
                yield first, table, self._hashes[split][first : first + table.num_rows]
            else:
                yield first, table, table["content_hash"].to_numpy()

    def _records(self, split: str) -> Iterator[dict[str, Any]]:
        version = self.profile.version
        for shard in version.info.shard_names(split):
            yield from map(example.parse, version.records(shard))


def comparable(old: Profile, new: Profile) -> tuple[Content, Content]:
    """Give two versions' content, over the features that both have."""
    stored = Content(old), Content(new)
    one, other = (content.without_ids() for content in stored)
    shared = one.paths & other.paths
    if one.is_media or other.is_media or not shared or all(c.paths == shared for c in stored):
        return stored
    return Content(old, shared), Content(new, shared)


def _hash(row: dict[str, Any], fields: list[str]) -> int:
    values = [row.get(name, []) for name in fields]
    plain = [value if isinstance(value, list) else value.tolist() for value in values]
    return xxh3_64_intdigest(repr(plain).encode()) if any(plain) else NO_CONTENT


def _size(slot: Slot, row: dict[str, Any]) -> int:
    values = row.get(slot.path, [])
    if isinstance(values, list):
        return sum(map(len, values))
    return len(values) * _NUMBER_BYTES.get(slot.leaf.dtype.kind, 0)


def _is_id(slot: Slot, sample: list[dict[str, Any]]) -> bool:
    """Tell whether each row has a whole number or a single word of its own."""
    values = [row.get(slot.path, []) for row in sample]
    if slot.leaf.dtype.kind == "f" or any(len(each) != 1 for each in values):
        return False
    distinct = {each[0] for each in values}
    words = (value for value in distinct if isinstance(value, bytes))
    return len(distinct) == len(sample) and all(map(_ONE_WORD.fullmatch, words))
