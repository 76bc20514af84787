"""What one run has read back, so that its gate and its publish need not read those files again.

It is kept in memory and ends with the run: any later command reads every byte anew.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

from shardwright.progress import Advance
from shardwright.stores import is_remote
from shardwright.stores.hashing import FileRecord

#: Reads a file, and lists its problems.
Check = Callable[[Advance], list[str]]
#: One alone falls behind the writers, since it shares the disk with them.
_THREADS = 3


class ReadBack:
    """The local files that were found sound, and threads that check others ahead of the gate."""

    def __init__(self, meanwhile: Callable[[], object]) -> None:
        #: What this process may do while it only waits for shards.
        self.meanwhile = meanwhile
        self._sound: dict[tuple[object, FileRecord], object] = {}
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="shardwright-read-back")
        self._is_stopped = False

    def check(
        self, location: str, record: FileRecord, holds: object, check: Check, advance: Advance
    ) -> list[str]:
        """Run `check`, unless the file passed it as it is now. `holds` is what else it expects."""
        identity = _identity(location)
        if self._sound.get((identity, record)) == [holds]:
            advance(record.size)
            return []
        problems = check(advance)
        if not problems and identity and identity == _identity(location):
            self._sound[identity, record] = [holds]
        return problems

    def start(self, location: str, record: FileRecord, holds: object, check: Check) -> None:
        """Check a file in the background. The gate checks again what fails here, and reports it."""
        if not self._is_stopped and not is_remote(location):
            advance = self._raise_if_stopped
            self._threads.submit(self.check, location, record, holds, check, advance)

    def is_sound(self, location: str, record: FileRecord) -> bool:
        """Tell whether a file was found to match `record`, and has not been touched since."""
        return (_identity(location), record) in self._sound

    def stop(self) -> None:
        """End the checks in the background."""
        self._is_stopped = True
        self._threads.shutdown(cancel_futures=True)

    def _raise_if_stopped(self, amount: int) -> None:
        if self._is_stopped:
            raise CancelledError


current: ContextVar[ReadBack | None] = ContextVar("read back", default=None)


@contextmanager
def reading_back_once(meanwhile: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Within the block, read each shard back as soon as it is written, and no file twice."""
    token = current.set(read_back := ReadBack(meanwhile))
    try:
        yield
    finally:
        current.reset(token)
        read_back.stop()


def _identity(location: str) -> tuple[int, ...] | None:
    """Identify a local file's state. Every write moves the ctime, and no program can set it."""
    try:
        found = os.stat(location)
    except OSError:
        return None
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
