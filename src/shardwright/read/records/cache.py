"""A bounded folder of blocks fetched from a bucket. Processes may share one."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby
from typing import Any

from xxhash import xxh3_64_digest, xxh3_128_hexdigest

from shardwright.stores import store_for

BLOCK = 1 << 20

# The folder's name holds the format version. A file is a block, then its XXH3-64.
_FOLDER = "shardwright-blocks-v1"
_DIGEST = 8

log = logging.getLogger("shardwright")


class BlockCache:
    """A disk cache of 1 MiB blocks, which evicts the least recently used."""

    def __init__(self, parent: str, limit: int) -> None:
        self._parent, self.limit = parent, limit
        self._folder = f"{parent}/{_FOLDER}"
        self._room = 0
        self._warned = False
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return BlockCache, (self._parent, self.limit)

    def read(
        self, key: str, offset: int, length: int, fetch: Callable[[int, int], bytes], *, fresh: bool
    ) -> bytes:
        """Read a byte range, calling `fetch` for the blocks that are not cached.

        `key` names one revision of a file. With `fresh`, cached blocks are fetched again.
        """
        stem = f"{self._folder}/{xxh3_128_hexdigest(key.encode())}"
        first = offset // BLOCK
        numbers = range(first, -(-(offset + length) // BLOCK))
        blocks = {n: None if fresh else self._get(f"{stem}-{n}") for n in numbers}
        for absent, group in groupby(numbers, lambda number: blocks[number] is None):
            if absent:
                run = list(group)
                data = fetch(run[0] * BLOCK, len(run) * BLOCK)
                for index, number in enumerate(run):
                    blocks[number] = block = data[index * BLOCK : (index + 1) * BLOCK]
                    self._put(f"{stem}-{number}", block)
        skipped = offset - first * BLOCK
        return b"".join(block or b"" for block in blocks.values())[skipped : skipped + length]

    def _get(self, path: str) -> bytes | None:
        try:
            with open(path, "rb") as file:
                data = file.read(BLOCK + _DIGEST)
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)
        block = data[:-_DIGEST]
        return block if xxh3_64_digest(block) == data[-_DIGEST:] else None

    def _put(self, path: str, block: bytes) -> None:
        size = len(block) + _DIGEST
        if size > self.limit:
            return
        with self._lock:
            try:
                if size > self._room:
                    # Free a sixteenth at a time, so that the folder is seldom listed.
                    self._make_room(max(size, self.limit // 16))
                self._room -= size
                store_for(path).write(path, block + xxh3_64_digest(block), durable=False)
            except OSError as error:
                if not self._warned:
                    log.warning("The cache takes no more (%s); reading goes on without it.", error)
                self._warned = True

    def _make_room(self, wanted: int) -> None:
        """Evict blocks until `wanted` bytes are free."""
        store = store_for(self._folder)
        files = sorted(store.walk(self._folder), key=lambda file: file[1].revision)
        used = sum(found.size for _, found in files)
        for name, found in files:
            if used + wanted <= self.limit:
                break
            store.delete(f"{self._folder}/{name}")
            used -= found.size
        self._room = wanted
