"""Uploads that GCS checks by CRC32C before the object appears.

The client's own writer fails when GCS keeps only part of a chunk, and finishes the object when
it is garbage-collected, whatever went wrong before.
"""

import io
import mimetypes
from contextlib import suppress
from typing import Any

from shardwright.errors import ShardwrightError, TransientError
from shardwright.stores.gcs import failures
from shardwright.stores.gcs.checksum import Crc32c
from shardwright.stores.gcs.connection import TIMEOUT, blob_at, connection

#: GCS wants a multiple of 256 KiB, and advises at least 8 MiB.
CHUNK = 8 << 20


def new_blob(location: str, *, is_final: bool = False) -> Any:
    """A public object is by default served from caches for an hour, even once it is replaced."""
    blob = blob_at(location)
    in_browser = location.endswith((".html", ".json")) and mimetypes.guess_type(location)[0]
    blob.content_type = in_browser or "application/octet-stream"
    if not is_final:
        blob.cache_control = "no-store"
    return blob


def send_whole(location: str, data: bytes, *, create_mark: str | None = None) -> None:
    """With `create_mark`, only if nothing is there; the mark is kept with the object."""

    def request() -> None:
        blob = new_blob(location)
        if create_mark:
            blob.metadata = {"mark": create_mark}
        blob.upload_from_string(
            data,
            blob.content_type,
            checksum="crc32c",
            if_generation_match=0 if create_mark else None,
            retry=None,
            timeout=TIMEOUT,
        )

    failures.retried(location, "write", request)


class _LostError(Exception):
    """The upload cannot go on, and its earlier bytes are no longer here to send again."""


class Writer(io.BufferedIOBase):
    """Holds one chunk. Nothing appears before `finish`."""

    def __init__(self, location: str) -> None:
        self.name = location
        self._pending = bytearray()
        self._checksum = Crc32c()
        self._url = ""
        self._kept = 0
        self._unsure = self._ended = False

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._kept + len(self._pending)

    def write(self, data: Any) -> int:
        if self.closed:
            raise ValueError("write to closed file")
        rest = memoryview(data)
        size = rest.nbytes
        rest = rest.cast("B") if size else rest[:0]
        while len(rest):
            # A full chunk waits for one more byte, so that the last request is never empty.
            if len(self._pending) >= CHUNK:
                self._send(last=False)
            piece = bytes(rest[: CHUNK - len(self._pending)])
            self._checksum.update(piece)
            self._pending += piece
            rest = rest[len(piece) :]
        return size

    def finish(self) -> None:
        if not self._url:
            send_whole(self.name, bytes(self._pending))
            return
        # GCS may have kept every byte and still not have made the object.
        while not self._ended:
            self._send(last=True)

    def abandon(self) -> None:
        """GCS forgets an unfinished upload after a week, so a failure here does no harm."""
        if self._url:
            with suppress(ShardwrightError):
                failures.once(self.name, "write", lambda: self._ask("DELETE", {}, timeout=5))

    def _send(self, *, last: bool) -> None:
        self._url = self._url or failures.retried(self.name, "write", self._start)
        try:
            failures.retried(self.name, "write", lambda: self._put(last))
        except _LostError:
            raise TransientError(
                f"Cannot write {self.name}: GCS dropped the upload, because it expired or its "
                "bytes changed on the way. Run again; finished work is kept."
            ) from None

    def _start(self) -> str:
        url: str = new_blob(self.name).create_resumable_upload_session(
            checksum=None, retry=None, timeout=TIMEOUT
        )
        return url

    def _put(self, last: bool) -> None:
        if self._unsure and self._note(self._ask("PUT", {"Content-Range": "bytes */*"})):
            return
        self._unsure = True
        end = self.tell()
        span = f"{self._kept}-{end - 1}" if self._pending else "*"
        headers = {"Content-Range": f"bytes {span}/{end if last else '*'}"}
        if last:
            headers["X-Goog-Hash"] = f"crc32c={self._checksum}"
        if not self._note(self._ask("PUT", headers, bytes(self._pending))):
            raise ConnectionResetError(0, "no bytes were kept")

    def _note(self, response: Any) -> bool:
        """Drop the bytes that GCS has, perhaps fewer than were sent, and say if that is a gain."""
        if response.status_code in (400, 404, 410):
            raise _LostError
        failures.check(response, 200, 201, 308)
        if response.status_code == 308:
            kept = int(response.headers.get("Range", "bytes=0--1").split("-", 1)[1]) + 1
        elif response.json().get("crc32c") == str(self._checksum):
            kept, self._ended = self.tell(), True
        else:
            raise _LostError
        if (gain := kept - self._kept) < 0:
            raise _LostError
        del self._pending[:gain]
        self._kept, self._unsure = kept, False
        return gain > 0 or self._ended

    def _ask(
        self, method: str, headers: dict[str, str], data: bytes = b"", timeout: Any = TIMEOUT
    ) -> Any:
        return connection().session.request(
            method, self._url, headers=headers, data=data, timeout=timeout, allow_redirects=False
        )
