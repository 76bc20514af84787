"""The hash of each example's content, and whether equal content could be chance.

Arrays and media have their hash in the profile. Rows of texts and numbers are hashed here, since
their ids, case and spacing would hide every copy.
"""

import tempfile
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from shardwright.features.encoder import content_paths
from shardwright.quality.content_columns import Column, ids_among, read_columns, sample_of
from shardwright.quality.hash_sort import Rows, make_rows
from shardwright.quality.profile import Profile

#: Examples whose content is absent or blank are not copies of each other.
NO_CONTENT = xxh3_64_intdigest(b"")
#: A word or a few integers repeat by nature, and so may short texts and rows of categories. Long
#: texts and rows of many measurements rarely do, nor arrays and media.
TRIVIAL, SHORT, DISTINCT, MEDIA = range(4)

_SHORT_BYTES, _DISTINCT_BITS = 10, 64
_MEASURES = np.dtype([("hash", "<u8"), ("size", "<f4"), ("bits", "<f4"), ("has_text", "?")])


class Content:
    """The features that say what a version's examples are, and the hashes of their values."""

    def __init__(self, profile: Profile, paths: Collection[str] | None = None) -> None:
        """Take all such features, or those in `paths`."""
        self.profile = profile
        every = content_paths(profile.slots, profile.version.info.supervised_keys)
        self._every = [slot for slot in profile.slots if slot.path in every]
        self.paths = set(paths or every)
        self._slots = [slot for slot in self._every if slot.path in self.paths]
        self.is_media = any(slot.leaf.is_payload for slot in self._slots)

    def without_ids(self) -> "Content":
        """Leave out the features that only identify a row, if enough is left to tell rows apart."""
        if self.is_media or len(self._slots) < 2 or not self._sample:
            return self
        ids = ids_among(self._sample.values(), sum(self.profile.sizes.values()))
        return Content(self.profile, self.paths - ids) if ids else self

    def rows(self, split: str, group: int) -> Iterator[Rows]:
        """Read a split's hashes, each marked as TRIVIAL, SHORT, DISTINCT or MEDIA."""
        for first, _, hashes in self.batches(split, []):
            marks = np.full(len(hashes), MEDIA)
            if not self.is_media:
                found = self._measures(split)[first : first + len(hashes)]
                tests = [found["bits"] >= _DISTINCT_BITS, found["size"] >= _SHORT_BYTES]
                marks = np.select(tests, [DISTINCT, SHORT], TRIVIAL)
            yield make_rows(hashes, marks, first, group)

    def batches(self, split: str, columns: list[str]) -> Iterator[tuple[int, Any, NDArray[Any]]]:
        """Read columns as `Profile.batches` does, with the hashes of each batch."""
        for first, table in self.profile.batches(split, ["content_hash", *columns]):
            if self.is_media:
                yield first, table, table["content_hash"].to_numpy()
            else:
                found = self._measures(split)[first : first + table.num_rows]
                yield first, table, np.where(found["size"], found["hash"], np.uint64(NO_CONTENT))

    def blank_texts(self, split: str) -> NDArray[np.int64] | None:
        """List the rows that have no text, or give None unless this is a dataset of texts."""
        if self.is_media or not self._main_texts:
            return None
        return np.flatnonzero(~self._measures(split)["has_text"])

    @property
    def _sample(self) -> dict[str, Column]:
        memo = self.profile.memo
        if "content sample" not in memo:
            memo["content sample"] = sample_of(self.profile, self._every)
        return {path: each for path, each in memo["content sample"].items() if path in self.paths}

    @property
    def _main_texts(self) -> set[str]:
        """The texts that make up most of a row. A column of remarks may well be empty."""
        columns = self._sample.values()
        if len(columns) == 1:
            return {column.slot.path for column in columns if column.is_text}
        texts = [c for c in columns if c.is_text and c.is_free and not c.is_token]
        is_most = 2 * sum(c.size for c in texts) > sum(c.size for c in columns)
        is_usual = any(np.median(column.sizes) for column in texts)
        return {column.slot.path for column in texts} if is_most and is_usual else set()

    def _measures(self, split: str) -> NDArray[Any]:
        """Give each row's _MEASURES. They are computed once, and kept in a temporary file."""
        memo, key = self.profile.memo, ("content", split, *sorted(self.paths))
        if key not in memo:
            size, sample, texts = self.profile.sizes[split], self._sample, self._main_texts
            with tempfile.TemporaryFile(prefix="shardwright-") as file:
                measures = np.asarray(np.memmap(file, _MEASURES, "w+", shape=size + 1))[:size]
            for first, column in read_columns(self.profile, split, self._slots):
                part, path = measures[first : first + len(column.hashes)], column.slot.path
                part["hash"] += column.hashes
                part["size"] += column.sizes
                part["bits"] += sample[path].bits(column.sizes)
                part["has_text"] |= (column.sizes > 0) & (path in texts)
            memo[key] = measures
        return np.asarray(memo[key])


def comparable(old: Profile, new: Profile) -> tuple[Content, Content]:
    """Give two versions' content, over the features that both have."""
    one, other = Content(old).without_ids(), Content(new).without_ids()
    shared = one.paths & other.paths
    if one.is_media or other.is_media or not shared:
        return one, other
    return Content(old, shared), Content(new, shared)
