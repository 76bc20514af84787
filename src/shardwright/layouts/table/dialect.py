"""Find the separator and the header of a CSV file, from its first lines."""

import csv
import io
import re
from collections import Counter
from itertools import dropwhile, islice, pairwise, zip_longest
from typing import NamedTuple

from shardwright.errors import SourceError, brief
from shardwright.layouts import media
from shardwright.layouts.options import Options, nfc
from shardwright.layouts.table import limits
from shardwright.layouts.table.blocks import column_names
from shardwright.layouts.table.files import suffix_of

_SAMPLE = 200
_is_number = re.compile(r"[-+]?[\d.,]*\d").fullmatch
_is_plain_name = re.compile(r"[^\W\d][\w-]*").fullmatch
_is_usual_name = re.compile(
    r"(?i)(.*[ _])?(id|key|text|label|class|name|sentence|word|token|file|path|split|type|tag)s?"
).fullmatch
#: The second line of the file holds only numbers, with spaces between them.
_SPACED_NUMBERS = re.compile(r"[^\n,;|\t]*\n *[-+.\deE]*\d( +[-+.\deE]*\d)+ *(\n|$)")
_ENDING = re.compile(r"\.\w+(?= |$)")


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
    #: The line of the dashes that underline the header.
    underline: int = 0
    #: Each line is a path, a space and the rest. Both may hold more spaces.
    is_list: bool = False
    #: Empty cells at the end of a row may be absent.
    pads: bool = False
    #: A column is ignored, so no message may show a whole row.
    has_secrets: bool = False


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


def find_dialect(
    path: str, text: str, options: Options, *, is_sheet: bool = False
) -> tuple[Dialect, list[str]]:
    """Find the dialect from the start of a file, and give notes on what is passed over."""
    announced = re.match(r'"?sep=(.)"?.*\n', text)
    if announced:
        text = text[announced.end() - 1 :]
    has_secrets = "ignore" in options.columns.values()
    quotes = is_sheet or options.quotes is not False
    plain = Dialect("\t", quotes, options.tidy, pads=is_sheet, has_secrets=has_secrets)
    stated = "," if is_sheet else options.separator or (announced and announced[1])
    dialect, rows = _find_separator(path, text, options, plain, stated)
    if not rows:
        raise SourceError(f"{path} holds no rows. Check that it was saved whole.")
    limits.check_columns(len(rows[0].cells), f"{path}, line {rows[0].first_line}")
    notes = []
    given = options.header or _names_without_header(rows, dialect)
    if isinstance(given, tuple):
        names = tuple(column_names(given, "In the stated header"))
        dialect = dialect._replace(
            names=names, header_end=dialect.header_end or int(bool(announced))
        )
        if not options.header:
            notes.append(f"there is no header, so the columns are named {', '.join(names)}")
    else:
        header = rows[0] if given else _find_header(path, rows, has_secrets)
        names = tuple(column_names(header.cells, f"{path}, line {header.first_line}"))
        cells = tuple(map(nfc, header.cells) if options.tidy else header.cells)
        dialect = dialect._replace(header=cells, names=names, header_end=header.last_line)
        notes = [
            f"line {row.first_line}, above the header, is left out"
            + f": {brief(' '.join(row.cells))}" * (not has_secrets)
            for row in rows[: rows.index(header)]
        ]
        rows = [row for row in rows[rows.index(header) :] if row.cells != header.cells]
    if options.tidy and len(names) > 1:
        dialect = dialect._replace(dashes_are_blank=_has_data_column(rows))
        dashes = [row for row in rows if set(row.cells) <= {"", "-"}]
        if dashes and dashes == rows[:1] and dialect.header:
            dialect = dialect._replace(underline=dashes[0].first_line)
    is_undecided = dialect.separator == "\t" and options.quotes is None
    return dialect._replace(may_have_plain_quotes=is_undecided), notes


def with_tabs(text: str) -> str:
    """Put a tab after the path that starts each line of a list file."""
    return "\n".join(line and _with_tab(line) for line in text.split("\n"))


def _with_tab(line: str) -> str:
    endings = (match.end() for match in _ENDING.finditer(line) if media.kind_of(match[0]))
    end = next(endings, None) or len(line.partition(" ")[0])
    return f"{line[:end]}\t{line[end:].lstrip(' ')}"


def _find_separator(
    path: str, text: str, options: Options, plain: Dialect, stated: str | None
) -> tuple[Dialect, list[_Row]]:
    """Choose the separator that gives the most regular rows, and give those."""
    first_line = options.header if isinstance(options.header, int) else 0
    if not stated and not first_line and (start := _start_of_list(text)):
        if not isinstance(options.header, tuple) or len(options.header) == 2:
            dialect = plain._replace(is_list=True, quotes=False, header_end=start - 1)
            return dialect, _sample(dialect, with_tabs(text), start)
        stated = " "
    elif not stated and suffix_of(path) == ".txt" and _SPACED_NUMBERS.match(text):
        stated = " "
    is_csv = suffix_of(path) == ".csv"
    marks = stated or (";,\t|" if is_csv else "\t;,|")
    dialects = [plain._replace(separator=mark) for mark in marks]
    samples = {dialect: _sample(dialect, text, first_line) for dialect in dialects}
    dialect = max(dialects, key=lambda each: _regularity(samples[each]))
    if not stated and not any(_regularity(samples[dialect])):
        dialect = plain._replace(separator="," if is_csv else "\t")
    rows = samples[dialect]
    if not stated and not options.header and _is_prose(path, text, rows):
        dialect = plain._replace(quotes=False, names=("text",))
        return dialect, _sample(dialect, text, 0)
    return dialect, rows


def _start_of_list(text: str) -> int | None:
    """Recognise lines such as `cat/1.jpg 0`, and give the first line below any comments."""
    numbered = enumerate(islice(io.StringIO(text), _SAMPLE), 1)
    filled = ((number, line.strip()) for number, line in numbered if line.strip())
    lines = dict(dropwhile(lambda pair: pair[1].startswith("# "), filled))
    pairs = [_with_tab(line).split("\t") for line in lines.values()]
    if pairs and all(map(_is_plain_name, pairs[0])):
        del pairs[0]  # The header.
    is_listed = (
        len(pair) == 2 and media.kind_of(pair[0]) and not re.search("[,;|]", pair[0])
        for pair in pairs
    )
    return min(lines) if all(is_listed) and any(pair[1] for pair in pairs) else None


def _is_prose(path: str, text: str, rows: list[_Row]) -> bool:
    """Recognise a .txt file with a sentence on each line."""
    if suffix_of(path) != ".txt" or "\t" in text or not rows:
        return False
    is_even = len({len(row.cells) for row in rows}) == 1 and len(rows[0].cells) > 1
    is_table = is_even or any(_are_names(row) and row.filled > 1 for row in rows[:5])
    first_lines = (" ".join(row.cells) for row in rows[:2])
    return not is_table and all(len(line.split()) > 2 for line in first_lines)


def _names_without_header(rows: list[_Row], dialect: Dialect) -> tuple[str, ...] | None:
    """Name the columns of a file that has no header, where what they hold settles it."""
    if dialect.names:
        return dialect.names
    is_file = [bool(media.kind_of(cell)) for cell in rows[0].cells]
    if is_file == [True]:
        return ("file",)
    if sorted(is_file) != [False, True] or any(len(row.cells) != 2 for row in rows):
        return None
    values = [row.cells[is_file.index(False)] for row in rows]
    is_numbers = [all(map(_is_number, re.split("[ ,]+", value))) for value in values]
    if all(is_numbers) and any(" " in value for value in values):
        return None  # They may be several labels, a box or a one-hot row.
    are_sentences = 2 * sum(len(value.split()) > 2 for value in values) > len(values)
    if all(is_numbers) and not is_file[0] and len(set(values)) == len(values) > 10:
        return "id", "file"
    other = "text" if are_sentences else "label"
    return ("file", other) if is_file[0] else (other, "file")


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


def _find_header(path: str, rows: list[_Row], has_secrets: bool) -> _Row:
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
    header, below = rows[index], rows[index + 1 :]
    if cell := next(filter(_is_data, header.cells), None) or _find_class(header, below):
        line, shown = header.first_line, "it" if has_secrets else brief(cell)
        raise SourceError(
            f"{path}, line {line}, should name the columns, but {shown} looks like data. If the "
            "file has no header, name its columns, as in --option header=file,label; else give "
            f"the header's line, as in --option header={line}."
        )
    return header


def _find_class(header: _Row, rows: list[_Row]) -> str | None:
    """Find a heading that is one of the few values below it, as when there is no header."""
    if any(map(_is_usual_name, header.cells)):
        return None
    has_sentence = any(len(cell.split()) > 2 for cell in header.cells)
    others = (row.cells for row in rows if row.cells != header.cells)
    for heading, cells in zip(header.cells, zip_longest(*others, fillvalue=""), strict=False):
        # A column of two classes is often named after one of them, as `spam` is.
        is_odd = has_sentence or len(set(cells)) > 2
        if heading and heading in cells and len(set(cells)) < len(cells) and is_odd:
            return heading
    return None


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
