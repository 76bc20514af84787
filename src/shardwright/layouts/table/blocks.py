"""What every kind of table gives: blocks of rows, held by column, that a worker can read again."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

from xxhash import xxh3_128

from shardwright.errors import SetAside, Skip, SourceError, brief
from shardwright.features.ragged import Ragged
from shardwright.formats.arrow_columns import arrow_array, arrow_type, buffers_of
from shardwright.layouts.options import Options, column_name, nfc
from shardwright.layouts.table import limits
from shardwright.layouts.table.files import TableFile

#: What a column's values stand for, in lists or not: class names, a kind of media, nothing
#: special, or one of these for each field.
Meaning = tuple[str, ...] | str | dict[str, Any] | None


class Block(NamedTuple):
    """Some rows of a table. Its methods give one column, also one that these rows lack."""

    #: Where each row is in its file, counted from 1.
    lines: Sequence[int]
    #: Arrow arrays of strings if `is_text`, else lists of any values, or `Ragged` for those.
    columns: dict[str, Any]
    is_text: bool = False
    #: The lines that are no examples, and why. They are not among `lines`.
    left_out: Sequence[tuple[int, Skip | SetAside]] = ()

    def values(self, name: str) -> list[Any]:
        """Give the cells as they are."""
        if name not in self.columns:
            return [None] * len(self.lines)
        cells: list[Any] = self.columns[name].to_pylist() if self.is_text else self.columns[name]
        return list(cells) if isinstance(cells, Ragged) else cells

    def compact(self, name: str) -> Sequence[Any]:
        """Give the cells as they are, but leave lists of numbers in their one array."""
        cells = self.columns.get(name)
        return cells if isinstance(cells, Ragged) else self.values(name)

    def texts(self, name: str) -> list[str]:
        """Give the cells as text."""
        cells = self.values(name)
        if self.is_text and name in self.columns:
            return cells
        return list(map(str if set(map(type, cells)) <= {str, int} else text_of, cells))

    def strings(self, name: str) -> Any:
        """Give the cells as an Arrow array of strings."""
        if self.is_text and name in self.columns:
            return self.columns[name]
        # JSON can hold half of a surrogate pair, which Arrow cannot.
        return to_arrow([text.encode(errors="replace").decode() for text in self.texts(name)])

    def keys(self, name: str) -> list[str]:
        """Give the cells as keys: the same whatever spaces surround them, in any Unicode form."""
        cells = list(map(str.strip, self.texts(name)))
        joined = "\n".join([*cells, ""])
        if ".0\n" in joined or ",0\n" in joined:
            cells = list(map(without_zero_fraction, cells))
        return cells if joined.isascii() else list(map(nfc, cells))

    def where(self, wanted: list[bool]) -> "Block":
        """Keep some of the rows."""
        if self.is_text:
            mask = to_arrow(wanted, "bool")
            columns = {name: cells.filter(mask) for name, cells in self.columns.items()}
        else:
            columns = {
                name: cells.where(wanted)
                if isinstance(cells, Ragged)
                else [*compress(cells, wanted)]
                for name, cells in self.columns.items()
            }
        return Block(list(compress(self.lines, wanted)), columns, self.is_text, self.left_out)

    def without(self, reasons: Mapping[int, Skip | SetAside | None]) -> "Block":
        """Leave rows out, by index. One with no reason is a blank line, and is not counted."""
        if not reasons:
            return self
        left_out = [(self.lines[at], why) for at, why in sorted(reasons.items()) if why]
        kept = self.where([at not in reasons for at in range(len(self.lines))])
        return kept._replace(left_out=left_out)


#: Reads a block again. It is small and picklable.
ReadBlock = Callable[[], Block]


class Table:
    """One file of a manifest. There is a subclass for each format."""

    #: Cells come with types. Otherwise all are text.
    is_typed = True
    separator = ""
    row_word = "line"

    def __init__(self, file: TableFile, options: Options) -> None:
        self.file, self.location, self.options = file, file.location, options
        #: The columns whose values no message may show.
        self.ignored = frozenset(n for n, kind in options.columns.items() if kind == "ignore")
        #: Changes when the file does.
        self.stamp = self._stamp()
        #: What was done to read it, for the user to see.
        self.notes: list[str] = []
        #: The NumPy type of the numbers in a column, where the file states one.
        self.dtypes: dict[str, str] = {}
        #: What a column means, where the file states that.
        self.declared: dict[str, Meaning] = {}

    def blocks(self) -> Iterator[tuple[ReadBlock, Block]]:
        """Read the file from start to end."""
        raise NotImplementedError

    def at(self, line: int) -> str:
        """Name a row's place for a message, as in `labels.csv, line 7`."""
        return f"{self.location}, {self.row_word} {line}"

    def _stamp(self) -> str:
        digest = xxh3_128()
        self.file.hashed(digest.update)
        return digest.hexdigest()


class Column(NamedTuple):
    """How one column is stored."""

    name: str
    #: One of the types that can be stated, or "nested".
    kind: str
    feature: Any
    #: Gives the values to store, from a block and this column's name. None if it names files.
    convert: Callable[[Block, str], Sequence[Any]] | None
    #: For the user to see.
    detail: str = ""
    #: If it names files, the features for their content and for their path.
    file_features: tuple[str, str] | None = None
    #: Each cell names a list of files.
    names_several: bool = False
    #: If it is made from a list of objects: the column that holds those, and their field.
    source: tuple[str, str] | None = None


def column_names(written: Sequence[str], where: str) -> list[str]:
    """Turn headings into names, which must differ."""
    limits.check_columns(len(written), where)
    names = [column_name(name) or f"column_{n}" for n, name in enumerate(written, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            twins = [brief(w) for w, other in zip(written, names, strict=True) if other == name]
            raise SourceError(
                f"{where}: the columns {' and '.join(twins)} would both be named {name!r}. "
                "Rename one."
            )
    return names


def to_arrow(values: Sequence[Any], kind: str = "string") -> Any:
    """Make an Arrow array. Giving Arrow any Python value, even a scalar, would import pandas."""
    return arrow_array(buffers_of(values, kind), arrow_type(kind))


def without_zero_fraction(text: str) -> str:
    """Turn 7.0 into 7: pandas writes the first once a column has a gap."""
    is_whole = text.endswith((".0", ",0")) and text[:-2].removeprefix("-").isdecimal()
    return text[:-2] if is_whole else text


def text_of(cell: Any) -> str:
    """Write a typed cell as text. A missing one is empty."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else json_of(cell)


def json_of(cell: Any) -> str:
    """Write a cell as JSON, with bytes in hexadecimal."""
    return json.dumps(
        cell, ensure_ascii=False, default=lambda v: v.hex() if isinstance(v, bytes) else str(v)
    )
