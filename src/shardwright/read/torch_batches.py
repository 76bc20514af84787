"""The side of `shardwright.torch` that runs in workers. Importing this loads PyTorch."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from shardwright.read.sampling.position import Cursor, Position, ReadProgress
from shardwright.read.stream import Stream


class BatchTask(NamedTuple):
    """A batch to make. It holds all that a worker needs, so workers may outlive an epoch."""

    position: Position
    rank: int
    epoch: int
    batch: int
    #: The worker's next task is this many batches on.
    stride: int


class Tasks:
    """The sampler of PyTorch's DataLoader, which hands tasks to its workers in turn."""

    def plan(self, task: BatchTask, numbers: range) -> None:
        """Set the batches of the next loop."""
        self._task, self._numbers = task, numbers

    def __iter__(self) -> Iterator[BatchTask]:
        task = self._task
        return (task._replace(batch=number) for number in self._numbers)


class Batches:
    """Makes the batch for any task, and reads ahead for the task that should follow it."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self.tasks = stream, Tasks()
        self._expected: BatchTask | None = None
        self._elements: Iterator[Any] = iter(())

    def __getitem__(self, task: BatchTask) -> Any:
        expected, self._expected = self._expected, None
        if task != expected:
            self._elements = self._open(task)
        batch = next(self._elements)
        self._expected = task._replace(batch=task.batch + task.stride)
        return batch

    def _open(self, task: BatchTask) -> Iterator[Any]:
        stream, pipeline = self._stream, self._stream.pipeline
        config = pipeline.config
        if torch.utils.data.get_worker_info() and config.num_parallel_calls_for_decode is None:
            # The workers fill the cores already.
            config = replace(config, num_parallel_calls_for_decode=0)
            stream = replace(stream, pipeline=replace(pipeline, config=config))
        progress = ReadProgress(stream.size, task.position, task.position.stages[-1].layout)
        if not progress.share(task.epoch, task.rank).length(task.batch):
            return iter([self._empty()])
        elements = stream.elements(progress, task.rank, Cursor(task.epoch, task.batch), task.stride)
        return elements if pipeline.collate else (_mapped(_tensor, batch) for batch in elements)

    def _empty(self) -> Any:
        """Make a batch of no examples, for when fewer are left than there are ranks."""
        pipeline = self._stream.pipeline
        if pipeline.collate:
            return pipeline.collate([])
        (batch,) = pipeline.elements([pipeline.items.at(0)], [1])
        return _mapped(lambda column: _tensor(column[:0]), batch)


def _mapped(function: Callable[[Any], Any], batch: Any) -> Any:
    """Apply a function to each column of a batch. A list is a column, with an item an example."""
    if isinstance(batch, dict):
        return {name: _mapped(function, inner) for name, inner in batch.items()}
    if isinstance(batch, tuple):
        items = [_mapped(function, inner) for inner in batch]
        return type(batch)(*items) if hasattr(batch, "_fields") else tuple(items)
    return function(batch)


def _tensor(column: Any) -> Any:
    if not isinstance(column, np.ndarray):
        return column
    if column.dtype.kind not in "biufc":
        return column.tolist()
    return torch.from_numpy(np.require(column, requirements=["C", "W"]))
