"""What every kind of manifest gives: blocks of columns, and a way to read each again."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from shardwright.errors import SourceError, brief
from shardwright.layouts.options import column_name


class Block(NamedTuple):
    #: Where each row is in its file, counted from 1.
    lines: Sequence[int]
    columns: dict[str, list[Any]]
    is_text: bool = False

    def column(self, name: str) -> list[Any]:
        return self.columns.get(name) or [None] * len(self.lines)

    def where(self, wanted: list[bool]) -> "Block":
        columns = {name: list(compress(values, wanted)) for name, values in self.columns.items()}
        return Block(list(compress(self.lines, wanted)), columns, self.is_text)


#: Small and picklable.
Piece = Callable[[], Block]


class Table:
    #: Cells come with types. Otherwise all are text.
    is_typed = True
    separator = ""
    row_word = "line"

    def __init__(self, path: Path) -> None:
        self.path = path
        #: What was done to read it, for the user to see.
        self.notes: list[str] = []
        #: Changes when the file does.
        self.stamp = ""
        #: The NumPy type of the numbers in a column, where the file states one.
        self.dtypes: dict[str, str] = {}

    def blocks(self) -> Iterator[tuple[Piece, Block]]:
        raise NotImplementedError

    def at(self, line: int) -> str:
        return f"{self.path}, {self.row_word} {line}"


def column_names(written: Sequence[str], where: str) -> list[str]:
    names = [column_name(name) or f"column_{n}" for n, name in enumerate(written, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            twins = [brief(w) for w, other in zip(written, names, strict=True) if other == name]
            raise SourceError(
                f"{where}: the columns {' and '.join(twins)} would both be named {name!r}. "
                "Rename one."
            )
    return names
