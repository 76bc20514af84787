"""The small descriptors that travel to workers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import xxhash

from shardwright.definition import Unit
from shardwright.features.base import Feature

#: Inclusive bounds on the 16 bytes by which examples are sorted.
RankRanges = tuple[tuple[bytes, bytes], ...]


class Depth(StrEnum):
    #: Keys alone.
    LIST = "list"
    #: Also each record's size, and whether it is set aside; nothing is stored.
    SURVEY = "survey"
    ENCODE = "encode"


@dataclass(frozen=True, kw_only=True)
class SplitConfig:
    """One split of one build."""

    name: str
    split: str
    features: Feature
    supervised_keys: Any
    shuffled: bool
    #: Holds spills and checkpoints. Its name carries the fingerprint of all that they depend on.
    folder: str
    #: Where the version's files gather until they are committed.
    staged: str
    #: Where checks are kept for later versions, and what they must match to be reused.
    memo_folder: str
    memo_identity: str
    #: False under --overwrite, which checks everything again.
    recalls: bool
    file_format: str
    num_shards: int | None
    largest_shard: int | None
    deep: bool
    spill_all: bool
    #: How much a worker gathers before it writes, and how many index rows are sorted at once.
    buffer_bytes: int
    sort_rows: int


@dataclass(frozen=True)
class UnitSelection:
    """A unit, and which of its examples are wanted."""

    unit: Unit
    #: Only the first so many items count.
    limit: int | None = None
    ranges: RankRanges | None = None
    #: The locations of the unit's own sources, and what tells when they change.
    files: Mapping[str, str] = field(default_factory=dict)
    files_stamp: str = ""

    def identity(self) -> str:
        return digest(self.unit.name, self.unit.stamp, self.limit, self.ranges, self.files_stamp)


def digest(*values: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(values).encode())


def in_ranges(rank: bytes, ranges: RankRanges) -> bool:
    return any(low <= rank <= high for low, high in ranges)
