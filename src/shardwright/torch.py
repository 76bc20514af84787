"""A DataLoader for PyTorch that shares the examples among ranks, and resumes on other hardware."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from shardwright.errors import NotInstalledError, UsageError, brief
from shardwright.read import state as states
from shardwright.read.config import whole_number
from shardwright.read.iterator import IterableSplit, check_shard
from shardwright.read.pipeline import Transform
from shardwright.read.sampling.position import Position, ReadProgress
from shardwright.read.sampling.shares import Layout, Remainder, Share

try:
    import torch
    from torch.utils.data import IterableDataset, get_worker_info
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise NotInstalledError(
        "shardwright.torch needs PyTorch, which is not installed. Run `pip install torch`, or "
        "choose the build for your hardware at https://pytorch.org/get-started/"
    ) from None

from shardwright.read.torch_batches import Batches, BatchTask

__all__ = ["DataLoader"]

_MOST_WORKERS = 1024
#: Arguments of PyTorch's DataLoader that would upset the order, and what to do instead.
_REFUSED = {
    "shuffle": "Give shuffle_seed, the same on all ranks.",
    "seed": "Give shuffle_seed, the same on all ranks.",
    "sampler": "Leave it out: the examples are shared among the ranks already.",
    "batch_sampler": "Give batch_size.",
    "in_order": "Leave it out: a position needs the batches in order.",
}


class DataLoader(IterableDataset):  # type: ignore[misc]
    """Batches of tensors from what `load`, `data_source` or `mix` gives. Each loop is one epoch.

    All ranks get equally many batches, and no example comes twice. `shard` is this rank and the
    number of ranks; by default they are found. `transform(example, generator)` runs in the workers.
    Other `options`, such as `pin_memory`, go to `torch.utils.data.DataLoader`.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        *,
        shuffle_seed: int | None = None,
        transform: Transform | None = None,
        num_workers: int = 0,
        drop_last: bool = False,
        shard: tuple[int, int] | None = None,
        block_shuffle: bool | None = None,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(dataset, IterableSplit):
            raise UsageError(
                f"The DataLoader cannot read {brief(dataset)}. Give it the NumPy examples of one "
                "split, as from shardwright.load(name, split='train'), or a mixture."
            )
        for name in _REFUSED.keys() & options.keys():
            # PyTorch's own defaults change nothing.
            if (value := options.pop(name)) is not None and value is not (name == "in_order"):
                raise UsageError(f"This DataLoader takes no `{name}`. {_REFUSED[name]}")
        stream = dataset._stream(shuffle_seed, block_shuffle, transform, is_shared=True)
        size = (stream.pipeline.batch_size or 1) if batch_size is None else batch_size
        self.dataset, self.batch_size = dataset, whole_number("batch_size", size, 1)
        self.num_workers = whole_number("num_workers", num_workers, 0)
        self._remainder = Remainder.DROP if drop_last else Remainder.SPREAD
        self._finds_shard = shard is None
        self._known_shard = (0, 1) if shard is None else check_shard(shard)
        self._options = options
        pipeline = replace(stream.pipeline, batch_size=self.batch_size, collate=collate_fn)
        self._stream = replace(stream, pipeline=pipeline)
        self._description = states.describe(self._stream)
        self._loader: Any = self._new_loader()
        self._position, self._epoch = Position(), 0
        self._is_under_way = False
        # For the workers of another loader, each of which has a copy of this one. They keep their
        # next epoch in shared memory, because the copies end with each loop.
        self._next_epochs = torch.zeros(_MOST_WORKERS, dtype=torch.int64).share_memory_()
        self._worker_steps = self._restored_worker_steps = 0

    @property
    def epoch(self) -> int:
        """The epoch that is under way, or else the one that the next loop reads."""
        return self._epoch

    def __len__(self) -> int:
        """Count this rank's batches in a whole epoch."""
        return Share(self._layout(), self._stream.size, self._shard()[0]).batches

    def __iter__(self) -> Iterator[Any]:
        worker = get_worker_info()
        return self._epoch_in_worker(worker.id, worker.num_workers) if worker else self._one_epoch()

    def __getstate__(self) -> dict[str, Any]:
        self._shard()  # A spawned process cannot ask torch.distributed.
        return {**vars(self), "_loader": None}

    def set_epoch(self, epoch: int) -> None:
        """Choose the next loop's epoch. A position just restored in that epoch is kept."""
        epoch = whole_number("epoch", epoch, 0)
        if epoch != self._epoch or self._is_under_way:
            self._move(Position(epoch), epoch)
        self._next_epochs[:] = epoch

    def state_dict(self) -> dict[str, Any]:
        """Give the whole job's position after the batches that this rank's loop has received."""
        own = {"loader_epoch": self._epoch, "worker_steps": self._worker_steps}
        return {**self._description, **states.dump(self._position), **own}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resume from any rank's state. Ranks, workers and batch size may have changed since."""
        layout, rank, worker = self._layout(), self._shard()[0], get_worker_info()
        stream, position = states.restore(state, self._stream, layout, rank)
        worker_steps = whole_number("worker_steps", state.get("worker_steps", 0), 0)
        if worker_steps and not (worker and [s.layout for s in position.stages[-1:]] == [layout]):
            raise UsageError(
                "The state comes from the workers of a StatefulDataLoader, and so needs the same "
                "ranks, workers, batch_size and drop_last. For states that fit any, give "
                "num_workers to Shardwright's DataLoader instead."
            )
        if (description := states.describe(stream)) != self._description:
            self._stream, self._description, self._loader = stream, description, None
        epoch = ReadProgress(stream.size, position, self._layout()).cursor(rank).epoch
        epoch = min(whole_number("loader_epoch", state.get("loader_epoch", epoch), 0), epoch)
        self._move(position, epoch)
        self._worker_steps = self._restored_worker_steps = worker_steps
        self._next_epochs[worker.id if worker else slice(None)] = epoch

    def _move(self, position: Position, epoch: int) -> None:
        self._position, self._epoch, self._is_under_way = position, epoch, False

    def _shard(self) -> tuple[int, int]:
        """Find the rank anew each time, since the process group may start after this loader."""
        if self._finds_shard and not get_worker_info():
            self._known_shard = _find_shard()
        return self._known_shard

    def _layout(self) -> Layout:
        worker = get_worker_info()
        workers = worker.num_workers if worker else max(self.num_workers, 1)
        lanes = workers if self._stream.blocks else 1
        return Layout(self._shard()[1], self.batch_size, self._remainder, lanes)

    def _new_loader(self) -> Any:
        batches = Batches(self._stream)
        return torch.utils.data.DataLoader(
            batches,
            batch_size=None,
            sampler=batches.tasks,
            num_workers=self.num_workers,
            collate_fn=_unchanged,
            **self._options,
        )

    def _begin(self, stride: int) -> tuple[ReadProgress, range, BatchTask]:
        """Give the progress, the numbers of this epoch's remaining batches, and a task for them."""
        layout, rank = self._layout(), self._shard()[0]
        progress = ReadProgress(self._stream.size, self._position, layout)
        self._position, (epoch, batch) = progress.position, progress.cursor(rank)
        stop = progress.share(epoch, rank).batches if epoch == self._epoch else batch
        return progress, range(batch, stop), BatchTask(self._position, rank, epoch, batch, stride)

    def _one_epoch(self) -> Iterator[Any]:
        if self._is_under_way:  # As in PyTorch, a loop that was left early is not taken up again.
            self.set_epoch(self._epoch + 1)
        progress, numbers, task = self._begin(max(self.num_workers, 1))
        self._is_under_way = True
        if self._loader is None:
            self._loader = self._new_loader()
        self._loader.sampler.plan(task, numbers)
        position = self._position
        for batch in self._loader if numbers else ():
            self._position = position = position.after(1)
            yield batch
            if self._position is not position:
                raise UsageError(
                    "The DataLoader's position was changed inside a loop over it, by another loop, "
                    "load_state_dict or set_epoch. Start a new loop after that."
                )
        following = self._epoch + 1
        self._move(position if progress.has_begun(following) else Position(following), following)

    def _epoch_in_worker(self, worker: int, workers: int) -> Iterator[Any]:
        if self.num_workers:
            raise UsageError("Give num_workers to this DataLoader or the one around it, not both.")
        if (epoch := int(self._next_epochs[worker])) != self._epoch:
            self._move(Position(epoch), epoch)
        self._next_epochs[worker] = epoch + 1
        self._worker_steps, self._restored_worker_steps = self._restored_worker_steps, 0
        _, numbers, task = self._begin(workers)
        own = numbers[worker::workers][self._worker_steps :]
        return self._counted(Batches(self._stream), task, own)

    def _counted(self, batches: Batches, task: BatchTask, numbers: range) -> Iterator[Any]:
        for number in numbers:
            batch = batches[task._replace(batch=number)]
            self._worker_steps += 1
            yield batch


def _find_shard() -> tuple[int, int]:
    distributed = torch.distributed
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    rank, size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    if size in ("", "1"):
        return 0, 1
    if not (rank.isdecimal() and size.isdecimal() and int(rank) < int(size)):
        raise UsageError(
            f"WORLD_SIZE={size!r} and RANK={rank!r} do not tell which rank this is. Call "
            "torch.distributed.init_process_group first, or give shard=(rank, world_size)."
        )
    return int(rank), int(size)


def _unchanged(batch: Any) -> Any:
    return batch
