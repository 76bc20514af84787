"""Finding the examples of a slice, which are a range of the sorted keys."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shardwright.engine import order
from shardwright.engine.chunks import Chunk
from shardwright.engine.items import wanted_items
from shardwright.engine.split_config import RankRanges, SplitConfig, UnitSelection
from shardwright.engine.write import duplicate_key, planned_lengths
from shardwright.errors import SetAside, Skip
from shardwright.formats.sharding import key_text
from shardwright.formats.splits import Range, Term


@dataclass(frozen=True)
class Selection:
    picks: list[UnitSelection]
    examples: int
    #: Where each term's examples will be in the partial build.
    positions: list[tuple[int, int]]


def select(
    work: SplitConfig,
    picks: Sequence[UnitSelection],
    listed: Sequence[Chunk],
    terms: Sequence[Term],
    lost: Collection[str],
) -> Selection:
    """`lost` are listed items that are known to give no example."""
    lengths = planned_lengths(work, listed)
    lengths[-1] -= len(lost)
    wanted = [term.resolve(lengths) for term in terms]
    stretches = merged(wanted)
    absent = np.array([bytes.fromhex(rank) for rank in lost], "S16")
    bounds: list[list[bytes]] = [[] for _ in stretches]
    chunk_numbers: set[int] = set()
    position = 0
    try:
        for rows in order.sorted_rows(work, listed):
            rows = rows[~np.isin(rows["rank"], absent)] if lost else rows
            for (start, stop), found in zip(stretches, bounds, strict=True):
                inside = rows[max(start - position, 0) : max(stop - position, 0)]
                if len(inside):
                    found += [bytes(rank).ljust(16, b"\0") for rank in inside["rank"][[0, -1]]]
                    chunk_numbers.update(np.unique(inside["chunk"]).tolist())
            position += len(rows)
    except order.DuplicateRankError as error:
        units = [listed[number].unit for number in error.rows["chunk"]]
        key = _key_of(work, picks, units[0], bytes(error.rows["rank"][0]).ljust(16, b"\0"))
        raise duplicate_key(work, key, units) from None
    ranges: RankRanges = tuple((found[0], found[-1]) for found in bounds)
    needed = {listed[number].unit for number in chunk_numbers}
    return Selection(
        [replace(pick, ranges=ranges) for pick in picks if pick.unit.name in needed],
        sum(stop - start for start, stop in stretches),
        [within(stretches, part) for part in wanted],
    )


def likely_selections(
    picks: Sequence[UnitSelection], split: str, terms: Sequence[Term], *, shuffled: bool
) -> list[UnitSelection]:
    """The units that a slice needs if nothing is set aside. This writes nothing."""
    if any(term.unit == "shard" for term in terms):
        return list(picks)
    ranked = sorted(
        (rank, number)
        for number, pick in enumerate(picks)
        for rank, _, item in wanted_items(pick, split, shuffled=shuffled)
        if not isinstance(item, SetAside | Skip)
    )
    stretches = merged([term.resolve([len(ranked)]) for term in terms])
    needed = {number for start, stop in stretches for _, number in ranked[start:stop]}
    return [picks[number] for number in sorted(needed)]


def merged(wanted: Sequence[Range]) -> list[tuple[int, int]]:
    stretches: list[tuple[int, int]] = []
    for start, stop in sorted((part.start, part.stop) for part in wanted if len(part)):
        if stretches and start <= stretches[-1][1]:
            stretches[-1] = (stretches[-1][0], max(stop, stretches[-1][1]))
        else:
            stretches.append((start, stop))
    return stretches


def within(stretches: Sequence[tuple[int, int]], part: Range) -> tuple[int, int]:
    if not len(part):
        return 0, 0
    index = bisect_right([start for start, _ in stretches], part.start) - 1
    first = (
        sum(stop - start for start, stop in stretches[:index]) + part.start - stretches[index][0]
    )
    return first, first + len(part)


def _key_of(work: SplitConfig, picks: Sequence[UnitSelection], unit: str, wanted: bytes) -> str:
    pick = next(pick for pick in picks if pick.unit.name == unit)
    items = wanted_items(
        replace(pick, ranges=((wanted, wanted),)), work.split, shuffled=work.shuffled
    )
    return key_text(next(items)[1])
