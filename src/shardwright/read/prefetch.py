"""Work done on threads before it is asked for."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Leaving the block early drops what has not started, and waits for nothing."""
    pool = ThreadPoolExecutor(threads, thread_name_prefix="shardwright-reading")
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def mapped(work: Callable[[T], R], items: Iterable[T], threads: int, ahead: int) -> Iterator[R]:
    """`map`, in order, with at most `ahead` results waiting."""
    if not threads:
        yield from map(work, items)
        return
    waiting: deque[Future[R]] = deque()
    with thread_pool(threads) as pool:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
