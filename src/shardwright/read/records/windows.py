"""The windows of a split's episodes, numbered in stored order."""

from collections.abc import Iterator, Sequence

import numpy as np

from shardwright.features.base import Slot
from shardwright.formats import damage
from shardwright.formats.tfrecord import HEADER_SIZE
from shardwright.read.records.episode import Episode, WindowShape
from shardwright.read.records.episode_index import Index
from shardwright.read.records.reader import Records, Run
from shardwright.read.records.tfrecords import TFRecordShard

#: A window's run counts as one record, and its bytes come from its `window`.
_ONE_RECORD = [b""]


class WindowRecords:
    """Reads windows by position, as `Records` reads records. It can be pickled."""

    def __init__(
        self, episodes: Records, index: Index, shape: WindowShape, slots: dict[Slot, bool]
    ) -> None:
        """`slots` has the leaves to read, and tells whether each is one of the steps'."""
        self._episodes, self._index, self.shape, self._slots = episodes, index, shape, slots
        #: The position of each episode's first window, and then the end.
        self.starts = np.append(0, np.cumsum(-(-index[:, 0] // shape.stride)))
        self.steps, self.stored_bytes = int(index[:, 0].sum()), int(np.diff(index[:, 1:]).sum())
        #: Only TFRecord lets a part of a record be read.
        self.is_seekable = episodes.pieces[0].shard.file_format == "tfrecord"

    def __len__(self) -> int:
        return int(self.starts[-1])

    def at(self, position: int) -> Run:
        """Read the window at a position."""
        return next(self.pick([position], may_hold=True))

    def pick(self, positions: Sequence[int], *, may_hold: bool) -> Iterator[Run]:
        """Read and check one episode, and give its windows at these positions.

        Their frames stay in the shard where they can, unless it is remote and they `may_hold`.
        """
        at = int(self.starts.searchsorted(positions[0], "right")) - 1
        shard, number, _ = self._episodes.piece(at, at + 1)
        length, *bounds = self._index[at].tolist()
        reader, place = self._episodes.reader(shard), None
        if isinstance(reader, TFRecordShard):
            (record,) = reader.span(number, number + 1, bounds)
            if not (may_hold and self._episodes.is_remote):
                place = reader.file, bounds[0] + HEADER_SIZE
        else:
            (record,) = reader.span(number, number + 1)
        first = int(self.starts[at])
        steps = [(position - first) * self.shape.stride for position in positions]

        def runs() -> Iterator[Run]:
            try:
                windows = Episode(length, self.shape, place).cut(record, self._slots, steps)
            except (ValueError, LookupError) as error:
                raise damage.in_record(shard.location, number, error) from None
            yield from (Run(shard, number, _ONE_RECORD, window=window) for window in windows)

        # The thread that takes the runs cuts them. Frames made by each fetching thread would leave
        # each with a heap of its own, which the others cannot use again.
        return runs()
