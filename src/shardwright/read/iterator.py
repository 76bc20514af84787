"""Iterating over a split: shuffled, shared among hosts, and resumed from a saved position."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from shardwright.errors import UsageError, brief
from shardwright.read.config import whole_number
from shardwright.read.pipeline import Pipeline
from shardwright.read.records import order
from shardwright.read.records.pieces import cut
from shardwright.read.records.reader import Run

STATE_VERSION = 1


@dataclass(frozen=True)
class IterationOptions:
    """The checked arguments of `IterableSplit.iterator`."""

    seed: int | None
    host: int
    hosts: int
    epochs: int | None
    drop_remainder: bool


class ExampleIterator(Iterator[Any]):
    """An iterator whose position can be saved and restored.

    `file_seed`, when given, shuffles the shards in each epoch.
    """

    def __init__(
        self, pipeline: Pipeline, options: IterationOptions, file_seed: str | None = None
    ) -> None:
        self._pipeline, self._options, self._file_seed = pipeline, options, file_seed
        self._step = pipeline.batch_size or 1
        share, spare = divmod(len(pipeline.records), options.hosts)
        spare *= not options.drop_remainder
        self._start = options.host * share + min(options.host, spare)
        self._share = share + (options.host < spare)
        self._size = self._share - self._share % self._step * options.drop_remainder
        if not self._size and options.epochs is None:
            raise UsageError(
                f"Host {options.host} of {options.hosts} would repeat nothing: the split "
                f"has {len(pipeline.records):,} examples. Use fewer hosts or a smaller batch."
            )
        self._epoch = self._position = 0
        self._elements: Iterator[Any] | None = None

    def __next__(self) -> Any:
        if self._position >= self._size:
            self._epoch, self._position, self._elements = self._epoch + 1, 0, None
        epochs = self._options.epochs
        if not self._size or (epochs is not None and self._epoch >= epochs):
            raise StopIteration
        # `_elements` is unset meanwhile, so that after an error the next call reopens it here.
        elements, self._elements = self._elements or self._pipeline.elements(self.runs()), None
        element = next(elements)
        self._elements = elements
        self._position = min(self._position + self._step, self._size)
        return element

    def get_state(self) -> dict[str, Any]:
        """Give the current position, as a small dict that JSON can hold."""
        return {
            "format_version": STATE_VERSION,
            "order": self._fingerprint(),
            "arguments": self._arguments(),
            "file_seed": self._file_seed,
            "epoch": self._epoch,
            "position": self._position,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Resume from the state of an iterator that had the same arguments."""
        if not isinstance(state, Mapping) or state.get("format_version") != STATE_VERSION:
            raise UsageError(f"{brief(state)} is not a state that this release's get_state gives.")
        saved = state.get("arguments", {})  # States of 0.1.0 have only the fingerprint.
        differences = [
            f"{name} was {saved[name]} and is now {value}"
            for name, value in self._arguments().items()
            if saved.get(name, value) != value
        ]
        if differences or state.get("order") != self._fingerprint():
            cause = "; ".join(differences) or "the shards or the way they are read differ"
            raise UsageError(
                f"The state was saved for another order of examples: {cause}. Use the same "
                "dataset, split, batch_size, shuffling, shard and drop_remainder as then."
            )
        epoch, position = (whole_number(name, state.get(name), 0) for name in ("epoch", "position"))
        self._epoch, self._position, self._elements = epoch, position, None
        self._file_seed = state.get("file_seed")

    def runs(self) -> Iterator[Run]:
        """Yield the serialized records of the rest of this epoch."""
        seed = f"{self._options.seed} {self._epoch}"
        return (run._replace(seed=seed) for run in self._unseeded_runs())

    def _unseeded_runs(self) -> Iterator[Run]:
        pipeline, records, config = self._pipeline, self._pipeline.records, self._pipeline.config
        if self._options.seed is not None:
            first, stop = self._start + self._position, self._start + self._size
            key = f"{self._options.seed} {self._epoch}"
            return records.at_positions(order.shuffled(len(records), key, first, stop), 64)
        pieces = cut(records.pieces, self._start, self._start + self._share)
        if self._file_seed is not None:
            epoch = self._epoch * config.shuffle_reshuffle_each_iteration
            pieces = [pieces[i] for i in order.shuffled(len(pieces), f"{self._file_seed} {epoch}")]
        cycle, block = config.interleave_cycle_length, config.interleave_block_length
        return records.interleaved(pieces, cycle, block, self._position, pipeline.chunk_size)

    def _arguments(self) -> dict[str, str]:
        """Give what this iterator was made from, as text that any checkpoint format keeps."""
        options = self._options
        return {
            **self._pipeline.name._asdict(),
            "batch_size": str(self._pipeline.batch_size),
            "shuffle_files": str(self._file_seed is not None),
            "shuffle_seed": str(options.seed),
            "shard": str((options.host, options.hosts)),
            "drop_remainder": str(options.drop_remainder),
        }

    def _fingerprint(self) -> str:
        """Hash the order, without the data dir, so that a state fits any copy."""
        pipeline, options = self._pipeline, self._options
        parts = [
            [(p.shard.location.split("/")[-2:], p.start, p.stop) for p in pipeline.records.pieces],
            [options.seed, self._start, self._share, self._size, self._step],
            [pipeline.config.interleave_cycle_length, pipeline.config.interleave_block_length],
            self._file_seed is not None,
        ]
        return hashlib.sha256(json.dumps(parts, default=int).encode()).hexdigest()[:32]


class IterableSplit:
    """The base of `Examples` and `DataSource`: a split that can be iterated many times."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def iterator(
        self,
        *,
        shuffle_seed: int | None = None,
        shard: tuple[int, int] = (0, 1),
        epochs: int | None = 1,
        drop_remainder: bool = False,
    ) -> ExampleIterator:
        """Make an iterator with `get_state` and `set_state`.

        `shuffle_seed` shuffles all examples, anew in each epoch. `shard` is this host's index and
        the number of hosts. `epochs=None` never ends. With `drop_remainder`, every host gets as
        many batches as any other, and all are full.
        """
        if not isinstance(shard, tuple | list) or len(shard) != 2:
            raise UsageError(f"shard is a pair (index, count), not {brief(shard)}.")
        host = whole_number("The shard's index", shard[0], 0)
        options = IterationOptions(
            None if shuffle_seed is None else whole_number("shuffle_seed", shuffle_seed),
            host,
            whole_number(f"With the index {host}, the shard count", shard[1], host + 1),
            None if epochs is None else whole_number("epochs", epochs, 0),
            bool(drop_remainder),
        )
        return ExampleIterator(self._pipeline, options, self._next_file_seed())

    def _next_file_seed(self) -> str | None:
        return None
