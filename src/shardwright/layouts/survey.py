"""One pass over a manifest, which learns what each column holds. Every row is looked at."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import SourceError
from shardwright.layouts import cells, numbers
from shardwright.layouts.numbers import Look
from shardwright.layouts.options import Choices
from shardwright.layouts.shapes import Shape
from shardwright.layouts.tables.blocks import Block, Piece, Table

LABEL_NAMES = ("label", "class", "class_name", "category", "target")
KEY_NAMES = ("id", "key")

_MOST_CLASSES = 100_000
_SAMPLE = 100
_ENOUGH_WORDS = 1000


class Part(NamedTuple):
    """A piece, and what is known of it without reading it."""

    piece: Piece
    table: Table
    #: The split that its whole file belongs to.
    split: str | None
    #: How many rows of that file come before it.
    start: int
    rows: int
    #: How often each spelling comes in the split column.
    spellings: Mapping[str, int]


class Seen:
    """One column. Places are as in `labels.csv, line 7`."""

    def __init__(self, name: str, choices: Choices) -> None:
        self.name = name
        self.stated = choices.columns.get(name) or ("label" if name == choices.label else None)
        self.rows = 0
        self.sample: list[Any] = []
        self.shape = Shape()
        self.first_of_type: dict[type, tuple[str, Any]] = {}
        self.looks: Counter[Look] = Counter()
        self.first_with_look: dict[Look, tuple[str, str]] = {}
        self._is_label = self.stated == "label" or isinstance(self.stated, tuple)
        wants_all = self._is_label or self.stated == "bool" or name == split_column(choices)
        #: The first place of each value, for the columns that need it.
        self.distinct: dict[str, str] | None = {} if wants_all or name in LABEL_NAMES else None
        self._most_distinct = float("inf") if wants_all else _MOST_CLASSES
        self._is_key = name in ((choices.key,) if choices.key else KEY_NAMES)
        self._hashes: dict[str | None, list[NDArray[np.int64]]] = {}

    def observe(self, block: Block, table: Table, split: str | None) -> None:
        values = block.columns[self.name]
        self.rows += len(values)
        self.sample += islice(filter(None, values), _SAMPLE - len(self.sample))
        if table.is_typed:
            self._observe_types(values, block, table)
        if self._is_key:
            keys = filter(None, cells.names(block, self.name))
            self._hashes.setdefault(split, []).append(np.fromiter(map(hash, keys), np.int64))
        if not table.is_typed or self.distinct is not None or self._is_stated_number:
            texts = cells.texts(block, self.name) if table.is_typed else values
            if self._is_stated_number:
                texts = numbers.as_stated(str(self.stated), texts)
            self._observe_texts(texts, block, table)

    def identifies(self, rows: int) -> tuple[bool, bool]:
        """Whether every row has a value, and whether none comes twice in a file."""
        each = [np.sort(np.concatenate(hashes)) for hashes in self._hashes.values()]
        return sum(map(len, each)) == rows, not any((a[1:] == a[:-1]).any() for a in each)

    @property
    def _is_stated_number(self) -> bool:
        return self.stated in ("int", "float", "float32")

    def _observe_types(self, values: list[Any], block: Block, table: Table) -> None:
        self.shape.observe(values)
        new = self.shape.types - self.first_of_type.keys()
        for at in sorted(map(list(map(type, values)).index, new)) if new else ():
            self.first_of_type[type(values[at])] = table.at(block.lines[at]), values[at]

    def _observe_texts(self, texts: list[str], block: Block, table: Table) -> None:
        if self.distinct is not None and set(texts) - self.distinct.keys():
            for line, text in zip(block.lines, texts, strict=True):
                if text not in self.distinct:
                    self.distinct[text] = table.at(line)
            if len(self.distinct) > self._most_distinct:
                self.distinct = None
        for start, end in ((0, 2 * _ENOUGH_WORDS), (2 * _ENOUGH_WORDS, len(texts))):
            words = self.looks[numbers.WORD] + self.looks[numbers.CODE]
            is_text = words >= _ENOUGH_WORDS and 2 * words > self.looks.total()
            if is_text or start >= len(texts):
                return
            for look, (count, first) in numbers.looks_of(texts[start:end]).items():
                self.looks[look] += count
                if look not in self.first_with_look:
                    self.first_with_look[look] = table.at(block.lines[texts.index(first)]), first


class Survey:
    def __init__(self, tables: Mapping[str | None, Table], choices: Choices) -> None:
        self.tables = list(tables.values())
        self.columns: dict[str, Seen] = {}
        self.parts: list[Part] = []
        self.rows = 0
        self.is_typed = self.tables[0].is_typed
        if any(table.is_typed != self.is_typed for table in self.tables):
            raise SourceError(
                f"{self.where} are of different kinds. Save all as CSV or TSV, or all as JSON "
                "Lines or Parquet."
            )
        for split, table in tables.items():
            self._read(table, split, choices)

    @property
    def where(self) -> str:
        return ", ".join(str(table.path) for table in self.tables)

    def rows_with_places(self, name: str) -> Iterable[tuple[Part, int, str]]:
        """A column again, to find the lines that a message should name."""
        for part in self.parts:
            block = part.piece()
            for line, value in zip(block.lines, cells.names(block, name), strict=True):
                yield part, line, value

    def _read(self, table: Table, split: str | None, choices: Choices) -> None:
        rows, by_column = 0, split_column(choices)
        for piece, block in table.blocks():
            if not block.lines:
                continue
            for name in block.columns:
                if name not in self.columns:
                    self.columns[name] = Seen(name, choices)
                self.columns[name].observe(block, table, split)
            spellings = {"": len(block.lines)}
            if by_column in block.columns:
                spellings = Counter(cells.texts(block, by_column))
            self.parts.append(Part(piece, table, split, rows, len(block.lines), spellings))
            rows += len(block.lines)
        if not rows:
            raise SourceError(f"{table.path} holds no rows. Check that it was saved whole.")
        self.rows += rows


def split_column(choices: Choices) -> str | None:
    """The column that holds the splits, if the manifest has it."""
    splits = choices.splits or "split"
    return splits if isinstance(splits, str) else None
