"""The store for gs:// URLs."""

import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any, BinaryIO, cast

from shardwright.errors import NotFoundError
from shardwright.stores.base import Stat, Store
from shardwright.stores.gcs import download, failures, upload
from shardwright.stores.gcs.client import account, blob_at, split
from shardwright.stores.gcs.failures import ONE_TRY, RefusedError, call, translated

_LISTED = "items(name,size,generation,crc32c),prefixes,nextPageToken"
_DELETING_THREADS = 16


class GcsStore(Store):
    """Google Cloud Storage. It holds no state, so threads and forked processes may share it."""

    def stat(self, location: str) -> Stat | None:
        blob = download.describe(location)
        return blob and _stat(blob)

    def read(self, location: str, offset: int = 0, length: int | None = None) -> bytes:
        return download.read(location, offset, length)[0]

    def read_revision(self, location: str, offset: int, length: int | None) -> tuple[bytes, object]:
        return download.read(location, offset, length)

    def open(self, location: str) -> BinaryIO:
        return download.open_object(location)

    @contextmanager
    def writer(self, location: str, *, durable: bool = True) -> Iterator[BinaryIO]:
        with upload.Upload(location) as file:
            yield cast(BinaryIO, file)
            file.finish()

    def create(self, location: str, data: bytes) -> bool:
        mark = os.urandom(16).hex()
        try:
            upload.send_whole(location, data, create_mark=mark)
        except RefusedError as refusal:
            # An earlier try of this very call may have landed, and its answer been lost.
            return bool(_existing(location, refusal).metadata == {"mark": mark})
        return True

    def copy(self, source: str, target: str) -> None:
        _rewrite(source, target, is_final=False)

    def copy_if_absent(self, source: str, target: str) -> None:
        try:
            _rewrite(source, target, is_final=True)
        except RefusedError as refusal:
            _existing(target, refusal)

    def bad_copies(self, source: str, target: str, originals: Mapping[str, str]) -> list[str]:
        before, after = (
            {name: (blob.size, blob.crc32c) for name, blob in _files(folder)}
            for folder in (source, target)
        )
        return [name for name in originals if after.get(name, ()) != before.get(originals[name])]

    def checksum(self, location: str) -> str | None:
        return _checksum(download.describe(location))

    def checksums(self, folder: str) -> dict[str, tuple[int, str]]:
        files = _files(folder)
        return {name: (blob.generation, text) for name, blob in files if (text := _checksum(blob))}

    def make_durable(self, root: str, locations: Iterable[str]) -> None:
        """Do nothing: an object is durable once it appears."""

    def children(self, folder: str) -> list[str]:
        prefix, found = _prefix(folder), set[str]()
        for page in _pages(folder, delimiter="/"):
            found.update(page.prefixes, (blob.name for blob in page))
        return sorted({name.removeprefix(prefix) for name in found} - {"", "/"})

    def walk(self, folder: str) -> Iterator[tuple[str, Stat]]:
        return ((name, _stat(blob)) for name, blob in _files(folder))

    def delete(self, location: str) -> None:
        with suppress(NotFoundError):
            call(location, "delete", lambda: blob_at(location).delete(**ONE_TRY))

    def delete_tree(self, folder: str) -> None:
        bucket = split(folder)[0]
        with ThreadPoolExecutor(_DELETING_THREADS) as pool:
            for page in _pages(folder):
                list(pool.map(self.delete, [f"gs://{bucket}/{blob.name}" for blob in page]))

    def ping(self, folder: str) -> bool:
        options = {"prefix": _prefix(folder), "delimiter": "/", "fields": _LISTED, **ONE_TRY}
        with translated(folder, "list"), suppress(*failures.REFUSALS):
            next(account().client().list_blobs(split(folder)[0], page_size=1, **options).pages)
            return True
        return False


def _stat(blob: Any) -> Stat:
    return Stat(blob.size or 0, blob.generation)  # Some servers state no size for an empty object.


def _checksum(blob: Any) -> str | None:
    return f"{blob.size or 0} {blob.crc32c}" if blob and blob.crc32c else None


def _existing(location: str, refusal: RefusedError) -> Any:
    """Find what a create-only request met. Without the right to replace it, GCS may say 403."""
    with suppress(RefusedError):
        if blob := download.describe(location):
            return blob
    raise refusal


def _rewrite(source: str, target: str, *, is_final: bool) -> None:
    """Copy on the server. Between regions or storage classes, that takes several requests."""

    def request() -> None:
        blob, token = upload.new_blob(target, is_final=is_final), None
        options = {"retry": failures.RETRY, "timeout": failures.TIMEOUT}
        options["if_generation_match"] = 0 if is_final else None
        while token := blob.rewrite(blob_at(source), token, **options)[0]:
            pass

    try:
        call(target, "copy to", request)
    except NotFoundError:
        raise NotFoundError(f"There is no file {source} to copy to {target}.") from None


def _prefix(folder: str) -> str:
    name = split(folder)[1].rstrip("/")
    return name and f"{name}/"


def _files(folder: str) -> Iterator[tuple[str, Any]]:
    prefix = _prefix(folder)
    for blob in chain.from_iterable(_pages(folder)):
        # Consoles and gcsfuse mark a folder with an empty object whose name ends in a slash.
        if not blob.name.endswith("/"):
            yield blob.name.removeprefix(prefix), blob


def _pages(folder: str, **options: Any) -> Iterator[Any]:
    options = {"retry": failures.RETRY, "timeout": failures.TIMEOUT, "fields": _LISTED, **options}

    def start() -> Iterator[Any]:
        listing = account().client().list_blobs(split(folder)[0], prefix=_prefix(folder), **options)
        pages = listing.pages
        return chain([next(pages)], pages)

    with translated(folder, "list"):
        yield from account().authorized(start)
