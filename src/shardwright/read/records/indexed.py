"""Records of an ArrayRecord or Parquet shard."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing

from shardwright.formats import damage, shards
from shardwright.formats.shards import IndexedReader
from shardwright.read.records.files import ShardFile
from shardwright.read.records.pieces import Shard


class IndexedShard:
    """Reads one shard of a format that has its own index."""

    def __init__(self, shard: Shard, file: ShardFile) -> None:
        self._shard, self._file = shard, file
        self._lock = threading.Lock()
        self._held = ExitStack()
        self._reader: IndexedReader | None = None

    def records(self, start: int, stop: int) -> Iterator[bytes]:
        """Yield records `start` to `stop`."""
        with ExitStack() as stack:
            yield from self._open(stack).records(start, stop)

    def span(self, start: int, stop: int) -> list[bytes]:
        """Read records `start` to `stop`, and keep the shard open for the next call."""
        with self._lock:
            if self._reader is None:
                self._reader = self._open(self._held)
            return list(self._reader.records(start, stop))

    def __del__(self) -> None:
        self._held.close()

    def _open(self, stack: ExitStack) -> IndexedReader:
        location, length, file_format, *_ = self._shard
        file = stack.enter_context(self._file.open())
        reader = stack.enter_context(closing(shards.indexed_reader(file_format, file, location)))
        self._file.check_build()  # The reader may have opened the file again, by its name.
        if len(reader) != length:
            raise damage.miscounted(location, len(reader), length)
        return reader
