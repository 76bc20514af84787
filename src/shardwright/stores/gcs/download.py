"""Reading an object: its metadata, a range of it, or all of it as a stream."""

import base64
from typing import Any, BinaryIO

import google_crc32c
from google.api_core.exceptions import RequestRangeNotSatisfiable

from shardwright.errors import NotFoundError, StorageError
from shardwright.stores.base import BrokenTransferError, request_scale
from shardwright.stores.gcs.client import blob_at, split
from shardwright.stores.gcs.failures import ONE_TRY, call
from shardwright.stores.ranges import GrowingRequests, open_ranges

_FIRST_REQUEST = 64 << 10
_LARGEST_REQUEST = 8 << 20


def describe(location: str) -> Any:
    """Fetch an object's metadata, or give None if there is no such object."""

    def request() -> Any:
        blob = blob_at(location)
        blob.reload(**ONE_TRY)
        return blob

    try:
        return call(location, "read", request) if split(location)[1] else None
    except NotFoundError:
        return None


def stated_crc32c(blob: Any) -> int | None:
    """Give the checksum that GCS states for a whole object."""
    return int.from_bytes(base64.b64decode(blob.crc32c)) if blob and blob.crc32c else None


def read(
    location: str, offset: int, length: int | None, generation: int | None = None
) -> tuple[bytes, object]:
    """Download a range, and give it with the object's revision.

    Only a whole object has a checksum, and is fetched again if it fails.
    """
    if not split(location)[1]:
        raise NotFoundError(f"There is no file {location}.")
    if length == 0:
        return b"", None
    options: dict[str, Any] = {"checksum": "crc32c"}
    if offset or length:
        options = {"checksum": None, "start": offset, "end": length and offset + length - 1}

    def request() -> tuple[Any, bytes]:
        blob = blob_at(location, generation)
        try:
            return blob, blob.download_as_bytes(
                raw_download=True, single_shot_download=True, **options, **ONE_TRY
            )
        except RequestRangeNotSatisfiable:
            return blob, b""

    blob, data = call(location, "read", request)
    if blob.content_encoding == "gzip" and not location.endswith((".gz", ".tgz")):
        raise StorageError(
            f"{location} is stored with Content-Encoding: gzip, so it cannot be read in ranges. "
            "Upload it again without gsutil's -z or -Z, or gcloud's --gzip-local."
        )
    # A server may ignore the range and send the whole object. The client does not notice.
    is_too_long = length is not None and len(data) > length
    if offset and (is_too_long or stated_crc32c(blob) == google_crc32c.value(data)):
        stored = describe(location)
        data = data[offset:] if stored and stored.size == len(data) else data
    return data[:length], (blob.generation, blob.crc32c)


def open_object(location: str) -> BinaryIO:
    """Open the object's present generation for reading."""
    blob = describe(location)
    if blob is None:
        raise NotFoundError(f"There is no file {location}.")
    source = _Generation(location, blob)
    scale = request_scale.get()
    requests = GrowingRequests(
        source.read, _FIRST_REQUEST, _LARGEST_REQUEST * scale, source.size, 2 * scale
    )
    return open_ranges(requests.read, lambda: source.size, name=location)


class _Generation:
    """One generation of an object. Reading it through in order checks its CRC32C."""

    def __init__(self, location: str, blob: Any) -> None:
        self._location, self._blob = location, blob
        self.size: int = blob.size or 0
        self._checked = self._crc32c = 0

    def read(self, offset: int, length: int) -> bytes:
        asked = None if length == self.size else length
        try:
            data, _ = read(self._location, offset, asked, self._blob.generation)
        except NotFoundError:
            raise StorageError(
                f"{self._location} was replaced or removed while it was being read. Run again."
            ) from None
        if offset == self._checked:
            self._checked += len(data)
            self._crc32c = google_crc32c.extend(self._crc32c, data)
            if self._checked == self.size and stated_crc32c(self._blob) not in (None, self._crc32c):
                raise BrokenTransferError(
                    f"Cannot read {self._location}: its CRC32C shows that it changed on the way. "
                    "Run again."
                )
        return data
