"""A file on its way into the cache, which outlives a dropped connection and a killed run."""

import hashlib
import os
import shutil
from contextlib import suppress

from shardwright.errors import SourceError, TransientError
from shardwright.progress import Advance
from shardwright.sources import cache, checksums
from shardwright.sources.archives import open_decompressed
from shardwright.sources.source import Download, SourceDirs
from shardwright.sources.transfer.origins import ask, refuse_web_page
from shardwright.sources.transfer.replies import CannotResume, Reply
from shardwright.sources.urls import identity, public_url
from shardwright.stores import store_for


class WrongBytes(SourceError):
    """An origin sent something that misses the pins."""


class Partial:
    """Use only while holding the entry's lock."""

    def __init__(self, download: Download, places: SourceDirs, advance: Advance) -> None:
        self._download, self._places, self._advance = download, places, advance
        self._entry = cache.entry_for(download, places)
        self._state = cache.read_note(self._entry.state)
        self._hash, self._hashed = hashlib.sha256(), 0
        #: The most bytes that were ever at hand. An attempt that raises it was not in vain.
        self.furthest = self._size()

    def complete_from(self, url: str) -> None:
        """Fetch what is missing, check the whole, and put it in place."""
        offset, validator = self._resumable(url)
        try:
            self._fetch(url, offset, validator)
        except (CannotResume, WrongBytes):
            if not offset:
                raise
            self._fetch(url, 0, "")  # The fault may lie in the bytes that were kept.

    def _resumable(self, url: str) -> tuple[int, str]:
        same = self._state.get("origin") == cache.digest(identity(url))
        validator = str(self._state.get("validator", "")) if same else ""
        # A pinned hash catches a bad join, so those bytes go on from any origin.
        pinned = self._download.sha256 or self._download.content_sha256
        return (self._size(), validator) if validator or pinned else (0, "")

    def _fetch(self, url: str, offset: int, validator: str) -> None:
        while True:
            with ask(self._download, url, offset, validator) as reply:
                self._begin(url, reply)
                size = self._write(reply)
            total = self._state["total"]
            if total is None and not reply.framed and not reply.encoding:
                total = None if self._download.content_sha256 else self._download.size
            if total is None or size >= total:
                return self._finish()
            if size <= offset or not reply.framed:
                raise TransientError(f"it stopped after {size:,} of {total:,} bytes")
            offset, validator = size, reply.validator  # A server may send one part at a time.

    def _begin(self, url: str, reply: Reply) -> None:
        download = self._download
        exact = download.size is not None and not download.content_sha256 and not reply.encoding
        # A small wrong file is fetched for its hash, unless that would cost many kept bytes.
        costly = max(reply.total or 0, self._size()) > checksums.SMALL
        if exact and costly and reply.total is not None and reply.total != download.size:
            raise WrongBytes(checksums.difference(download, reply.total))
        encoding = self._state.get("encoding", "") if reply.start else reply.encoding
        earlier = self._state.get("total") if reply.start else None
        if reply.encoding not in ("", encoding) or earlier not in (None, reply.total or earlier):
            raise CannotResume("the file changed")
        if encoding not in ("", "gzip", "x-gzip", "zstd"):
            raise SourceError(f"it sent the file in the encoding {encoding[:20]!r}, unasked")
        os.makedirs(self._entry.folder, exist_ok=True)
        with open(self._entry.partial, "ab") as file:
            file.truncate(reply.start)
        self._state = {
            "url": public_url(download.url),
            "origin": cache.digest(identity(url)),
            "validator": reply.validator,
            "encoding": encoding,
            "total": earlier if reply.total is None else reply.total,
        }
        cache.write_note(self._entry.state, self._state)

    def _write(self, reply: Reply) -> int:
        pinned = self._download.size
        slack = 20 if self._download.content_sha256 else 1.01
        most = None if pinned is None else max(pinned * slack, checksums.SMALL)
        self._hash_up_to(reply.start)
        with open(self._entry.partial, "ab") as file:
            for piece in reply.pieces:
                file.write(piece)
                self._hash.update(piece)
                self._hashed += len(piece)
                gained, self.furthest = (
                    self._hashed - self.furthest,
                    max(self._hashed, self.furthest),
                )
                self._advance(max(gained, 0))
                if most and self._hashed > most:
                    self._discard()
                    raise WrongBytes(f"expected {pinned:,} bytes, and it sent many more")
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
            file = checksums.HashedFile(entry.partial, self._places)
            file.known = {"sha256": self._hash.hexdigest()}
            if problem := checksums.mismatch(download, file):
                raise WrongBytes(problem)
            if not file.size and download.size is None and not download.sha256:
                raise SourceError("it sent an empty file")
        except SourceError:
            self._discard()
            raise
        os.replace(entry.partial, entry.file)
        checksums.HashedFile(entry.file, self._places).remember(**file.known)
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
        with suppress(FileNotFoundError):
            return os.path.getsize(self._entry.partial)
        return 0
