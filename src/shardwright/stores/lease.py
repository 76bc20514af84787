"""A lock that several machines share through a store. A holder that dies loses it."""

import logging
import os
import threading
import time
from contextlib import suppress

from shardwright.errors import NotFoundError, ShardwrightError
from shardwright.stores import Stat, store_for

#: A holder rewrites its file this often, and is taken for dead when others see no change this long.
RENEWAL_SECONDS = 10.0
EXPIRY_SECONDS = 60.0
#: A file this old is given up at once. No two clocks should differ by so much.
_ABANDONED_SECONDS = 3600


class Lease:
    """A folder of numbered files. Whoever created the highest holds the lease.

    Taking it is creating the next number, which only one contender can. So the highest file is
    never deleted: its holder empties it to let go.
    """

    def __init__(self, folder: str) -> None:
        self._folder, self._store = folder, store_for(folder)
        #: Names this holder in its file.
        self.token = os.urandom(16).hex()
        self._number: int | None = None
        self._seen: tuple[tuple[int, Stat] | None, float] = None, 0.0
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def take(self, dead_holder: str = "") -> bool:
        """Try once to take the lease. `dead_holder` is the token of a process that is gone."""
        last = self._last()
        if last and not self._is_free(last, dead_holder):
            return False
        number = last[0] + 1 if last else 0
        if not self._store.create(f"{self._folder}/{number}", self._content()):
            return False
        self._number = number
        if not self.is_held():  # The listing was out of date, and the number had been used.
            self._number = None
            self._store.delete(f"{self._folder}/{number}")
            return False
        self._renewer.start()
        if last:
            self._store.delete(f"{self._folder}/{last[0]}")
        return True

    def is_held(self) -> bool:
        """Ask the store whether this holder still has the lease."""
        last = None if self._number is None else self._last()
        return last is not None and last[0] == self._number

    def release(self) -> None:
        """Let go. If the store is out of reach, the lease expires instead."""
        if self._renewer.is_alive():
            self._released.set()
            self._renewer.join()
            try:
                self._store.write(f"{self._folder}/{self._number}", b"")
            except ShardwrightError as error:
                logging.getLogger("shardwright").warning("A lock is left to expire. %s", error)
        self._number = None

    def _last(self) -> tuple[int, Stat] | None:
        files = self._store.walk(self._folder)
        return max(((int(name), stat) for name, stat in files if name.isdecimal()), default=None)

    def _content(self) -> bytes:
        return f"{self.token} {time.time():.0f}".encode()

    def _is_free(self, last: tuple[int, Stat], dead_holder: str) -> bool:
        if not last[1].size:
            return True
        if last == self._seen[0]:
            return time.monotonic() - self._seen[1] > EXPIRY_SECONDS
        self._seen = last, time.monotonic()
        with suppress(NotFoundError, ValueError):
            token, written = self._store.read(f"{self._folder}/{last[0]}").decode().split()
            return token == dead_holder or time.time() - int(written) > _ABANDONED_SECONDS
        return False

    def _renew(self) -> None:
        while not self._released.wait(RENEWAL_SECONDS):
            with suppress(ShardwrightError):  # `is_held` tells whether that cost the lease.
                self._store.write(f"{self._folder}/{self._number}", self._content())
