"""The hash of each example's content, and whether equal content could be chance."""

from collections.abc import Iterator

import numpy as np
from xxhash import xxh3_64_intdigest

from shardwright.features.encoder import content_paths
from shardwright.quality.hash_sort import Rows, make_rows
from shardwright.quality.profile import Profile, flatten

#: Examples whose optional content is absent are not copies of each other.
NO_CONTENT = xxh3_64_intdigest(b"")
#: Short texts and a few numbers repeat by nature. Long ones rarely do, nor arrays and media.
SHORT, DISTINCT, MEDIA = range(3)

_DISTINCT_BYTES = 40
#: What a number counts for: most are small, or have few digits.
_NUMBER_BYTES = {"f": 4, "i": 1, "u": 1}


def content_rows(profile: Profile, split: str, group: int) -> Iterator[Rows]:
    """Read a split's content hashes, each marked as SHORT, DISTINCT or MEDIA."""
    paths = content_paths(profile.slots, profile.version.info.supervised_keys)
    slots = [slot for slot in profile.slots if slot.path in paths]
    is_media = any(slot.leaf.is_payload for slot in slots)
    lengths = [name for slot in slots for name in slot.columns() if name.endswith(":length")]
    fixed = sum(_NUMBER_BYTES.get(slot.leaf.dtype.kind, 0) for slot in slots)
    for first, table in profile.batches(split, ["content_hash", *lengths]):
        sizes = np.full(table.num_rows, fixed)
        for values, rows in (flatten(table[name]) for name in lengths):
            np.add.at(sizes, rows, values.to_numpy())
        marks = np.where(is_media, MEDIA, np.where(sizes >= _DISTINCT_BYTES, DISTINCT, SHORT))
        yield make_rows(table["content_hash"].to_numpy(), marks, first, group)
