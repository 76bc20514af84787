"""The orders in which a host visits its places of an epoch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Protocol

import numpy as np

from shardwright.read.config import ReadConfig
from shardwright.read.records import order
from shardwright.read.sampling.ranges import Indexes, Ranges


class Order(Protocol):
    """An order of visiting places."""

    def visit(self, places: Ranges, epoch: int, skip: int) -> Iterator[Indexes]:
        """Yield the places after the first `skip`, in windows that are read together."""

    def unread(self, places: Ranges, epoch: int, count: int) -> Ranges:
        """Give the places that are left once `count` have been visited."""


class Straight:
    """One place after another: for a full shuffle, whose places hold records at random."""

    def visit(self, places: Ranges, epoch: int, skip: int) -> Iterator[Indexes]:
        for start in range(skip, len(places), 4096):
            yield places.cut(start, start + 4096).numbers()

    def unread(self, places: Ranges, epoch: int, count: int) -> Ranges:
        return places.cut(count)


@dataclass(frozen=True)
class Windowed:
    """Shuffled within windows of at most `window` places: for places that hold whole blocks."""

    seed: int
    window: int

    def visit(self, places: Ranges, epoch: int, skip: int) -> Iterator[Indexes]:
        for start, stop in self._windows(len(places), skip):
            yield self._shuffled(places.cut(start, stop), epoch)[max(skip - start, 0) :]

    def unread(self, places: Ranges, epoch: int, count: int) -> Ranges:
        for start, stop in self._windows(len(places), count):
            rest = self._shuffled(places.cut(start, stop), epoch)[count - start :]
            return Ranges.join([Ranges.of(np.sort(rest)), places.cut(stop)])
        return places.cut(count)

    def _windows(self, size: int, skip: int) -> Iterator[tuple[int, int]]:
        """Cut equal windows, so that the last is no smaller. Yield those that end after `skip`."""
        count = max(-(-size // self.window), 1)
        bounds = pairwise(size * number // count for number in range(count + 1))
        return ((start, stop) for start, stop in bounds if stop > skip)

    def _shuffled(self, window: Ranges, epoch: int) -> Indexes:
        key = f"{self.seed} {epoch} window {window.starts[0]}"
        return window.numbers()[order.permuted(len(window), key, np.arange(len(window)))]


@dataclass(frozen=True)
class Pooled:
    """Shuffled within equal pools of at most `pool` places: for the windows of whole episodes.

    Unlike in `Windowed`, the pools are those of the whole epoch and not of a share. Otherwise a
    host whose share is one episode long would mix nothing.
    """

    #: None keeps the order.
    seed: int | None
    epoch_size: int
    pool: int
    first_epoch: int = 0

    def visit(self, places: Ranges, epoch: int, skip: int) -> Iterator[Indexes]:
        for (start, stop), parts in groupby(self._parts(places.cut(skip)), lambda part: part[0]):
            own = np.concatenate([part for _, part in parts])
            key = f"{self.seed} {epoch + self.first_epoch} pool {start}"
            yield (
                own if self.seed is None else start + order.permuted(stop - start, key, own - start)
            )

    def unread(self, places: Ranges, epoch: int, count: int) -> Ranges:
        return places.cut(count)

    def _parts(self, places: Ranges) -> Iterator[tuple[tuple[int, int], Indexes]]:
        """Cut ranges at the ends of pools, and give each part with its pool's start and stop."""
        size = self.epoch_size
        count = -(-size // self.pool)
        for start, stop in places:
            for number in range(start * count // size, (stop - 1) * count // size + 1):
                low, high = -(-size * number // count), -(-size * (number + 1) // count)
                yield (low, high), np.arange(max(start, low), min(stop, high))


@dataclass(frozen=True)
class Interleaved:
    """Shards in turn, as tf.data reads them: for no shuffle, where places are stored positions."""

    #: The place at which each shard starts.
    bounds: Sequence[int]
    config: ReadConfig
    #: When given, it shuffles the shards.
    file_seed: str | None
    window: int

    def pieces(self, places: Ranges, epoch: int) -> list[tuple[int, int]]:
        """Cut ranges at the ends of shards, and put them in the order in which they are opened."""
        bounds = np.unique(self.bounds)
        pieces = [
            piece
            for start, stop in places
            for inner in [bounds[bounds.searchsorted(start, "right") : bounds.searchsorted(stop)]]
            for piece in pairwise([start, *inner.tolist(), stop])
        ]
        if self.file_seed is None:
            return pieces
        key = f"{self.file_seed} {epoch * self.config.shuffle_reshuffle_each_iteration}"
        return [pieces[at] for at in order.permuted(len(pieces), key, np.arange(len(pieces)))]

    def visit(self, places: Ranges, epoch: int, skip: int) -> Iterator[Indexes]:
        pieces, window = self.pieces(places, epoch), list[int]()
        for index, done, count in self._turns(pieces):
            start = pieces[index][0] + done
            for place in range(start + skip, start + count):
                window.append(place)
                if len(window) == self.window:
                    yield np.array(window, np.int64)
                    window = []
            skip = max(skip - count, 0)
        yield np.array(window, np.int64)

    def unread(self, places: Ranges, epoch: int, count: int) -> Ranges:
        pieces = self.pieces(places, epoch)
        starts = [start for start, _ in pieces]
        for index, _, length in self._turns(pieces):
            starts[index] += min(length, count)
            if (count := count - length) <= 0:
                break
        return Ranges(starts, [stop for _, stop in pieces])

    def _turns(self, pieces: list[tuple[int, int]]) -> Iterator[tuple[int, int, int]]:
        cycle, block = self.config.interleave_cycle_length, self.config.interleave_block_length
        return order.interleave([stop - start for start, stop in pieces], cycle, block)
