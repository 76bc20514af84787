"""The separator and the header of a CSV file, from its first lines."""

import csv
import io
import re
from collections import Counter
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from shardwright.errors import SourceError, brief
from shardwright.layouts import media
from shardwright.layouts.options import Choices, how_to_state
from shardwright.layouts.tables.blocks import column_names

_SAMPLE = 200
_is_number = re.compile(r"[-+]?[\d.,]*\d").fullmatch
_is_plain_name = re.compile(r"[^\W\d][\w-]*").fullmatch


class Dialect(NamedTuple):
    separator: str
    quotes: bool
    tidy: bool
    header: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    #: The line on which the header ends.
    header_end: int = 0

    def reader(self, text: str, *, strict: bool) -> Any:
        csv.field_size_limit(2**31 - 1)
        return csv.reader(
            io.StringIO(text),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.tidy,
            strict=strict,
        )


class _Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]

    @property
    def width(self) -> int:
        return max(index for index, cell in enumerate(self.cells, 1) if cell)

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def find_dialect(path: Path, text: str, choices: Choices) -> tuple[Dialect, list[str]]:
    """Also gives notes on what was passed over."""
    announced = re.match(r'"?sep=(.)"?.*\n', text)
    if announced:
        text = text[announced.end() - 1 :]
    stated = choices.separator or (announced and announced[1])
    marks = "\t;,|" if path.suffix.lower() != ".csv" else ";,\t|"
    dialects = [Dialect(m, choices.quotes is not False, choices.tidy) for m in stated or marks]
    first_line = choices.header if isinstance(choices.header, int) else 0
    samples = {dialect: _sample(dialect, text, first_line) for dialect in dialects}
    dialect = max(dialects, key=lambda each: _regularity(samples[each]))
    if not stated and not any(_regularity(samples[dialect])):
        usual = "," if path.suffix.lower() == ".csv" else "\t"
        dialect = dialect._replace(separator=usual)
    rows = samples[dialect]
    if not rows:
        raise SourceError(f"{path} holds no rows. Check that it was saved whole.")
    if isinstance(choices.header, tuple):
        names = tuple(column_names(choices.header, "In the stated header"))
        return dialect._replace(names=names, header_end=int(bool(announced))), []
    header = rows[0] if first_line else _find_header(path, rows)
    names = tuple(column_names(header.cells, f"{path}, line {header.first_line}"))
    notes = [
        f"line {row.first_line}, above the header, is left out: {brief(' '.join(row.cells))}"
        for row in rows[: rows.index(header)]
    ]
    return dialect._replace(
        header=tuple(header.cells), names=names, header_end=header.last_line
    ), notes


def _sample(dialect: Dialect, text: str, first_line: int) -> list[_Row]:
    reader, rows, line = dialect.reader(text, strict=False), [], 0
    for record in islice(reader, first_line + _SAMPLE):
        if any(cells := [cell.strip() for cell in record]) and line + 1 >= first_line:
            rows.append(_Row(line + 1, reader.line_num, cells))
        line = reader.line_num
    return rows


def _commonest(widths: list[int]) -> tuple[int, int]:
    """How often the commonest width comes, and what it is."""
    return max(((count, width) for width, count in Counter(widths).items()), default=(0, 0))


def _regularity(rows: list[_Row]) -> tuple[int, int]:
    count, width = _commonest([len(row.cells) for row in rows])
    return (count, width) if width > 1 else (0, 0)


def _find_header(path: Path, rows: list[_Row]) -> _Row:
    _, width = _commonest([row.width for row in rows])
    is_full = (row.width >= width and 2 * row.filled >= width for row in rows)
    index = next((at for at, full in enumerate(is_full) if full), 0)
    # Python's `csv` on Windows can leave an empty line after every row.
    usual_gap = min((b.first_line - a.last_line for a, b in pairwise(rows)), default=1)
    while index + 1 < len(rows) and _is_title(rows[index], rows[index + 1], usual_gap):
        index += 1
    above = rows[max(index - 1, 0)]
    touches = above.last_line + 1 == rows[index].first_line
    # A header that is narrower than its rows is a fault to report, not a title to pass over.
    may_be_header = touches and all(map(_is_plain_name, above.cells))
    data_follows = any(_is_data(cell) for row in rows[index + 1 :][:1] for cell in row.cells)
    if may_be_header and (not _are_names(rows[index]) or (above.filled > 1 and not data_follows)):
        return above
    for cell in rows[index].cells:
        if _is_data(cell):
            line = rows[index].first_line
            raise SourceError(
                f"{path}, line {line}, should name the columns, but {brief(cell)} looks like "
                "data. If the file has no header, name its columns, as in "
                f"{how_to_state('header', 'file,label')}; else give the header's line, as in "
                f"{how_to_state('header', str(line))}."
            )
    return rows[index]


def _is_data(cell: str) -> bool:
    return bool(_is_number(cell) or media.kind_of(cell))


def _are_names(row: _Row) -> bool:
    return all(_is_plain_name(cell) for cell in row.cells if cell)


def _is_title(row: _Row, below: _Row, usual_gap: int) -> bool:
    """A line as wide as the table may still be a comment, or a title that holds the separator."""
    is_remark = row.cells[0].startswith("# ") or row.cells[0].endswith(":")
    has_gap = below.first_line - row.last_line > usual_gap
    stands_apart = has_gap and any(" " in cell for cell in row.cells)
    is_sparse = row.filled == 1 < below.filled and bool(row.cells[0])
    return is_sparse or ((is_remark or stands_apart) and _are_names(below))
