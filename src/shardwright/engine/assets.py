"""Large values, kept in files beside the shards and named by their content."""

import xxhash

from shardwright.formats import names
from shardwright.stores import store_for
from shardwright.stores.hashing import FileRecord, hash_bytes, hash_file
from shardwright.stores.span import Span


class Assets:
    """Stores large values as side files. Without a folder, it only computes their names."""

    def __init__(self, staged: str | None) -> None:
        self._staged = staged
        self._known: dict[Span, FileRecord] = {}
        self._stored: set[str] = set()
        #: The assets of the current example.
        self.used: dict[str, FileRecord] = {}

    def store(self, value: Span | bytes, suffix: str) -> str:
        """Store a value unless an equal file is there, and give its relative name."""
        record = self._hash(value) if isinstance(value, Span) else hash_bytes(value)
        name = f"{names.ASSETS}/{record.xxh128}{suffix}"
        if self._staged and name not in self._stored:
            location = f"{self._staged}/{name}"
            store = store_for(location)
            if store.stat(location) is None or hash_file(location) != record:
                with store.writer(location) as file:
                    for piece in value.pieces() if isinstance(value, Span) else [value]:
                        file.write(piece)
            self._stored.add(name)
        self.used[name] = record
        return name

    def _hash(self, span: Span) -> FileRecord:
        if span not in self._known:
            digest = xxhash.xxh3_128()
            for piece in span.pieces():
                digest.update(piece)
            self._known[span] = FileRecord(span.length, digest.hexdigest())
        return self._known[span]
