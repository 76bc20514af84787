"""Keep `gc` out of the download cache while a build relies on it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def relying_on(download_dir: str) -> Iterator[None]:
    """Hold a shared lock on the cache, for a build."""
    with ExitStack() as stack:
        with suppress(OSError):  # What cannot be written here, gc cannot free either.
            os.makedirs(download_dir, exist_ok=True)
            _lock(download_dir, fcntl.LOCK_SH, stack)
        yield


@contextmanager
def claiming(download_dir: str) -> Iterator[bool]:
    """Tell whether no build relies on the cache. If so, none can until the block ends."""
    with ExitStack() as stack:
        is_idle = True
        try:
            _lock(download_dir, fcntl.LOCK_EX | fcntl.LOCK_NB, stack)
        except OSError as error:
            is_idle = not isinstance(error, BlockingIOError)
        yield is_idle


def _lock(folder: str, mode: int, stack: ExitStack) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    fcntl.flock(descriptor, mode)
