"""Manifest files, cut into pieces that a worker can read by itself."""

from pathlib import Path

from shardwright.layouts.options import Choices
from shardwright.layouts.tables.blocks import Table

_JSON = (".jsonl", ".ndjson", ".json")
_PARQUET = (".parquet", ".pq")
_DELIMITED = (".csv", ".tsv", ".tab", ".txt")


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (*_JSON, *_PARQUET, *_DELIMITED) and not path.is_dir()


def open_table(path: Path, choices: Choices) -> Table:
    from shardwright.layouts.tables import delimited, json_lines, parquet

    if path.suffix.lower() in _PARQUET:
        return parquet.Parquet(path)
    if path.suffix.lower() in _JSON:
        return json_lines.JsonLines(path, choices)
    return delimited.Delimited(path, choices)
