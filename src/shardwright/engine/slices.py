"""Finding the examples of a slice, which are a range of the sorted keys."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shardwright.engine import order
from shardwright.engine.chunks import Chunk, Rows, rank_bytes, read_chunk
from shardwright.engine.items import LEFT_OUT, selected_items
from shardwright.engine.split_config import RankRanges, SplitConfig, UnitSelection
from shardwright.engine.write import planned_lengths
from shardwright.formats.sharding import key_text
from shardwright.formats.splits import Range, Term

#: The widest prefix, in percent, that is built without a look at the examples after it.
_QUICK_PERCENT = 10


@dataclass(frozen=True)
class SlicePlan:
    """What to scan for a slice."""

    selections: list[UnitSelection]
    examples: int
    #: Where each term's examples will be in the partial build.
    positions: list[tuple[int, int]]


def is_quick(term: Term) -> bool:
    """Tell whether a term is a prefix that can be built without checking the other examples."""
    widest = {"": math.inf, "%": _QUICK_PERCENT}.get(term.unit, -1)
    return not term.start and term.stop is not None and 0 <= term.stop <= widest


def ranges_of(config: SplitConfig, listed: Sequence[Chunk], terms: Sequence[Term]) -> list[Range]:
    """Resolve the terms against the examples in the index."""
    lengths = planned_lengths(config, listed)
    return [term.resolve(lengths) for term in terms]


def ranges_beside_quick(
    config: SplitConfig, checked: Sequence[Chunk], terms: Sequence[Term]
) -> list[Range]:
    """Resolve the terms after a check, so that they neither overlap nor skip a quick prefix.

    A quick prefix with nothing set aside in it takes its percentage of all the listed keys, and so
    may end a little later than in the whole build. A bound in that stretch moves with it.
    """
    exact = ranges_of(config, checked, terms)
    dropped = [rank for chunk in checked for rank in chunk.dropped]
    if not dropped:
        return exact
    first_dropped = np.array(bytes.fromhex(min(dropped)), "S16")
    sound = sum(int((read_chunk(config, c)[1]["rank"] < first_dropped).sum()) for c in checked)
    keys = [sum(chunk.examples for chunk in checked) + len(dropped)]
    reach = min(sound, Term(config.split, None, _QUICK_PERCENT, "%").resolve(keys).stop)

    def moved(term: Term, part: Range) -> Range:
        if term.unit != "%":
            return part
        quick = term.resolve(keys)
        start, stop = min(quick.start, reach), min(quick.stop, reach)
        return Range(part.split, max(part.start, start), max(part.stop, stop))

    return list(map(moved, terms, exact))


def plan_slice(
    config: SplitConfig,
    selections: Sequence[UnitSelection],
    listed: Sequence[Chunk],
    requested: Sequence[Range],
    dropped: Collection[str] = (),
) -> SlicePlan:
    """Find the ranks that the requested ranges cover, and the units that hold them.

    `listed` is the index of the whole split. `dropped` are ranks in the slice that give no example.
    """
    intervals = merged(requested)
    absent = np.array([bytes.fromhex(rank) for rank in dropped], "S16")
    gaps: list[int] = []
    bounds: list[list[bytes]] = [[] for _ in intervals]
    chunk_numbers: set[int] = set()

    def key_of(row: Rows) -> str:
        unit, rank = listed[row["chunk"][0]].unit, rank_bytes(row["rank"][0])
        selection = next(each for each in selections if each.unit.name == unit)
        only = replace(selection, ranges=((rank, rank),))
        return key_text(next(selected_items(only, config.split, config.shuffled))[1])

    position = 0
    for rows in order.sorted_rows(config, listed, key_of):
        if dropped:
            gaps += (position + np.flatnonzero(np.isin(rows["rank"], absent))).tolist()
        for (start, stop), found in zip(intervals, bounds, strict=True):
            inside = rows[max(start - position, 0) : max(stop - position, 0)]
            if len(inside):
                found += map(rank_bytes, inside["rank"][[0, -1]])
                chunk_numbers.update(np.unique(inside["chunk"]).tolist())
        position += len(rows)
    ranges: RankRanges = tuple((found[0], found[-1]) for found in bounds)
    needed = {listed[number].unit for number in chunk_numbers}
    positions = []
    for part in requested:
        start, stop = within(intervals, part)
        if start < stop:
            start, stop = start - bisect_left(gaps, part.start), stop - bisect_left(gaps, part.stop)
        positions.append((start, stop) if start < stop else (0, 0))
    return SlicePlan(
        [replace(each, ranges=ranges) for each in selections if each.unit.name in needed],
        sum(stop - start for start, stop in intervals),
        positions,
    )


def likely_selections(
    selections: Sequence[UnitSelection], split: str, terms: Sequence[Term], *, shuffled: bool
) -> list[UnitSelection]:
    """Find the units that a slice needs, by their keys alone and writing nothing."""
    if any(term.unit == "shard" for term in terms):
        return list(selections)
    ranked = sorted(
        (rank, number)
        for number, selection in enumerate(selections)
        for rank, _, item in selected_items(selection, split, shuffled)
        if not isinstance(item, LEFT_OUT)
    )
    intervals = merged([term.resolve([len(ranked)]) for term in terms])
    needed = {number for start, stop in intervals for _, number in ranked[start:stop]}
    return [selections[number] for number in sorted(needed)]


def merged(requested: Sequence[Range]) -> list[tuple[int, int]]:
    """Merge ranges into sorted intervals that neither touch nor overlap."""
    intervals: list[tuple[int, int]] = []
    for start, stop in sorted((part.start, part.stop) for part in requested if len(part)):
        if intervals and start <= intervals[-1][1]:
            intervals[-1] = (intervals[-1][0], max(stop, intervals[-1][1]))
        else:
            intervals.append((start, stop))
    return intervals


def within(intervals: Sequence[tuple[int, int]], part: Range) -> tuple[int, int]:
    """Give a range's position when only the examples of `intervals` are stored."""
    if not len(part):
        return 0, 0
    index = bisect_right([start for start, _ in intervals], part.start) - 1
    before = sum(stop - start for start, stop in intervals[:index])
    first = before + part.start - intervals[index][0]
    return first, first + len(part)
