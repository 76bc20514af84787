"""What a data dir holds besides finished versions. Dot folders are invisible to TFDS."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from xxhash import xxh3_64_hexdigest

from shardwright import settings
from shardwright.formats.names import Reference
from shardwright.progress import Progress
from shardwright.stores import is_remote, store_for

if TYPE_CHECKING:
    from filelock import BaseFileLock

_log = logging.getLogger("shardwright")
STATE_FOLDER = ".shardwright"
_PARTIAL = ".partial"


def build_id(reference: Reference, selection: str | None = None) -> str:
    """Name one build, whole or partial, in each of the folders below."""
    return reference.path.replace("/", "@") + (f"@{selection}" if selection else "")


def partial_folder(data_dir: str, build: str) -> str:
    """Give the folder of a finished slice or capped build."""
    return f"{data_dir}/{_PARTIAL}/{build}"


def incomplete_dir(data_dir: str) -> str:
    """Give the data dir of versions that lack a required split, which TFDS would take for whole."""
    return f"{data_dir}/.incomplete"


def work_folder(data_dir: str, build: str) -> str:
    """Give the folder of a build's spills, checkpoints and staged shards, kept until the commit."""
    return f"{data_dir}/{STATE_FOLDER}/work/{build}"


def fingerprints_file(data_dir: str, build: str) -> str:
    """Give the file that holds the input fingerprint of each built split."""
    return f"{data_dir}/{STATE_FOLDER}/stamps/{build}"


def outline_file(data_dir: str, reference: Reference) -> str:
    """Give the file that holds a TFDS builder's outline, so that a rerun need not start it."""
    return f"{data_dir}/{STATE_FOLDER}/outlines/{build_id(reference)}"


def memo_folder(data_dir: str, reference: Reference) -> str:
    """Give the folder of checks of unchanged files, shared by all versions of a dataset."""
    return f"{data_dir}/{STATE_FOLDER}/memo/{build_id(Reference(reference.name, reference.config))}"


def unfinished_builds(data_dir: str) -> list[str]:
    """List the builds that have a work folder."""
    return _build_ids(work_folder(data_dir, ""))


def partial_builds(data_dir: str) -> list[str]:
    """List the finished slices and capped builds."""
    return _build_ids(partial_folder(data_dir, ""))


def lock_of(data_dir: str, build: str) -> "BaseFileLock":
    """Give a build's lock. For a data dir in a bucket, it holds on this machine only."""
    from filelock import FileLock

    folder = f"{data_dir}/{STATE_FOLDER}/locks"
    if is_remote(data_dir):
        owner = f"{os.getuid()}-{xxh3_64_hexdigest(settings.location(data_dir).encode())}"
        folder = f"{tempfile.gettempdir()}/shardwright-locks-{owner}"
    os.makedirs(folder, exist_ok=True)
    return FileLock(f"{folder}/{build}.lock")


@contextmanager
def locked(data_dir: str, build: str, progress: Progress) -> Iterator[None]:
    """Hold a build's lock, waiting for any other build of it to end."""
    lock = lock_of(data_dir, build)
    if not try_lock(lock):
        _log.info("Waiting for another build of %s to finish.", build.replace("@", "/"))
        with progress("Waiting", 1, "builds") as advance:
            while not try_lock(lock, 0.5):
                advance(0)  # Lets a cancelled run stop.
            advance(1)
    try:
        yield
    finally:
        lock.release()


def try_lock(lock: "BaseFileLock", seconds: float = 0) -> bool:
    """Take the lock if it comes free within `seconds`, and tell whether it did."""
    with suppress(TimeoutError):
        lock.acquire(timeout=seconds)
    return lock.is_locked


def _build_ids(folder: str) -> list[str]:
    return [name[:-1] for name in store_for(folder).children(folder[:-1]) if name.endswith("/")]
