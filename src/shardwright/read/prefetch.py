"""Running calls on threads before their results are needed."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Open a thread pool that, on exit, cancels queued calls and does not wait."""
    pool = ThreadPoolExecutor(threads, thread_name_prefix="shardwright-reading")
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def mapped(function: Callable[[T], R], items: Iterable[T], threads: int, ahead: int) -> Iterator[R]:
    """Map in order on threads, at most `ahead` items ahead. `Executor.map` has no such bound."""
    if not threads:
        yield from map(function, items)
        return
    waiting: deque[Future[R]] = deque()
    with thread_pool(threads) as pool:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
