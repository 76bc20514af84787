"""Files on a local or mounted disk."""

import filecmp
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import BinaryIO, cast

from shardwright.errors import NotFoundError
from shardwright.stores.base import Stat, Store
from shardwright.stores.direct import DirectFile

TEMPORARY_SUFFIX = ".unfinished"


def sync_folder(folder: str) -> None:
    """Flush a folder's entries to the disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _temporary_beside(location: str) -> Iterator[str]:
    folder = os.path.dirname(location)
    os.makedirs(folder, exist_ok=True)
    temporary = f"{folder}/.{os.urandom(8).hex()}{TEMPORARY_SUFFIX}"
    try:
        yield temporary
    except OSError as error:
        if error.filename in (None, temporary):
            error.filename = location
        raise
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


class LocalStore(Store):
    """The store for absolute paths."""

    def stat(self, location: str) -> Stat | None:
        try:
            found = os.stat(location)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return Stat(found.st_size, found.st_mtime_ns) if stat.S_ISREG(found.st_mode) else None

    def read(self, location: str, offset: int = 0, length: int | None = None) -> bytes:
        with self.open(location) as file:
            # A length from a damaged file must not decide how much memory is taken.
            rest = max(os.fstat(file.fileno()).st_size - offset, 0)
            if not rest:
                return b""
            file.seek(offset)
            return file.read(rest if length is None else min(length, rest))

    def open(self, location: str) -> BinaryIO:
        try:
            return open(location, "rb")
        except (FileNotFoundError, NotADirectoryError):
            raise NotFoundError(f"There is no file {location}.") from None

    @contextmanager
    def writer(self, location: str, *, durable: bool = True) -> Iterator[BinaryIO]:
        with _temporary_beside(location) as temporary:
            file = cast(BinaryIO, DirectFile(temporary)) if durable else open(temporary, "wb")  # noqa: SIM115
            with file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(temporary, location)
        if durable:
            sync_folder(os.path.dirname(location))

    def create(self, location: str, data: bytes) -> bool:
        with _temporary_beside(location) as temporary:
            self.write(temporary, data)
            try:
                os.link(temporary, location)
            except FileExistsError:
                return False
        sync_folder(os.path.dirname(location))
        return True

    def copy(self, source: str, target: str) -> None:
        """Make a hard link where the disk allows one. Files are never changed in place."""
        with _temporary_beside(target) as temporary:
            try:
                os.link(source, temporary)
            except OSError:
                with self.open(source) as reader, self.writer(temporary) as writer:
                    shutil.copyfileobj(reader, writer, 1 << 20)
            os.replace(temporary, target)
        sync_folder(os.path.dirname(target))

    def copy_if_absent(self, source: str, target: str) -> None:
        with _temporary_beside(target) as temporary:
            try:
                os.link(source, target)
            except FileExistsError:
                pass
            except OSError:  # Another disk, or a file that only its owner may link to.
                self.copy(source, temporary)
                with suppress(FileExistsError):
                    os.link(temporary, target)

    def bad_copies(self, source: str, target: str, originals: Mapping[str, str]) -> list[str]:
        return [n for n in originals if not _same(f"{source}/{originals[n]}", f"{target}/{n}")]

    def make_durable(self, root: str, locations: Iterable[str]) -> None:
        folders = {root}
        for location in locations:
            while len(location := os.path.dirname(location)) > len(root):
                folders.add(location)
        for folder in folders:
            sync_folder(folder)

    def children(self, folder: str) -> list[str]:
        try:
            with os.scandir(folder) as entries:
                return sorted(entry.name + "/" * entry.is_dir() for entry in entries)
        except (FileNotFoundError, NotADirectoryError):
            return []

    def walk(self, folder: str) -> Iterator[tuple[str, Stat]]:
        for child in self.children(folder):
            location = f"{folder}/{child.rstrip('/')}"
            if child.endswith("/"):
                if not os.path.islink(location):
                    yield from ((child + name, found) for name, found in self.walk(location))
            elif found := self.stat(location):
                yield child, found

    def delete(self, location: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(location)

    def delete_tree(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(folder)

    def ping(self, folder: str) -> None:
        """Do nothing: a disk is always within reach."""


def _same(one: str, other: str) -> bool:
    try:
        return os.path.samefile(one, other) or filecmp.cmp(one, other, shallow=False)
    except FileNotFoundError:
        return False
