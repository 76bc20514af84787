"""The protocol that every store follows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from typing import BinaryIO, NamedTuple, Protocol, TypeVar

from shardwright.errors import TransientError

T = TypeVar("T")

_RESTARTS = 2
#: Multiplies the size of large requests. A cluster's workers, which are near the bucket, raise it.
request_scale = ContextVar("request_scale", default=1)


class Stat(NamedTuple):
    """A file's size and revision."""

    size: int
    #: Changes whenever the file does: the modification time in ns, or the object's generation.
    revision: int


class BrokenTransferError(TransientError):
    """A stream lost or changed bytes on the way, and must start again from its first byte."""


def restarting(transfer: Callable[[], T]) -> T:
    """Run a transfer of a whole file, and start it again if it breaks."""
    for _ in range(_RESTARTS):
        with suppress(BrokenTransferError):
            return transfer()
    return transfer()


class Store(Protocol):
    """A place that keeps files.

    Reading an absent file raises NotFoundError. A fault that may pass raises TransientError.
    """

    def stat(self, location: str) -> Stat | None:
        """Describe a file, or give None if there is none. A folder is not a file."""

    def read(self, location: str, offset: int = 0, length: int | None = None) -> bytes:
        """Read a range of a file. It is shorter than asked only at the end of the file."""

    def read_revision(self, location: str, offset: int, length: int | None) -> tuple[bytes, object]:
        """Read a range, and give with it a token that differs once the file has been replaced."""

    def open(self, location: str) -> BinaryIO:
        """Open a file as a seekable stream."""

    def writer(self, location: str, *, durable: bool = True) -> AbstractContextManager[BinaryIO]:
        """Stream a file that appears whole when the block ends well, and otherwise not at all.

        Without `durable` it may not survive a power cut, so its reader must check it.
        """

    def write(self, location: str, data: bytes, *, durable: bool = True) -> None:
        """Write a whole file, replacing any that is there."""

        def send() -> None:
            with self.writer(location, durable=durable) as file:
                file.write(data)

        restarting(send)

    def create(self, location: str, data: bytes) -> bool:
        """Write a file only if none is there, and tell whether this call did."""

    def copy(self, source: str, target: str) -> None:
        """Copy within this store, if possible without moving the bytes through this process."""

    def copy_apart(self, source: str, target: str, *, may_link: bool) -> None:
        """Copy within this store, so that a write to one file cannot change the other.

        With `may_link`, a store may save the space by making them one read-only file.
        """
        self.copy(source, target)

    def copy_if_absent(self, source: str, target: str) -> None:
        """Copy to a file that will never change. One already there, or arriving now, stays."""

    def bad_copies(self, source: str, target: str, originals: Mapping[str, str]) -> list[str]:
        """Name the files in the folder `target` that are absent or differ from their originals.

        `originals` maps each name in `target` to the name of its original in the folder `source`.
        """

    def checksum(self, location: str) -> str | None:
        """Give a file's size and checksum as text, if the store keeps one."""
        return None

    def checksums(self, folder: str) -> dict[str, tuple[int, str]]:
        """Give the revision and the `checksum` of each file below a folder that has one."""
        return {}

    def make_durable(self, root: str, locations: Iterable[str]) -> None:
        """Make new files, and the folders from `root` down to them, survive a power cut."""

    def children(self, folder: str) -> list[str]:
        """List the names directly inside a folder, sorted. Those of folders end in a slash."""

    def walk(self, folder: str) -> Iterator[tuple[str, Stat]]:
        """List every file below a folder, by relative name. An absent folder holds none."""

    def delete(self, location: str) -> None:
        """Remove a file, if it is there."""

    def delete_tree(self, folder: str) -> None:
        """Remove a folder and all that it holds, if it is there."""

    def ping(self, folder: str) -> bool:
        """Make one small request, with no retry or sign-in, and tell whether it was granted.

        Raise TransientError if it gets no answer at all.
        """
