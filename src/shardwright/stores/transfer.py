"""Moving many files at once, each checked against its hash."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial
from typing import TypeVar

from shardwright.errors import DamagedError, NotFoundError
from shardwright.formats import names
from shardwright.progress import Advance
from shardwright.stores import store_for
from shardwright.stores.base import restarting
from shardwright.stores.cluster import cluster_for
from shardwright.stores.hashing import FileRecord, HashingWriter, hash_file

T = TypeVar("T")
R = TypeVar("R")

THREADS = 8
_PIECE = 1 << 20
_TASK_BYTES, _MOST_FILES_PER_TASK = 512 << 20, 256
_SMALL_FILES_BYTES = 16 << 20
# Each file costs a request or a sync, however small it is.
_LEAST_FILE_BYTES = 64 << 10


def in_parallel(work: Callable[[T, Advance], R], items: Iterable[T], advance: Advance) -> list[R]:
    """Do `work` on each item in threads. The first failure stops the others, and is raised."""
    failed = threading.Event()

    def advance_or_stop(amount: int) -> None:
        if failed.is_set():
            raise CancelledError
        advance(amount)

    pool = ThreadPoolExecutor(THREADS)
    try:
        futures = [pool.submit(work, item, advance_or_stop) for item in items]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        failed.set()
        pool.shutdown(cancel_futures=True)


def small_files(records: Mapping[str, FileRecord]) -> set[str]:
    """Choose the files that cost little to copy or hash together: metadata first, then by size."""

    def priority(name: str) -> tuple[bool, int]:
        return "/" in name or "-of-" in name, records[name].size

    chosen, room = set(), _SMALL_FILES_BYTES
    for name in sorted(records, key=priority):
        if (cost := max(records[name].size, _LEAST_FILE_BYTES)) <= room:
            chosen.add(name)
            room -= cost
    return chosen


def _in_tasks(sizes: Mapping[str, int]) -> list[list[str]]:
    """Share files among a cluster's tasks, so that small files need no task each."""
    tasks: list[list[str]] = []
    room = 0
    for name, size in sizes.items():
        if room <= 0:
            tasks.append([])
            room = _TASK_BYTES
        tasks[-1].append(name)
        room -= max(size, _TASK_BYTES // _MOST_FILES_PER_TASK)
    return tasks


def on_each_file(
    folder: str,
    sizes: Mapping[str, int],
    calls: Mapping[str, Callable[[Advance], R]],
    advance: Advance,
) -> list[R]:
    """Make a call for each file of a folder: on the cluster if there is one, or else in threads."""
    if not (cluster := cluster_for(folder)):
        return in_parallel(lambda call, advance: call(advance), calls.values(), advance)
    tasks = _in_tasks({name: sizes.get(name, 0) for name in calls})
    batches = (partial(_call_each, [calls[name] for name in task]) for task in tasks)
    results: list[R] = []
    for done, task in zip(
        cluster.map(f"the files of {folder}", batches, advance), tasks, strict=True
    ):
        results += done
        advance(sum(sizes.get(name, 0) for name in task))
    return results


def _call_each(calls: Iterable[Callable[[Advance], R]]) -> list[R]:
    return [call(lambda amount: None) for call in calls]


def hash_all(
    folder: str, records: Mapping[str, FileRecord], advance: Advance
) -> dict[str, FileRecord | None]:
    """Hash the files that `records` names. One that is missing gives None."""
    sizes = {name: record.size for name, record in records.items()}
    calls = {name: partial(_hash_if_there, f"{folder}/{name}") for name in records}
    return dict(zip(records, on_each_file(folder, sizes, calls, advance), strict=True))


def _hash_if_there(location: str, advance: Advance) -> FileRecord | None:
    with suppress(NotFoundError):
        return hash_file(location, advance)
    return None


def copy(
    source: str,
    target: str,
    expected: FileRecord,
    advance: Advance,
    remedy: str,
    *,
    may_link: bool,
    checksum: str | None = None,
    is_verified: bool = False,
) -> None:
    """Copy a file, within a store or between two. A copy that is not as `expected` is not kept.

    With `may_link`, the two may become one read-only file. `checksum` is what the store states for
    the expected content, if that is known: a copy within the store that has it is not read. Nor is
    a link to a local file that `is_verified`.
    """
    store = store_for(target)

    def check(found: FileRecord) -> None:
        if found != expected:
            raise DamagedError(f"{mismatch(source, expected, found)} {remedy}")

    def stream() -> None:
        with store_for(source).open(source) as reader, store.writer(target) as file:
            writer = HashingWriter(file)
            while piece := reader.read(_PIECE):
                advance(writer.write(piece))
            check(writer.record())

    if store_for(source) is not store:
        restarting(stream)
        return
    # The bytes do not pass through here, so the copy can only be checked once it has appeared.
    store.copy_apart(source, target, may_link=may_link)
    is_known = is_verified and os.path.samefile(source, target)
    if is_known or (checksum and store.checksum(target) == checksum):
        advance(expected.size)
        return
    if (found := hash_file(target, advance)) != expected:
        store.delete(target)
    check(found)


def mismatch(location: str, expected: FileRecord, found: FileRecord) -> str:
    """Say how a file differs from its record in the manifest."""
    return (
        f"{location} has {found.size:,} bytes with hash {found.xxh128}, where {names.MANIFEST} "
        f"says {expected.size:,} bytes with hash {expected.xxh128}."
    )
