"""Parts of shards, which a cluster's workers read for the findings."""

from collections.abc import Iterator
from typing import NamedTuple

from shardwright.formats import damage
from shardwright.formats.shards import read_records
from shardwright.read.records.pieces import Piece, pieces_of
from shardwright.read.records.reader import Records
from shardwright.stores import store_for
from shardwright.versions.version import Version


class Part(NamedTuple):
    """Neighbouring records of one shard."""

    piece: Piece
    #: The position of the first in its split.
    first: int

    def records(self) -> Iterator[bytes]:
        """Stream the records. Raises DamagedError unless they are all there and sound."""
        shard, start, stop = self.piece
        if stop - start < shard.length:
            yield from Records([self.piece]).open(shard).records(start, stop)
            return
        count = 0
        with store_for(shard.location).open(shard.location) as file:  # It needs no index.
            for count, record in enumerate(
                read_records(shard.file_format, file, shard.location), 1
            ):
                if count > stop:
                    break
                yield record
        if count != stop:
            raise damage.miscounted(
                shard.location, f"more than {stop}" if count > stop else count, stop
            )


def parts_of(version: Version, split: str, most: int) -> Iterator[Part]:
    """Cut a split into parts of up to `most` records."""
    first = 0
    for shard, start, stop in pieces_of(version.folder, version.info, split):
        for at in range(start, stop, most):
            yield Part(Piece(shard, at, min(at + most, stop)), first + at - start)
        first += stop - start
