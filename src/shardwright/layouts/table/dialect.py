"""Find the separator and the header of a CSV file, from its first lines."""

import csv
import io
import re
from collections import Counter
from itertools import islice, pairwise, zip_longest
from typing import NamedTuple

from shardwright.errors import SourceError, brief
from shardwright.layouts import media
from shardwright.layouts.options import Options, nfc
from shardwright.layouts.table.blocks import column_names

_SAMPLE = 200
_is_number = re.compile(r"[-+]?[\d.,]*\d").fullmatch
_is_plain_name = re.compile(r"[^\W\d][\w-]*").fullmatch


class Dialect(NamedTuple):
    """How a CSV file is written."""

    separator: str
    quotes: bool
    tidy: bool
    header: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    #: The last line that comes before the rows.
    header_end: int = 0
    dashes_are_blank: bool = False
    #: Many TSV files quote nothing, and a sentence in one may start with a quote.
    may_have_plain_quotes: bool = False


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


def find_dialect(path: str, text: str, options: Options) -> tuple[Dialect, list[str]]:
    """Find the dialect from the start of a file, and give notes on what is passed over."""
    announced = re.match(r'"?sep=(.)"?.*\n', text)
    if announced:
        text = text[announced.end() - 1 :]
    stated = options.separator or (announced and announced[1])
    is_csv = path.lower().endswith(".csv")
    marks = ";,\t|" if is_csv else "\t;,|"
    dialects = [Dialect(m, options.quotes is not False, options.tidy) for m in stated or marks]
    first_line = options.header if isinstance(options.header, int) else 0
    samples = {dialect: _sample(dialect, text, first_line) for dialect in dialects}
    dialect = max(dialects, key=lambda each: _regularity(samples[each]))
    if not stated and not any(_regularity(samples[dialect])):
        dialect = dialect._replace(separator="," if is_csv else "\t")
    rows = samples[dialect]
    if not rows:
        raise SourceError(f"{path} holds no rows. Check that it was saved whole.")
    notes = []
    if isinstance(options.header, tuple):
        names = tuple(column_names(options.header, "In the stated header"))
        dialect = dialect._replace(names=names, header_end=int(bool(announced)))
    else:
        header = rows[0] if first_line else _find_header(path, rows)
        names = tuple(column_names(header.cells, f"{path}, line {header.first_line}"))
        cells = tuple(map(nfc, header.cells) if options.tidy else header.cells)
        dialect = dialect._replace(header=cells, names=names, header_end=header.last_line)
        notes = [
            f"line {row.first_line}, above the header, is left out: {brief(' '.join(row.cells))}"
            for row in rows[: rows.index(header)]
        ]
        rows = rows[rows.index(header) + 1 :]
    if options.tidy and len(names) > 1:
        dialect = dialect._replace(dashes_are_blank=_has_data_column(rows))
        dashes = [row for row in rows if set(row.cells) <= {"", "-"}]
        if dashes and dashes == rows[:1] and dialect.header:  # It underlines the header.
            notes.append(f"line {dashes[0].first_line} holds only dashes, and is left out")
            dialect = dialect._replace(header_end=dashes[0].last_line)
    is_undecided = dialect.separator == "\t" and options.quotes is None
    return dialect._replace(may_have_plain_quotes=is_undecided), notes


def _has_data_column(rows: list[_Row]) -> bool:
    """Say whether a column holds only numbers or files. In others, a dash may be a value."""
    columns = zip_longest(*(row.cells for row in rows), fillvalue="")
    filled = (set(column) - {"", "-"} for column in columns)
    return any(cells and all(map(_is_data, cells)) for cells in filled)


def _sample(dialect: Dialect, text: str, first_line: int) -> list[_Row]:
    """Split the first rows with `csv`, which unlike Arrow takes rows of any width."""
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(
        io.StringIO(text),
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE,
        skipinitialspace=dialect.tidy,
    )
    rows, line = [], 0
    for record in islice(reader, first_line + _SAMPLE):
        if any(cells := [cell.strip() for cell in record]) and line + 1 >= first_line:
            rows.append(_Row(line + 1, reader.line_num, cells))
        line = reader.line_num
    return rows


def _commonest(widths: list[int]) -> tuple[int, int]:
    """Give how often the commonest width comes, and what it is."""
    return max(((count, width) for width, count in Counter(widths).items()), default=(0, 0))


def _regularity(rows: list[_Row]) -> tuple[int, int]:
    count, width = _commonest([len(row.cells) for row in rows])
    return (count, width) if width > 1 else (0, 0)


def _find_header(path: str, rows: list[_Row]) -> _Row:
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
                f"--option header=file,label; else give the header's line, as in "
                f"--option header={line}."
            )
    return rows[index]


def _is_data(cell: str) -> bool:
    return bool(_is_number(cell) or media.kind_of(cell))


def _are_names(row: _Row) -> bool:
    return all(_is_plain_name(cell) for cell in row.cells if cell)


def _is_title(row: _Row, below: _Row, usual_gap: int) -> bool:
    """Recognise a comment or title that holds the separator, and so is as wide as the table."""
    is_remark = row.cells[0].startswith("# ") or row.cells[0].endswith(":")
    has_gap = below.first_line - row.last_line > usual_gap
    stands_apart = has_gap and any(" " in cell for cell in row.cells)
    is_sparse = row.filled == 1 < below.filled and bool(row.cells[0])
    return is_sparse or ((is_remark or stands_apart) and _are_names(below))
