"""What was learnt of a unit's files, kept so that the next version checks only what changed."""

import pickle
from typing import Any

import xxhash

from shardwright.engine import checkpoints
from shardwright.engine.spill import Entry
from shardwright.engine.split_config import SplitConfig, digest

Notes = list[tuple[str, str, str]]


class Memo:
    """Only recipes are kept: they are small, and their payload is still in the source."""

    def __init__(self, work: SplitConfig, unit: str) -> None:
        self._location = f"{work.memo_folder}/{digest(work.split, unit)}"
        self._identity = work.memo_identity
        found = checkpoints.load(self._location) if work.recalls else None
        is_current = found and found[0]["identity"] == self._identity
        self._earlier: dict[bytes, Any] = pickle.loads(found[1]) if found and is_current else {}
        self._current: dict[bytes, Any] = {}
        self.hits = 0

    def recall(self, item: object) -> tuple[Entry, Notes] | None:
        if not self._earlier or (token := _token(item)) not in self._earlier:
            return None
        self.hits += 1
        self._current[token] = facts, size, notes = self._earlier[token]
        return Entry(facts, b"", size), notes

    def keep(self, item: object, entry: Entry, notes: Notes) -> None:
        if not entry.record:
            self._current[_token(item)] = entry.facts, entry.size, list(notes)

    def save(self) -> None:
        if self._current.keys() != self._earlier.keys():
            facts = {"identity": self._identity}
            checkpoints.save(self._location, facts, pickle.dumps(self._current, 5))


def _token(item: object) -> bytes:
    return xxhash.xxh3_128_digest(pickle.dumps(item, 5))
