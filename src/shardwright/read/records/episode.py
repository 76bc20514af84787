"""An episode's record, taken apart so that a window of steps costs only its own bytes."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from shardwright.errors import DamagedError
from shardwright.features.base import Slot
from shardwright.features.decoder import FLAT_VALUES, ROW_LENGTHS
from shardwright.formats import example_lists
from shardwright.formats.example import Kind, Values
from shardwright.formats.example_lists import StoredList
from shardwright.read.records.files import ShardFile

#: The entries that a window adds to those of its episode.
MASK, STEP = "mask", "step"
#: From this many bytes a step, an entry is not kept with the episode.
_LARGE = 512


class WindowShape(NamedTuple):
    """The arguments of `windows`."""

    size: int
    stride: int
    history: int


class _Column(NamedTuple):
    """An entry, cut into a row for each step. An episode's own field is a single row."""

    name: str
    kind: Kind
    is_by_step: bool
    #: Where each row starts, and then the end: in `data`, or for a large entry in the record.
    bounds: NDArray[np.int32]
    data: bytes = b""
    #: Of each row that is left in the shard, since the record's checksum covers only the whole.
    hashes: NDArray[np.uint64] | None = None


class StepWindow(NamedTuple):
    """Some steps of an episode."""

    episode: "Episode"
    step: int
    #: The rows of each large entry, unless they are left in the shard. Windows share them.
    held: Sequence[list[bytes]] = ()


class Episode:
    """The small entries of a record, and where the rows of its large ones are."""

    def __init__(self, length: int, shape: WindowShape, place: tuple[ShardFile, int] | None):
        """With the record's `place` in a file, large entries are read from there when needed."""
        self._length, self._shape, self._place = length, shape, place
        self._small: list[_Column] = []
        self._large: list[_Column] = []

    def cut(self, record: bytes, slots: dict[Slot, bool], steps: list[int]) -> list[StepWindow]:
        """Give the windows at these steps. `slots` tells whether each leaf is one of the steps'."""
        rows_of_large = []
        for name, stored, is_by_step, numbers in _rows(record, slots, self._length):
            bounds = stored.offsets(numbers).astype(np.int32)
            column, whole = _Column(name, stored.kind, is_by_step, bounds), memoryview(stored.data)
            if bounds[-1] - bounds[0] < _LARGE * (len(bounds) - 1) or stored.data is not record:
                data = bytes(whole[bounds[0] : bounds[-1]])
                self._small.append(column._replace(bounds=bounds - bounds[0], data=data))
                continue
            rows = [whole[start:end] for start, end in pairwise(bounds.tolist())]
            if self._place:
                column = column._replace(
                    hashes=np.fromiter(map(xxh3_64_intdigest, rows), np.uint64)
                )
            else:
                rows_of_large.append((column, list(map(bytes, rows))))
            self._large.append(column)
        if not rows_of_large:
            return [StepWindow(self, step) for step in steps]
        return [
            StepWindow(
                self, step, [rows[own if c.is_by_step else slice(1)] for c, rows in rows_of_large]
            )
            for step in steps
            for own in [slice(*self._extent(step)[:2])]
        ]

    def parse(self, window: StepWindow) -> dict[str, Values]:
        """Give a window's entries, as if it were a record of its own."""
        low, high, before, after = self._extent(window.step)
        mask = np.zeros(self._shape.size, np.int64)
        mask[before : len(mask) - after] = 1
        parsed: dict[str, Values] = {MASK: mask, STEP: np.array([window.step], np.int64)}
        for name, kind, is_by_step, bounds, data, _ in self._small:
            if is_by_step:
                first = data[bounds[low] : bounds[low + 1]] * before if before else b""
                last = data[bounds[high - 1] : bounds[high]] * after if after else b""
                data = first + data[bounds[low] : bounds[high]] + last
            parsed[name] = example_lists.decode(kind, data)
        for index, column in enumerate(self._large):
            extent = (low, high) if column.is_by_step else (0, 1)
            rows = window.held[index] if window.held else self._read(column, *extent)
            if column.is_by_step:
                rows = rows[:1] * before + rows + rows[-1:] * after
            parsed[column.name] = example_lists.decode(column.kind, b"".join(rows))
        return parsed

    def _extent(self, step: int) -> tuple[int, int, int, int]:
        """Give the start and stop of a window's real steps, and the padding on each side."""
        start = step - self._shape.history
        stop = start + self._shape.size
        return max(start, 0), min(stop, self._length), max(-start, 0), max(stop - self._length, 0)

    def _read(self, column: _Column, low: int, high: int) -> list[Any]:
        assert self._place
        assert column.hashes is not None
        (file, offset), bounds = self._place, column.bounds[low : high + 1].tolist()
        start = bounds[0]
        for fresh in (False, True):  # The damage may be the cache's, or have happened in transit.
            data = memoryview(file.read(offset + start, bounds[-1] - start, fresh=fresh))
            rows = [data[a - start : b - start] for a, b in pairwise(bounds)]
            if list(map(xxh3_64_intdigest, rows)) == column.hashes[low:high].tolist():
                return rows
        raise DamagedError(f"Its feature {column.name!r} has changed since the record was checked.")


def row_lengths_names(slot: Slot) -> list[str]:
    """Name the entries that hold the lengths of a leaf's nested sequences, outermost first."""
    levels = range(len(slot.lengths) - 1)
    return [f"{slot.field_names()[0]}/{ROW_LENGTHS.format(level)}" for level in levels]


def _value_names(slot: Slot) -> list[str]:
    return [name + f"/{FLAT_VALUES}" * (len(slot.lengths) > 1) for name in slot.field_names()]


def _rows(
    record: bytes, slots: dict[Slot, bool], length: int
) -> Iterator[tuple[str, StoredList, bool, NDArray[np.int64]]]:
    """Yield each entry, whether it goes by step, and the number of each row's first value."""
    names = {slot: [*row_lengths_names(slot), *_value_names(slot)] for slot in slots}
    found = example_lists.locate(record, {name for own in names.values() for name in own})
    for slot, is_by_step in slots.items():
        if not is_by_step:
            for name in found.keys() & names[slot]:
                yield name, found[name], False, np.array([0, found[name].count])
            continue
        if absent := set(names[slot]) - found.keys():
            raise ValueError(f"{absent.pop()!r} is absent")
        firsts = np.arange(length + 1)
        for name in row_lengths_names(slot):
            _check(name, found[name].count, int(firsts[-1]), length)
            yield name, found[name], True, firsts
            firsts = np.append(0, np.cumsum(found[name].values(), dtype=np.int64))[firsts]
        for name, field in zip(_value_names(slot), slot.leaf.fields.values(), strict=True):
            width = math.prod(size or 0 for size in field.shape)
            width = width or found[name].count // max(int(firsts[-1]), 1)
            _check(name, found[name].count, int(firsts[-1]) * width, length)
            yield name, found[name], True, firsts * width


def _check(name: str, count: int, needed: int, length: int) -> None:
    if count != needed:
        raise ValueError(f"{name!r} has {count:,} values, where {length:,} steps need {needed:,}")
