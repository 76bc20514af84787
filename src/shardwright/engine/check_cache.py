"""A cache of checked examples, so that a dataset's next version checks only what changed."""

import marshal
import pickle
from typing import Any

import xxhash

from shardwright.engine import checkpoints, plain
from shardwright.engine.spill import SpillEntry
from shardwright.engine.split_config import SplitConfig, digest

Notes = list[tuple[str, str, str]]


class CheckCache:
    """The spill entries and notes of one unit's items, from the last build.

    Only entries with a recipe are cached: they are small, and their payload is still in the source.
    """

    def __init__(self, config: SplitConfig, unit: str) -> None:
        self._location = f"{config.check_cache_folder}/{digest(config.split, unit)}"
        self._identity = config.check_cache_key
        found = checkpoints.load(self._location) if config.reuse_checks else None
        is_current = found and found[0]["identity"] == self._identity
        self._earlier: dict[bytes, Any] = marshal.loads(found[1]) if found and is_current else {}
        self._current: dict[bytes, Any] = {}
        self.hits = 0

    def get(self, item: object) -> tuple[SpillEntry, Notes] | None:
        """Give an item's entry and notes, if the item has not changed."""
        if not self._earlier or (token := _token(item)) not in self._earlier:
            return None
        self.hits += 1
        self._current[token] = metadata, size, notes = self._earlier[token]
        return SpillEntry(metadata, b"", size), notes

    def put(self, item: object, entry: SpillEntry, notes: Notes) -> None:
        """Cache an item's entry and notes, if the entry is a recipe."""
        if not entry.record:
            self._current[_token(item)] = (
                entry.metadata,
                int(entry.size),
                plain.builtins_of([*notes]),
            )

    def save(self) -> None:
        """Replace the stored cache with this build's items, if they differ."""
        if self._current.keys() != self._earlier.keys():
            header = {"identity": self._identity}
            checkpoints.save(self._location, header, plain.dumps(self._current))


def _token(item: object) -> bytes:
    return xxhash.xxh3_128_digest(pickle.dumps(item, 5))
