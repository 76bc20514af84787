"""The steps of one episode, and the tests of what is wrong with them."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwright.features.decoder import SlotDecoder
from shardwright.quality.episodes.fields import Fields
from shardwright.quality.profile import Profile
from shardwright.quality.stored_values import stored_values

#: The numbers of some steps.
Places = NDArray[np.intp]

#: Fewer equal actions may be chance.
_LEAST_CONSTANT = 4
#: A gap is longer than the usual interval by half of it, and by this many times the usual jitter.
_JITTERS = 5
#: The robot moves in a stretch if most of its dimensions cross this share of their whole range.
_MOVED, _MOST = 0.1, 0.6


class Steps:
    """An episode's decoded values, by path."""

    def __init__(self, fields: Fields, values: Mapping[str, Any]) -> None:
        self._fields, self._values = fields, values
        self.count = len(values[fields.counted.path])

    @cached_property
    def actions(self) -> NDArray[np.float64]:
        """A row for each step, with the parts of a dict side by side."""
        parts = [np.empty((self.count, 0))]
        for path, leaf, _ in self._fields.actions:
            if len(self._values[path]) == self.count:
                width = math.prod(size or 0 for size in leaf.shape)
                parts.append(np.reshape(self._values[path], (self.count, width)))
        return np.hstack(parts, dtype=np.float64)

    @cached_property
    def texts(self) -> list[str]:
        """The instruction of each step, or of the episode. Empty ones are left out."""
        wordings = (
            [text for each in _items(self._values.get(path), lengths) if (text := _as_text(each))]
            for path, _, lengths in self._fields.instructions
        )
        return max(wordings, key=len, default=[])

    def lacks_instruction(self) -> bool:
        """Tell whether most steps have no instruction, in a dataset that has a feature for it."""
        slots = self._fields.instructions
        needed = self.count / 2 if all(slot.lengths for slot in slots) else 1
        return bool(slots) and len(self.texts) < needed

    def non_finite(self) -> Places:
        """List the steps whose action is not finite. That of a step marked as last is invalid."""
        is_bad = np.asarray(~np.isfinite(self.actions).all(1))
        is_last = self._flag("is_last")
        is_bad[-1:] &= False if is_last is None else ~is_last[-1:]
        return np.flatnonzero(is_bad)

    def is_constant(self) -> bool:
        """Tell whether no dimension of the action ever changes, the last step aside."""
        valid = self.actions[:-1]
        return bool(valid.size and len(valid) >= _LEAST_CONSTANT and (valid == valid[0]).all())

    def moves(self, start: int, stop: int) -> bool:
        """Tell whether the robot moves between two steps. Without actions, it is not known to."""
        is_valid = np.asarray(np.isfinite(self.actions[:-1]).all(1))
        valid, stretch = self.actions[:-1][is_valid], self.actions[:-1][start:stop]
        if not (stretch := stretch[is_valid[start:stop]]).size:
            return False
        whole, here = np.ptp(valid, axis=0), np.ptp(stretch, axis=0)
        return bool((here > _MOVED * whole).sum() > _MOST * (whole > 0).sum())

    def time_gaps(self) -> Places:
        """List the steps that come too late, or no later than the one before."""
        clock = self._fields.clock
        times = np.ravel(self._values[clock.path] if clock else []).astype(np.float64)
        if not np.isfinite(times).all():
            return np.flatnonzero(~np.isfinite(times))
        intervals = np.diff(times)
        if not intervals.size or not (usual := np.median(intervals)):  # The clock was not set.
            return np.empty(0, np.intp)
        margin = usual / 2 + _JITTERS * np.median(np.abs(intervals - usual))
        return np.flatnonzero((intervals > usual + margin) | (intervals <= 0)) + 1

    def wrong_flags(self) -> dict[str, Places]:
        """List the steps at which each flag is wrong. Those that are right are left out."""
        at, wrong = np.arange(self.count), {}
        for name, place in (("is_first", 0), ("is_last", self.count - 1)):
            if (flag := self._flag(name)) is not None:
                wrong[name] = np.flatnonzero(flag != (at == place))
        if (flag := self._flag("is_terminal")) is not None:  # It may hold for the last few steps.
            wrong["is_terminal"] = np.flatnonzero(flag[:-1] & ~flag[1:])
        return {name: places for name, places in wrong.items() if places.size}

    def _flag(self, name: str) -> NDArray[np.bool_] | None:
        slot = self._fields.flags.get(name)
        flag = np.ravel(self._values[slot.path]).astype(bool) if slot else None
        return flag if flag is not None and len(flag) == self.count else None


def read_steps(profile: Profile, fields: Fields) -> Iterator[Steps]:
    """Stream every episode of a version, split after split. No picture is decoded."""
    decoders = {slot.path: SlotDecoder(slot) for slot in fields.measured}
    singles = {slot.path for slot in fields.measured if not slot.lengths}
    for split in profile.sizes:
        for _, table in stored_values(profile, split, fields.measured):
            for row in range(table.num_rows):
                lists = {name: table[name][row].values for name in table.column_names}
                parsed = {n: _as_parsed(v) for n, v in lists.items() if len(v) or n not in singles}
                yield Steps(fields, {path: each.decode(parsed) for path, each in decoders.items()})


def _as_parsed(values: Any) -> Any:
    """Give an Arrow array in the form that `example.parse` gives."""
    return values.to_pylist() if pa.types.is_large_binary(values.type) else values.to_numpy()


def _items(value: Any, lengths: tuple[int | None, ...]) -> Any:
    return value if lengths else [] if value is None else [value]


def _as_text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        is_coded = value.dtype.kind in "iu"
        value = value.astype(np.uint8).tobytes() if is_coded else b" ".join(value.flat)
    text: str = value.decode(errors="replace")
    return text.replace("\0", "").strip()
