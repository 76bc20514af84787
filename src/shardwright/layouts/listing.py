"""The files of a folder or archive, with what tells when each has changed."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from shardwright import settings
from shardwright.engine.split_config import digest
from shardwright.errors import SourceError, StorageError
from shardwright.sources import archives
from shardwright.sources.archives.compression import kind_of
from shardwright.sources.archives.names import clean, is_litter
from shardwright.sources.archives.tar import BLOCK
from shardwright.stores import store_for

# Listing a compressed tar means reading all of it, so the names of a large one are kept.
_WORTH_KEEPING = 64 << 20


class File(NamedTuple):
    name: str
    size: int = 0
    mtime: int = 0
    #: Where it starts in a plain tar.
    offset: int = 0


def form_of(path: Path) -> str:
    """One of folder, tar and stream, which is an archive that can only be read in order."""
    if path.is_dir():
        return "folder"
    kind = _kind(path) if path.is_file() else None
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
    if kind is None or is_workbook or path.stem.lower().endswith((".csv", ".tsv", ".jsonl")):
        fix = "Save the sheet as CSV. " if is_workbook else "Unpack it. " if kind else ""
        raise SourceError(
            f"{path} cannot be read as a dataset. {fix}Give a folder, a tar or zip archive, a "
            "manifest (.csv, .tsv, .jsonl, .parquet) or a definition (.yaml, .py)."
        )
    return "tar" if kind == "tar" else "stream"


def files_of(path: Path, form: str) -> list[File]:
    """Hidden files and folders are left out."""
    if form == "folder":
        return list(_walk(str(path), "", ()))
    status = path.stat()
    return _members(path, form, status.st_size, status.st_mtime_ns)


def _kind(path: Path) -> str | None:
    with path.open("rb") as file:
        return kind_of(file.read(BLOCK))


def _walk(folder: str, prefix: str, above: tuple[object, ...]) -> Iterator[File]:
    status = os.stat(folder)
    if (identity := (status.st_dev, status.st_ino)) in above:
        return
    if prefix and os.path.isdir(f"{folder}/.shardwright"):
        return  # A data dir, whose files come from this folder's.
    with os.scandir(folder) as entries:
        children = [e for e in entries if not e.name.startswith(".") and not is_litter(e.name)]
    for child in children:
        try:
            status = child.stat()
        except FileNotFoundError:  # A link to nowhere is set aside like an empty file.
            yield File(prefix + child.name)
            continue
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(child.path, f"{prefix}{child.name}/", (*above, identity))
        elif stat.S_ISREG(status.st_mode):
            yield File(prefix + child.name, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=1)
def _members(path: Path, form: str, size: int, mtime: int) -> list[File]:
    if form == "tar":
        found = archives.members(str(path))
        files = [File(name, span.length, mtime, span.offset) for name, span in found]
    else:
        files = [File(name, size, mtime) for name in _streamed_names(path, size, mtime)]
    return [file for file in files if "/." not in f"/{file.name}"]


def _streamed_names(path: Path, size: int, mtime: int) -> list[str]:
    from zipfile import BadZipFile, ZipFile

    if _kind(path) == "zip":
        try:
            with ZipFile(path) as archive:
                return [name for raw in archive.namelist() if (name := clean(raw, str(path)))]
        except BadZipFile:
            pass  # Reading it says what is wrong.
    kept = f"{settings.cache_dir()}/listings/{digest(path)}.json"
    about = {"format_version": 1, "size": size, "mtime": mtime, "ctime": path.stat().st_ctime_ns}
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (found := json.loads(Path(kept).read_bytes()))["about"] == about:
            return list(found["names"])
    names = [name for name, _ in archives.stream(str(path))]
    if size >= _WORTH_KEEPING:
        with suppress(OSError, StorageError):
            store_for(kept).write(kept, json.dumps({"about": about, "names": names}).encode())
    return names
