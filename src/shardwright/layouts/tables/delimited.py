"""CSV and TSV files."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress, repeat
from pathlib import Path

from shardwright.errors import SourceError, brief
from shardwright.layouts.options import Choices, how_to_state, nfc
from shardwright.layouts.tables import text as text_files
from shardwright.layouts.tables.blocks import Block, Piece, Table
from shardwright.layouts.tables.dialect import Dialect, find_dialect
from shardwright.layouts.tables.text import Chunk, TextFile

_QUOTED = re.compile(r'"[^"]*("|$)')
_is_total = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|totale|totaal):?").fullmatch
_LONGEST_ROW = 64 << 20
_UNLESS = f"({how_to_state('tidy', 'false')} keeps them as they are)"


class _OpenQuoteError(SourceError):
    """The text ends inside a quoted value."""


class Delimited(Table):
    is_typed = False

    def __init__(self, path: Path, choices: Choices) -> None:
        super().__init__(path)
        self._file = TextFile(path, choices.encoding)
        self.stamp = self._file.stamp()
        start = self._file.chunk(None, 1, 1 << 18)[1]
        self._dialect, self.notes = find_dialect(path, start, choices)
        self.separator = self._dialect.separator
        if self._file.is_guessed:
            self.notes.append("it is not UTF-8, and is read as Windows-1252")

    def blocks(self) -> Iterator[tuple[Piece, Block]]:
        done, line, size, is_last = None, 1, text_files.CHUNK, False
        while not is_last:
            chunk, text, is_last = self._file.chunk(done, line, size)
            try:
                block = _parse(text, chunk, self._dialect, self.notes)
            except _OpenQuoteError:
                if is_last or size > _LONGEST_ROW:
                    raise
                size *= 2
                continue
            if is_last and block.lines and self._dialect.tidy:
                self._refuse_totals(block)
            yield partial(_read, chunk, self._dialect), block
            done, line, size = chunk, line + text.count("\n"), text_files.CHUNK

    def _refuse_totals(self, block: Block) -> None:
        words = [cells[-1] for cells in block.columns.values() if re.search(r"[^\W\d]", cells[-1])]
        if len(words) == 1 and len(block.columns) > 1 and _is_total(words[0]):
            raise SourceError(
                f"{self.at(block.lines[-1])} looks like a row of totals. Remove it or, if it is "
                f"an example, add {how_to_state('tidy', 'false')}."
            )


def _read(chunk: Chunk, dialect: Dialect) -> Block:
    return _parse(chunk.read(), chunk, dialect, [])


def _parse(text: str, chunk: Chunk, dialect: Dialect, notes: list[str]) -> Block:
    above = max(dialect.header_end - chunk.first_line + 1, 0)
    text = "".join(text.split("\n", above)[above:])
    first_line = chunk.first_line + above
    if dialect.tidy and (composed := nfc(text)) != text:
        notes.append(f"accents are joined to their letters, as Unicode's NFC does {_UNLESS}")
        text = composed
    lines, columns = _split(text, first_line, dialect) or _records(text, first_line, chunk, dialect)
    if dialect.tidy:
        untrimmed, columns = columns, [list(map(str.strip, column)) for column in columns]
        # `csv` drops the spaces after a separator unasked.
        if untrimmed != columns or f"{dialect.separator} " in _QUOTED.sub("", text[:10_000]):
            notes.append(f"spaces around values are dropped {_UNLESS}")
    block = Block(lines, dict(zip(dialect.names, columns, strict=True)), is_text=True)
    header = dialect.header
    blanks = {"", "-"} if dialect.tidy and len(columns) > 1 else {""}
    may_be_blank = all(any(blank in column for blank in blanks) for column in columns)
    if may_be_blank or (header and header[0] in columns[0]):
        rows = list(zip(*columns, strict=True))
        if header in rows:
            notes.append(f"line {lines[rows.index(header)]} repeats the header, and is left out")
        is_blank = list(map(blanks.issuperset, rows))
        for line, row in compress(zip(lines, rows, strict=True), is_blank):
            if any(row):
                notes.append(f"line {line} holds only dashes, and is left out")
                break
        block = block.where(
            [not b and row != header for b, row in zip(is_blank, rows, strict=True)]
        )
    for name, written in zip(dialect.names, header, strict=False):
        if not written and not any(block.columns[name]):
            del block.columns[name]
    return block


def _split(
    text: str, first_line: int, dialect: Dialect
) -> tuple[Sequence[int], list[list[str]]] | None:
    """For regular lines without quotes, which this reads twice as fast as `csv` does."""
    if (dialect.quotes and '"' in text) or dialect.separator == " ":
        return None
    lines, width = text.removesuffix("\n").split("\n"), len(dialect.names)
    if set(map(str.count, lines, repeat(dialect.separator))) != {width - 1}:
        return None
    cells = dialect.separator.join(lines).split(dialect.separator)
    return range(first_line, first_line + len(lines)), [cells[at::width] for at in range(width)]


def _records(
    text: str, first_line: int, chunk: Chunk, dialect: Dialect, *, is_retry: bool = False
) -> tuple[Sequence[int], list[list[str]]]:
    reader, width = dialect.reader(text, strict=True), len(dialect.names)
    # One flat list: a list for each row would keep the garbage collector busy.
    cells: list[str] = []
    lines, line = [], first_line
    try:
        for row in reader:
            if len(row) != width:
                row = _fitted(row, dialect, f"{chunk.path}, line {line}")
            cells += row
            lines.append(line)
            line = first_line + reader.line_num
    except csv.Error as error:
        is_open = "end of data" in str(error)
        if dialect.tidy and not is_open and not is_retry:
            text = _without_spaces_after_quotes(text, dialect.separator)
            return _records(text, first_line, chunk, dialect, is_retry=True)
        problem = "is never closed" if is_open else "is followed by more text"
        raise (_OpenQuoteError if is_open else SourceError)(
            f"{chunk.path}, line {line}: a quoted value {problem}. Double the quotes inside a "
            f"value or, if quotes are plain text in this file, add "
            f"{how_to_state('quotes', 'false')}."
        ) from None
    return lines, [cells[at::width] for at in range(width)]


def _without_spaces_after_quotes(text: str, separator: str) -> str:
    mark = re.escape(separator)
    return re.sub(rf'(?<![^{mark}\n]) *("(?:[^"]|"")*+") *', r"\1", text)


def _fitted(row: list[str], dialect: Dialect, where: str) -> list[str]:
    """Cells may be absent or spare only where nothing can have been lost."""
    width = len(dialect.names)
    spare = "".join(row[width:]).strip()
    absent = (dialect.header or dialect.names)[len(row) :]
    if not spare and not (any(absent) and "".join(row).strip()):
        return (row + [""] * width)[:width]
    fix = (
        f"Put values that hold {dialect.separator!r} in double quotes"
        if spare
        else "Complete the line, with separators for empty values, or remove it"
    )
    raise SourceError(
        f"{where} has {len(row)} value{'s' * (len(row) > 1)}, but the header names {width}: "
        f"{brief(dialect.separator.join(row))}. {fix}."
    )
