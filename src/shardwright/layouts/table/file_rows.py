"""The rows of a manifest that names files, shared among units by the hash of their keys."""

import io
import pickle
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

from xxhash import xxh3_128_hexdigest

from shardwright.definition import Example, Unit
from shardwright.engine.split_config import digest
from shardwright.errors import SetAside, brief
from shardwright.layouts import links, splitting
from shardwright.layouts.prefetch import prefetched
from shardwright.layouts.table.blocks import Block, Column, Table
from shardwright.layouts.table.locator import LocatedFile, Locator
from shardwright.layouts.table.media_cells import path_of, paths_in, paths_in_field
from shardwright.layouts.table.other_files import OtherFiles
from shardwright.layouts.table.split_assignment import SplitRule
from shardwright.layouts.table.spool import Piece, Spool
from shardwright.layouts.table.stats import Part, TableStats
from shardwright.stores.span import Span

_PATH_NAME = re.compile(r"(?:(.+?)_)??(?:file_?name|file_?path|file|path)(s?)")


def with_file_features(columns: list[Column], column_names: Iterable[str]) -> list[Column]:
    """Give each column of paths two features, such as `image` and `file_name` for `file_name`."""
    taken, named = set(column_names), []
    for column in columns:
        if column.convert is None:
            content = path = column.name
            if (match := _PATH_NAME.fullmatch(path)) and (column.names_several or not match[2]):
                content = match[1] or column.kind + match[2]
            if content in taken:
                content, path = column.name, f"{column.name}_path"
                while path in taken:
                    path += "_"
            taken |= {content, path}
            column = column._replace(file_features=(content, path))
        named.append(column)
    return named


class FileRows:
    """Every row with the spans of its files. The rows wait in a spool."""

    def __init__(
        self,
        stats: TableStats,
        columns: list[Column],
        rule: SplitRule,
        locator_for: Callable[[Table], Locator],
        others: OtherFiles,
    ) -> None:
        self._columns, self._rule, self._others = columns, rule, others
        self._file_columns = [column for column in columns if column.file_features]
        self.counts: Counter[str] = Counter()
        self.sizes: Counter[str] = Counter()
        self.missing = 0
        self._spool = Spool()
        self._pieces: dict[tuple[str, int], list[Piece]] = defaultdict(list)
        self._stamps: dict[tuple[str, int], str] = defaultdict(str)
        for part in stats.parts:
            self._add(part, locator_for(part.table))
        splitting.refuse_empty(self.counts, rule.fractions)

    def units(self, split: str) -> Iterator[Unit]:
        """Give the units of a split."""
        for unit in sorted(self._pieces):
            if unit[0] == split:
                items, stamp = partial(_prefetched_items, self._pieces[unit]), self._stamps[unit]
                yield Unit(f"rows-{unit[1]:02d}", items, _example, stamp=stamp, reusable=True)

    def revisions(self) -> Iterator[tuple[str, int]]:
        """Give the location and revision of each file that a row names."""
        for pieces in self._pieces.values():
            for _, item in _items(pieces):
                if not isinstance(item, SetAside):
                    yield from item[1]

    def _add(self, part: Part, locator: Locator) -> None:
        block, rule = part.read(), self._rule
        files = {c.name: _locate(block, c, locator) for c in self._file_columns}
        self._others.use(file.span for file in chain.from_iterable(chain(*files.values())))
        values = {c.name: c.convert(block, c.name) for c in self._columns if c.convert}
        paths = [each[0].identity for each in files[rule.path]] if rule.path else None
        splits = rule.splits_of(block, paths) or [part.split or "train"] * len(block.lines)
        keys = self._keys(part, block, files)
        units = defaultdict(list)
        for at, unit in enumerate(zip(splits, splitting.buckets(keys), strict=True)):
            example = {name: column[at] for name, column in values.items()}
            found = {name: column[at] for name, column in files.items()}
            where = f"{part.table.row_word} {block.lines[at]}"
            units[unit].append((keys[at], self._item(example, found, where, unit[0])))
        self.counts.update(splits)
        for unit, rows in units.items():
            data = _pickled(rows)
            self._pieces[unit].append(self._spool.add(data))
            self._stamps[unit] = digest(self._stamps[unit], xxh3_128_hexdigest(data))

    def _keys(
        self, part: Part, block: Block, files: Mapping[str, list[list[LocatedFile]]]
    ) -> list[str]:
        key = self._rule.key
        first = next((c.name for c in self._file_columns if not c.names_several), None)
        if key and key in files:  # As it is written, unless that would publish a local path.
            pairs = zip(block.keys(key), files[key], strict=True)
            return [each[0].name if each and each[0].is_absolute else k for k, each in pairs]
        if key:
            return block.keys(key)
        if first:
            return [each[0].name for each in files[first]]
        return list(map(str, range(part.start, part.start + part.rows)))

    def _item(
        self,
        example: dict[str, Any],
        files: Mapping[str, list[LocatedFile]],
        where: str,
        split: str,
    ) -> Any:
        """Give the example, its files' locations and revisions, and whether any lies outside."""
        revisions, is_outside = [], False
        for column in self._file_columns:
            assert column.file_features
            spans, names = [], []
            for file in files[column.name]:
                if file.span is None:
                    self.missing += 1
                    problem = f"there is no file {brief(file.name)}" if file.name else "it is empty"
                    return SetAside(f"{column.name}, {where}: {problem}")
                spans.append(file.span)
                names.append(file.name.encode(errors="replace"))
                revisions.append((file.span.location, file.revision))
                is_outside |= file.is_outside
                self.sizes[split] += file.span.length
            stored = (spans, names) if column.names_several else (spans[0], names[0])
            example.update(zip(column.file_features, stored, strict=True))
        return example, revisions, is_outside


def _locate(block: Block, column: Column, locator: Locator) -> list[list[LocatedFile]]:
    """Find the files of each cell."""
    if column.source:
        name, field = column.source
        return [list(map(locator.find, paths_in_field(c, field))) for c in block.values(name)]
    cells = block.values(column.name)
    if column.names_several:
        return [list(map(locator.find, paths_in(cell))) for cell in cells]
    return [[locator.find(path_of(cell))] for cell in cells]


def _pickled(rows: list[Any]) -> bytes:
    pickler = pickle.Pickler(buffer := io.BytesIO(), 5)
    pickler.fast = True  # Equal rows then give equal bytes, whichever objects they share.
    pickler.dump(rows)
    return buffer.getvalue()


def _items(pieces: list[Piece]) -> Iterator[tuple[str, Any]]:
    """Give a unit's rows. A key is numbered when several rows name one file, as captions do."""
    repeats: Counter[str] = Counter()
    for piece in pieces:
        for key, item in pickle.loads(piece.read()):
            repeats[key] += 1
            yield key if key and repeats[key] == 1 else f"{key}#{repeats[key]}", item


def _prefetched_items(pieces: list[Piece]) -> Iterator[tuple[str, Any]]:
    return prefetched(_items(pieces), lambda item: _spans_in(item[0]))


def _spans_in(example: dict[str, Any]) -> Iterator[Span]:
    for value in example.values():
        yield from (v for v in (value if type(value) is list else [value]) if type(v) is Span)


def _example(item: tuple[Any, ...]) -> Example:
    example, _, is_outside = item
    return links.noted_as_outside(example) if is_outside else example
