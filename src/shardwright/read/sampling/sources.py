"""Which record is at each place of an epoch, of one dataset or of a mixture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shardwright.read.records import order
from shardwright.read.sampling.ranges import Indexes

#: A block may cost a second request, for its offsets. This keeps to one for 64 records.
_BLOCK_RECORDS = 128
_BLOCK_BYTES = 32 << 20
_WINDOW_RECORDS = 1 << 16
_WINDOW_BYTES = 256 << 20
#: A pool of episodes whose frames are left in the shards. All of it is checked before use.
_POOL_BYTES = 2 << 30
_POOL_STEPS = 1 << 16


class Source(NamedTuple):
    """A dataset's part in an epoch."""

    size: int
    #: How many examples it gives. Past its size, it is gone through again.
    draws: int
    record_bytes: int
    #: If its examples are windows: the position of each episode's first one, and then the end.
    episodes: Indexes | None = None
    steps: int = 0

    @property
    def span(self) -> int:
        """How many examples are worth a request."""
        if self.episodes is not None:
            return int(np.diff(self.episodes).max())
        return _count(_BLOCK_BYTES, self.record_bytes, _BLOCK_RECORDS)


class Blocks(NamedTuple):
    """The sizes of a block shuffle, in records."""

    #: How many are shuffled together in memory.
    window: int
    #: For each source, how many neighbours stay together.
    lengths: Sequence[int]

    @classmethod
    def fitting(cls, sources: Sequence[Source], least: Sequence[int]) -> "Blocks":
        """Choose sizes that keep requests few and memory bounded. `least` bounds the blocks."""
        draws = sum(source.draws for source in sources)
        mean_bytes = sum(source.draws * source.record_bytes for source in sources) // draws
        lengths = (max(source.span, count) for source, count in zip(sources, least, strict=True))
        return cls(_count(_WINDOW_BYTES, mean_bytes, _WINDOW_RECORDS), tuple(lengths))

    @classmethod
    def pooling(cls, sources: Sequence[Source], *, in_memory: bool) -> "Blocks":
        """Choose how many windows of steps are shuffled together. Each episode is a block."""
        draws = sum(source.draws for source in sources)
        stored = sum(source.draws * source.record_bytes for source in sources)
        steps = sum(source.draws * source.steps // source.size for source in sources)
        room = _WINDOW_BYTES if in_memory else _POOL_BYTES
        count = min(room * draws // max(stored, 1), _POOL_STEPS * draws // max(steps, 1))
        # An episode is read once for each pool that it reaches into, so a pool spans at least two.
        each = (-(-s.size // (len(s.episodes) - 1)) for s in sources if s.episodes is not None)
        return cls(max(count, 2 * max(each)), (1,) * len(sources))


class Draws(NamedTuple):
    """The records at some places."""

    sources: Indexes
    #: How often the epoch has already gone through the source.
    laps: Indexes
    #: Positions in the source's stored order.
    positions: Indexes


@dataclass(frozen=True)
class Shuffle:
    """A seeded order of the sources' records: of single ones, or of `blocks`."""

    sources: Sequence[Source]
    seed: int
    blocks: Blocks | None

    def draws(self, places: Indexes, epoch: int) -> Draws:
        """Find the records at these places of an epoch."""
        key = f"{self.seed} {epoch}"
        which, numbers = self._interleave(places, key)
        laps, positions = np.divmod(numbers, np.array([one.size for one in self.sources])[which])
        for index, source in enumerate(self.sources):
            block = self.blocks.lengths[index] if self.blocks else 1
            for lap in np.unique(laps[which == index]).tolist():
                own = (which == index) & (laps == lap)
                lap_key = f"{key} {index} {lap}" if len(self.sources) > 1 else key
                if source.episodes is None:
                    positions[own] = _stored(positions[own], source.size, block, lap_key)
                else:
                    positions[own] = _in_episodes(positions[own], source.episodes, lap_key)
        return Draws(which, laps, positions)

    def _interleave(self, places: Indexes, key: str) -> tuple[Indexes, Indexes]:
        """Give each place's source, and the number of that source's draws before it.

        Each source in turn takes evenly spaced places out of those that the earlier ones left.
        """
        which, numbers = np.zeros_like(places), places.copy()
        total = sum(source.draws for source in self.sources)
        for index, source in enumerate(self.sources[:-1]):
            at = np.flatnonzero(which == index)
            # Python's integers, where the product would overflow.
            rest = numbers[at].astype(object if total >> 31 else np.int64)
            progress = rest * source.draws + order.number(total, f"{key} {index}")
            before = progress // total
            is_taken = progress % total + source.draws >= total
            numbers[at] = np.where(is_taken, before, rest - before)
            which[at[~is_taken]] += 1
            total -= source.draws
        return which, numbers


def _stored(places: Indexes, size: int, block: int, key: str) -> Indexes:
    """Permute whole blocks. They start at another record in each epoch, and wrap around."""
    if block == 1:
        return order.permuted(size, key, places)
    numbers, within = np.divmod(places, block)
    is_whole = numbers < size // block
    numbers[is_whole] = order.permuted(size // block, key, numbers[is_whole])
    positions: Indexes = (numbers * block + within + order.number(size, f"{key} start")) % size
    return positions


def _in_episodes(places: Indexes, starts: Indexes, key: str) -> Indexes:
    """Permute whole episodes, which have their windows between `starts`."""
    episodes = order.permuted(len(starts) - 1, key, np.arange(len(starts) - 1))
    before = np.append(0, np.cumsum(np.diff(starts)[episodes]))
    at = before.searchsorted(places, "right") - 1
    positions: Indexes = starts[episodes[at]] + places - before[at]
    return positions


def _count(room: int, record_bytes: int, most: int) -> int:
    return max(min(room // max(record_bytes, 1), most), 1)
