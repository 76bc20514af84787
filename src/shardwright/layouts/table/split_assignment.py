"""The key and the split of each row of a manifest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

from shardwright.errors import SourceError, UsageError, brief
from shardwright.features.columns import Columns
from shardwright.layouts import splitting
from shardwright.layouts.options import Options, split_name
from shardwright.layouts.table.blocks import Block, Column, ReadBlock, Table
from shardwright.layouts.table.files import split_in
from shardwright.layouts.table.row_content import content_of_rows
from shardwright.layouts.table.stats import KEY_NAMES, TableStats, split_column


class SplitRule(NamedTuple):
    """How a row gets its key and its split."""

    #: The column of keys. Without one, a row's key is its first file's path, else its number.
    key: str | None
    #: The column that is hashed. Without one `path` is, and without that the `values`.
    hashed: str | None
    fractions: Mapping[str, float]
    #: The column that names the splits.
    column: str | None
    #: The split that each spelling in that column stands for.
    spellings: Mapping[str, str]
    #: The first column that names one file in each row.
    path: str | None = None
    values: tuple[str, ...] = ()
    #: The folders of those files name the splits.
    by_folder: bool = False
    #: It is that of an earlier version, and not the one that these columns would give.
    is_earlier: bool = False

    @property
    def hashed_columns(self) -> list[str]:
        """The columns that place a row, where there are fractions."""
        single = self.hashed or self.path
        return [single] if single else sorted(self.values)

    def splits_of(self, block: Block, paths: list[str] | None = None) -> list[str] | None:
        """Give the split of each row, or None when the whole file is one split."""
        if self.column:
            return list(map(self.spellings.__getitem__, block.texts(self.column)))
        if self.by_folder and paths:
            return [split_in(path.rpartition("/")[0]) or "train" for path in paths]
        if not self.fractions:
            return None
        if self.hashed:
            return splitting.split_names(block.keys(self.hashed), self.fractions)
        return splitting.split_names(paths or content_of_rows(block, self.values), self.fractions)


def find_rule(stats: TableStats, options: Options) -> SplitRule:
    """Choose the rule from the options and the columns, and check that every row can follow it."""
    by_file = stats.parts[0].split is not None
    if by_file and options.splits:
        raise UsageError("Each split has a file of its own, so `splits` has no use. Remove it.")
    fractions = options.splits if isinstance(options.splits, Mapping) else {}
    if options.group:
        if not fractions:
            raise UsageError(
                "`group` keeps rows together when splits are made by fractions, and none are "
                "given. Add --option splits=train:0.8,test:0.2."
            )
        _refuse_blanks(stats, options.group, "group")
    key, identity = _key_column(stats, options)
    if options.columns.get(key or "") == "ignore":
        key = None  # Keys are published, and so is the order that their hashes give.
    usual = next((name for name in KEY_NAMES if name in stats.columns), None)
    if fractions and usual and not options.group and identity is None:
        # Hashing something else instead would move every row of an earlier version.
        _refuse_blanks(stats, usual, "key")
    column = None if by_file else split_column(options)
    if column not in stats.columns:
        return SplitRule(key, options.group or identity, fractions, None, {})
    if any(not spelling.strip() for part in stats.parts for spelling in part.spellings):
        _refuse_blanks(stats, column, "split")
    spellings = {}
    for spelling, place in (stats.columns[column].distinct or {}).items():
        try:
            spellings[spelling] = split_name(spelling)
        except ValueError as error:
            raise SourceError(f"{place}: {error}. Mend it.") from None
    return SplitRule(key, None, {}, column, spellings)


def rows_of(
    read: ReadBlock, start: int, split: str, rule: SplitRule, columns: list[Column]
) -> Columns:
    """Give the examples of a block that belong to a split, in a manifest that names no files."""
    block = read()
    keys: Sequence[Any] = range(start, start + len(block.lines))
    if splits := rule.splits_of(block):
        wanted = list(map(split.__eq__, splits))
        block, keys = block.where(wanted), list(compress(keys, wanted))
    if rule.key:
        keys = block.keys(rule.key)
    return Columns(keys, {c.name: c.convert(block, c.name) for c in columns if c.convert})


def count_rows(stats: TableStats, rule: SplitRule) -> dict[str, int | None]:
    """Count the rows of each split. Hashing the rows of a large file is left to the workers."""
    if rule.fractions and len(stats.parts) > 2:
        return dict.fromkeys(rule.fractions)
    counts: Counter[str] = Counter()
    for part in stats.parts:
        if rule.fractions:
            counts.update(rule.splits_of(part.read()))
        elif rule.column:
            for spelling, count in part.spellings.items():
                counts[rule.spellings[spelling]] += count
        else:
            counts[part.split or "train"] += part.rows
    splitting.refuse_empty(counts, rule.fractions)
    return dict(counts)


def _key_column(stats: TableStats, options: Options) -> tuple[str | None, str | None]:
    """Find the column of keys, and the one that says what a row is about, even if it repeats."""
    name = options.key or next((name for name in KEY_NAMES if name in stats.columns), None)
    if name is None:
        return None, None
    is_full, is_unique = stats.columns[name].identifies(stats.rows)
    if options.key and not is_full:
        _refuse_blanks(stats, name, "key")
    if options.key and not is_unique:
        _refuse_repeats(stats, name)
        return name, name
    return name if is_full and is_unique else None, name if is_full else None


def _refuse_blanks(stats: TableStats, name: str, role: str) -> None:
    for part, line, value in stats.keys_with_places(name):
        if not value:
            raise SourceError(
                f"{part.table.at(line)} has no {role}: its {name} is empty. Fill it in, or "
                "remove the row."
            )


def _refuse_repeats(stats: TableStats, name: str) -> None:
    first: dict[tuple[str | None, str], tuple[Table, int]] = {}
    for part, line, value in stats.keys_with_places(name):
        table, earlier = first.setdefault((part.split, value), (part.table, line))
        if (table, earlier) != (part.table, line):
            key = "the same key" if name in table.ignored else f"the key {brief(value)},"
            place = f"{table.row_word} {earlier}" if table is part.table else table.at(earlier)
            raise SourceError(
                f"{part.table.at(line)} has {key} as {place} does. Remove one of the rows, or "
                "choose another column as the key."
            )
