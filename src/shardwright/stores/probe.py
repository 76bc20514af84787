"""Finding out, in bounded time, whether a store answers."""

import queue
import threading
import time

from shardwright.errors import TransientError
from shardwright.stores import Store, is_remote, store_for

_TRIES = 3
_PAUSE = 0.1


def require_answer(root: str, seconds: float) -> None:
    """Raise unless `root` can be listed. Silence for `seconds` is a TransientError.

    A host that answers at all gets the usual sign-in and retries, and its errors keep their kind.
    """
    if not is_remote(root):
        return
    store = store_for(root)  # Loads the client before the clock starts.
    answers: queue.SimpleQueue[bool | Exception] = queue.SimpleQueue()
    # Name look-ups take no timeout, so the thread may be left behind.
    threading.Thread(target=lambda: answers.put(_ping(store, root)), daemon=True).start()
    try:
        answer = answers.get(timeout=seconds)
    except queue.Empty:
        raise TransientError(f"{root} did not answer within {seconds:g} s.") from None
    if isinstance(answer, Exception):
        raise answer
    if not answer:
        store.children(root)


def _ping(store: Store, root: str, tries: int = _TRIES) -> bool | Exception:
    try:
        return store.ping(root)
    except Exception as error:  # It is raised in the thread that waits.
        if tries == 1 or not isinstance(error, TransientError):
            return error
    time.sleep(_PAUSE)
    return _ping(store, root, tries - 1)
