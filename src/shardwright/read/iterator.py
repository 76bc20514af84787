"""Iterating over a split: shuffled, shared among hosts, and resumed from a saved position."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from shardwright.errors import UsageError, brief
from shardwright.read import state as states
from shardwright.read.config import whole_number
from shardwright.read.pipeline import Pipeline, Transform
from shardwright.read.records.reader import Run
from shardwright.read.sampling.position import Cursor, Position, ReadProgress
from shardwright.read.sampling.shares import Layout, Remainder, Share
from shardwright.read.stream import Stream


class ExampleIterator(Iterator[Any]):
    """An iterator whose position can be saved, and restored on any number of hosts."""

    def __init__(self, stream: Stream, layout: Layout, host: int) -> None:
        if layout.epochs is None and not Share(layout, stream.size, host).batches:
            raise UsageError(
                f"Host {host} of {layout.hosts} would repeat nothing: the split "
                f"has {stream.size:,} examples. Use fewer hosts or a smaller batch."
            )
        self._layout, self._host = layout, host
        self._elements: Iterator[Any] | None = None
        self._description: dict[str, Any] = {}
        self._move(stream, Position())

    def __next__(self) -> Any:
        # `_elements` is unset meanwhile, so that after an error the next call reopens it here.
        elements, self._elements = self._elements, None
        if elements is None or self._steps == self._steps_at_epoch_end:
            elements = self._open()
        element = next(elements)
        self._elements = elements
        self._steps += 1
        return element

    def get_state(self) -> dict[str, Any]:
        """Give the position of the whole job, as a small dict that JSON can hold."""
        self._description = self._description or states.describe(self._stream)
        return {**self._description, **states.dump(self._progress.position.after(self._steps))}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Resume from any host's state. The hosts and the batch size may have changed since."""
        self._move(*states.restore(state, self._stream, self._layout, self._host))

    def as_loop(self, number: int) -> "ExampleIterator":
        """Make this the `number`th loop over its dataset, which draws other random numbers."""
        self._move(replace(self._stream, loop=number), Position())
        return self

    def runs(self) -> Iterator[Run]:
        """Yield the serialized records of the rest of this epoch."""
        return self._stream.runs(self._progress, self._host, self._cursor())

    def _move(self, stream: Stream, position: Position) -> None:
        self._stream, self._progress = stream, ReadProgress(stream.size, position, self._layout)
        self._steps = self._steps_at_epoch_end = 0
        self._elements, self._description = None, {}

    def _cursor(self) -> Cursor:
        return self._progress.cursor(self._host, self._steps)

    def _open(self) -> Iterator[Any]:
        at, epochs, progress = self._cursor(), self._layout.epochs, self._progress
        left = progress.share(at.epoch, self._host).batches - at.batch
        if epochs is not None and (at.epoch == epochs or not left):
            # Other hosts may have had a batch more. The job is over for them too.
            if progress.first_unfinished < epochs and not progress.has_begun(epochs):
                self._move(self._stream, Position(epochs))
            raise StopIteration
        self._steps_at_epoch_end = self._steps + left
        return self._stream.elements(self._progress, self._host, at)


class IterableSplit:
    """The base of `Examples`, `DataSource` and `ShuffledSplit`: it can be iterated many times."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def iterator(
        self,
        *,
        shuffle_seed: int | None = None,
        shard: tuple[int, int] = (0, 1),
        epochs: int | None = 1,
        drop_remainder: bool = False,
        transform: Transform | None = None,
        block_shuffle: bool | None = None,
    ) -> ExampleIterator:
        """Make an iterator with `get_state` and `set_state`.

        `shuffle_seed` shuffles the examples, anew in each epoch: in blocks if `block_shuffle`, as
        is the default from a bucket. `shard` is this host's index and the number of hosts.
        `epochs=None` never ends. With `drop_remainder`, every host gets as many batches as any
        other, and all are full. `transform(example, generator)` is applied before batching.
        """
        host, hosts = check_shard(shard)
        layout = Layout(
            hosts,
            self._pipeline.batch_size or 1,
            Remainder.DROP if drop_remainder else Remainder.KEEP,
            epochs=None if epochs is None else whole_number("epochs", epochs, 0),
        )
        stream = self._stream(shuffle_seed, block_shuffle, transform, is_shared=hosts > 1)
        return ExampleIterator(stream, layout, host)

    def _stream(self, seed: Any, block_shuffle: Any, transform: Any, *, is_shared: bool) -> Stream:
        """Settle the order of a new pass. If it `is_shared`, all hosts must come to the same."""
        return Stream.of(self._pipeline, seed, block_shuffle, transform)


class ShuffledSplit(IterableSplit):
    """The base of `Mixture` and `Windows`: it has a seed, and each `for` loop is the next epoch."""

    def __init__(self, pipeline: Pipeline, seed: int | None) -> None:
        super().__init__(pipeline)
        self._seed, self._loops = seed, 0

    def __repr__(self) -> str:
        pipeline = self._pipeline
        return f"{type(self).__name__}({pipeline.name}, batch_size={pipeline.batch_size})"

    def __len__(self) -> int:
        size = sum(draws for _, draws in self._pipeline.parts())
        return -(-size // (self._pipeline.batch_size or 1))

    def __iter__(self) -> ExampleIterator:
        self._loops += 1
        return self.iterator().as_loop(self._loops - 1)

    def _stream(self, seed: Any, block_shuffle: Any, transform: Any, *, is_shared: bool) -> Stream:
        seed = self._seed if seed is None else seed
        return Stream.of(self._pipeline, seed, block_shuffle, transform)


def check_shard(shard: Any) -> tuple[int, int]:
    """Check the `shard` argument, and give this host's index and the number of hosts."""
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise UsageError(f"shard is a pair (index, count), not {brief(shard)}.")
    host = whole_number("The shard's index", shard[0], 0)
    return host, whole_number(f"With the index {host}, the shard count", shard[1], host + 1)
