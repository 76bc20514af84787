"""Uploads, which GCS checks by CRC32C before the object appears."""

import io
import mimetypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import google_crc32c
from google.cloud.storage.exceptions import InvalidResponse
from google.cloud.storage.fileio import BlobWriter

from shardwright.stores.base import BrokenTransferError, request_scale
from shardwright.stores.gcs import failures
from shardwright.stores.gcs.client import account, blob_at
from shardwright.stores.gcs.download import describe, stated_crc32c

#: GCS wants a multiple of 256 KiB, and advises at least 8 MiB.
CHUNK = 8 << 20


def new_blob(location: str, *, is_final: bool = False) -> Any:
    """Give the handle for an object that is about to be written."""
    blob = blob_at(location)
    in_browser = location.endswith((".html", ".json")) and mimetypes.guess_type(location)[0]
    blob.content_type = in_browser or "application/octet-stream"
    if not is_final:  # Or caches would serve a public object for an hour after it is replaced.
        blob.cache_control = "no-store"
    return blob


def send_whole(location: str, data: bytes, *, create_mark: str | None = None) -> None:
    """Upload in one request. With `create_mark`, only create, and keep the mark as metadata."""

    def request() -> None:
        blob, options = new_blob(location), {"checksum": "crc32c", **failures.ONE_TRY}
        if create_mark:
            blob.metadata, options["if_generation_match"] = {"mark": create_mark}, 0
        blob.upload_from_string(data, blob.content_type, **options)

    failures.call(location, "write", request)


class _ResumableUpload(BlobWriter):  # type: ignore[misc]
    def __del__(self) -> None:
        """Do not close: that would turn the first part of a failed upload into the object."""


class Upload(io.BufferedIOBase):
    """A file that appears at `finish`. Up to a chunk goes in one request, and more is streamed."""

    def __init__(self, location: str) -> None:
        self.name = location
        self._chunk = CHUNK * request_scale.get()
        self._head = bytearray()
        self._stream: _ResumableUpload | None = None
        self._size = self._crc32c = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, data: Any) -> int:
        if self.closed:
            raise ValueError("write to closed file")
        data = data if isinstance(data, bytes) else memoryview(data).tobytes()
        self._size += len(data)
        self._crc32c = google_crc32c.extend(self._crc32c, data)
        for start in range(0, len(data), self._chunk):
            self._add(data[start : start + self._chunk])
        return len(data)

    def finish(self) -> None:
        """Make the object appear."""
        if self._stream is None:
            send_whole(self.name, bytes(self._head))
            return
        with self._streaming():
            self._stream.close()
        # The client also returns when GCS has kept only part of the last chunk.
        if stated_crc32c(describe(self.name)) != self._crc32c:
            raise self._broken()

    def _add(self, piece: bytes) -> None:
        with self._streaming():
            if self._stream is not None:
                self._stream.write(piece)
                return
            self._head += piece
            if len(self._head) > self._chunk:
                self._stream = account().authorized(self._start)
                self._head.clear()

    def _start(self) -> _ResumableUpload:
        options = {"checksum": "crc32c", "retry": failures.RETRY, "timeout": failures.TIMEOUT}
        stream = _ResumableUpload(new_blob(self.name), self._chunk, **options)
        stream.write(self._head)
        return stream

    @contextmanager
    def _streaming(self) -> Iterator[None]:
        with failures.translated(self.name, "write"):
            try:
                yield
            except InvalidResponse as error:
                is_chunk = error.response.request.method == "PUT"
                if is_chunk and error.response.status_code in (308, 400, 404, 410):
                    raise self._broken() from None
                raise
            except ValueError as error:
                # How the client reports that GCS has kept only part of a chunk.
                if type(error) is ValueError:
                    raise self._broken() from None
                raise

    def _broken(self) -> BrokenTransferError:
        return BrokenTransferError(
            f"Cannot write {self.name}: GCS dropped the upload, because it expired or its bytes "
            "changed on the way. Run again; finished work is kept."
        )
