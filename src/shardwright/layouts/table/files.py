"""Which of the listed files are tables, and the split that each belongs to."""

import io
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from shardwright.errors import SourceError, brief
from shardwright.layouts import media, split_words
from shardwright.layouts.base import some
from shardwright.layouts.listing import File, Listing, is_about_the_data, location_of
from shardwright.layouts.options import Options, nfc, split_name
from shardwright.sources import archives
from shardwright.sources.archives.compression import open_decompressed
from shardwright.stores.span import Span
from shardwright.stores.span_file import open_span

_FORMATS = dict.fromkeys(("csv", "tsv", "tab", "txt", "lst"), "delimited")
_FORMATS |= dict.fromkeys(("jsonl", "ndjson", "json"), "json")
_FORMATS |= {"parquet": "parquet", "pq": "parquet", "xlsx": "workbook", "xlsm": "workbook"}
_COMPRESSED = re.compile(r"\.(gz|gzip|zst|zstd|bz2|xz)$")
_SHARD = re.compile(r"(\w+)-\d{5}-of-\d{5}\b.*")
#: What repositories and Spark put beside tables, and the file that Excel keeps while one is open.
_is_no_table = re.compile(
    r"(?i)(dataset[_-](infos?|metadata)\.json|~\$.*|_success|_(common_)?metadata)"
    r"|.*\.(py|ipynb|pdf|html|ya?ml|names)"
).fullmatch
_is_metadata = re.compile(r"metadata\.(csv|jsonl|parquet)").fullmatch
_PARTITION = re.compile(r"([^=]+)=(.*)")


class TableFile(NamedTuple):
    """One file of a manifest."""

    #: For messages.
    location: str
    #: What may be published: its path below the folder that holds all the tables.
    name: str
    #: Its bytes, or those of the archive that must be read in order to reach them.
    span: Span
    revision: int = 0
    split: str | None = None
    #: Its name in such an archive.
    member: str | None = None

    @property
    def is_plain(self) -> bool:
        """Its text can be read from any offset."""
        return self.member is None and not _COMPRESSED.search(self.name.lower())

    @property
    def partition(self) -> dict[str, str]:
        """The values that folders such as year=2020 give to all its rows."""
        matches = map(_PARTITION.fullmatch, self.name.split("/")[:-1])
        return {match[1]: match[2] for match in matches if match}

    def open(self) -> BinaryIO:
        """Open its bytes as they are."""
        if self.member is None:
            return open_span(self.span)
        members = archives.stream(self.span)
        return io.BytesIO(next(data for name, data in members if name == self.member))

    def text_bytes(self) -> Iterator[bytes]:
        """Read it in pieces, decompressed."""
        with self.open() if self.member else open_decompressed(self.span) as file:
            while data := file.read(1 << 18):
                yield data

    def hashed(self, update: Callable[[bytes], object]) -> int:
        """Pass its bytes as they are to a hash, and count them."""
        size = 0
        with self.open() as file:
            while data := file.read(1 << 20):
                update(data)
                size += len(data)
        return size


def format_of(name: str) -> str | None:
    """Say by a file's name whether it is "delimited", "json", "parquet" or a "workbook"."""
    plain = _COMPRESSED.sub("", name.lower())
    found = _FORMATS.get(posixpath.splitext(plain)[1][1:])
    return found if found in ("delimited", "json") or plain == name.lower() else None


def suffix_of(name: str) -> str:
    """Give a table's ending in lower case, without that of its compression."""
    return posixpath.splitext(_COMPRESSED.sub("", name.lower()))[1]


def split_in(path: str) -> str | None:
    """Find the split that a path names: as Hugging Face's shards do, or by a usual word."""
    *folders, base = path.split("/")
    if (shard := _SHARD.fullmatch(base.lower())) and shard[1] not in ("data", "part", "shard"):
        return shard[1]
    for part in (*folders, _stem(base)):
        if (found := split_words.find(part)) and not found.is_short:
            return found.word
    return None


def _stem(name: str) -> str:
    return name[: name.lower().rfind(suffix_of(name))] if format_of(name) else name


def tables_in(listing: Listing) -> list[File]:
    """Give the tables that explain a listing, or none if it holds other data."""
    if listing.form == "files":
        return listing.files if all(format_of(file.name) for file in listing.files) else []
    if metadata := metadata_files(listing):
        return metadata
    tables: list[File] = []
    has_media = False
    for file in listing.files:
        base = posixpath.basename(file.name)
        if media.kind_of(base):
            has_media = True
            if "/" in file.name and not file.name.startswith(("assets/", "docs/", "figures/")):
                return []
        elif not (is_about_the_data(base) or _is_no_table(base)):
            if not format_of(base):
                return []
            tables.append(file)
    # Beside shards, a picture illustrates the README. Beside other tables it may be the data.
    if has_media and not any(_SHARD.fullmatch(posixpath.basename(f.name)) for f in tables):
        return []
    if len(tables) == 1:
        return tables
    # A folder of many .txt or .json files usually has one example in each.
    return [f for f in tables if suffix_of(f.name) not in (".txt", ".json") or _is_part(f.name)]


def _is_part(name: str) -> bool:
    base = posixpath.basename(name)
    return bool(split_in(base) or _COMPRESSED.search(base) or re.match(r"(part|shard)\b", base))


def metadata_files(listing: Listing) -> list[File]:
    """Find the tables of a folder of media, as Hugging Face's imagefolder has them."""
    if listing.form == "files":
        return []
    named = (file for file in listing.files if "metadata." in file.name)
    found = [file for file in named if _is_metadata(posixpath.basename(file.name))]
    if found and not found[0].name.endswith(".parquet"):
        with _table_file(listing, found[0], found[0].name).open() as file:
            if b"file_name" not in file.read(1 << 16).replace(b"\0", b""):
                return []
    return found if found and any(media.kind_of(file.name) for file in listing.files) else []


def has_split_folders(listing: Listing) -> bool:
    """Say whether a folder with a `metadata` file keeps all its media in folders such as train."""
    folders = (posixpath.dirname(file.name) for file in listing.files if media.kind_of(file.name))
    return bool(metadata_files(listing)) and all(map(split_in, set(folders)))


def find_files(listing: Listing, options: Options) -> list[TableFile]:
    """Describe each table of a listing, with its split."""
    if listing.form != "files":
        found = tables_in(listing)
        files = [_table_file(listing, file, file.name) for file in found]
        if not metadata_files(listing):
            _refuse_several_datasets(files, listing.where)
        return _with_splits(files, listing.where, options)
    folder = posixpath.dirname(posixpath.commonprefix([file.name for file in listing.files]))
    files = [
        _table_file(listing, file, file.name[len(folder) + 1 :])._replace(split=split)
        for split, named in listing.by_split.items()
        for file in named
    ]
    is_settled = len(files) == 1 or files[0].split is not None
    return files if is_settled else _with_splits(files, listing.where, options)


def _table_file(listing: Listing, file: File, name: str) -> TableFile:
    location = file.name if listing.form == "files" else location_of(listing.location, file.name)
    span = Span(listing.location if listing.form == "tar" else location, file.offset, file.size)
    if listing.form != "stream":
        return TableFile(location, nfc(name), span, file.revision)
    if format_of(name) == "parquet" or _COMPRESSED.search(name):
        raise unpack_first(listing, f"the table {brief(name)}")
    return TableFile(location, nfc(name), Span.of(listing.location), file.revision, None, file.name)


def unpack_first(listing: Listing, what: str) -> SourceError:
    """Make the error for what cannot be read from a zip or a compressed tar."""
    return SourceError(
        f"{listing.where} can only be read in order, which does not suit {what}. Unpack it, and "
        "give the folder."
    )


def _with_splits(files: list[TableFile], where: str, options: Options) -> list[TableFile]:
    splits = [split_in(file.name) for file in files]
    if None in splits and any(splits):
        others = [file.name for file, split in zip(files, splits, strict=True) if not split]
        raise SourceError(
            f"In {where}, some tables are named after a split and some are not ({some(others)}). "
            "Move those away, or name each split's tables in a YAML definition, as in "
            "`data: {train: train.csv, test: test.csv}`."
        )
    if len(set(splits)) == 1 and (options.splits or splits[0] in (None, "train")):
        return files
    try:
        return [f._replace(split=split_name(s)) for f, s in zip(files, splits, strict=True)]
    except ValueError as error:
        raise SourceError(f"In {where}, {error}. Rename the files.") from None


def _refuse_several_datasets(files: list[TableFile], where: str) -> None:
    """Refuse tables whose folders mean something other than splits, such as languages."""

    def group(file: TableFile) -> str:
        folders = file.name.split("/")[:-1]
        return "/".join(f for f in folders if not split_in(f) and not _PARTITION.fullmatch(f))

    if len(groups := sorted(set(map(group, files)))) > 1:
        raise SourceError(
            f"{where} has tables in several folders ({some([g or '.' for g in groups])}), which "
            "may be different datasets or configs. Give one of the folders or, to join them, a "
            f"pattern such as '{where}/**/*{suffix_of(files[0].name)}'."
        )
