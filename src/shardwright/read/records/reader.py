"""Reading a split's records by position, or interleaved as tf.data does."""

import os
import threading
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from itertools import accumulate, islice
from typing import Any, NamedTuple

from shardwright.read import prefetch
from shardwright.read.records import order
from shardwright.read.records.cache import BlockCache
from shardwright.read.records.episode import StepWindow
from shardwright.read.records.files import FIRST_REQUEST, LARGEST_REQUEST, ShardFile
from shardwright.read.records.indexed import IndexedShard
from shardwright.read.records.pieces import Piece, Shard
from shardwright.read.records.pin import BuildPin
from shardwright.read.records.tfrecords import TFRecordShard
from shardwright.stores import is_remote

FETCHING_THREADS = 16
_MAX_OPEN_SHARDS = 128
_PIECES_AHEAD = 4


class Run(NamedTuple):
    """Consecutive records of a shard, starting at record number `first`."""

    shard: Shard
    first: int
    records: list[bytes]
    #: The shuffle seed and the epoch, from which `randomness.generators` works.
    seed: str | None = None
    #: In a mixture, the number of its dataset.
    source: int = 0
    #: Stands in for the bytes of the run's one record, which is an episode.
    window: StepWindow | None = None


class Records:
    """The records of a split. It can be pickled, and reopens its files after a fork."""

    def __init__(
        self, pieces: Sequence[Piece], cache: BlockCache | None = None, pin: BuildPin | None = None
    ) -> None:
        self.pieces, self.pin = pieces, pin
        self.is_remote = is_remote(pieces[0].shard.location)
        self.cache = cache
        #: The position at which each piece starts, and then the end.
        self.starts = list(accumulate((piece.size for piece in pieces), initial=0))
        self._reset()

    def __reduce__(self) -> tuple[Any, ...]:
        return Records, (self.pieces, self.cache, self.pin)

    def __len__(self) -> int:
        return self.starts[-1]

    def at(self, position: int) -> Run:
        """Read the record at a position of the split."""
        return self.span(position, position + 1)

    def span(self, start: int, stop: int) -> Run:
        """Read neighbouring records of one piece. From TFRecord, that is one request."""
        shard, first, end = self.piece(start, stop)
        return Run(shard, first, self.reader(shard).span(first, end))

    def pick(self, positions: Sequence[int]) -> list[Run]:
        """Read rising positions of one piece as one span, and give a run for each."""
        start = positions[0]
        shard, first, records, *_ = self.span(start, positions[-1] + 1)
        return [Run(shard, first + at - start, [records[at - start]]) for at in positions]

    def piece(self, start: int, stop: int) -> Piece:
        """Find positions `start` to `stop`, which lie in one piece, in their shard."""
        index = bisect_right(self.starts, start) - 1
        shard, first, _ = self.pieces[index]
        first += start - self.starts[index]
        return Piece(shard, first, first + stop - start)

    def smallest_fetch(self) -> int:
        """Give a shard's mean length if one record costs a whole shard's download, and else 1."""
        shard = self.pieces[0].shard
        reader = self.reader(shard)
        is_ranged = isinstance(reader, TFRecordShard) and reader.has_index()
        return 1 if is_ranged or shard.file_format == "parquet" else len(self) // len(self.pieces)

    def fit_in_cache(self, size: int) -> bool:
        """Tell whether there is a cache that holds all the records, of `size` bytes in all."""
        return self.cache is not None and self.cache.limit >= size

    def at_positions(self, positions: Iterable[int], max_ahead: int) -> Iterator[Run]:
        """Read the records at these positions, in parallel if they are remote."""
        threads = FETCHING_THREADS if self.is_remote else 0
        return prefetch.mapped(self.at, positions, threads, max_ahead)

    def interleaved(
        self, pieces: Sequence[Piece], cycle: int, block: int, skip: int, longest_run: int
    ) -> Iterator[Run]:
        """Yield the records of `pieces` in tf.data's order, after the first `skip`."""
        runs = order.interleave([piece.size for piece in pieces], cycle, block)
        starts = [piece.start for piece in pieces]
        rest_of_run = []
        while skip and (run := next(runs, None)):
            index, done, count = run
            skipped = min(skip, count)
            starts[index] += skipped
            skip -= skipped
            if skipped < count:
                rest_of_run.append((index, done + skipped, count - skipped))
        unread = [Piece(p.shard, start, p.stop) for p, start in zip(pieces, starts, strict=True)]
        with prefetch.thread_pool(FETCHING_THREADS) as pool:
            streams = _PieceStreams(self, unread, pool, max(min(cycle, 16), _PIECES_AHEAD))
            for some in (rest_of_run, runs):
                for index, done, count in some:
                    shard, start, stop = pieces[index]
                    stream, end = streams.get(index), start + done + count
                    for first in range(start + done, end, longest_run):
                        yield Run(shard, first, list(islice(stream, min(longest_run, end - first))))
                    if end == stop:
                        streams.drop(index)

    def open(self, shard: Shard) -> TFRecordShard | IndexedShard:
        """Make a reader for a shard's format."""
        kind = TFRecordShard if shard.file_format == "tfrecord" else IndexedShard
        return kind(shard, ShardFile(shard.location, self.cache, self.pin))

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._shards: dict[Shard, TFRecordShard | IndexedShard] = {}
        self._process = os.getpid()

    def reader(self, shard: Shard) -> TFRecordShard | IndexedShard:
        """Give a shard's reader, which is kept for the next call."""
        if self._process != os.getpid():
            self._reset()
        with self._lock:
            found = self._shards.pop(shard, None) or self.open(shard)
            self._shards[shard] = found
            # A TFRecord shard holds only its offsets; the others hold files open.
            if isinstance(found, IndexedShard) and len(self._shards) > _MAX_OPEN_SHARDS:
                del self._shards[next(iter(self._shards))]
        return found


class _PieceStreams:
    """Opens each piece when it is reached, or `open_ahead` pieces early if remote."""

    def __init__(
        self, records: Records, pieces: list[Piece], pool: Executor, open_ahead: int
    ) -> None:
        self._records, self._pieces, self._pool = records, pieces, pool
        self._open_ahead = open_ahead if records.is_remote else 1
        self._open: dict[int, Iterator[bytes]] = {}
        self._opened = 0

    def get(self, index: int) -> Iterator[bytes]:
        while self._opened < min(index + self._open_ahead, len(self._pieces)):
            shard, start, stop = self._pieces[self._opened]
            if start < stop:
                stream = self._records.open(shard).records(start, stop)
                if self._records.is_remote:
                    first = self._pool.submit(_take, stream, FIRST_REQUEST // 2)
                    stream = _prefetched(stream, first, self._pool)
                self._open[self._opened] = stream
            self._opened += 1
        return self._open[index]

    def drop(self, index: int) -> None:
        del self._open[index]


def _prefetched(
    stream: Iterator[bytes], coming: Future[list[bytes]], pool: Executor
) -> Iterator[bytes]:
    size = FIRST_REQUEST
    while records := coming.result():
        coming = pool.submit(_take, stream, size)
        size = min(2 * size, LARGEST_REQUEST)
        yield from records


def _take(stream: Iterator[bytes], size: int) -> list[bytes]:
    records = []
    for record in stream:
        records.append(record)
        size -= len(record) + 16
        if size <= 0:
            break
    return records
