"""The slow part of a publish, which happens where no reader looks.

A staged file is named by its hash, so a rerun sees what is there already.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from shardwright.progress import BYTES, Advance, Progress
from shardwright.stores import is_remote, store_for, transfer
from shardwright.stores.hashing import FileRecord, hash_bytes, hash_file

_REMEDY = "It changed after it was built. Restore it, or build again with --overwrite."


@dataclass(frozen=True)
class Item:
    #: A location, or the bytes themselves.
    source: str | bytes
    record: FileRecord

    @classmethod
    def of(cls, data: bytes) -> "Item":
        return cls(data, hash_bytes(data))


class Staging:
    def __init__(self, folder: str, items: Mapping[str, Item]) -> None:
        self._folder, self._items = folder, items
        self._store = store_for(folder)

    def location(self, name: str) -> str:
        return f"{self._folder}/{self._key(self._items[name])}"

    def fill(self, progress: Progress) -> int:
        """Stage what is missing, and return its size."""
        there = {key for key, _ in self._store.walk(self._folder)}
        items = {self._key(item): item for item in self._items.values()}
        # A streamed file is hashed before it appears, but a copied one only afterwards.
        pending = [key for key, item in items.items() if key not in there or self._copies(item)]
        pending.sort(key=lambda key: -items[key].record.size)
        title = "Uploading" if is_remote(self._folder) else "Staging"
        with progress(title, sum(items[key].record.size for key in pending), BYTES) as advance:
            transfer.in_parallel(
                lambda key, advance: self._stage(items[key], key in there, advance),
                pending,
                advance,
            )
        return sum(item.record.size for key, item in items.items() if key not in there)

    def differing(self, folder: str, names: list[str]) -> list[str]:
        """Those of `names` whose file in `folder` is absent, or is not the staged one."""
        if not is_remote(folder):
            return [name for name in names if not self._is_local_copy(name, f"{folder}/{name}")]
        from shardwright.stores.gcs import shared_store

        staged, placed = (shared_store().checksums(each) for each in (self._folder, folder))
        return [n for n in names if placed.get(n, "") != staged.get(self._key(self._items[n]))]

    def _is_local_copy(self, name: str, location: str) -> bool:
        return os.path.samefile(self.location(name), location) or (
            hash_file(location) == self._items[name].record
        )

    def _copies(self, item: Item) -> bool:
        return isinstance(item.source, str) and store_for(item.source) is self._store

    def _key(self, item: Item) -> str:
        return item.record.xxh128 + (".copy" if self._copies(item) else "")

    def _stage(self, item: Item, is_there: bool, advance: Advance) -> None:
        target = f"{self._folder}/{self._key(item)}"
        if isinstance(item.source, bytes):
            self._store.write(target, item.source)
            advance(item.record.size)
        elif not self._copies(item):
            transfer.stream(item.source, target, item.record, advance, _REMEDY)
        elif not is_there or hash_file(target, advance) != item.record:
            transfer.copy(item.source, target, item.record, advance, _REMEDY)
