"""Write a download into the cache, resuming after a dropped connection or a killed run."""

import hashlib
import os
import shutil

from shardwright.errors import SourceError, TransientError
from shardwright.progress import Advance
from shardwright.sources import cache, checksums
from shardwright.sources.archives import open_decompressed
from shardwright.sources.checksums import PinMismatchError
from shardwright.sources.source import Download, SourceDirs
from shardwright.sources.transfer.http import CannotResumeError, FileResponse
from shardwright.sources.transfer.origins import refuse_web_page, request_file
from shardwright.sources.urls import identity, public_url
from shardwright.stores import store_for


class PartialDownload:
    """A download on its way into the cache. Use it only while holding the entry's lock."""

    def __init__(self, download: Download, dirs: SourceDirs, advance: Advance) -> None:
        self._download, self._dirs, self._advance = download, dirs, advance
        self._entry = cache.entry_for(download, dirs)
        self._state = cache.read_note(self._entry.state)
        self._hash, self._hashed = hashlib.sha256(), 0
        #: The most bytes that the file has had. An attempt that raises this made progress.
        self.furthest = self._size()

    def complete_from(self, url: str) -> None:
        """Fetch what is missing, check the whole, and put it in place."""
        offset, validator = self._resumable(url)
        try:
            self._fetch(url, offset, validator)
        except (CannotResumeError, PinMismatchError):
            if not offset:
                raise
            self._fetch(url, 0, "")  # The fault may lie in the bytes that were kept.

    def _resumable(self, url: str) -> tuple[int, str]:
        same = self._state.get("origin") == cache.digest(identity(url))
        validator = str(self._state.get("validator", "")) if same else ""
        # A pinned hash catches a bad join, so those bytes may be continued from any URL.
        pinned = self._download.sha256 or self._download.content_sha256
        return (self._size(), validator) if validator or pinned else (0, "")

    def _fetch(self, url: str, offset: int, validator: str) -> None:
        while True:
            with request_file(self._download, url, offset, validator) as response:
                self._begin(url, response)
                size = self._write(response)
            total = self._state["total"]
            if total is None and not response.framed and not response.encoding:
                total = None if self._download.content_sha256 else self._download.size
            if total is None or size >= total:
                return self._finish()
            if size <= offset or not response.framed:
                raise TransientError(f"it stopped after {size:,} of {total:,} bytes")
            offset, validator = size, response.validator  # A server may send one part at a time.

    def _begin(self, url: str, response: FileResponse) -> None:
        download = self._download
        # A small wrong file is fetched for its hash, unless that would cost many kept bytes.
        if max(response.total or 0, self._size()) > checksums.SMALL:
            response.check_size(download)
        encoding = self._state.get("encoding", "") if response.start else response.encoding
        earlier = self._state.get("total") if response.start else None
        resized = earlier not in (None, response.total or earlier)
        if resized or response.encoding not in ("", encoding):
            raise CannotResumeError("the file changed")
        if encoding not in ("", "gzip", "x-gzip", "zstd"):
            raise SourceError(f"it sent the file in the encoding {encoding[:20]!r}, unasked")
        os.makedirs(self._entry.folder, exist_ok=True)
        with open(self._entry.partial, "ab") as file:
            file.truncate(response.start)
        self._state = {
            "url": public_url(download.url),
            "origin": cache.digest(identity(url)),
            "validator": response.validator,
            "encoding": encoding,
            "total": earlier if response.total is None else response.total,
        }
        cache.write_note(self._entry.state, self._state)

    def _write(self, response: FileResponse) -> int:
        pinned = self._download.size
        slack = 20 if self._download.content_sha256 else 1.01
        most = None if pinned is None else max(pinned * slack, checksums.SMALL)
        self._hash_up_to(response.start)
        with open(self._entry.partial, "ab") as file:
            for piece in response.pieces:
                file.write(piece)
                self._hash.update(piece)
                self._hashed += len(piece)
                self._advance(max(self._hashed - self.furthest, 0))
                self.furthest = max(self._hashed, self.furthest)
                if most and self._hashed > most:
                    self._discard()
                    raise PinMismatchError(f"expected {pinned:,} bytes, and it sent many more")
            file.flush()
            os.fsync(file.fileno())
        return self._hashed

    def _hash_up_to(self, size: int) -> None:
        if self._hashed == size:
            return
        self._hash, self._hashed = hashlib.sha256(), 0
        with open(self._entry.partial, "rb") as file:
            while piece := file.read(4 << 20):
                self._hash.update(piece)
                self._hashed += len(piece)
                self._advance(0)

    def _finish(self) -> None:
        entry, download = self._entry, self._download
        try:
            if self._state["encoding"] and self._hash.hexdigest() != download.sha256:
                self._decode()
            file = checksums.HashedFile(entry.partial, self._dirs)
            file.known = {"sha256": self._hash.hexdigest()}
            if problem := checksums.mismatch(download, file):
                raise PinMismatchError(problem)
            if not file.size and download.size is None and not download.sha256:
                raise SourceError("it sent an empty file")
        except SourceError:
            self._discard()
            raise
        os.replace(entry.partial, entry.file)
        checksums.HashedFile(entry.file, self._dirs).remember(**file.known)
        cache.write_note(entry.state, {"url": public_url(download.url), **file.known})

    def _decode(self) -> None:
        """Undo Content-Encoding, unless the server only mislabelled a compressed file."""
        partial = self._entry.partial
        with open_decompressed(partial) as content:
            head = content.read(1 << 14)
            refuse_web_page(self._download, head)
            suffixes = (".zst",) if self._state["encoding"] == "zstd" else (".gz", ".tgz")
            packed_again = head.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd"))
            if self._download.file_name.endswith(suffixes) and not packed_again:
                return
            os.unlink(self._entry.state)  # The decoded bytes must never be resumed.
            with store_for(partial).writer(partial) as decoded:
                decoded.write(head)
                shutil.copyfileobj(content, decoded)
        self._hashed = -1
        self._hash_up_to(self._size())

    def _discard(self) -> None:
        shutil.rmtree(self._entry.folder, ignore_errors=True)
        self._state = {}

    def _size(self) -> int:
        return os.path.getsize(self._entry.partial) if os.path.exists(self._entry.partial) else 0
