"""One pass over a manifest, which learns what each column holds. Every row is looked at."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import SetAside, Skip, SourceError
from shardwright.layouts.base import some
from shardwright.layouts.options import MEDIA, Options, column_name
from shardwright.layouts.table import limits, media_cells, numbers
from shardwright.layouts.table.blocks import Block, Meaning, ReadBlock, Table, to_arrow
from shardwright.layouts.table.nested import TypeStats
from shardwright.layouts.table.numbers import NumberFormat

KEY_NAMES = ("id", "key")

_LABEL_NAMES = ("label", "class", "class_name", "category", "target")
_MOST_CLASSES = 100_000
_SAMPLE = 100
#: The most that a column keeps of its cells, as a sample and as possible classes.
_KEPT_BYTES = 16 << 20
_LONGEST_KEPT = 4096
_ENOUGH_WORDS = 1000


class Part(NamedTuple):
    """A block, and what is known of it without reading it again."""

    read: ReadBlock
    table: Table
    #: The split that its whole file belongs to.
    split: str | None
    #: How many rows of that split's files come before it.
    start: int
    rows: int
    #: How often each spelling comes in the split column.
    spellings: Mapping[str, int]


class LeftOut(NamedTuple):
    """A row or a file that is no example."""

    #: None if it belongs to no split in particular.
    split: str | None
    #: As in `labels.csv, line 7`, with no local path.
    place: str
    reason: Skip | SetAside


class ColumnStats:
    """What one column holds. Places are as in `labels.csv, line 7`."""

    def __init__(self, name: str, options: Options, first_table: Table) -> None:
        self.name, self.first_table = name, first_table
        self.stated = options.columns.get(name) or ("label" if name == options.label else None)
        self.rows = 0
        #: The first cells that are not empty, with long texts and lists cut short.
        self.sample: list[Any] = []
        #: What the files say that it means.
        self.declared: Meaning = None
        #: It names files, and some text in it names a list of them.
        self.may_list_files = False
        #: For typed cells.
        self.types = TypeStats()
        #: For text, and for cells that are stated to be numbers.
        self.formats: Counter[NumberFormat] = Counter()
        #: A place and a value for each type and format.
        self.examples: dict[type | NumberFormat, tuple[str, Any]] = {}
        needs_all = self.stated in ("label", "labels", "bool") or isinstance(self.stated, tuple)
        needs_all |= name == split_column(options)
        #: The first place of each value, for the columns that need it.
        may_be_label = name in (*_LABEL_NAMES, "labels")
        self.distinct: dict[str, str] | None = {} if needs_all or may_be_label else None
        self._needs_all, self._names_files = needs_all, False
        self._sample_bytes = self._distinct_bytes = 0
        self._is_key = name in (options.key, *KEY_NAMES)
        self._hashes: dict[str | None, list[NDArray[np.int64]]] = {}

    def observe(self, block: Block, table: Table, split: str | None) -> None:
        """Take in this column's cells of a block."""
        self.rows += len(block.lines)
        if len(self.sample) < _SAMPLE and self._sample_bytes < _KEPT_BYTES:
            for cell in filter(None, block.compact(self.name)):
                self.sample.append(self._shortened(cell))
                if len(self.sample) == _SAMPLE or self._sample_bytes >= _KEPT_BYTES:
                    break
            self._names_files = self.stated in MEDIA or bool(media_cells.kind_named(self.sample))
        if self._names_files and not self.may_list_files:
            self.may_list_files = media_cells.lists_files(block.values(self.name))
        if self._is_key:
            keys = filter(None, block.keys(self.name))
            self._hashes.setdefault(split, []).append(np.fromiter(map(hash, keys), np.int64))
        if self.distinct is not None:
            self._observe_distinct(self.distinct, block, table)
        if table.is_typed:
            self._observe_types(block, table)
        if not table.is_typed or self.stated in ("int", "float", "float32"):
            self._observe_formats(block, table)

    def identifies(self, rows: int) -> tuple[bool, bool]:
        """Say whether every row has a value, and whether none comes twice in a file."""
        each = [np.sort(np.concatenate(hashes)) for hashes in self._hashes.values()]
        return sum(map(len, each)) == rows, not any((a[1:] == a[:-1]).any() for a in each)

    def _shortened(self, cell: Any) -> Any:
        if type(cell) is str:
            return cell[:_LONGEST_KEPT]
        if type(cell) is list:
            return list(map(self._shortened, cell[:8]))
        if type(cell) is dict:
            return {name: self._shortened(value) for name, value in cell.items()}
        self._sample_bytes += len(cell) if type(cell) is bytes else 0
        return cell

    def _observe_distinct(self, distinct: dict[str, str], block: Block, table: Table) -> None:
        texts = block.texts(self.name)
        if set(texts) - distinct.keys():
            for line, text in zip(block.lines, texts, strict=True):
                if text not in distinct:
                    distinct[text] = table.at(line)
                    self._distinct_bytes += len(text)
        is_too_many = len(distinct) > _MOST_CLASSES or self._distinct_bytes > _KEPT_BYTES
        if is_too_many and not self._needs_all:
            self.distinct = None

    def _observe_types(self, block: Block, table: Table) -> None:
        values = block.compact(self.name)
        self.types.observe(values)
        new = self.types.found - self.examples.keys()
        for at in sorted(map(list(map(type, values)).index, new)) if new else ():
            self.examples[type(values[at])] = table.at(block.lines[at]), values[at]

    def _observe_formats(self, block: Block, table: Table) -> None:
        words = self.formats[numbers.WORD] + self.formats[numbers.CODE]
        if words >= _ENOUGH_WORDS and 2 * words > self.formats.total():
            return  # It is text, whatever follows.
        cells = numbers.cells_of(block, self.name, self.stated)
        for format, count, value in numbers.count_formats(cells):
            self.formats[format] += count
            if format not in self.examples:
                self.examples[format] = table.at(block.lines[cells.to_pylist().index(value)]), value


class TableStats:
    """What the files of a manifest hold, by column and by block."""

    def __init__(self, tables: Sequence[Table], options: Options) -> None:
        self.tables = tables
        self.where = some([table.location for table in tables])
        self.left_out: list[LeftOut] = []
        self._rows_by_split: Counter[str | None] = Counter()
        self.columns: dict[str, ColumnStats] = {}
        self.parts: list[Part] = []
        self.rows = 0
        self.is_typed = self.tables[0].is_typed
        if any(table.is_typed != self.is_typed for table in self.tables):
            raise SourceError(
                f"{self.where} are of different kinds. Save all as CSV or TSV, or all as JSON "
                "Lines or Parquet."
            )
        first: dict[str | None, tuple[Table, set[str]]] = {}
        for table in tables:
            if names := self._read(table, options):
                _refuse_other_columns(
                    *first.setdefault(table.file.split, (table, names)), table, names
                )
        for table in tables:
            if not self._rows_by_split[table.file.split]:
                why = "".join(f" In {place}, {reason}." for _, place, reason in self.left_out[:1])
                raise SourceError(
                    f"{table.location} holds no rows.{why} Check that it was saved whole."
                )
        for column in self.columns.values():
            column.declared = self._declared(column.name)
        named = [name for name in _LABEL_NAMES if name in self.columns]
        declared = [c.name for c in self.columns.values() if isinstance(c.declared, tuple)]
        #: The column that may hold the classes.
        self.label = options.label or next(iter(named or declared * (len(declared) == 1)), None)
        if self.label is None and "labels" in self.columns:
            self.label = "labels"

    def keys_with_places(self, name: str) -> Iterator[tuple[Part, int, str]]:
        """Read a column again, to find the lines that a message should name."""
        for part in self.parts:
            block = part.read()
            for line, value in zip(block.lines, block.keys(name), strict=True):
                yield part, line, value

    def _read(self, table: Table, options: Options) -> set[str]:
        """Take in a file, and give the names of its columns."""
        split, by_column, names = table.file.split, split_column(options), set[str]()
        partition = {column_name(name): value for name, value in table.file.partition.items()}
        for read, block in table.blocks():
            self.left_out += [
                LeftOut(split, f"{table.file.name}, {table.row_word} {line}", reason)
                for line, reason in block.left_out
            ]
            if not (rows := len(block.lines)):
                continue
            if partition:
                read, block = partial(_read_with, read, partition), _with(block, partition)
            names.update(block.columns)
            limits.check_columns(len(self.columns.keys() | names), self.where)
            for name in block.columns:
                if name not in self.columns:
                    self.columns[name] = ColumnStats(name, options, table)
                self.columns[name].observe(block, table, split)
            spellings = {"": rows}
            if by_column in block.columns:
                spellings = Counter(block.texts(by_column))
            self.parts.append(Part(read, table, split, self._rows_by_split[split], rows, spellings))
            self._rows_by_split[split] += rows
            self.rows += rows
        return names

    def _declared(self, name: str) -> Meaning:
        first, *others = [t for t in self.tables if t.declared.get(name)] or self.tables[:1]
        for other in others:
            if other.declared[name] != first.declared[name]:
                raise SourceError(
                    f"{first.location} and {other.location} state different classes or types for "
                    f"the column {name}. Save both with the same features, or build them apart."
                )
        return first.declared.get(name)


def _refuse_other_columns(first: Table, usual: set[str], table: Table, names: set[str]) -> None:
    """Refuse files of one split that look like different tables. JSON may leave names out."""
    if 2 * len(usual & names) <= min(len(usual), len(names)) or (
        not table.is_typed and not (usual <= names or names <= usual)
    ):
        raise SourceError(
            f"{first.location} and {table.location} have different columns "
            f"({some(sorted(usual ^ names))}), so they are not parts of one table. Name only the "
            "files that are, or give them the same columns."
        )


def _read_with(read: ReadBlock, values: Mapping[str, str]) -> Block:
    return _with(read(), values)


def _with(block: Block, values: Mapping[str, str]) -> Block:
    """Add a column for each value that the whole file has."""
    cells = {name: [value] * len(block.lines) for name, value in values.items()}
    added = {name: to_arrow(each) if block.is_text else each for name, each in cells.items()}
    return block._replace(columns=added | block.columns)


def split_column(options: Options) -> str | None:
    """Name the column that holds the splits, should the manifest have it."""
    splits = options.splits or "split"
    return splits if isinstance(splits, str) else None
