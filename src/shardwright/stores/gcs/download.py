"""Reads that go on where a cut connection left off, in the same generation of the object.

The client's own reader holds each range in memory and does not pin the generation.
"""

import io
import os
import re
from typing import Any
from urllib.parse import quote

from shardwright.errors import NotFoundError, StorageError, TransientError
from shardwright.stores.gcs import failures
from shardwright.stores.gcs.checksum import Crc32c
from shardwright.stores.gcs.connection import TIMEOUT, connection, split

FIRST_WINDOW = 64 << 10
_LARGEST_WINDOW = 256 << 20
_PIECE = 1 << 20


class _Range:
    """The bytes from `start` to `end`, or to the object's end, as they arrive."""

    def __init__(self, location: str, start: int, end: int | None, generation: int | None) -> None:
        self.position, self.end = start, end
        #: Known when the range is the whole object.
        self.crc32c: str | None = None
        self._location, self._generation = location, generation
        self._response: Any = None
        self._process = os.getpid()

    def read(self, most: int) -> bytes:
        """At least one byte, except at the end."""
        return failures.retried(self._location, "read", lambda: self._read(most))

    def close(self) -> None:
        response, self._response = self._response, None
        if response is not None:
            response.close()

    @property
    def finished(self) -> bool:
        return self.end is not None and self.position >= self.end

    def _read(self, most: int) -> bytes:
        if self._process != os.getpid():
            self._process, self._response = os.getpid(), None
        try:
            if self._response is None and not self.finished:
                self._request()
            if self.finished:
                self.close()
                return b""
            data: bytes = self._response.raw.read(most, decode_content=False)
            if not data:
                raise ConnectionResetError(0, "the answer was cut short")
        except BaseException:
            self.close()
            raise
        self.position += len(data)
        return data

    def _request(self) -> None:
        client, session = connection()
        bucket, name = split(self._location)
        # Accepting gzip gets the bytes as stored; otherwise GCS unpacks some, and ignores Range.
        headers = {"Accept-Encoding": "gzip"}
        if self.position or self.end is not None:
            headers["Range"] = f"bytes={self.position}-{'' if self.end is None else self.end - 1}"
        self._response = response = session.request(
            "GET",
            f"{client.api_endpoint}/download/storage/v1/b/{bucket}/o/{quote(name, safe='')}",
            params={"alt": "media", "generation": self._generation},
            headers=headers,
            stream=True,
            timeout=TIMEOUT,
        )
        if response.status_code == 404 and self._generation:
            raise StorageError(
                f"{self._location} was replaced or removed while it was being read. Run again."
            )
        if response.status_code == 416:
            self.end = self.position
            return
        failures.check(response, *((206,) if self.position else (200, 206)))
        answered = response.headers
        is_packed = answered.get("x-goog-stored-content-encoding") == "gzip"
        if is_packed and not name.endswith((".gz", ".tgz")):
            raise StorageError(
                f"{self._location} is stored with Content-Encoding: gzip, so it cannot be read in "
                "ranges. Upload it again without gsutil's -z or -Z, or gcloud's --gzip-local."
            )
        self._generation = self._generation or int(answered.get("x-goog-generation", 0)) or None
        if response.status_code == 206:
            self.end = int(re.split("[-/]", answered["Content-Range"])[1]) + 1
            return
        size = int(answered.get("Content-Length") or answered["x-goog-stored-content-length"])
        if self.end is None or self.end >= size:
            found = re.search(r"crc32c=([^,\s]+)", answered.get("x-goog-hash", ""))
            self.end, self.crc32c = size, found[1] if found else None


def read(location: str, offset: int, length: int | None) -> bytes:
    if not split(location)[1]:
        raise NotFoundError(f"There is no file {location}.")
    source = _Range(location, offset, None if length is None else offset + length, None)
    data = b"".join(iter(lambda: source.read(_PIECE), b""))
    _compare(location, source.crc32c, data if source.crc32c else b"")
    return data


def _compare(location: str, expected: str | None, got: Crc32c | bytes) -> None:
    found = str(Crc32c(got) if isinstance(got, bytes) else got)
    if expected and expected != found:
        raise TransientError(
            f"{location} changed on its way here: its CRC32C is {expected}, and what came has "
            f"{found}. Run again."
        )


class Reader(io.RawIOBase):
    """Asks for little after a seek, and for twice as much each time that reading goes on."""

    def __init__(self, location: str, size: int, generation: int, crc32c: str | None) -> None:
        self.name = location
        self._size, self._generation, self._crc32c = size, generation, crc32c
        self._position = self._checked = 0
        self._checksum = Crc32c()
        self._window = FIRST_WINDOW
        self._range: _Range | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise ValueError(f"negative seek position {position}")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._next(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._next(self._size), b""))

    def close(self) -> None:
        if self._range:
            self._range.close()
        super().close()

    def _next(self, wanted: int) -> bytes:
        start = self._position
        if start >= self._size or not wanted:
            return b""
        data = self._range_at(start, wanted).read(min(wanted, _PIECE))
        self._position += len(data)
        if start == self._checked:
            self._checksum.update(data)
            self._checked = self._position
            if self._checked == self._size:
                _compare(self.name, self._crc32c, self._checksum)
        return data

    def _range_at(self, start: int, wanted: int) -> _Range:
        last = self._range
        if last and last.position == start:
            if not last.finished:
                return last
            self._window = min(self._window * 2, _LARGEST_WINDOW)
        else:
            self._window = FIRST_WINDOW
        if last:
            last.close()
        self._window = max(self._window, wanted)
        end = min(start + self._window, self._size)
        self._range = _Range(self.name, start, end, self._generation)
        return self._range
