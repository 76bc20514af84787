"""CSV and TSV files, parsed by Arrow. Rows that are no examples are left out."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from shardwright.errors import Skip, SourceError, brief
from shardwright.layouts.options import nfc
from shardwright.layouts.table import chunks, limits
from shardwright.layouts.table.blocks import Block, ReadBlock, Table, to_arrow
from shardwright.layouts.table.chunks import Chunk, TextFile
from shardwright.layouts.table.dialect import Dialect, find_dialect, with_tabs

_QUOTED = r'"(?:[^"]++|"")*+"'
#: A space beside a quote. Starting from the quote is many times as fast as `' "' in text`.
_PADDED_QUOTE = re.compile(r'"(?: |(?<= "))')
_is_total = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|totale|totaal):?").fullmatch
_UNLESS = "(--option tidy=false keeps them as they are)"
_IF_PLAIN = "if quotes are plain text in this file, add --option quotes=false"


class _OpenQuoteError(SourceError):
    """The text ends inside a quoted value."""


class Delimited(Table):
    """A table whose cells are all text."""

    is_typed = False

    def blocks(self) -> Iterator[tuple[ReadBlock, Block]]:
        file = self._text_file()
        self._dialect, self.notes = self._find_dialect(file.lines(file.start, 1 << 18)[1])
        self.separator = self._dialect.separator
        # Each column of each block has a fixed cost, so a wide table gets larger blocks.
        usual = chunks.CHUNK_BYTES * min(1 + len(self._dialect.names) // 500, 4)
        done, size = file.start, usual
        while not done.is_last:
            chunk, text = file.lines(done, size)
            try:
                block = _parse(text, chunk, self._dialect, self.notes)
            except _OpenQuoteError as error:
                if chunk.is_last:
                    raise
                if max(size, chunk.length) >= limits.LONGEST_ROW:
                    too_long = limits.too_long("If it is closed later, its row")
                    raise SourceError(f"{error} {too_long}") from None
                size = min(2 * max(size, chunk.length), limits.LONGEST_ROW)
                continue
            if chunk.is_last and block.lines and self._dialect.tidy:
                self._refuse_totals(block)
            yield partial(_read, chunk, self._dialect), block
            done, size = chunk, usual

    def _text_file(self) -> TextFile:
        return TextFile(self.file, self.options.encoding)

    def _find_dialect(self, text: str) -> tuple[Dialect, list[str]]:
        return find_dialect(self.location, text, self.options)

    def _refuse_totals(self, block: Block) -> None:
        last_row = [cells[-1].as_py() for cells in block.columns.values()]
        words = [cell for cell in last_row if re.search(r"[^\W\d]", cell)]
        if len(words) == 1 and len(last_row) > 1 and _is_total(words[0]):
            raise SourceError(
                f"{self.at(block.lines[-1])} looks like a row of totals. Remove it or, if it is "
                "an example, add --option tidy=false."
            )


def _read(chunk: Chunk, dialect: Dialect) -> Block:
    return _parse(chunk.read(), chunk, dialect, [])


def _parse(text: str, chunk: Chunk, dialect: Dialect, notes: list[str]) -> Block:
    above = max(dialect.header_end - chunk.first_line + 1, 0)
    text = "".join(text.split("\n", above)[above:])
    text += "" if text.endswith("\n") else "\n"
    if dialect.tidy and (composed := nfc(text)) != text:
        notes.append(f"accents are joined to their letters, as Unicode's NFC does {_UNLESS}")
        text = composed
    if dialect.is_list:
        text = with_tabs(text)
    lines, columns = _split(text, chunk.location, chunk.first_line + above, dialect)
    if dialect.tidy:
        untrimmed, columns = columns, list(map(pc.utf8_trim_whitespace, columns))
        if untrimmed != columns:
            notes.append(f"spaces around values are dropped {_UNLESS}")
    block = Block(lines, dict(zip(dialect.names, columns, strict=True)), is_text=True)
    block = block.without(_find_left_out(columns, lines, dialect, notes))
    for name, written in zip(dialect.names, dialect.header, strict=False):
        if not written and not any(block.texts(name)):
            del block.columns[name]
    return block


def _find_left_out(
    columns: list[Any], lines: Sequence[int], dialect: Dialect, notes: list[str]
) -> dict[int, Skip | None]:
    """Find the rows that are no examples: blank ones, dashes, and the header again."""
    blanks = _find_rows(columns, [[""]] * len(columns))
    dashes = {lines.index(dialect.underline)} if dialect.underline in lines else set()
    if dialect.dashes_are_blank:
        dashes |= _find_rows(columns, [["", "-"]] * len(columns)) - blanks
    headers = _find_rows(columns, [[cell] for cell in dialect.header]) if dialect.header else set()
    found: dict[int, Skip | None] = dict.fromkeys(blanks)
    for rows, what in ((dashes, "holds only dashes"), (headers, "repeats the header")):
        if rows:
            notes.append(f"line {lines[min(rows)]} {what}, and is skipped")
            found |= dict.fromkeys(rows, Skip(f"the row {what}"))
    return found


def _find_rows(columns: list[Any], allowed: Sequence[list[str]]) -> set[int]:
    """Find the rows in which each cell is one of those allowed for its column."""
    found = None
    for column, cells in zip(columns, allowed, strict=True):
        matches = pc.is_in(column, value_set=to_arrow(cells))
        found = matches if found is None else pc.and_(found, matches)
        if not found.true_count:
            return set()
    return set(pc.indices_nonzero(found).to_pylist())


def _split(
    text: str, location: str, first_line: int, dialect: Dialect
) -> tuple[Sequence[int], list[Any]]:
    """Split text into columns, and give the line on which each row starts."""
    mark = re.escape(dialect.separator)
    quoted = rf"(?<![^{mark}\n]){_QUOTED}" if dialect.quotes else "(?!)"
    if dialect.tidy and dialect.separator == " ":  # Columns may be lined up with more spaces.
        text = re.sub(rf"({quoted})|(?<![^ \n]) +", r"\1", text)
    elif dialect.tidy and dialect.quotes and _PADDED_QUOTE.search(text):
        text = re.sub(rf"([{mark}\n]) *+({_QUOTED}) *", r"\1\2", f"\n{text}")[1:]
    if dialect.quotes and '"' in text:
        _check_quotes(text, location, first_line, dialect)
    columns, uneven = _read_csv(text, dialect)
    if not uneven and len(columns[0]) == text.count("\n"):
        return range(first_line, first_line + len(columns[0])), columns

    rows = re.findall(rf'(?:[^"\n]++|{quoted}|")*+\n', text)
    lines = list(accumulate((row.count("\n") for row in rows[:-1]), initial=first_line))
    if dialect.may_have_plain_quotes:
        _refuse_merged_rows(rows, lines, location, dialect)
    for row in uneven:
        at = row.number - 1
        rows[at] = _fit(row.text, row.actual_columns, dialect, f"{location}, line {lines[at]}")
    return lines, _read_csv("".join(rows), dialect)[0] if uneven else columns


def _read_csv(text: str, dialect: Dialect) -> tuple[list[Any], list[Any]]:
    """Give the columns, and apart from them the rows with too few or too many cells."""
    data, uneven = text.encode(), []

    def set_apart(row: Any) -> str:
        uneven.append(row)
        return "skip"

    table = csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(column_names=dialect.names, block_size=len(data) + 1, use_threads=False),
        csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quotes and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_apart,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(dialect.names, pa.string())),
    )
    return [pa.concat_arrays(column.chunks) for column in table.columns], uneven


def _check_quotes(text: str, location: str, first_line: int, dialect: Dialect) -> None:
    """Refuse a quoted value that does not end with its cell: Arrow would alter it silently."""
    ends = rf"{re.escape(dialect.separator)}\n"
    sound = re.match(rf'(?:[^"]++|(?<=[^{ends}])"|{_QUOTED}(?=[{ends}]))*+', text)
    if sound and (at := sound.end()) < len(text):
        is_open = not re.match(_QUOTED, text[at:])
        line = first_line + text.count("\n", 0, at)
        problem = "is never closed" if is_open else "is followed by more text"
        raise (_OpenQuoteError if is_open else SourceError)(
            f"{location}, line {line}: a quoted value {problem}. Double the quotes inside a value "
            f"or, {_IF_PLAIN}."
        )


def _refuse_merged_rows(rows: list[str], lines: list[int], location: str, dialect: Dialect) -> None:
    """Refuse a quoted value whose lines would each be a whole row, were quotes plain text."""
    for row, line in zip(rows, lines, strict=True):
        parts = [part for part in row.split("\n") if part]
        widths = {part.count(dialect.separator) + 1 for part in parts}
        if len(parts) > 1 and widths == {len(dialect.names)} != {1}:
            raise SourceError(
                f"{location}, line {line}: quotes join {len(parts)} lines into one row, but each "
                f"is a whole row by itself. If they are one row, add --option quotes=true; "
                f"{_IF_PLAIN}."
            )


def _fit(row: str, count: int, dialect: Dialect, where: str) -> str:
    """Give a row the header's width. Cells may be absent or spare only if nothing is lost."""
    separator, width = dialect.separator, len(dialect.names)
    if count > width:
        kept, *spare = row.rsplit(separator, count - width)
        if all(cell.strip() in ("", '""') for cell in spare):
            return f"{kept}\n"
        fix = f"Put values that hold {separator!r} in double quotes"
    else:
        is_blank = all(cell.strip() in ("", '""') for cell in row.split(separator))
        if is_blank or dialect.pads or not any((dialect.header or dialect.names)[count:]):
            return f"{row}{separator * (width - count)}\n"
        fix = "Complete the line, with separators for empty values, or remove it"
    shown = "" if dialect.has_secrets else f": {brief(row)}"
    raise SourceError(
        f"{where} has {count} value{'s' * (count > 1)}, but the header names {width}{shown}. {fix}."
    )
