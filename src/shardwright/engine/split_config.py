"""The settings and unit selections that are sent to workers with each task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import xxhash

from shardwright.definition import Unit
from shardwright.features.base import Feature

#: Inclusive ranges of ranks.
RankRanges = tuple[tuple[bytes, bytes], ...]


class ScanMode(StrEnum):
    """How much a scan does with each example."""

    #: Only list the keys.
    LIST = "list"
    #: Also find each record's size and whether it is set aside, but store nothing.
    CHECK = "check"
    #: Encode the examples and store them in the spill.
    ENCODE = "encode"


@dataclass(frozen=True, kw_only=True)
class SplitConfig:
    """The settings for building one split."""

    name: str
    split: str
    features: Feature
    supervised_keys: Any
    shuffled: bool
    #: Holds spills and checkpoints. Its name carries the fingerprint of all that they depend on.
    folder: str
    #: Where the version's files gather until they are committed.
    staged: str
    #: The folder of the `CheckCache`, and the key that its files must have to be reused.
    check_cache_folder: str
    check_cache_key: str
    #: False under --overwrite, which checks everything again.
    reuse_checks: bool
    file_format: str
    num_shards: int | None
    largest_shard: int | None
    deep: bool
    spill_all: bool
    #: Beam's workers build in a bucket, so few large reads beat many small ones.
    in_bucket: bool = False
    #: The size of a worker's buffer, and how many index rows are sorted in memory at once.
    buffer_bytes: int
    sort_rows: int


@dataclass(frozen=True)
class UnitSelection:
    """A unit, and which of its examples are wanted."""

    unit: Unit
    #: Use only this many items from the start of the unit.
    limit: int | None = None
    ranges: RankRanges | None = None
    #: The locations of the unit's own sources, and a hash that changes when they do.
    files: Mapping[str, str] = field(default_factory=dict)
    files_stamp: str = ""

    def identity(self) -> str:
        """Hash everything that decides which examples this selection gives."""
        return digest(self.unit.name, self.unit.stamp, self.limit, self.ranges, self.files_stamp)


def digest(*values: object) -> str:
    """Hash the values' `ascii` form. Stored fingerprints depend on the result."""
    return xxhash.xxh3_128_hexdigest(ascii(values).encode())
