"""The batches of one host in one epoch: from places, to records, to decoded elements."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from shardwright.errors import UsageError, brief
from shardwright.read import prefetch
from shardwright.read.config import whole_number
from shardwright.read.pipeline import Pipeline
from shardwright.read.records.reader import FETCHING_THREADS, Run
from shardwright.read.records.spans import SpanSource, read_windows
from shardwright.read.sampling.orders import Interleaved, Order, Pooled, Straight, Windowed
from shardwright.read.sampling.position import Cursor, ReadProgress
from shardwright.read.sampling.ranges import Indexes, Ranges
from shardwright.read.sampling.shares import Share
from shardwright.read.sampling.sources import Blocks, Draws, Shuffle, Source

_SINGLES_AHEAD = 64
#: How much of an unshuffled split a worker looks at together, to find its own batches.
_STRIDE_BYTES, _STRIDE_RECORDS = 32 << 20, 4096


@dataclass(frozen=True)
class Stream:
    """A dataset or mixture, and all that settles the order of its epochs."""

    pipeline: Pipeline
    seed: int | None
    #: As the user gave it. None leaves the choice to where the data is, or to a saved state.
    block_shuffle: bool | None = None
    blocks: Blocks | None = None
    #: When given, it shuffles the shards of a stream that has no `seed`.
    file_seed: str | None = None
    #: How many `for` loops over the dataset came before. Each is shuffled and seeded anew.
    loop: int = 0
    #: False once a state of 0.1.0 has given each host a `file_seed` that the others do not know.
    is_elastic: bool = True

    @classmethod
    def of(cls, pipeline: Pipeline, seed: Any, block_shuffle: Any, transform: Any) -> "Stream":
        """Check the arguments that `iterator` and the DataLoader share."""
        seed = None if seed is None else whole_number("shuffle_seed", seed)
        if transform is not None and not callable(transform):
            raise UsageError(
                f"transform is a function of an example and a generator, not {brief(transform)}."
            )
        if not isinstance(block_shuffle, bool | None):
            raise UsageError(f"block_shuffle is True, False or None, not {brief(block_shuffle)}.")
        if block_shuffle and seed is None:
            raise UsageError("block_shuffle=True needs a shuffle_seed. Give all hosts the same.")
        stream = cls(replace(pipeline, transform=transform), seed, block_shuffle)
        is_streamed = any(part.is_streamed for part, _ in pipeline.parts())
        if seed is not None and pipeline.windows:
            can_seek = all(
                part.windows and part.windows.is_seekable for part, _ in pipeline.parts()
            )
            in_memory = (is_streamed or not can_seek) if block_shuffle is None else block_shuffle
            return replace(stream, blocks=Blocks.pooling(stream.sources, in_memory=in_memory))
        if seed is not None and (is_streamed if block_shuffle is None else block_shuffle):
            least = [part.records.smallest_fetch() for part, _ in pipeline.parts()]
            return replace(stream, blocks=Blocks.fitting(stream.sources, least))
        return stream

    @cached_property
    def sources(self) -> list[Source]:
        sources = []
        for part, draws in self.pipeline.parts():
            episodes = (part.windows.starts, part.windows.steps) if part.windows else ()
            sources.append(Source(len(part.items), draws, part.record_bytes, *episodes))
        return sources

    @property
    def size(self) -> int:
        """The number of examples in an epoch."""
        return sum(source.draws for source in self.sources)

    def elements(
        self, progress: ReadProgress, host: int, at: Cursor, stride: int = 1
    ) -> Iterator[Any]:
        """Yield every `stride`th batch of a host, from `at` to the end of that epoch."""
        share = progress.share(at.epoch, host)
        lengths = map(share.length, range(at.batch, share.batches, stride))
        return self.pipeline.elements(self.runs(progress, host, at, stride), lengths)

    def runs(self, progress: ReadProgress, host: int, at: Cursor, stride: int = 1) -> Iterator[Run]:
        """Yield the serialized records of `elements`. With several lanes, `stride` is as many."""
        (epoch, batch), order = at, self._order()
        share = progress.share(epoch, host)
        lanes = share.lanes()
        lane = batch % len(lanes)
        places = progress.unread(epoch, order).cut(*lanes[lane])
        skip, stop = share.taken(lane, batch), share.taken(lane, share.batches)
        if isinstance(order, Interleaved) and stride == 1:
            return _first(self._streamed(order, places, epoch, skip), stop - skip)
        windows = _up_to(order.visit(places, epoch, skip), stop - skip)
        if stride > len(lanes):
            windows = _of_batches(windows, share, batch, stride)
        return self._read(filter(len, windows), epoch)

    @property
    def _pool_in_memory(self) -> Blocks:
        return Blocks.pooling(self.sources, in_memory=True)

    def _order(self) -> Order:
        if self.pipeline.windows:
            pool = (self.blocks or self._pool_in_memory).window
            return Pooled(self.seed, self.size, pool, self.loop)
        if self.seed is not None:
            return Windowed(self.seed, self.blocks.window) if self.blocks else Straight()
        pipeline = self.pipeline
        window = max(min(_STRIDE_BYTES // max(pipeline.record_bytes, 1), _STRIDE_RECORDS), 1)
        return Interleaved(pipeline.records.starts, pipeline.config, self.file_seed, window)

    def _random_seed(self, epoch: int, lap: int = 0) -> str:
        seed = self.pipeline.config.shuffle_seed if self.seed is None else self.seed
        return f"{seed} {epoch + self.loop} {lap}"

    def _streamed(self, order: Interleaved, places: Ranges, epoch: int, skip: int) -> Iterator[Run]:
        """Read shards from front to back, which needs no index."""
        records, config, seed = self.pipeline.records, order.config, self._random_seed(epoch)
        pieces = [records.piece(start, stop) for start, stop in order.pieces(places, epoch)]
        cycle, block = config.interleave_cycle_length, config.interleave_block_length
        for run in records.interleaved(pieces, cycle, block, skip, self.pipeline.chunk_size):
            yield Run(run.shard, run.first, run.records, seed)

    def _read(self, windows: Iterable[Indexes], epoch: int) -> Iterator[Run]:
        if self.seed is None:
            drawn = (Draws(0 * places, 0 * places, places) for places in windows)
        else:
            shuffle = Shuffle(self.sources, self.seed, self.blocks)
            drawn = (shuffle.draws(places, epoch + self.loop) for places in windows)
        fetched: deque[Draws] = deque()  # `tee` would keep dozens of them after their use.

        def noted(draws: Draws) -> Draws:
            fetched.append(draws)
            return draws

        def tags() -> Iterator[tuple[str, int]]:
            while True:
                sources, laps, _ = fetched.popleft()
                seeds = {lap: self._random_seed(epoch, lap) for lap in np.unique(laps).tolist()}
                yield from zip(map(seeds.__getitem__, laps.tolist()), sources.tolist(), strict=True)

        for run, (seed, source) in zip(self._fetched(map(noted, drawn)), tags(), strict=False):
            yield Run(run.shard, run.first, run.records, seed, source, run.window)

    def _span_source(self, part: Pipeline, source: Source) -> SpanSource:
        sizes = part.items.starts, part.records.is_remote, part.record_bytes
        if not part.windows:
            return SpanSource(part.records.pick, *sizes, source.span if self.blocks else 1)
        pool = min(self.blocks.window, self.size) if self.blocks else 0
        pick = partial(part.windows.pick, may_hold=pool <= self._pool_in_memory.window)
        return SpanSource(pick, *sizes, source.span)

    def _fetched(self, windows: Iterable[Draws]) -> Iterator[Run]:
        parts = [part for part, _ in self.pipeline.parts()]
        if self.blocks or self.seed is None:
            return read_windows(list(map(self._span_source, parts, self.sources)), windows)
        singles = (
            single
            for window in windows
            for single in zip(window.sources.tolist(), window.positions.tolist(), strict=True)
        )
        threads = FETCHING_THREADS * any(part.records.is_remote for part in parts)
        return prefetch.mapped(
            lambda single: parts[single[0]].records.at(single[1]), singles, threads, _SINGLES_AHEAD
        )


def _first(runs: Iterable[Run], count: int) -> Iterator[Run]:
    for run in runs:
        if len(run.records) >= count:
            yield run._replace(records=run.records[:count])
            return
        count -= len(run.records)
        yield run


def _up_to(windows: Iterable[Indexes], count: int) -> Iterator[Indexes]:
    for window in windows:
        yield window[:count]
        if (count := count - len(window)) <= 0:
            return


def _of_batches(
    windows: Iterable[Indexes], share: Share, first: int, stride: int
) -> Iterator[Indexes]:
    """Keep the places of every `stride`th batch, from the `first` on."""
    offset = share.offset(first)
    for window in windows:
        batches = share.batch_at(np.arange(offset, offset + len(window)))
        yield window[(batches - first) % stride == 0]
        offset += len(window)
