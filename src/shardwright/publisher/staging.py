"""Staging: the slow part of a publish, which happens where no reader looks."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from shardwright.progress import BYTES, Advance, Progress
from shardwright.stores import is_remote, store_for, transfer
from shardwright.stores.hashing import FileRecord, hash_bytes, hash_file
from shardwright.versions import read_back

_REMEDY = "It changed after it was built. Restore it, or delete the build and build again."


class StagedFile(NamedTuple):
    """A file to publish, with the size and hash that it must have."""

    #: A location, or the bytes themselves.
    source: str | bytes
    record: FileRecord

    @classmethod
    def of(cls, data: bytes) -> "StagedFile":
        """Describe a file that is held in memory."""
        return cls(data, hash_bytes(data))


class Staging:
    """A folder of files that are named by their hash, so that a rerun sees what is there."""

    def __init__(
        self, folder: str, files: Mapping[str, StagedFile], checksums: Mapping[str, str]
    ) -> None:
        """`checksums` gives the store's checksum of verified content, by its hash."""
        self._folder, self._files, self._checksums = folder, files, checksums
        self._store = store_for(folder)

    def fill(self, progress: Progress) -> int:
        """Stage what is missing, and return its size."""
        there = {key for key, _ in self._store.walk(self._folder)}
        files = {self._key(file): file for file in self._files.values()}
        small = transfer.small_files({name: file.record for name, file in self._files.items()})
        linkable = files.keys() - {self._key(self._files[name]) for name in small}
        once = read_back.current.get()

        def stage(key: str, advance: Advance) -> None:
            (source, record), target = files[key], f"{self._folder}/{key}"
            if isinstance(source, bytes):
                self._store.write(target, source)
                advance(record.size)
                return
            checksum = self._checksums.get(record.xxh128)
            if key in there and checksum and self._store.checksum(target) == checksum:
                advance(record.size)
            elif key not in there or hash_file(target, advance) != record:
                transfer.copy(
                    source,
                    target,
                    record,
                    advance,
                    _REMEDY,
                    may_link=key in linkable,
                    checksum=checksum,
                    is_verified=bool(once and once.is_sound(source, record)),
                )

        # A streamed file is hashed before it appears, but a copied one only afterwards.
        pending = [key for key, file in files.items() if key not in there or self._is_copied(file)]
        pending.sort(key=lambda key: -files[key].record.size)
        title = "Uploading" if is_remote(self._folder) else "Staging"
        with progress(title, sum(files[key].record.size for key in pending), BYTES) as advance:
            # Bytes come last, so that no hashed file is newer than dataset_info.json.
            for kind in (str, bytes):
                keys = [key for key in pending if isinstance(files[key].source, kind)]
                transfer.in_parallel(stage, keys, advance)
        return sum(file.record.size for key, file in files.items() if key not in there)

    def place(self, name: str, folder: str) -> None:
        """Copy a staged file into `folder` under its own name, unless that name is taken."""
        staged = f"{self._folder}/{self._key(self._files[name])}"
        self._store.copy_if_absent(staged, f"{folder}/{name}")

    def differing(self, folder: str, names: Iterable[str]) -> list[str]:
        """List those of `names` whose file in `folder` is absent, or is not the staged one."""
        keys = {name: self._key(self._files[name]) for name in names}
        return self._store.bad_copies(self._folder, folder, keys)

    def _is_copied(self, file: StagedFile) -> bool:
        return isinstance(file.source, str) and store_for(file.source) is self._store

    def _key(self, file: StagedFile) -> str:
        return file.record.xxh128 + (".copy" if self._is_copied(file) else "")
