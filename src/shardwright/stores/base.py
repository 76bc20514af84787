"""What a place that keeps files must do."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import BinaryIO, NamedTuple, Protocol


class Stat(NamedTuple):
    size: int
    #: Changes whenever the file does: the modification time in ns, or the object's generation.
    revision: int


class Store(Protocol):
    """Reading an absent file raises NotFoundError; faults that may pass, TransientError."""

    def stat(self, location: str) -> Stat | None:
        """None when there is no file there; a folder is no file."""

    def read(self, location: str, offset: int = 0, length: int | None = None) -> bytes:
        """Fewer bytes than asked for only at the end of the file."""

    def open(self, location: str) -> BinaryIO:
        """A seekable reader that streams."""

    def writer(self, location: str, *, durable: bool = True) -> AbstractContextManager[BinaryIO]:
        """Stream a file that appears whole when the block ends well, and otherwise not at all.

        Without `durable` it may not survive a power cut, so its reader must check it.
        """

    def write(self, location: str, data: bytes, *, durable: bool = True) -> None: ...

    def create(self, location: str, data: bytes) -> bool:
        """Write only if nothing is there, and say whether this call did."""

    def copy(self, source: str, target: str) -> None:
        """Copy within this store without moving the bytes through here, where that can be done."""

    def children(self, folder: str) -> list[str]:
        """Sorted names of the files and folders directly inside; folders end in a slash."""

    def walk(self, folder: str) -> Iterator[tuple[str, Stat]]:
        """Every file below, by relative name. An absent folder holds none."""

    def delete(self, location: str) -> None:
        """An absent file is no error."""

    def delete_tree(self, folder: str) -> None: ...
