"""JSON Lines files, and JSON files that hold one array or one object."""

import codecs
import json
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import chain
from operator import countOf, iadd
from typing import Any

import numpy as np

from shardwright.errors import SetAside, Skip, SourceError, brief
from shardwright.features.ragged import Ragged
from shardwright.layouts.options import column_name
from shardwright.layouts.table import chunks, limits
from shardwright.layouts.table.blocks import Block, ReadBlock, Table, column_names, json_of
from shardwright.layouts.table.chunks import Chunk, TextFile
from shardwright.layouts.table.files import suffix_of
from shardwright.layouts.table.json_objects import rows_in

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_BETWEEN = re.compile(r"[\s\ufeff]*+(,?)\s*+")
#: Columns times rows. Only rows that share few of their names come near it.
_MOST_CELLS = 20_000_000


class JsonLines(Table):
    """A table in JSON. Arrow's reader is not used: it takes no arrays, and no mixed types."""

    def blocks(self) -> Iterator[tuple[ReadBlock, Block]]:
        file = TextFile(self.file, self.options.encoding)
        head = file.peek(file.start, 1 << 16).decode(file.start.codec, "ignore")
        head = head.lstrip("\ufeff \t\r\n")
        if head.startswith("["):
            self.row_word = "element"
            return self._values(file, is_array=True)
        first_line, _, rest = head.partition("\n")
        is_alone = suffix_of(self.file.name) == ".json" and not rest.strip()
        is_spread = first_line.rstrip().endswith(("{", "[", ",")) and not rest.startswith("{")
        if head.startswith("{") and (is_alone or is_spread):
            self.row_word = "element"
            return self._values(file, is_array=False)
        return self._lines(file)

    def _lines(self, file: TextFile) -> Iterator[tuple[ReadBlock, Block]]:
        chunk = file.start
        while not chunk.is_last:
            chunk, text = file.lines(chunk)
            yield partial(_read_lines, chunk, self.ignored), _lines(text, chunk, self.ignored)

    def _values(self, file: TextFile, *, is_array: bool) -> Iterator[tuple[ReadBlock, Block]]:
        """Read the elements of an array, or objects that follow one another."""
        chunk, first = file.start, 1
        while not chunk.is_last:
            chunk, text, rows = _next_values(file, chunk, is_array)
            is_whole = not is_array and first == len(rows) == 1 and chunk.is_last
            if is_whole:
                rows = rows_in(rows[0], self.location, self.notes)
            read = partial(_read_values, chunk, first, is_array, is_whole, self.ignored)
            yield read, _elements(rows, first, text, self.location, self.ignored)
            first += len(rows)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        seen: set[str] = set()
        for name, _ in pairs:
            if name in seen:
                raise ValueError(f"an object has {brief(name)} twice")
            seen.add(name)
    return found


_decoder = json.JSONDecoder(object_pairs_hook=_unique)


def _read_lines(chunk: Chunk, ignored: frozenset[str]) -> Block:
    return _lines(chunk.read(), chunk, ignored)


def _lines(text: str, chunk: Chunk, ignored: frozenset[str]) -> Block:
    numbered = {n: t for n, t in enumerate(text.split("\n"), chunk.first_line) if t.strip()}
    if len(text) > 2 * limits.MOST_VALUES:
        for number, line in numbered.items():
            _check_values(line, f"{chunk.location}, line {number},")
    rows = []
    with suppress(ValueError, RecursionError):
        rows = _decoder.decode(f"[{','.join(numbered.values())}]")
    if len(rows) != len(numbered):
        rows = [_value(line, chunk.location, number) for number, line in numbered.items()]
    return _block(rows, list(numbered), text, f"{chunk.location}, line", ignored)


def _check_values(text: str, where: str) -> None:
    """Refuse a row before parsing it, since each value then takes many times its text."""
    most = limits.MOST_VALUES
    if text.count(",") > most and _STRING.sub("", text).count(",") > most:
        raise SourceError(
            f"{where} holds more than {most:,} values, the limit for a row. Cut it into several "
            "rows, one on each line, or save the table as Parquet."
        )


def _value(text: str, path: str, line: int) -> Any:
    try:
        return _decoder.decode(text)
    except (ValueError, RecursionError) as error:
        raise _fault(error, path, line, " Each line must hold one whole object.") from None


def _fault(error: Exception, path: str, line: int, fix: str = " Mend it.") -> SourceError:
    if isinstance(error, RecursionError):
        return limits.too_deep(f"{path}, line {line},")
    if isinstance(error, json.JSONDecodeError):
        line, problem = line + error.lineno - 1, f"{error.msg} (column {error.colno})"
        return SourceError(f"{path}, line {line}, is not valid JSON: {problem}.{fix}")
    return SourceError(f"{path}, line {line}, cannot be read: {error}. Mend it.")


def _next_values(file: TextFile, after: Chunk, is_array: bool) -> tuple[Chunk, str, list[Any]]:
    """Read the whole values that follow a chunk. They need not end at the end of a line."""
    size, line = chunks.CHUNK_BYTES, after.first_line + after.line_count
    where = f"{after.location}: the value from line {line}"
    while True:
        data = file.peek(after, size + 1)
        if len(data) <= size:
            chunk, text = file.cut(after, data, is_last=True)
            _check_values(text, where)
            return chunk, text, _parse_values(text, chunk, is_array)
        # Only the length is wanted here. Faults are reported when the chunk is cut.
        text = codecs.getincrementaldecoder(after.codec)("replace").decode(data)
        _check_values(text, where)
        rows, end = [], 0
        try:
            for row, stop in _scan(text, after.start + after.length == 0, is_array):
                if text[stop : stop + 4096].strip():  # Else it may be cut, or be the only one.
                    rows.append(row)
                    end = stop
        except (ValueError, RecursionError) as error:
            if not rows and not _is_cut_short(error, text):
                file.cut(after, data[: len(text.encode(after.codec, "replace"))], is_last=False)
                raise _fault(error, after.location, line) from None
        if rows:
            data = data[: len(text[:end].encode(after.codec, "replace"))]
            return *file.cut(after, data, is_last=False), rows
        if size >= limits.LONGEST_ROW:
            raise limits.too_long(where)
        size *= 2


def _is_cut_short(error: Exception, text: str) -> bool:
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated") or len(text) - error.pos < 16


def _scan(text: str, is_first: bool, is_array: bool) -> Iterator[tuple[Any, int]]:
    """Give each value and where it ends, up to the end of the text or of the array."""
    at = text.index("[") + 1 if is_array and is_first else 0
    while gap := _BETWEEN.match(text, at):
        at, has_comma = gap.end(), bool(gap[1])
        if at == len(text) and not has_comma:
            return
        if is_array and text.startswith("]", at) and not has_comma:
            if rest := text[at + 1 :].lstrip():
                raise json.JSONDecodeError("Text follows the array", text, len(text) - len(rest))
            return
        if is_array and has_comma == is_first:
            raise json.JSONDecodeError("Elements need one comma between them", text, at)
        value, at = _decoder.raw_decode(text, at)
        is_first = False
        yield value, at


def _parse_values(text: str, chunk: Chunk, is_array: bool) -> list[Any]:
    try:
        rows = [row for row, _ in _scan(text, chunk.start == 0, is_array)]
        if is_array and chunk.is_last and not text.rstrip().endswith("]"):
            raise json.JSONDecodeError("The array is never closed", text, len(text))
    except (ValueError, RecursionError) as error:
        raise _fault(error, chunk.location, chunk.first_line) from None
    return rows


def _read_values(
    chunk: Chunk, first: int, is_array: bool, is_whole: bool, ignored: frozenset[str]
) -> Block:
    rows = _parse_values(text := chunk.read(), chunk, is_array)
    rows = rows_in(rows[0], chunk.location, []) if is_whole else rows
    return _elements(rows, first, text, chunk.location, ignored)


def _elements(rows: list[Any], first: int, text: str, path: str, ignored: frozenset[str]) -> Block:
    return _block(rows, range(first, first + len(rows)), text, f"{path}, element", ignored)


def _block(
    rows: list[Any], lines: Sequence[int], text: str, where: str, ignored: frozenset[str]
) -> Block:
    for line, row in zip(lines, rows, strict=True):
        if type(row) is not dict:
            shown = "no object" if ignored else brief(row)
            raise SourceError(
                f'{where} {line}, is {shown}. Each row must be an object, as in {{"id": 1}}.'
            )
    written = list(dict.fromkeys(chain.from_iterable(rows)))
    limits.check_columns(len(written), where.rpartition(",")[0])
    if len(written) * len(rows) > _MOST_CELLS:
        raise SourceError(
            f"{where} {lines[0]}: the rows from here have {len(written):,} different names, which "
            'look like data. Make them values, as in {"name": "cat", "count": 2}.'
        )
    names = [column_name(name) or "column" for name in written]
    if len(set(names)) < len(names):  # Rows spell one name in several ways.
        rows = [
            dict(zip(column_names(list(row), f"{where} {line}"), row.values(), strict=True))
            for line, row in zip(lines, rows, strict=True)
        ]
        names = written = list(dict.fromkeys(chain.from_iterable(rows)))
    columns = {n: [row.get(w) for row in rows] for n, w in zip(names, written, strict=True)}
    arrays = {name: found for name, cells in columns.items() if (found := _number_lists(cells))}
    others = {name: cells for name, cells in columns.items() if name not in arrays}
    for cells in others.values():
        if limits.is_too_deep(cells):
            at = next(at for at, cell in enumerate(cells) if limits.is_too_deep([cell]))
            raise limits.too_deep(f"{where} {lines[at]},")
    left_out: dict[int, Skip | SetAside] = {}
    if not all(rows):
        left_out = {at: Skip("the row holds no values") for at, row in enumerate(rows) if not row}
    if _SURROGATE.search(text):
        for name in sorted(others.keys() - ignored):
            reason = f"{name} holds half of a surrogate pair, which is no text"
            left_out |= dict.fromkeys(_find_broken_text(columns[name]), SetAside(reason))
    return Block(lines, columns | arrays).without(left_out)


def _number_lists(cells: list[Any]) -> Ragged | None:
    """Hold cells as one array, if they are all lists of integers or all lists of floats."""
    if set(map(type, cells)) != {list}:
        return None
    numbers: list[Any] = reduce(iadd, cells, [])
    for kind, code in ((int, "q"), (float, "d")):
        if (
            numbers
            and type(numbers[0]) is kind
            and countOf(map(type, numbers), kind) == len(numbers)
        ):
            with suppress(struct.error):  # An integer needs more than 64 bits.
                packed = struct.Struct(f"{len(numbers)}{code}").pack(*numbers)
                return Ragged(np.frombuffer(packed, code), list(map(len, cells)))
    return None


def _find_broken_text(cells: list[Any]) -> list[int]:
    """Find the cells with a character that was cut in half, as emoji are by a limit on length."""
    if _is_unicode(cells):
        return []
    return [at for at, cell in enumerate(cells) if not _is_unicode(cell)]


def _is_unicode(value: Any) -> bool:
    try:
        json_of(value).encode()
    except UnicodeEncodeError:
        return False
    return True
