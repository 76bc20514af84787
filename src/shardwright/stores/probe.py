"""Whether a bucket answers, found out in bounded time."""

import queue
import threading
import time

from shardwright.errors import ShardwrightError, TransientError
from shardwright.stores import is_remote, store_for

_TRIES = 3
_PAUSE = 0.1


def reachable(root: str, seconds: float) -> str | None:
    """None when `root` can be listed, and otherwise the problem."""
    if not is_remote(root):
        return None
    store_for(root)  # Refuses other schemes, and loads the client before the clock starts.
    answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    # Name look-ups and the search for credentials take no timeout, so they are left behind.
    threading.Thread(target=lambda: answers.put(_problem(root)), daemon=True).start()
    try:
        return answers.get(timeout=seconds)
    except queue.Empty:
        return f"{root} did not answer within {seconds:g} s."


def _problem(root: str, tries: int = _TRIES) -> str | None:
    from shardwright.stores.gcs import shared_store

    try:
        shared_store().ping(root)
    except ShardwrightError as error:
        if tries == 1 or not isinstance(error, TransientError):
            return str(error)
        time.sleep(_PAUSE)
        return _problem(root, tries - 1)
    return None
