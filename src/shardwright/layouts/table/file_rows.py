"""The rows of a manifest that names files, shared among units by the hash of their keys."""

import pickle
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from operator import itemgetter
from typing import Any

from shardwright.definition import Unit
from shardwright.engine.split_config import digest
from shardwright.errors import SetAside, brief
from shardwright.layouts import splitting
from shardwright.layouts.table.blocks import Column
from shardwright.layouts.table.locator import LocatedFile, Locator
from shardwright.layouts.table.split_assignment import SplitRule
from shardwright.layouts.table.stats import Part, TableStats

_PATH_NAME = re.compile(r"(?:(.+?)_)??(?:file_?name|file_?path|file|path)")


def with_file_features(columns: list[Column], column_names: Iterable[str]) -> list[Column]:
    """Give each column of paths two features, such as `image` and `file_name` for `file_name`."""
    taken, named = set(column_names), []
    for column in columns:
        if column.convert is None:
            match = _PATH_NAME.fullmatch(column.name)
            content, path = (match[1] or column.kind) if match else column.name, column.name
            if content in taken:
                content, path = column.name, f"{column.name}_path"
                while path in taken:
                    path += "_"
            taken |= {content, path}
            column = column._replace(file_features=(content, path))
        named.append(column)
    return named


class FileRows:
    """Every row with the spans of its files, pickled to save memory."""

    def __init__(
        self,
        stats: TableStats,
        columns: list[Column],
        rule: SplitRule,
        locators: Mapping[str | None, Locator],
    ) -> None:
        self._columns, self._rule = columns, rule
        self._features = {c.name: c.file_features for c in columns if c.file_features}
        self.counts: Counter[str] = Counter()
        self.sizes: Counter[str] = Counter()
        self.missing = 0
        self._packed: dict[tuple[str, int], list[bytes]] = defaultdict(list)
        self._stamps: dict[tuple[str, int], str] = defaultdict(str)
        for name in self._features:
            sample = list(map(str, stats.columns[name].sample))
            locators[stats.parts[0].split].check_root(name, sample)
        repeats: Counter[int] = Counter()
        for part in stats.parts:
            self._add(part, locators[part.split], repeats)
        splitting.refuse_empty(self.counts, rule.fractions)

    def units(self, split: str) -> Iterator[Unit]:
        """Give the units of a split."""
        for unit in sorted(self._packed):
            if unit[0] == split:
                items, stamp = partial(_unpack, self._packed[unit]), self._stamps[unit]
                yield Unit(f"rows-{unit[1]:02d}", items, itemgetter(0), stamp=stamp, reusable=True)

    def revisions(self) -> Iterator[tuple[str, int]]:
        """Give the location and revision of each file that a row names."""
        for packed in self._packed.values():
            for _, item in _unpack(packed):
                if not isinstance(item, SetAside):
                    spans = (item[0][content] for content, _ in self._features.values())
                    yield from zip((span.location for span in spans), item[1], strict=True)

    def _add(self, part: Part, locator: Locator, repeats: Counter[int]) -> None:
        block, rule = part.read(), self._rule
        files = {name: list(map(locator.find, block.texts(name))) for name in self._features}
        values = {c.name: c.convert(block, c.name) for c in self._columns if c.convert}
        paths = [file.name for file in next(iter(files.values()))]
        splits = rule.splits_of(block, self._columns, paths) or [part.split or "train"] * len(paths)
        if rule.key:
            keys = block.keys(rule.key)
        else:
            keys = [_path_key(*pair, repeats) for pair in zip(paths, splits, strict=True)]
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
        self, example: dict[str, Any], files: Mapping[str, LocatedFile], where: str, split: str
    ) -> Any:
        for column, file in files.items():
            if file.span is None:
                self.missing += 1
                problem = f"there is no file {brief(file.name)}" if file.name else "it is empty"
                return SetAside(f"{column}, {where}: {problem}")
            content, path = self._features[column]
            example[content], example[path] = file.span, file.name.encode(errors="replace")
            self.sizes[split] += file.span.length
        return example, [file.revision for file in files.values()]


def _path_key(path: str, split: str, repeats: Counter[int]) -> str:
    """Make a key of a path. It is numbered when several rows name the file, as captions do."""
    repeats[identity := hash((split, path))] += 1
    return path if path and repeats[identity] == 1 else f"{path}#{repeats[identity]}"


def _unpack(packed: list[bytes]) -> Iterator[tuple[str, Any]]:
    for rows in packed:
        yield from pickle.loads(rows)
