"""The rows of a manifest that names files, sorted into units by the hash of their keys."""

import pickle
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from operator import itemgetter
from typing import Any

from shardwright.definition import Unit
from shardwright.engine.split_config import digest
from shardwright.errors import SetAside, brief
from shardwright.layouts import cells, splitting
from shardwright.layouts.cells import Column
from shardwright.layouts.locating import Found, Locator
from shardwright.layouts.split_assignment import Placing
from shardwright.layouts.survey import Part

_PATH_NAME = re.compile(r"(?:(.+?)_)??(?:file_?name|file_?path|file|path)")


def feature_names(column: Column, taken: Collection[str]) -> tuple[str, str]:
    """The features for a file and for its path: `image` and `file_name`, for that column."""
    match = _PATH_NAME.fullmatch(column.name)
    if match and (name := match[1] or column.kind) not in taken:
        return name, column.name
    path = f"{column.name}_path"
    while path in taken:
        path += "_"
    return column.name, path


class FileRows:
    def __init__(
        self,
        columns: list[Column],
        names: Mapping[str, tuple[str, str]],
        placing: Placing,
        locators: Mapping[str | None, Locator],
        parts: list[Part],
    ) -> None:
        self._columns, self._names, self._placing = columns, names, placing
        self.counts: Counter[str] = Counter()
        self.sizes: Counter[str] = Counter()
        self.missing = 0
        self._packed: dict[tuple[str, int], list[bytes]] = defaultdict(list)
        self._stamps: dict[tuple[str, int], str] = defaultdict(str)
        repeats: Counter[int] = Counter()
        for part in parts:
            self._add(part, locators[part.split], repeats)

    def units(self, split: str) -> Iterator[Unit]:
        for unit in sorted(self._packed):
            if unit[0] == split:
                items, stamp = partial(_unpacked, self._packed[unit]), self._stamps[unit]
                yield Unit(f"rows-{unit[1]:02d}", items, itemgetter(0), stamp=stamp, reusable=True)

    def times(self) -> Iterator[tuple[str, int]]:
        for packed in self._packed.values():
            for _, item in _unpacked(packed):
                if not isinstance(item, SetAside):
                    spans = (item[0][content] for content, _ in self._names.values())
                    yield from zip((span.location for span in spans), item[1], strict=True)

    def _add(self, part: Part, locator: Locator, repeats: Counter[int]) -> None:
        block, placing = part.piece(), self._placing
        files = {name: list(map(locator.find, cells.texts(block, name))) for name in self._names}
        values = {c.name: c.values(block) for c in self._columns if not c.names_files}
        paths = [found.name for found in next(iter(files.values()))]
        splits = placing.splits_of(block, self._columns, paths)
        splits = splits or [part.split or "train"] * len(paths)
        if placing.key:
            keys = cells.names(block, placing.key)
        else:
            keys = [_numbered(*pair, repeats) for pair in zip(paths, splits, strict=True)]
        units = defaultdict(list)
        for at, unit in enumerate(zip(splits, splitting.buckets(keys), strict=True)):
            example = {name: column[at] for name, column in values.items()}
            found = {name: column[at] for name, column in files.items()}
            where = f"{part.table.row_word} {block.lines[at]}"
            units[unit].append((keys[at], self._item(example, found, where, unit[0])))
        self.counts.update(splits)
        for unit, rows in units.items():
            self._packed[unit].append(pickle.dumps(rows, 5))
            self._stamps[unit] = digest(self._stamps[unit], rows)

    def _item(
        self, example: dict[str, Any], files: Mapping[str, Found], where: str, split: str
    ) -> Any:
        for column, found in files.items():
            if found.span is None:
                self.missing += 1
                problem = f"there is no file {brief(found.name)}" if found.name else "it is empty"
                return SetAside(f"{column}, {where}: {problem}")
            content, path = self._names[column]
            example[content], example[path] = found.span, found.name.encode(errors="replace")
            self.sizes[split] += found.span.length
        return example, [found.mtime for found in files.values()]


def _numbered(path: str, split: str, repeats: Counter[int]) -> str:
    """Several rows may name one file, as its captions do."""
    repeats[identity := hash((split, path))] += 1
    return path if path and repeats[identity] == 1 else f"{path}#{repeats[identity]}"


def _unpacked(packed: list[bytes]) -> Iterator[tuple[str, Any]]:
    for rows in packed:
        yield from pickle.loads(rows)
