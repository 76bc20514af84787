"""JSON Lines files, and JSON files that hold one array of objects."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from shardwright.errors import SourceError, brief
from shardwright.layouts.options import Options, column_name
from shardwright.layouts.table.blocks import Block, ReadBlock, Table, column_names
from shardwright.layouts.table.chunks import Chunk, content_hash, start_of
from shardwright.stores.span import Span


class JsonLines(Table):
    """A table in JSON. Arrow's reader is not used: it takes no arrays, and no mixed types."""

    def __init__(self, location: str, options: Options) -> None:
        super().__init__(location, options)
        self.stamp = content_hash(location)
        self._start = start_of(location, options.encoding)
        self._is_array = self._start.next(4096)[1].lstrip().startswith("[")
        self.row_word = "element" if self._is_array else "line"

    def blocks(self) -> Iterator[tuple[ReadBlock, Block]]:
        chunk, size = self._start, Span.of(self.location).length if self._is_array else None
        while not chunk.is_last:
            chunk, text = chunk.next(size)
            yield partial(_read, chunk, self._is_array), _parse(text, chunk, self._is_array)


def _read(chunk: Chunk, is_array: bool) -> Block:
    return _parse(chunk.read(), chunk, is_array)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"it has {brief(max(names, key=names.count))} twice")
    return found


_decode = json.JSONDecoder(object_pairs_hook=_unique).decode


def _parse(text: str, chunk: Chunk, is_array: bool) -> Block:
    lines: Sequence[int]
    if is_array:
        rows = _value(text, chunk.location, 1)
        lines = range(1, len(rows) + 1)
    else:
        numbered = {n: t for n, t in enumerate(text.split("\n"), chunk.first_line) if t.strip()}
        lines = list(numbered)
        try:
            rows = _decode(f"[{','.join(numbered.values())}]")
        except (ValueError, RecursionError):
            rows = []
        if len(rows) != len(lines):
            rows = [_value(line, chunk.location, number) for number, line in numbered.items()]
    where = f"{chunk.location}, {'element' if is_array else 'line'}"
    for line, row in zip(lines, rows, strict=True):
        if type(row) is not dict:
            raise SourceError(
                f'{where} {line}, is {brief(row)}. Each row must be an object, as in {{"id": 1}}.'
            )
    written = list(dict.fromkeys(chain.from_iterable(rows)))
    names = [column_name(name) or "column" for name in written]
    if len(set(names)) < len(names):  # Rows spell one name in several ways.
        rows = [
            dict(zip(column_names(list(row), f"{where} {line}"), row.values(), strict=True))
            for line, row in zip(lines, rows, strict=True)
        ]
        names = written = list(dict.fromkeys(chain.from_iterable(rows)))
    columns = {n: [row.get(w) for row in rows] for n, w in zip(names, written, strict=True)}
    block = Block(lines, columns)
    return block if all(rows) else block.where(list(map(bool, rows)))


def _value(text: str, path: str, line: int) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        line, problem = line + error.lineno - 1, f"{error.msg} (column {error.colno})"
    except (ValueError, RecursionError) as error:
        problem = str(error)
    raise SourceError(
        f"{path}, line {line}, is not valid JSON: {problem}. Each line must hold one whole object."
    )
