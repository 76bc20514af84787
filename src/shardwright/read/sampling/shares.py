"""Sharing what is left of an epoch among hosts, and cutting a host's share into batches."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from shardwright.read.sampling.ranges import Indexes


class Remainder(StrEnum):
    """What becomes of the examples that do not fill a batch on every host."""

    #: They make a short last batch. A host may then get one batch more than another.
    KEEP = "keep"
    DROP = "drop"
    #: They are read, and the last batches are sized so that all hosts get equally many.
    SPREAD = "spread"


class Layout(NamedTuple):
    """How a job reads."""

    hosts: int
    batch_size: int
    remainder: Remainder
    #: Parts of a host's share that give batches in turn, so that each worker fetches its own.
    lanes: int = 1
    #: The epoch before which the job stops.
    epochs: int | None = None


class Share:
    """One host's stretch of `total` unread examples."""

    def __init__(self, layout: Layout, total: int, host: int) -> None:
        self._step, self._lanes = layout.batch_size, layout.lanes
        least, spare = divmod(total, layout.hosts)
        if layout.remainder == Remainder.DROP:
            spare = 0
        self.start = host * least + min(host, spare)
        self._size = least + (host < spare)
        self.stop = self.start + self._size
        self.batches = -(-self._size // self._step)
        if layout.remainder == Remainder.DROP:
            self.batches = least // self._step
            self._size = self.batches * self._step
        elif layout.remainder == Remainder.SPREAD:
            # Batches of one cannot be split, so there a spare example joins the last batch.
            self.batches = min(-(-(least + bool(spare)) // self._step), max(least, 1))

    def offset(self, batch: int) -> int:
        """Count the examples before a batch, holding one back for each batch still to come."""
        if batch >= self.batches:
            return self._size
        return max(min(batch * self._step, self._size - (self.batches - batch)), 0)

    def length(self, batch: int) -> int:
        """Count the examples of a batch. Only the last two may differ from the batch size."""
        return self.offset(batch + 1) - self.offset(batch)

    def batch_at(self, offsets: Indexes) -> Indexes:
        """Find the batch of each of the share's examples."""
        last = self.batches - 1
        return np.where(offsets < self.offset(last), offsets // self._step, last)

    def taken(self, lane: int, done: int) -> int:
        """Count the examples that a lane gives to the host's first `done` batches."""
        own = range(lane, done, self._lanes)
        return len(own[:-2]) * self._step + sum(map(self.length, own[-2:]))

    def lanes(self) -> list[tuple[int, int]]:
        """Give each lane's start and stop. The last one also holds what is dropped."""
        starts = [self.start]
        for lane in range(self._lanes - 1):
            starts.append(starts[-1] + self.taken(lane, self.batches))
        return list(zip(starts, [*starts[1:], self.stop], strict=True))
