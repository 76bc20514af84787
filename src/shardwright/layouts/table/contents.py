"""From the files of a manifest to its features, splits and units."""

import hashlib
import posixpath
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache, partial
from itertools import chain
from typing import Any

from shardwright.definition import Split, Unit
from shardwright.engine.split_config import digest
from shardwright.errors import SetAside, UsageError, brief
from shardwright.features import Sequence, Text
from shardwright.layouts import splitting
from shardwright.layouts.base import Contents, some
from shardwright.layouts.listing import Listing
from shardwright.layouts.options import MEDIA, Options
from shardwright.layouts.table import earlier_rule, files
from shardwright.layouts.table.blocks import Column, Table
from shardwright.layouts.table.columns import files_in_objects, infer_column
from shardwright.layouts.table.delimited import Delimited
from shardwright.layouts.table.file_rows import FileRows, with_file_features
from shardwright.layouts.table.json_lines import JsonLines
from shardwright.layouts.table.locator import Locator, TarFiles, TarLocator
from shardwright.layouts.table.media_cells import paths_in
from shardwright.layouts.table.other_files import OtherFiles
from shardwright.layouts.table.parquet import Parquet
from shardwright.layouts.table.split_assignment import SplitRule, count_rows, find_rule, rows_of
from shardwright.layouts.table.stats import LeftOut, TableStats
from shardwright.layouts.table.workbook import Workbook
from shardwright.sources.source import SourceRecord
from shardwright.stores.span import Span
from shardwright.versions.version import Version

_READERS: dict[str | None, type[Table]] = {
    "delimited": Delimited,
    "json": JsonLines,
    "parquet": Parquet,
    "workbook": Workbook,
}

# Each step of a flow looks the dataset up again; the manifest is read once.
_last_stats: dict[str, TableStats] = {}


def read_tables(listing: Listing, options: Options) -> Contents:
    """Read the tables of a listing."""
    stats = _stats_of(files.find_files(listing, options), options)
    _check_stated_columns(stats, options)
    rule = find_rule(stats, options)
    locator_for = _locators(listing, options, stats)
    columns = _infer_columns(stats, options, rule, locator_for)
    if listing.form == "stream" and any(column.file_features for column in columns):
        raise files.unpack_first(listing, "a table that names files")
    for column in columns:
        if column.file_features and not column.source:
            about = stats.columns[column.name]
            sample = list(chain.from_iterable(map(paths_in, about.sample)))
            locator_for(about.first_table).check_root(column.name, sample)
    path = next((c.name for c in columns if c.file_features and not c.names_several), None)
    is_free = not (rule.column or rule.fractions or stats.parts[0].split)
    rule = rule._replace(
        path=path,
        values=tuple(column.name for column in columns if not column.source),
        by_folder=is_free and files.has_split_folders(listing),
    )
    contents_for = partial(_contents, listing, options, stats, columns, locator_for)

    def keeping_splits_of(version: Version) -> Contents | None:
        if not (kept := earlier_rule.rule_of(version, rule, stats, columns, options)):
            return None
        return contents_for(kept)._replace(remembered=earlier_rule.to_remember(kept))

    return contents_for(rule)._replace(keeping_splits_of=keeping_splits_of)


def _stats_of(found: list[files.TableFile], options: Options) -> TableStats:
    tables = [_READERS[files.format_of(file.name)](file, options) for file in found]
    stamp = digest(found, options, [table.stamp for table in tables])
    if (stats := _last_stats.get(stamp)) is None:
        _last_stats.clear()
        stats = _last_stats[stamp] = TableStats(tables, options)
    return stats


def _locators(listing: Listing, options: Options, stats: TableStats) -> Callable[[Table], Locator]:
    """Make the function that gives a table's locator. Paths start at the table's own folder."""
    in_tar = TarFiles(listing) if listing.form == "tar" and not options.root else None
    home = listing.location if listing.form == "folder" else None
    homes = {(table.file.split, posixpath.dirname(table.location)) for table in stats.tables}
    # Where a split has tables in several folders, equal paths are different files.
    needs_prefix = listing.form != "files" or len(homes) > len({split for split, _ in homes})

    @cache
    def locator_in(folder: str, prefix: str) -> Locator:
        return TarLocator(in_tar, folder, prefix) if in_tar else Locator(folder, prefix, home)

    def locator_for(table: Table) -> Locator:
        if options.root:
            return locator_in(options.root, "")
        prefix = posixpath.join(posixpath.dirname(table.file.name), "") * needs_prefix
        return locator_in(posixpath.dirname(table.location), prefix)

    return locator_for


def _infer_columns(
    stats: TableStats, options: Options, rule: SplitRule, locator_for: Callable[[Table], Locator]
) -> list[Column]:
    def locate(table: Table, path: str) -> Span | None:
        return locator_for(table).find(path).span

    stored = [c for c in stats.columns.values() if c.stated != "ignore" and c.name != rule.column]
    columns = [infer_column(c, stats, options, partial(locate, c.first_table)) for c in stored]
    made = (new for c in stored for new in files_in_objects(c, partial(locate, c.first_table)))
    more = {column.name: column for column in made if column.name not in stats.columns}
    return with_file_features([*columns, *more.values()], [*stats.columns, *more])


def _contents(
    listing: Listing,
    options: Options,
    stats: TableStats,
    columns: list[Column],
    locator_for: Callable[[Table], Locator],
    rule: SplitRule,
) -> Contents:
    notes = _notes(stats)
    rows, others = None, OtherFiles(listing, stats.tables)
    if any(column.file_features for column in columns):
        rows = FileRows(stats, columns, rule, locator_for, others)
        splits = {split: Split(count, rows.sizes[split]) for split, count in rows.counts.items()}
        units = {split: list(rows.units(split)) for split in splits}
        if rows.missing:
            notes.append(f"rows whose file is missing are set aside ({rows.missing:,})")
    else:
        splits = {split: Split(count) for split, count in count_rows(stats, rule).items()}
        units = {split: list(_row_units(split, stats, rule, columns, options)) for split in splits}
    splits = {split: splits[split] for split in splitting.in_usual_order(splits)}
    if skipped := others.skipped():
        first = some([name for _, name, _ in skipped[:4]], 3)
        notes.append(f"other files are skipped ({len(skipped):,}): {first}")
    _add_left_out(units, next(iter(splits)), stats.left_out + skipped)
    features, summary = _features(columns)
    tables = [(table.file.span.location, table.file.revision) for table in stats.tables]
    return Contents(
        features=features,
        splits=splits,
        units=units,
        settings=options,
        revisions=lambda: chain(tables, rows.revisions() if rows else ()),
        supervised_keys=_supervised_keys(columns, rule, stats.label),
        uses_spans=rows is not None,
        summary=summary + _describe_splits(splits, rule),
        notes=notes,
        source_records=partial(_source_records, stats, cache(_source_record)),
    )


def _features(columns: list[Column]) -> tuple[dict[str, Any], list[tuple[str, str, str]]]:
    """Give the features, and a row of the summary for each."""
    features: dict[str, Any] = {}
    summary = []
    for column in columns:
        if column.file_features:
            content, path = column.file_features
            features[content] = column.feature
            features[path] = Sequence(Text()) if column.names_several else Text()
            files_of = f"the {'lists of ' * column.names_several}files of {column.name}"
            detail = f"{files_of}; {column.detail}".removesuffix("; ")
            summary += [(content, column.kind, detail), (path, "text", "")]
        else:
            features[column.name] = column.feature
            summary.append((column.name, column.kind, column.detail))
    return features, summary


def _notes(stats: TableStats) -> list[str]:
    notes = [note for table in stats.tables for note in table.notes]
    set_aside = [(place, why) for _, place, why in stats.left_out if isinstance(why, SetAside)]
    for place, reason in set_aside[:1]:
        notes.append(f"rows are set aside ({len(set_aside):,}): in {place}, {reason}")
    return notes


def _add_left_out(units: dict[str, list[Unit]], first: str, left_out: list[LeftOut]) -> None:
    """Account for what is no example, in its file's split or else in the first."""
    for split, own in units.items():
        if items := [(place, why) for home, place, why in left_out if (home or first) == split]:
            own.append(Unit("left-out", partial(list, items), stamp=digest(items)))


def _source_records(
    stats: TableStats, record_of: Callable[[Table], SourceRecord], split: str
) -> list[SourceRecord]:
    return [record_of(table) for table in stats.tables if table.file.split in (split, None)]


def _source_record(table: Table) -> SourceRecord:
    file = table.file
    if table.ignored:  # With the other columns at hand, its hash would confirm a guess at these.
        return SourceRecord(file.name)
    sha256 = hashlib.sha256()
    return SourceRecord(file.name, None, file.hashed(sha256.update), sha256.hexdigest())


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
    if stats.tables[0].ignored or rule.is_earlier or len(stats.tables) > 1:
        stamp = digest(stamp, rule, [table.file.name for table in stats.tables])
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
    kind = next((column.kind for column in columns if column.name == label), None)
    is_other = label == "labels" and kind not in ("label", "labels")
    if label is None or kind is None or is_other or len(inputs) != 1:
        return None
    return (inputs[0].file_features or [inputs[0].name])[0], label


def _describe_splits(splits: Mapping[str, Split], rule: SplitRule) -> list[tuple[str, str, str]]:
    sizes = ", ".join(
        f"{name} {100 * rule.fractions[name]:g}%"
        if split.num_examples is None
        else f"{name} {split.num_examples:,}"
        for name, split in splits.items()
    )
    if rule.fractions:
        sizes += f", by a hash of {rule.hashed or rule.path or 'all values'}"
    return [("(key)", "", rule.key or rule.path or "the row's number"), ("(splits)", "", sizes)]
