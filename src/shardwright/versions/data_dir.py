"""What a data dir holds besides finished versions. Dot folders are invisible to TFDS."""

import logging
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from shardwright import settings
from shardwright.errors import TransientError
from shardwright.formats.names import Reference
from shardwright.progress import Progress
from shardwright.stores import is_remote, store_for
from shardwright.stores.lease import Lease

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


def data_dir_of(folder: str, reference: Reference) -> str | None:
    """Give the data dir that holds a version's folder, be it whole, lacking, partial or staged."""
    for ending in (f"{incomplete_dir('')}/{reference.path}", f"/{reference.path}"):
        if folder.endswith(ending):
            return folder.removesuffix(ending)
    parents = (folder.rpartition(part)[0] for part in (work_folder("", ""), partial_folder("", "")))
    return next(filter(None, parents), None)


def unfinished_builds(data_dir: str) -> list[str]:
    """List the builds that have a work folder."""
    return _build_ids(work_folder(data_dir, ""))


def partial_builds(data_dir: str) -> list[str]:
    """List the finished slices and capped builds."""
    return _build_ids(partial_folder(data_dir, ""))


class BuildLock:
    """A file lock on this machine, and for a data dir in a bucket also a lease there."""

    def __init__(self, data_dir: str, build: str) -> None:
        from filelock import FileLock

        folder, self._lease = f"{data_dir}/{STATE_FOLDER}/locks", None
        if is_remote(data_dir):
            self._lease = Lease(f"{folder}/{build}")
            owner = f"{os.getuid()}-{xxh3_64_hexdigest(settings.location(data_dir).encode())}"
            folder = f"{tempfile.gettempdir()}/shardwright-locks-{owner}"
        os.makedirs(folder, exist_ok=True)
        self._local = FileLock(f"{folder}/{build}.lock")
        # Machines may share a temporary folder without sharing its locks.
        self._token_file = Path(
            f"{folder}/{build}.{xxh3_64_hexdigest(os.uname().nodename.encode())}"
        )

    def acquire(self, seconds: float = 0) -> bool:
        """Take the lock, and tell whether that worked. A failed try takes about `seconds`."""
        if not self._local.is_locked:
            with suppress(TimeoutError):
                self._local.acquire(timeout=seconds)
        if not (self._local.is_locked and self._lease):
            return self._local.is_locked
        # This machine's last holder has let go of the file lock, so its lease need not expire.
        previous = self._token_file.read_text() if self._token_file.exists() else ""
        if not self._lease.take(dead_holder=previous):
            time.sleep(seconds)
            return False
        self._token_file.write_text(self._lease.token)
        return True

    def check(self) -> None:
        """Raise TransientError if another machine has taken this one for dead."""
        if self._lease and not self._lease.is_held():
            raise TransientError(
                "This build was out of touch with the bucket for so long that another machine took "
                "its lock, so nothing was committed. Run again."
            )

    def release(self) -> None:
        """Let go of whatever part of the lock is held."""
        try:
            if self._lease:
                self._lease.release()
        finally:
            self._local.release()


@contextmanager
def locked(data_dir: str, build: str, progress: Progress) -> Iterator[BuildLock]:
    """Hold a build's lock, waiting for any other build of it to end."""
    lock = BuildLock(data_dir, build)
    try:
        if not lock.acquire():
            _log.info("Waiting for another build of %s to finish.", build.replace("@", "/"))
            with progress("Waiting", 1, "builds") as advance:
                while not lock.acquire(0.5):
                    advance(0)  # Lets a cancelled run stop.
                advance(1)
        yield lock
    finally:
        lock.release()


def _build_ids(folder: str) -> list[str]:
    return [name[:-1] for name in store_for(folder).children(folder[:-1]) if name.endswith("/")]
