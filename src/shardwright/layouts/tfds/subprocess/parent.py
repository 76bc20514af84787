"""The connection to the build. It is global, so that functions that Beam pickles reach it too."""

import threading
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

from shardwright.errors import SourceError
from shardwright.formats.sharding import Key
from shardwright.layouts.tfds.messages import Batch, Reply
from shardwright.sources.source import Download

_BATCH_BYTES = 1 << 20
_BATCH_SECONDS = 0.2

_lock = threading.RLock()
_connection: Connection


def connect(connection: Connection) -> None:
    """Set the connection that this module uses."""
    global _connection
    _connection = connection


def receive() -> Any:
    """Wait for the build's next message."""
    return _connection.recv()


def send(kind: Reply, content: object) -> None:
    """Send a reply to the build, from any thread."""
    with _lock:
        _connection.send((kind, content))


def fetch(downloads: Sequence[Download]) -> list[str]:
    """Have the build download these files, and give their locations."""
    with _lock:
        send(Reply.FETCH, downloads)
        locations: list[str] | None = receive()
    if locations is None:
        raise SourceError("A download failed.")  # The build has the reason, and gives that.
    return locations


class RecordSender:
    """Sends records in batches. The last batch stays in `batch`, for the final reply."""

    def __init__(self, cap: int | None) -> None:
        self.batch: Batch = []
        self.count = 0
        self._cap, self._size, self._sent_at = cap, 0, time.monotonic()

    @property
    def is_full(self) -> bool:
        return self.count == self._cap

    def add(self, key: Key, record: bytes) -> None:
        """Queue a record, first sending the current batch if it is large or old enough."""
        with _lock:
            if self.is_full:
                return
            is_due = self._size >= _BATCH_BYTES or time.monotonic() > self._sent_at + _BATCH_SECONDS
            if self.batch and is_due:
                send(Reply.EXAMPLES, self.batch)
                self.batch, self._size, self._sent_at = [], 0, time.monotonic()
            self.batch.append((key, record))
            self._size += len(record)
            self.count += 1
