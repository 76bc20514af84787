"""Turning the `split` argument into the records of a version."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from shardwright import settings
from shardwright.errors import UsageError
from shardwright.formats import shards
from shardwright.formats.dataset_info import StoredInfo
from shardwright.read import split_arguments
from shardwright.read.info import DatasetInfo, Splits
from shardwright.read.pipeline import SplitName
from shardwright.read.records.cache import BlockCache
from shardwright.read.records.pieces import Piece, pieces_of
from shardwright.read.records.pin import BuildPin
from shardwright.read.selection import map_nested
from shardwright.sizes import parse_size
from shardwright.stores import is_remote
from shardwright.versions.bucket import PublishedVersion
from shardwright.versions.version import Version


def describe(version: Version, file_format: str | None) -> tuple[StoredInfo, DatasetInfo]:
    """Give a version's stored and public metadata, for reading it in `file_format`."""
    stored = version.info
    if _may_be_replaced(version):
        _ = version.manifest_bytes  # Before the features, so that the pin covers them too.
    if file_format not in (None, stored.file_format):
        if file_format not in stored.other.get("alternativeFileFormats", ()):
            raise UsageError(
                f"{version.folder} is stored as {stored.file_format}, not {file_format}. Leave "
                "file_format out, or build into another data_dir."
            )
        stored = replace(stored, file_format=str(file_format))
    shards.check_available(stored.file_format)
    return stored, DatasetInfo(stored, version.features, version.folder)


def for_each_split(
    version: Version,
    stored: StoredInfo,
    split: Any,
    make: Callable[[list[Piece], BuildPin | None, int, SplitName], Any],
) -> Any:
    """Call `make` with each split's pieces, pin, mean record size and name, nested as `split`."""
    known = Splits(stored, version.folder)

    def one(given: Any) -> Any:
        asked = split_arguments.as_spec(given)
        inner = version.split_for(split_arguments.inner_string(asked))
        spec = split_arguments.with_inner_string(asked, inner)
        pieces = pieces_of(version.folder, stored, spec)
        if not pieces:
            raise UsageError(
                f"The split {asked!r} of {stored.reference} holds no example. Widen it."
            )
        record_bytes = known[spec].num_bytes // known[spec].num_examples
        read = {piece.shard.split for piece in pieces}
        pin = BuildPin(version, read) if _may_be_replaced(version) else None
        return make(pieces, pin, record_bytes, SplitName(str(stored.reference), repr(asked)))

    return map_nested(one, {name: name for name in stored.splits} if split is None else split)


def _may_be_replaced(version: Version) -> bool:
    return not isinstance(version, PublishedVersion)


def block_cache(folder: settings.Pathish | None, size: str | int) -> BlockCache | None:
    """Make the cache that `cache_dir` and `cache_size` ask for, if any."""
    limit = parse_size(str(size))
    if folder is None:
        return None
    if is_remote(location := settings.location(folder)):
        raise UsageError(f"cache_dir is a local folder, not {location}.")
    return BlockCache(location, limit)
