"""Checking a built or published version, reading each byte once."""

import os
from functools import partial
from typing import BinaryIO

import xxhash

from shardwright.errors import DamagedError, NotFoundError
from shardwright.formats import names
from shardwright.formats.shards import read_records
from shardwright.progress import BYTES, Advance, Progress
from shardwright.stores import store_for
from shardwright.stores.base import restarting
from shardwright.stores.cluster import cluster_for
from shardwright.stores.hashing import FileRecord, hash_file
from shardwright.stores.ranges import open_ranges
from shardwright.stores.transfer import in_parallel, mismatch, on_each_file, small_files
from shardwright.versions import read_back
from shardwright.versions.feature_table import read_feature_table
from shardwright.versions.version import Version

_PIECE = 1 << 20


def verify(folder: str, progress: Progress) -> list[str]:
    """List a version's problems. Without a manifest it has no hashes, so only records count."""
    version = Version(folder)
    try:
        info = version.info
    except NotFoundError:
        return [f"{folder}/{names.DATASET_INFO} is missing, so this is no finished version."]
    except DamagedError as error:
        return [str(error)]
    problems, manifest = [], None
    try:
        manifest = version.manifest
        if manifest is None:
            read_feature_table(folder)
    except DamagedError as error:
        problems.append(str(error))
    if manifest and (problem := manifest.disagreement(info)):
        problems.append(f"In {folder}, {problem}.")
    records = manifest.all_files() if manifest else {}
    lengths = {
        name: length
        for split in info.splits.values()
        for name, length in zip(info.shard_names(split.name), split.shard_lengths, strict=True)
    }
    sizes = {name: found.size for name, found in store_for(folder).walk(folder)}
    files = sorted(records.keys() | lengths.keys())

    checks = {
        name: partial(
            _check_file, f"{folder}/{name}", records.get(name), info.file_format, lengths.get(name)
        )
        for name in files
    }
    if (once := read_back.current.get()) and not cluster_for(folder):
        once.stop()  # What it has yet to do is done here, in more threads.
        for name, record in records.items():
            holds = info.file_format, lengths.get(name)
            checks[name] = partial(once.check, f"{folder}/{name}", record, holds, checks[name])
    with progress("Verifying", sum(sizes.get(name, 0) for name in files), BYTES) as advance:
        found = on_each_file(folder, sizes, checks, advance)
    return problems + [line for lines in found for line in lines]


def verify_ahead(location: str, record: FileRecord, file_format: str, length: int) -> None:
    """Start to read back a shard that was just written, if this run will verify it."""
    if (once := read_back.current.get()) and not cluster_for(location):
        check = partial(_check_file, location, record, file_format, length)
        once.start(location, record, (file_format, length), check)


def quick_problems(published: Version) -> list[str]:
    """List the damage to a published version that shows without reading all of it.

    Every size is compared. The small files are hashed, and those written since the commit.
    """
    folder, records = published.folder, published.manifest.all_files() if published.manifest else {}
    stats, small = dict(store_for(folder).walk(folder)), small_files(records)
    commit = stats.get(names.DATASET_INFO)

    def check(name: str, advance: Advance) -> str | None:
        location, record = f"{folder}/{name}", records[name]
        if (stat := stats.get(name)) is None:
            return f"{location} is missing."
        if stat.size != record.size:
            return (
                f"{location} has {stat.size:,} bytes, where {names.MANIFEST} says {record.size:,}."
            )
        is_doubted = name in small or commit is None or stat.revision > commit.revision
        if is_doubted and (found := hash_file(location)) != record:
            return mismatch(location, record, found)
        return None

    return list(filter(None, in_parallel(check, sorted(records), lambda amount: None)))


def _check_file(
    location: str, record: FileRecord | None, file_format: str, length: int | None, advance: Advance
) -> list[str]:
    return restarting(lambda: _check(location, record, file_format, length, advance))


def _check(
    location: str, record: FileRecord | None, file_format: str, length: int | None, advance: Advance
) -> list[str]:
    try:
        file = store_for(location).open(location)
    except NotFoundError:
        return [f"{location} is missing."]
    with file:
        reader = _HashingReader(file, advance)
        buffered = open_ranges(reader.read, reader.size, name=location, buffer_size=_PIECE)
        problems = [] if length is None else _check_records(buffered, location, file_format, length)
        if (found := reader.record()) != record and record:
            problems.append(mismatch(location, record, found))
        return problems


def _check_records(file: BinaryIO, location: str, file_format: str, length: int) -> list[str]:
    try:
        count = sum(1 for _ in read_records(file_format, file, location))
    except DamagedError as error:
        return [str(error)]
    if count != length:
        return [f"{location} has {count:,} records, where {names.DATASET_INFO} says {length:,}."]
    return []


class _HashingReader:
    """Reads ranges of a file, and hashes those that come in order."""

    def __init__(self, file: BinaryIO, advance: Advance) -> None:
        self._file, self._advance = file, advance
        self._hash, self._hashed = xxhash.xxh3_128(), 0

    def size(self) -> int:
        return self._file.seek(0, os.SEEK_END)

    def read(self, offset: int, length: int) -> bytes:
        self._file.seek(offset)
        data = self._file.read(length)
        if offset == self._hashed:
            self._hash.update(data)
            self._hashed += len(data)
            self._advance(len(data))
        return data

    def record(self) -> FileRecord:
        while self.read(self._hashed, _PIECE):
            pass
        return FileRecord(self._hashed, self._hash.hexdigest())
