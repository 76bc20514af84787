"""Finding out, in bounded time, whether a store answers."""

import queue
import threading
import time

from shardwright.errors import ShardwrightError, TransientError
from shardwright.stores import Store, is_remote, store_for

_TRIES = 3
_PAUSE = 0.1


def reachable(root: str, seconds: float) -> str | None:
    """Try to list `root`. Give None if that works within `seconds`, and otherwise the problem."""
    if not is_remote(root):
        return None
    store = store_for(root)  # Loads the client before the clock starts.
    answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    # Name look-ups and the search for credentials take no timeout, so they are left behind.
    threading.Thread(target=lambda: answers.put(_problem(store, root)), daemon=True).start()
    try:
        return answers.get(timeout=seconds)
    except queue.Empty:
        return f"{root} did not answer within {seconds:g} s."


def _problem(store: Store, root: str, tries: int = _TRIES) -> str | None:
    try:
        store.ping(root)
    except ShardwrightError as error:
        if tries == 1 or not isinstance(error, TransientError):
            return str(error)
        time.sleep(_PAUSE)
        return _problem(store, root, tries - 1)
    return None
