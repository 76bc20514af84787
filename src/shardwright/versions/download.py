"""Copying files of a published version into a build."""

from collections.abc import Mapping
from contextlib import suppress

from shardwright.errors import DamagedError, NotFoundError
from shardwright.progress import BYTES, Advance, Progress
from shardwright.stores import is_remote, store_for, transfer
from shardwright.stores.cluster import cluster_for
from shardwright.stores.hashing import FileRecord, hash_file

_REMEDY = "The published version is damaged: tell its publisher, or build with --no-try-gcs."


def pull_files(
    folder: str, records: Mapping[str, FileRecord], target: str, progress: Progress
) -> None:
    """Copy the files that `records` names. Those in `target` that have their hash are kept."""
    small = transfer.small_files(records)

    def fetch(name: str, advance: Advance) -> None:
        copy, record = f"{target}/{name}", records[name]
        if store_for(copy).stat(copy) and hash_file(copy) == record:
            advance(record.size)
            return
        try:
            source = f"{folder}/{name}"
            transfer.copy(source, copy, record, advance, _REMEDY, may_link=name not in small)
        except NotFoundError:
            raise DamagedError(f"{folder}/{name} is missing. {_REMEDY}") from None

    def copy_on_server(name: str, advance: Advance) -> None:
        with suppress(NotFoundError):  # `fetch` says what is missing or damaged.
            store_for(target).copy(f"{folder}/{name}", f"{target}/{name}")
        advance(0)

    total = sum(record.size for record in records.values())
    with progress("Fetching from the bucket", total, BYTES) as advance:
        left = list(records)
        if cluster_for(target) and is_remote(target) and store_for(folder) is store_for(target):
            transfer.in_parallel(copy_on_server, left, advance)
            hashed = transfer.hash_all(target, records, advance)
            left = [name for name in left if hashed[name] != records[name]]
        transfer.in_parallel(fetch, sorted(left, key=lambda name: -records[name].size), advance)
