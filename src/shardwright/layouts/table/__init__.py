"""The layout of a manifest: a table with a row for each example, whose columns may name files."""

from shardwright.layouts.base import Contents
from shardwright.layouts.listing import Listing
from shardwright.layouts.options import Options
from shardwright.layouts.table import files

INPUT = "a manifest"
NAMES: tuple[str, ...] = ()
OPTIONS: tuple[str, ...] = (
    *("splits", "classes", "root", "key", "group", "label", "columns"),
    *("header", "separator", "sheet", "encoding", "decimal", "quotes", "tidy"),
)


def is_table(location: str) -> bool:
    """Say whether a file's name is that of a table."""
    return files.format_of(location) is not None


def claims(listing: Listing, options: Options) -> bool:
    """Claim tables, a folder that holds only tables, or media with a `metadata` table."""
    return bool(files.tables_in(listing))


def read(listing: Listing, options: Options) -> Contents:
    """Read every row once, to find the features and the splits."""
    from shardwright.layouts.table.contents import read_tables

    return read_tables(listing, options)
