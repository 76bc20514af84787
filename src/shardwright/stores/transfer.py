"""Moving many files at once, each checked against its hash."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import TypeVar

from shardwright.errors import DamagedError
from shardwright.formats import names
from shardwright.progress import Advance
from shardwright.stores import is_remote, store_for
from shardwright.stores.hashing import FileRecord, HashingWriter, hash_file
from shardwright.stores.local import TEMPORARY_SUFFIX, sync_folder

T = TypeVar("T")
R = TypeVar("R")

THREADS = 8
_PIECE = 1 << 20


def in_parallel(work: Callable[[T, Advance], R], items: Iterable[T], advance: Advance) -> list[R]:
    """The first failure stops the others at their next piece, and is raised."""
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


def stream(source: str, target: str, expected: FileRecord, advance: Advance, remedy: str) -> None:
    """Copy through this process. Other bytes than `expected` never appear at `target`."""
    with store_for(source).open(source) as reader, store_for(target).writer(target) as file:
        writer = HashingWriter(file)
        while piece := reader.read(_PIECE):
            advance(writer.write(piece))
        if writer.record() != expected:
            raise DamagedError(f"{mismatch(source, expected, writer.record())} {remedy}")


def copy(source: str, target: str, expected: FileRecord, advance: Advance, remedy: str) -> None:
    """Link or copy within one store. The copy is read back, and removed if it is wrong."""
    store = store_for(target)
    store.copy(source, target)
    if (found := hash_file(target, advance)) != expected:
        store.delete(target)
        raise DamagedError(f"{mismatch(source, expected, found)} {remedy}")


def mismatch(location: str, expected: FileRecord, found: FileRecord) -> str:
    return (
        f"{location} has {found.size:,} bytes with hash {found.xxh128}, where {names.MANIFEST} "
        f"says {expected.size:,} bytes with hash {expected.xxh128}."
    )


def copy_if_absent(source: str, target: str) -> None:
    """Within one store. What is at `target` stays, even if it arrives during the call."""
    if is_remote(target):
        from shardwright.stores.gcs import shared_store

        shared_store().copy_if_absent(source, target)
        return
    store, folder = store_for(target), os.path.dirname(target)
    os.makedirs(folder, exist_ok=True)
    try:
        os.link(source, target)
    except FileExistsError:
        pass
    except OSError:  # Another disk, or a file that only its owner may link to.
        beside = f"{folder}/.{os.urandom(8).hex()}{TEMPORARY_SUFFIX}"
        try:
            store.copy(source, beside)
            with suppress(FileExistsError):
                os.link(beside, target)
        finally:
            store.delete(beside)


def make_durable(root: str, locations: Iterable[str]) -> None:
    """Flush the folders that lead from `root` to each file. A bucket needs no such step."""
    if is_remote(root):
        return
    folders = {root}
    for location in locations:
        while len(location := os.path.dirname(location)) > len(root):
            folders.add(location)
    for folder in folders:
        sync_folder(folder)
