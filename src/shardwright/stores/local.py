"""Files on a local or mounted disk."""

import errno
import fcntl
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

#: How gcsfuse, exFAT and SMB mounts say that they have no hard links.
_NO_LINKS = (errno.ENOSYS, errno.ENOTSUP, errno.EPERM)
#: Linux's request for a copy that shares blocks until either file is written.
_FICLONE = 0x40049409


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


def _open(location: str, buffering: int = -1) -> BinaryIO:
    try:
        return open(location, "rb", buffering=buffering)
    except (FileNotFoundError, NotADirectoryError):
        raise NotFoundError(f"There is no file {location}.") from None


class LocalStore(Store):
    """The store for absolute paths."""

    def stat(self, location: str) -> Stat | None:
        try:
            found = os.stat(location)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return Stat(found.st_size, found.st_mtime_ns) if stat.S_ISREG(found.st_mode) else None

    def read(self, location: str, offset: int = 0, length: int | None = None) -> bytes:
        return self.read_revision(location, offset, length)[0]

    def read_revision(self, location: str, offset: int, length: int | None) -> tuple[bytes, object]:
        # A shuffled epoch comes here for each record, and a buffer would double the system calls.
        with _open(location, buffering=0) as file:
            found, pieces = os.fstat(file.fileno()), []
            # A length from a damaged file must not decide how much memory is taken.
            end = found.st_size if length is None else min(offset + length, found.st_size)
            while offset < end and (piece := os.pread(file.fileno(), end - offset, offset)):
                pieces.append(piece)
                offset += len(piece)
            return b"".join(pieces), (found.st_ino, found.st_mtime_ns)

    def open(self, location: str) -> BinaryIO:
        return _open(location)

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
            except OSError as error:
                if error.errno not in _NO_LINKS:
                    raise
                return _create_in_place(location, data)
        sync_folder(os.path.dirname(location))
        return True

    def copy(self, source: str, target: str) -> None:
        """Make a hard link where the disk allows one. Files are never changed in place."""
        with _temporary_beside(target) as temporary:
            try:
                os.link(source, temporary)
            except OSError:
                self._copy_bytes(source, temporary)
            os.replace(temporary, target)
        sync_folder(os.path.dirname(target))

    def copy_apart(self, source: str, target: str, *, may_link: bool) -> None:
        """Clone the file if the disk can. Else link it read-only if allowed, or copy its bytes."""
        with _temporary_beside(target) as temporary:
            if not (_clone(source, temporary) or (may_link and _link_read_only(source, temporary))):
                self._copy_bytes(source, temporary)
            os.replace(temporary, target)
        sync_folder(os.path.dirname(target))

    def copy_if_absent(self, source: str, target: str) -> None:
        with _temporary_beside(target) as temporary:
            try:
                os.link(source, target)
            except FileExistsError:
                pass
            except OSError:  # Another disk, no hard links, or only the owner may link to it.
                self._copy_bytes(source, temporary)
                _move_if_absent(temporary, target)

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

    def ping(self, folder: str) -> bool:
        return True

    def _copy_bytes(self, source: str, target: str) -> None:
        with self.open(source) as reader, self.writer(target) as writer:
            shutil.copyfileobj(reader, writer, 1 << 20)


def _clone(source: str, target: str) -> bool:
    """Make a reflink, as Btrfs and XFS can, and tell whether that worked."""
    try:
        with open(source, "rb") as original, open(target, "wb") as clone:
            fcntl.ioctl(clone, _FICLONE, original.fileno())
            os.fsync(clone)
    except OSError:
        with suppress(FileNotFoundError):
            os.unlink(target)
        return False
    return True


def _link_read_only(source: str, target: str) -> bool:
    """Make a hard link that neither name can be written through, and tell whether that worked."""
    try:
        os.link(source, target)
        if (mode := os.stat(target).st_mode) & 0o222:
            os.chmod(target, mode & 0o555)
    except OSError:
        return False
    return True


def _move_if_absent(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except FileExistsError:
        pass
    except OSError as error:
        if error.errno not in _NO_LINKS:
            raise
        # Not one step, but rivals for one name hold the same claim, and so the same examples.
        if not os.path.lexists(target):
            os.replace(source, target)


def _create_in_place(location: str, data: bytes) -> bool:
    """Create a file without a hard link. On gcsfuse it appears whole when it is flushed."""
    try:
        with open(location, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file)
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.ESTALE):  # gcsfuse: another machine was first.
            return False
        with suppress(OSError):
            os.unlink(location)
        raise
    return True


def _same(one: str, other: str) -> bool:
    try:
        return os.path.samefile(one, other) or filecmp.cmp(one, other, shallow=False)
    except FileNotFoundError:
        return False
