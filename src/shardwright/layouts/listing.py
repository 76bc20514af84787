"""List a user's input once: the files of a folder or archive, in any store."""

import errno
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from operator import attrgetter
from stat import S_ISDIR, S_ISREG
from typing import Literal, NamedTuple

from shardwright import settings
from shardwright.engine.split_config import digest
from shardwright.errors import DefinitionError, NotFoundError, SourceError, StorageError, brief
from shardwright.layouts import links, patterns
from shardwright.sources import archives
from shardwright.sources.archives.compression import kind_of
from shardwright.sources.archives.folders import is_folder
from shardwright.sources.archives.names import LITTER
from shardwright.sources.archives.zips import zip_names
from shardwright.stores import Stat, is_remote, store_for
from shardwright.stores.span import Span

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
# A workbook is a zip and a table may be compressed, but neither is an archive of files.
_DOCUMENTS = {*WORKBOOKS, ".csv", ".tsv", ".tab", ".txt", ".lst", ".json", ".jsonl", ".ndjson"}
# Listing a compressed tar means reading all of it, so the names of a large one are kept.
_WORTH_KEEPING = 64 << 20
_MOST_SHOWN = 6
_ABOUT = re.compile(
    r"(?i)(read_?me|licen[cs]e|copying|copyright|notice|citation|change(log|s)|authors|credits"
    r"|terms|notes?|about|(md5|sha\d+|check)sums?)([-_. ][\w.-]*)?\.(txt|pdf|rst|html?|cff)"
    r"|readme|licen[cs]e|copying|notice|authors|(md5|sha\d+)sums"
    r"|.*\.(md|bib|md5|sha\d+)"
)

#: What the user gave, by split name or by None: a location or pattern, or several.
Paths = Mapping[str | None, str | tuple[str, ...]]


class File(NamedTuple):
    """One listed file. A member of an archive has the archive's revision."""

    #: Relative to the folder or archive. For a file that was named by itself, its location.
    name: str
    size: int = 0
    revision: int = 0
    #: Where it starts in a plain tar.
    offset: int = 0


class Listing(NamedTuple):
    """The input, and its files in sorted order. Hidden files and system litter are left out."""

    #: Locations by split name, or by None when one holds all splits. Where there are several
    #: files, this is the pattern or list as it was written, and `by_split` has the files.
    paths: Mapping[str | None, str]
    #: A "stream" is an archive that can only be read in order; "files" were named one by one.
    form: Literal["folder", "tar", "stream", "files"]
    files: list[File]
    #: For the form "files": those of each entry of `paths`, in the order that they were named.
    by_split: Mapping[str | None, list[File]] = {}
    #: The names of a folder's files that are reached through a link that leaves it.
    outside: frozenset[str] = frozenset()

    @property
    def location(self) -> str:
        """The folder or archive, or the first of the files."""
        if self.by_split:
            return next(iter(self.by_split.values()))[0].name
        return next(iter(self.paths.values()))

    @property
    def where(self) -> str:
        """All locations, for a message."""
        return ", ".join(self.paths.values())

    def span_of(self, file: File) -> Span:
        """Give the span of a file in a folder or a plain tar."""
        return span_in(self.location, self.form, file)


def is_about_the_data(name: str) -> bool:
    """Tell whether a file is a README, a licence or the like, which no dataset misses."""
    return bool(_ABOUT.fullmatch(name.rpartition("/")[2]))


def describe(listing: Listing) -> str:
    """Say what a listing holds, for a refusal: its kinds of file, and its top folders."""
    names = [file.name for file in listing.files]
    if not names:
        return "It holds no files."
    suffixes = Counter(os.path.splitext(name)[1].lower()[:12] or "no ending" for name in names)
    kinds = [f"{count:,} {suffix}" for suffix, count in suffixes.most_common(6)]
    lines = [f"It holds {len(names):,} files: {', '.join(kinds)}{', ...' * (len(suffixes) > 6)}"]
    depth = os.path.commonprefix(names).count("/")  # noqa: RUF071
    groups: dict[str, list[str]] = defaultdict(list)
    for name in names:
        groups["/".join(name.split("/")[: depth + 1])].append(name)
    for first, *others in islice(groups.values(), _MOST_SHOWN):
        lines.append(f"  {brief(first)}" + (f" and {len(others):,} more" if others else ""))
    return "\n".join(lines + ["  ..."] * (len(groups) > _MOST_SHOWN))


def list_input(paths: Paths) -> Listing:
    """List a folder or an archive, or files: one, a pattern or a list, also for each split."""
    location = paths.get(None)
    if isinstance(location, str) and not patterns.is_pattern(location):
        refuse_special_file(location)
        if (stat := store_for(location).stat(location)) is None:
            return _list_folder(location)
        if kind := _archive_kind(location):
            form: Literal["tar", "stream"] = "tar" if kind == "tar" else "stream"
            return Listing({None: location}, form, _members(location, kind, stat))
    given = {split: (each,) if isinstance(each, str) else each for split, each in paths.items()}
    by_split = {split: _named_files(entries) for split, entries in given.items()}
    shown = {
        split: files[0].name if len(files) == 1 else ", ".join(given[split])
        for split, files in by_split.items()
    }
    return Listing(shown, "files", sorted(set(chain(*by_split.values()))), by_split)


def refuse_special_file(location: str) -> None:
    """Raise for a named pipe, a device or a socket, since opening one may wait for ever."""
    if os.path.exists(location) and not (os.path.isfile(location) or os.path.isdir(location)):
        raise SourceError(
            f"{location} is a pipe or a device, and a build reads its input more than once. "
            "Save the data in a file, and give that."
        )


def _named_files(entries: Iterable[str]) -> list[File]:
    found: dict[str, Stat] = {}
    for entry in entries:
        refuse_special_file(entry)
        if patterns.is_pattern(entry):
            found |= patterns.expand(entry)
        elif stat := store_for(entry).stat(entry):
            found[entry] = stat
        elif is_folder(entry):
            raise DefinitionError(
                f"{entry} is a folder. Where `data` gives a list, or a path for each split, each "
                "must be a manifest, a shard or a pattern for such files. For folders, name the "
                "one folder that holds the splits."
            )
        else:
            raise NotFoundError(f"There is no file {entry}. Check the address.")
    return [File(name, *stat) for name, stat in found.items()]


def _archive_kind(location: str) -> str | None:
    stem, suffix = os.path.splitext(location.lower())
    if suffix in _DOCUMENTS or os.path.splitext(stem)[1] in _DOCUMENTS:
        return None
    return kind_of(store_for(location).read(location, 0, 512))


def _is_hidden(part: str) -> bool:
    return part[:1] == "." or part in LITTER


def _list_folder(folder: str) -> Listing:
    outside: set[str] = set()
    if not is_remote(folder):
        files = sorted(_walk(folder, outside))
    elif found := list(store_for(folder).walk(folder)):
        shown = (each for each in found if not any(map(_is_hidden, each[0].split("/"))))
        files = sorted(File(name, *stat) for name, stat in shown)
    else:
        raise NotFoundError(f"There is no file or folder {folder}. Check the address.")
    return Listing({None: folder}, "folder", files, outside=frozenset(outside))


def _walk(top: str, outside: set[str]) -> Iterator[File]:
    """Unlike `Store.walk`, follow links to folders and stay out of hidden ones.

    The names of files that really lie elsewhere are added to `outside`.
    """
    waiting: list[tuple[str, str, tuple[str, ...]]] = [(top, "", ())]
    while waiting:
        folder, prefix, above = waiting.pop()
        with os.scandir(folder) as found:
            entries, real = sorted(found, key=attrgetter("name")), os.path.realpath(folder)
        # A data dir's files come from this folder's.
        is_data_dir = prefix and any(entry.name == ".shardwright" for entry in entries)
        if real in above or is_data_dir:
            continue
        is_elsewhere = links.leaves(top, real)
        for entry in entries:
            if _is_hidden(entry.name):
                continue
            name = prefix + (entry.name if entry.name.isascii() else _as_text(entry.name))
            try:
                status = entry.stat()
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                    raise
                yield File(name)  # A link to nowhere is listed as empty, and so is set aside.
                continue
            if S_ISDIR(status.st_mode):
                waiting.append((entry.path, f"{name}/", (*above, real)))
            elif S_ISREG(status.st_mode):
                if links.leaves(top, entry.path) if entry.is_symlink() else is_elsewhere:
                    outside.add(name)
                yield File(name, status.st_size, status.st_mtime_ns)
            else:
                yield File(name)


def _as_text(name: str) -> str:
    """Read a file's name as UTF-8. Python reads it by the locale, and no dataset may show that."""
    return os.fsencode(name).decode(errors="surrogateescape")


def span_in(location: str, form: str, file: tuple[str, int, int, int]) -> Span:
    """Give a file's span from plain values, for workers, which have no `Listing`."""
    name, size, _, offset = file
    if form == "tar":
        return Span(location, offset, size)
    return Span(location_of(location, name), 0, size)


def location_of(folder: str, name: str) -> str:
    """Give the location at which a listed file of a folder is opened, in any locale."""
    if name.isascii() or is_remote(folder):
        return f"{folder}/{name}"
    return f"{folder}/{os.fsdecode(name.encode(errors='surrogateescape'))}"


@lru_cache(maxsize=1)
def _members(location: str, kind: str | None, stat: Stat) -> list[File]:
    if kind == "tar":
        found = archives.all_members(location)
        files = [File(name, span.length, stat.revision, span.offset) for name, span in found]
    else:
        files = [File(name, *stat) for name in _streamed_names(location, kind, stat)]
    return sorted(file for file in files if "/." not in f"/{file.name}")


def _streamed_names(location: str, kind: str | None, stat: Stat) -> list[str]:
    if kind == "zip":
        return zip_names(Span.of(location))
    kept = f"{settings.cache_dir()}/listings/{digest(location)}.json"
    ctime = 0 if is_remote(location) else os.stat(location).st_ctime_ns
    about = {"format_version": 1, "size": stat.size, "mtime": stat.revision, "ctime": ctime}
    with suppress(NotFoundError, OSError, ValueError, KeyError, TypeError):
        if (found := json.loads(store_for(kept).read(kept)))["about"] == about:
            return list(found["names"])
    names = [name for name, _ in archives.stream(location)]
    if stat.size >= _WORTH_KEEPING:
        with suppress(OSError, StorageError):
            store_for(kept).write(kept, json.dumps({"about": about, "names": names}).encode())
    return names
