"""Read the annotation files of a listing, whether it is a folder, a tar or a stream."""

import marshal
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import cached_property
from typing import BinaryIO

from xxhash import xxh3_128

from shardwright.errors import SourceError, UsageError, brief
from shardwright.formats.text import decode
from shardwright.layouts import media
from shardwright.layouts.detection.spool import Place, Spool, cached
from shardwright.layouts.listing import File, Listing, span_in
from shardwright.sources import archives
from shardwright.stores import is_remote, store_for
from shardwright.stores.ranges import open_ranges
from shardwright.stores.span import Span
from shardwright.stores.span_file import open_span

_TEXT_SUFFIXES = ("json", "xml", "txt", "yaml", "yml", "names", "labels", "data", "csv")
_LARGE_ARCHIVE = 32 << 20
#: For a file that is read whole: a picture's annotation, a list or a table of classes.
_MOST_TEXT_BYTES = 256 << 20
_READS_AT_ONCE = 32


class Input:
    """A listing's files by kind, and their content."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.where = listing.where
        self._by_suffix: dict[str, list[File]] = defaultdict(list)
        for file in listing.files:
            self._by_suffix[file.name.rpartition(".")[2].lower()].append(file)

    def ending_in(self, *suffixes: str) -> list[File]:
        """List the files that have one of these suffixes."""
        return sorted(file for suffix in suffixes for file in self._by_suffix.get(suffix, ()))

    @cached_property
    def pictures(self) -> list[File]:
        """The files that are images, going by their names."""
        return self.ending_in(*(s for s in self._by_suffix if media.kind_of(f".{s}") == "image"))

    @cached_property
    def wrapper(self) -> str:
        """The top folder of an archive, with its slash, if it holds everything."""
        files = self.listing.files
        top = files[0].name.partition("/")[0] + "/"
        is_shared = files[0].name.startswith(top) and files[-1].name.startswith(top)
        return top if is_shared and self.listing.form != "folder" else ""

    def inner(self, file: File) -> str:
        """Give a file's name as it would be if the archive had no top folder."""
        return file.name.removeprefix(self.wrapper)

    @cached_property
    def stamp(self) -> str:
        """A text that changes when any listed file does."""
        files, state = self.listing.files, xxh3_128(os.fsencode(self.listing.location))
        for start in range(0, len(files), 4096):
            state.update(marshal.dumps(list(map(tuple, files[start : start + 4096])), 2))
        state.update(ascii(sorted(self.listing.outside)).encode())
        if self.listing.form != "folder" and not is_remote(self.listing.location):
            state.update(str(os.stat(self.listing.location).st_ctime_ns).encode())
        return state.hexdigest()

    @property
    def is_costly(self) -> bool:
        """Reading the annotations takes long enough that the result is worth keeping."""
        texts = self.ending_in(*_TEXT_SUFFIXES)
        is_large = len(self.listing.files) > 2000 or sum(file.size for file in texts) > 8 << 20
        return self._is_large_stream if self.listing.form == "stream" else is_large

    def chosen(self, patterns: Sequence[str]) -> list[File]:
        """List the files that the `annotations` option names, or that lie in a folder it names."""
        found: list[File] = []
        for pattern in patterns:
            if is_outside(pattern) and (stat := store_for(pattern).stat(pattern)):
                found.append(File(pattern, *stat))
                continue
            path = pattern.replace("\\", "/").removeprefix("./").rstrip("/")
            matches = [
                file
                for file in self.ending_in(*_TEXT_SUFFIXES)
                if any(fnmatchcase(f"/{file.name}", form) for form in (f"*/{path}", f"*/{path}/*"))
            ]
            if not matches:
                raise UsageError(
                    f"The option annotations names {brief(pattern)}, and {self.where} holds no "
                    "such annotation file. Check the name."
                )
            found += matches
        return sorted(set(found))

    def open(self, file: File) -> BinaryIO:
        """Open an annotation file."""
        if self.listing.form != "stream" or is_outside(file.name):
            return open_span(span_of(self.listing.location, self.listing.form, file))
        spool, places = self._unpacked
        offset, size, _ = places[file.name]

        def read(start: int, length: int) -> bytes:
            return spool.read_range(offset + start, max(min(length, size - start), 0))

        return open_ranges(read, lambda: size, buffer_size=1 << 16)

    def head(self, file: File, length: int) -> bytes:
        """Read the start of an annotation file."""
        if self.listing.form != "stream" or is_outside(file.name):
            return span_of(self.listing.location, self.listing.form, file).read(0, length)
        with self.open(file) as opened:
            return opened.read(length)

    def read(self, file: File) -> bytes:
        """Read a small annotation file."""
        if len(data := self.head(file, _MOST_TEXT_BYTES + 1)) > _MOST_TEXT_BYTES:
            raise SourceError(
                f"{file.name} in {self.where} is larger than the {_MOST_TEXT_BYTES:,} bytes "
                "allowed for such a file. Move it away."
            )
        return data

    def lines(self, file: File, encoding: str | None) -> list[str]:
        """Read the lines of a list that are not blank."""
        text = decode(self.read(file), file.name, encoding, has_option=True)
        return [stripped for line in text.splitlines() if (stripped := line.strip())]

    def read_each(self, files: Sequence[File]) -> Iterator[bytes]:
        """Read many small annotation files in order, several at a time from a bucket."""
        if self.listing.form == "stream" or not is_remote(self.listing.location):
            yield from map(self.read, files)
            return
        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            for start in range(0, len(files), 8 * _READS_AT_ONCE):
                yield from pool.map(self.read, files[start : start + 8 * _READS_AT_ONCE])

    def contents(self, files: Sequence[File]) -> Iterator[Span | bytes]:
        """Give the content of some pictures, in any order."""
        location, form = self.listing.location, self.listing.form
        if form != "stream":
            return (span_of(location, form, file) for file in files)
        names = {file.name for file in files}
        return (data for name, data in archives.stream(location) if name in names)

    @property
    def _is_large_stream(self) -> bool:
        return self.listing.files[0].size >= _LARGE_ARCHIVE

    @cached_property
    def _unpacked(self) -> tuple[Spool, dict[str, Place]]:
        location, names = self.listing.location, {f.name for f in self.ending_in(*_TEXT_SUFFIXES)}

        def unpack(spool: Spool) -> dict[str, Place]:
            return {n: spool.add(data) for n, data in archives.stream(location) if n in names}

        return cached(("unpacked", location), self.stamp, unpack, self._is_large_stream)


_last_input: list[Input] = []


def input_of(listing: Listing) -> Input:
    """Give a listing's `Input`, which the layouts that are asked in turn share."""
    if not _last_input or _last_input[0].listing is not listing:
        _last_input[:] = [Input(listing)]
    return _last_input[0]


def forget_input() -> None:
    """Free the shared `Input`, so that a large listing does not stay in memory for nothing."""
    _last_input.clear()


def is_outside(name: str) -> bool:
    """Tell a location of its own from a name in the listing."""
    return name.startswith("/") or is_remote(name)


def span_of(location: str, form: str, file: tuple[str, int, int, int]) -> Span:
    """Give the span of a file in a folder or a plain tar."""
    name, size = file[:2]
    return Span(name, 0, size) if is_outside(name) else span_in(location, form, file)
