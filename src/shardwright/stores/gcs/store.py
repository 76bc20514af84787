"""The Store over GCS. It holds no state, so threads and forked processes may share it."""

import io
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO, cast

from google.api_core.exceptions import GoogleAPICallError

from shardwright.errors import NotFoundError
from shardwright.stores.base import Stat
from shardwright.stores.gcs import download, upload
from shardwright.stores.gcs.connection import TIMEOUT, blob_at, connection, split
from shardwright.stores.gcs.failures import RefusedError, once, retried

_ONE_TRY: dict[str, Any] = {"retry": None, "timeout": TIMEOUT}
_LISTED = "items(name,size,generation,crc32c),prefixes,nextPageToken"
_DELETING_THREADS = 16
_RESTARTS = 2


class GcsStore:
    def stat(self, location: str) -> Stat | None:
        blob = _describe(location)
        return blob and Stat(blob.size, blob.generation)

    def read(self, location: str, offset: int = 0, length: int | None = None) -> bytes:
        return download.read(location, offset, length)

    def open(self, location: str) -> BinaryIO:
        blob = _describe(location)
        if blob is None:
            raise NotFoundError(f"There is no file {location}.")
        reader = download.Reader(location, blob.size, blob.generation, blob.crc32c)
        return io.BufferedReader(reader, download.FIRST_WINDOW)

    @contextmanager
    def writer(self, location: str, *, durable: bool = True) -> Iterator[BinaryIO]:
        with upload.Writer(location) as writer:
            try:
                yield cast(BinaryIO, writer)
                writer.finish()
            except BaseException:
                writer.abandon()
                raise

    def write(self, location: str, data: bytes, *, durable: bool = True) -> None:
        with self.writer(location) as file:
            file.write(data)

    def create(self, location: str, data: bytes) -> bool:
        mark = os.urandom(16).hex()
        try:
            upload.send_whole(location, data, create_mark=mark)
        except RefusedError as refusal:
            # An earlier try of this very call may have landed, and its answer been lost.
            return bool(_in_the_way(location, refusal).metadata == {"mark": mark})
        return True

    def copy(self, source: str, target: str) -> None:
        _rewrite(source, target, is_final=False)

    def copy_if_absent(self, source: str, target: str) -> None:
        try:
            _rewrite(source, target, is_final=True)
        except RefusedError as refusal:
            _in_the_way(target, refusal)

    def children(self, folder: str) -> list[str]:
        prefix, found = _prefix(folder), set[str]()
        for blobs, folders in _pages(folder, "/"):
            found.update(name[len(prefix) :] for name in (*(b.name for b in blobs), *folders))
        return sorted(found - {"", "/"})

    def walk(self, folder: str) -> Iterator[tuple[str, Stat]]:
        return ((name, Stat(blob.size, blob.generation)) for name, blob in _files(folder))

    def checksums(self, folder: str) -> dict[str, str]:
        """The size and CRC32C that GCS holds for every file below."""
        return {name: f"{blob.size} {blob.crc32c}" for name, blob in _files(folder)}

    def delete(self, location: str) -> None:
        with suppress(NotFoundError):
            retried(location, "delete", lambda: blob_at(location).delete(**_ONE_TRY))

    def delete_tree(self, folder: str) -> None:
        bucket = split(folder)[0]
        with ThreadPoolExecutor(_DELETING_THREADS) as pool:
            for blobs, _ in _pages(folder, None):
                list(pool.map(self.delete, [f"gs://{bucket}/{blob.name}" for blob in blobs]))

    def ping(self, folder: str) -> None:
        """One small listing, with no retry."""
        once(folder, "list", partial(_page, folder, "/", None, 1))


def _describe(location: str) -> Any:
    if not split(location)[1]:
        return None
    blob = blob_at(location)
    try:
        retried(location, "read", lambda: blob.reload(**_ONE_TRY))
    except NotFoundError:
        return None
    return blob


def _in_the_way(location: str, refusal: RefusedError) -> Any:
    """What a create-only request met. Without the right to replace it, that may be a 403."""
    with suppress(RefusedError):
        if blob := _describe(location):
            return blob
    raise refusal


def _rewrite(source: str, target: str, *, is_final: bool) -> None:
    """Between regions or storage classes, GCS copies a part at a time and hands back a token."""
    generation, restarts = 0 if is_final else None, 0
    token: str | None = None

    def step() -> str | None:
        nonlocal token, restarts
        blob, origin = upload.new_blob(target, is_final=is_final), blob_at(source)
        try:
            token = blob.rewrite(origin, token, if_generation_match=generation, **_ONE_TRY)[0]
        except GoogleAPICallError as error:
            if error.code == 410 and restarts < _RESTARTS:  # GCS has forgotten the token.
                token, restarts = None, restarts + 1
            raise
        return cast(str | None, token)

    try:
        while retried(target, "copy to", step):
            pass
    except NotFoundError:
        raise NotFoundError(f"There is no file {source} to copy to {target}.") from None


def _prefix(folder: str) -> str:
    name = split(folder)[1].rstrip("/")
    return name and f"{name}/"


def _files(folder: str) -> Iterator[tuple[str, Any]]:
    skipped = len(_prefix(folder))
    for blobs, _ in _pages(folder, None):
        # Consoles and gcsfuse mark a folder with an empty object whose name ends in a slash.
        yield from ((blob.name[skipped:], blob) for blob in blobs if not blob.name.endswith("/"))


def _pages(folder: str, delimiter: str | None) -> Iterator[tuple[list[Any], tuple[str, ...]]]:
    """A page may be empty and still have a successor."""
    token = None
    while True:
        blobs, folders, token = retried(folder, "list", partial(_page, folder, delimiter, token))
        yield blobs, folders
        if not token:
            return


def _page(
    folder: str, delimiter: str | None, token: str | None, size: int | None = None
) -> tuple[list[Any], tuple[str, ...], str | None]:
    listing = connection().client.list_blobs(
        split(folder)[0],
        prefix=_prefix(folder),
        delimiter=delimiter,
        page_token=token,
        page_size=size,
        fields=_LISTED,
        **_ONE_TRY,
    )
    page = next(listing.pages)
    return list(page), page.prefixes, listing.next_page_token
