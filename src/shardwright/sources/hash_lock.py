"""Threads take turns at checking a file, so that the second finds the first one's hashes."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from shardwright.progress import Progress

_locks: dict[str, threading.Lock] = {}


@contextmanager
def turn_at(location: str, progress: Progress) -> Iterator[None]:
    lock = _locks.setdefault(location, threading.Lock())
    is_held = lock.acquire(timeout=0.5)
    try:
        if not is_held:
            title = f"Waiting for the check of {os.path.basename(location)}"
            with progress(title, 1, "files") as advance:
                while not (is_held := lock.acquire(timeout=0.2)):
                    advance(0)  # Lets a cancelled run stop.
                advance(1)
        yield
    finally:
        if is_held:
            lock.release()
