"""The layout of a manifest: a table with a row for each example, whose columns may name files."""

from shardwright.layouts.base import Contents
from shardwright.layouts.listing import Listing
from shardwright.layouts.options import Options

INPUT = "a manifest"
NAMES: tuple[str, ...] = ()
OPTIONS: tuple[str, ...] = (
    *("splits", "classes", "root", "key", "group", "label", "columns"),
    *("header", "separator", "encoding", "decimal", "quotes", "tidy"),
)

_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".pq")


def is_table(location: str) -> bool:
    """Say whether a file's name is that of a table."""
    return location.lower().endswith(_SUFFIXES)


def claims(listing: Listing, options: Options) -> bool:
    """Claim a table, or a table for each split."""
    return listing.form == "files" and all(is_table(file.name) for file in listing.files)


def read(listing: Listing, options: Options) -> Contents:
    """Read every row once, to find the features and the splits."""
    from shardwright.layouts.table.contents import read_tables

    return read_tables(listing, options)
