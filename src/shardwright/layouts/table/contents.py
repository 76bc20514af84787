"""From the files of a manifest to its features, splits and units."""

import posixpath
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from itertools import chain
from typing import Any

from shardwright.definition import Split, Unit
from shardwright.engine.split_config import digest
from shardwright.errors import UsageError, brief
from shardwright.features import Text
from shardwright.layouts import image_features, splitting
from shardwright.layouts.base import Contents, some
from shardwright.layouts.listing import Listing
from shardwright.layouts.options import MEDIA, Options
from shardwright.layouts.table.blocks import Column, Table
from shardwright.layouts.table.columns import infer_column
from shardwright.layouts.table.delimited import Delimited
from shardwright.layouts.table.file_rows import FileRows, with_file_features
from shardwright.layouts.table.json_lines import JsonLines
from shardwright.layouts.table.locator import Locator
from shardwright.layouts.table.parquet import Parquet
from shardwright.layouts.table.split_assignment import SplitRule, count_rows, find_rule, rows_of
from shardwright.layouts.table.stats import TableStats

_READERS: dict[str, type[Table]] = {"jsonl": JsonLines, "ndjson": JsonLines, "json": JsonLines}
_READERS |= {"parquet": Parquet, "pq": Parquet}

# Each step of a flow looks the dataset up again; the manifest is read once.
_last_stats: dict[str, TableStats] = {}


def read_tables(listing: Listing, options: Options) -> Contents:
    """Read a table, or a table for each split."""
    stats = _stats_of(listing.paths, options)
    _check_stated_columns(stats, options)
    rule = find_rule(stats, options)
    stored = [c for c in stats.columns.values() if c.stated != "ignore" and c.name != rule.column]
    columns = with_file_features([infer_column(c, stats, options) for c in stored], stats.columns)
    root = options.root or posixpath.dirname(listing.paths[stats.parts[0].split])
    columns = [_fit_images(c, stats, Locator(root)) if c.kind == "image" else c for c in columns]
    notes = [note for table in stats.tables for note in table.notes]
    files = None
    if any(column.file_features for column in columns):
        locators = {
            split: Locator(options.root or posixpath.dirname(path))
            for split, path in listing.paths.items()
        }
        files = FileRows(stats, columns, rule, locators)
        splits = {split: Split(count, files.sizes[split]) for split, count in files.counts.items()}
        units = {split: list(files.units(split)) for split in splits}
        if files.missing:
            notes.append(f"rows whose file is missing are set aside ({files.missing:,})")
    else:
        splits = {split: Split(count) for split, count in count_rows(stats, rule, columns).items()}
        units = {split: list(_row_units(split, stats, rule, columns, options)) for split in splits}
    splits = {split: splits[split] for split in splitting.in_usual_order(splits)}
    features: dict[str, Any] = {}
    summary = []
    for column in columns:
        if column.file_features:
            content, path = column.file_features
            features |= {content: column.feature, path: Text()}
            detail = f"the files of {column.name}; {column.detail}".removesuffix("; ")
            summary += [(content, column.kind, detail), (path, "text", "")]
        else:
            features[column.name] = column.feature
            summary.append((column.name, column.kind, column.detail))
    tables = [(file.name, file.revision) for file in listing.files]
    return Contents(
        features=features,
        splits=splits,
        units=units,
        settings=options,
        revisions=lambda: chain(tables, files.revisions() if files else ()),
        supervised_keys=_supervised_keys(columns, rule, stats.label),
        uses_spans=files is not None,
        summary=summary + _describe_splits(splits, rule, columns),
        notes=notes,
    )


def _fit_images(column: Column, stats: TableStats, locator: Locator) -> Column:
    """Give a column of images the feature that keeps their depth and channels."""
    sample = stats.columns[column.name].sample
    cells = [(cell.get("bytes") or b"") if isinstance(cell, dict) else cell for cell in sample]
    feature = image_features.for_column(column.name, cells, lambda path: locator.find(path).span)
    return column._replace(feature=feature, detail=image_features.describe(feature))


def _stats_of(paths: Mapping[str | None, str], options: Options) -> TableStats:
    tables = {
        split: _READERS.get(path.rpartition(".")[2].lower(), Delimited)(path, options)
        for split, path in paths.items()
    }
    stamp = digest(paths, options, [table.stamp for table in tables.values()])
    if (stats := _last_stats.get(stamp)) is None:
        _last_stats.clear()
        stats = _last_stats[stamp] = TableStats(tables, options)
    return stats


def _check_stated_columns(stats: TableStats, options: Options) -> None:
    known = list(stats.columns)
    by_column = options.splits if isinstance(options.splits, str) else None
    for name in (options.key, options.group, options.label, by_column, *options.columns):
        if name is not None and name not in known:
            near = "".join(f" Did you mean {n}?" for n in get_close_matches(name, known, 1))
            raise UsageError(
                f"{stats.where} has no column {brief(name)}.{near} Its columns: {some(known, 30)}."
            )
    if options.classes and stats.label is None:
        raise UsageError(
            f"`classes` is stated, but {stats.where} has no column named label. Say which column "
            "holds the classes with `label`."
        )


def _row_units(
    split: str, stats: TableStats, rule: SplitRule, columns: list[Column], options: Options
) -> Iterator[Unit]:
    """Give a unit for each block that may hold rows of the split."""
    stamp = digest(options, [table.stamp for table in stats.tables])
    for part in stats.parts:
        is_in_column = split in map(rule.spellings.get, part.spellings)
        if is_in_column if rule.column else part.split in (split, None):
            items = partial(rows_of, part.read, part.start, split, rule, columns)
            yield Unit(f"rows-from-{part.start}", items, stamp=stamp)


def _supervised_keys(
    columns: list[Column], rule: SplitRule, label: str | None
) -> tuple[str, str] | None:
    """Pair the label with the input, where it is plain which feature that is."""
    others = [column for column in columns if column.name not in (label, rule.key, rule.hashed)]
    inputs = [column for column in columns if column.kind in MEDIA] or others
    if label is None or len(inputs) != 1 or all(column.name != label for column in columns):
        return None
    return (inputs[0].file_features or [inputs[0].name])[0], label


def _describe_splits(
    splits: Mapping[str, Split], rule: SplitRule, columns: list[Column]
) -> list[tuple[str, str, str]]:
    paths = next((column.name for column in columns if column.file_features), None)
    sizes = ", ".join(
        f"{name} {100 * rule.fractions[name]:g}%"
        if split.num_examples is None
        else f"{name} {split.num_examples:,}"
        for name, split in splits.items()
    )
    if rule.fractions:
        sizes += f", by a hash of {rule.hashed or paths or 'all values'}"
    return [("(key)", "", rule.key or paths or "the row's number"), ("(splits)", "", sizes)]
