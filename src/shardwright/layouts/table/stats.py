"""One pass over a manifest, which learns what each column holds. Every row is looked at."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import SourceError
from shardwright.layouts.options import Options
from shardwright.layouts.table import numbers
from shardwright.layouts.table.blocks import Block, ReadBlock, Table
from shardwright.layouts.table.nested import TypeStats
from shardwright.layouts.table.numbers import NumberFormat

KEY_NAMES = ("id", "key")

_LABEL_NAMES = ("label", "class", "class_name", "category", "target")
_MOST_CLASSES = 100_000
_SAMPLE = 100
_ENOUGH_WORDS = 1000


class Part(NamedTuple):
    """A block, and what is known of it without reading it again."""

    read: ReadBlock
    table: Table
    #: The split that its whole file belongs to.
    split: str | None
    #: How many rows of that file come before it.
    start: int
    rows: int
    #: How often each spelling comes in the split column.
    spellings: Mapping[str, int]


class ColumnStats:
    """What one column holds. Places are as in `labels.csv, line 7`."""

    def __init__(self, name: str, options: Options) -> None:
        self.name = name
        self.stated = options.columns.get(name) or ("label" if name == options.label else None)
        self.rows = 0
        self.sample: list[Any] = []
        #: For typed cells.
        self.types = TypeStats()
        #: For text, and for cells that are stated to be numbers.
        self.formats: Counter[NumberFormat] = Counter()
        #: A place and a value for each type and format.
        self.examples: dict[type | NumberFormat, tuple[str, Any]] = {}
        needs_all = self.stated in ("label", "bool") or isinstance(self.stated, tuple)
        needs_all |= name == split_column(options)
        #: The first place of each value, for the columns that need it.
        self.distinct: dict[str, str] | None = {} if needs_all or name in _LABEL_NAMES else None
        self._most_distinct = float("inf") if needs_all else _MOST_CLASSES
        self._is_key = name in ((options.key,) if options.key else KEY_NAMES)
        self._hashes: dict[str | None, list[NDArray[np.int64]]] = {}

    def observe(self, block: Block, table: Table, split: str | None) -> None:
        """Take in this column's cells of a block."""
        self.rows += len(block.lines)
        if len(self.sample) < _SAMPLE:
            self.sample += islice(filter(None, block.values(self.name)), _SAMPLE - len(self.sample))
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

    def _observe_distinct(self, distinct: dict[str, str], block: Block, table: Table) -> None:
        texts = block.texts(self.name)
        if set(texts) - distinct.keys():
            for line, text in zip(block.lines, texts, strict=True):
                if text not in distinct:
                    distinct[text] = table.at(line)
        if len(distinct) > self._most_distinct:
            self.distinct = None

    def _observe_types(self, block: Block, table: Table) -> None:
        values = block.values(self.name)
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

    def __init__(self, tables: Mapping[str | None, Table], options: Options) -> None:
        self.tables = list(tables.values())
        self.where = ", ".join(table.location for table in self.tables)
        self.columns: dict[str, ColumnStats] = {}
        self.parts: list[Part] = []
        self.rows = 0
        self.is_typed = self.tables[0].is_typed
        if any(table.is_typed != self.is_typed for table in self.tables):
            raise SourceError(
                f"{self.where} are of different kinds. Save all as CSV or TSV, or all as JSON "
                "Lines or Parquet."
            )
        for split, table in tables.items():
            self._read(table, split, options)
        #: The column that may hold the classes.
        self.label = options.label or next((n for n in _LABEL_NAMES if n in self.columns), None)

    def keys_with_places(self, name: str) -> Iterator[tuple[Part, int, str]]:
        """Read a column again, to find the lines that a message should name."""
        for part in self.parts:
            block = part.read()
            for line, value in zip(block.lines, block.keys(name), strict=True):
                yield part, line, value

    def _read(self, table: Table, split: str | None, options: Options) -> None:
        rows, by_column = 0, split_column(options)
        for read, block in table.blocks():
            if not block.lines:
                continue
            for name in block.columns:
                if name not in self.columns:
                    self.columns[name] = ColumnStats(name, options)
                self.columns[name].observe(block, table, split)
            spellings = {"": len(block.lines)}
            if by_column in block.columns:
                spellings = Counter(block.texts(by_column))
            self.parts.append(Part(read, table, split, rows, len(block.lines), spellings))
            rows += len(block.lines)
        if not rows:
            raise SourceError(f"{table.location} holds no rows. Check that it was saved whole.")
        self.rows += rows


def split_column(options: Options) -> str | None:
    """Name the column that holds the splits, should the manifest have it."""
    splits = options.splits or "split"
    return splits if isinstance(splits, str) else None
