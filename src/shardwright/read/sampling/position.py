"""How far a whole job has got, and which examples that leaves."""

from collections.abc import Iterator
from typing import NamedTuple

from shardwright.read.sampling.orders import Order
from shardwright.read.sampling.ranges import Ranges
from shardwright.read.sampling.shares import Layout, Share


class Stage(NamedTuple):
    """A part of a job in one layout, in which every host took `steps` batches."""

    layout: Layout
    steps: int = 0


class Position(NamedTuple):
    """The stages that a job has run since the start of `epoch`. The last one is under way."""

    epoch: int = 0
    stages: tuple[Stage, ...] = ()

    def after(self, steps: int) -> "Position":
        """Move on by some batches."""
        *earlier, (layout, done) = self.stages
        return Position(self.epoch, (*earlier, Stage(layout, done + steps)))


class Cursor(NamedTuple):
    """A host's next batch. Hosts that get unequally many batches may be in different epochs."""

    epoch: int
    batch: int


class ReadProgress:
    """A position, played again so that a job in `layout` can go on from it."""

    def __init__(self, epoch_size: int, position: Position, layout: Layout) -> None:
        self._epoch_size, self.layout = epoch_size, layout
        self.first_unfinished = position.epoch
        #: The number of unread examples in each epoch that ended stages have begun.
        self._left: dict[int, int] = {}
        self._ended: list[tuple[Layout, list[Cursor]]] = []
        stages = [stage for stage in position.stages if stage.steps]
        for stage in stages[:-1]:
            self._end(stage)
        self._stage = Stage(layout)
        if stages and self._goes_on(stages[-1]):
            self._stage = Stage(layout, stages.pop().steps)
        elif stages:
            self._end(stages[-1])
        #: The same position, whose last stage is in `layout`.
        self.position = Position(position.epoch, (*stages, self._stage))

    def cursor(self, host: int, steps: int = 0) -> Cursor:
        """Find the batch with which a host goes on, after some more steps."""
        return self._cursor(Stage(self.layout, self._stage.steps + steps), host)

    def share(self, epoch: int, host: int) -> Share:
        """Give a host's share of `unread(epoch)`."""
        return self._share(self.layout, epoch, host)

    def has_begun(self, epoch: int) -> bool:
        """Tell whether an ended stage read part of this epoch."""
        return epoch in self._left

    def unread(self, epoch: int, order: Order) -> Ranges:
        """List the places of an epoch that the ended stages left."""
        places = Ranges([0], [self._epoch_size])
        for layout, cursors in self._ended:
            if max(cursors) > (epoch, 0):
                places = Ranges.join(_left_by(layout, cursors, places, epoch, order))
        return places

    def _goes_on(self, stage: Stage) -> bool:
        if stage.layout._replace(epochs=self.layout.epochs) != self.layout:
            return False
        # The number of epochs may change, unless it held back the host with the fewest batches.
        now, fastest = Stage(self.layout, stage.steps), self.layout.hosts - 1
        return self._cursor(stage, fastest) == self._cursor(now, fastest)

    def _share(self, layout: Layout, epoch: int, host: int) -> Share:
        return Share(layout, self._left.get(epoch, self._epoch_size), host)

    def _cursor(self, stage: Stage, host: int) -> Cursor:
        (layout, steps), epoch = stage, self.first_unfinished
        while steps >= (batches := self._share(layout, epoch, host).batches):
            if epoch not in self._left:  # From here on, all epochs are whole.
                passed, steps = divmod(steps, batches) if batches else (0, 0)
                epoch += passed
                break
            epoch, steps = epoch + 1, steps - batches
        is_over = layout.epochs is not None and epoch >= layout.epochs
        return Cursor(layout.epochs or 0, 0) if is_over else Cursor(epoch, steps)

    def _end(self, stage: Stage) -> None:
        layout = stage.layout
        cursors = [self._cursor(stage, host) for host in range(layout.hosts)]
        # A host beyond the number of examples never reads, and holds no epoch open.
        first = max(min(cursors[: self._epoch_size]).epoch, self.first_unfinished)
        left = {epoch: count for epoch, count in self._left.items() if epoch >= first}
        for epoch in range(first, max(cursors).epoch + bool(max(cursors).batch)):
            shares = (self._share(layout, epoch, host) for host in range(layout.hosts))
            read = sum(s.offset(_done(s, c, epoch)) for s, c in zip(shares, cursors, strict=True))
            left[epoch] = left.get(epoch, self._epoch_size) - read
        self.first_unfinished, self._left = first, left
        self._ended.append((layout, cursors))


def _done(share: Share, cursor: Cursor, epoch: int) -> int:
    """Count the batches of an epoch that a host has taken."""
    return share.batches if epoch < cursor.epoch else cursor.batch * (epoch == cursor.epoch)


def _left_by(
    layout: Layout, cursors: list[Cursor], places: Ranges, epoch: int, order: Order
) -> Iterator[Ranges]:
    for host, cursor in enumerate(cursors):
        share = Share(layout, len(places), host)
        done = _done(share, cursor, epoch)
        for lane, (start, stop) in enumerate(share.lanes()):
            yield order.unread(places.cut(start, stop), epoch, share.taken(lane, done))
    yield places.cut(share.stop)  # With Remainder.DROP, a few are in no share.
