"""Mapping a split string to ranges of records in shards."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shardwright.errors import StorageError
from shardwright.formats import names, splits
from shardwright.formats.dataset_info import StoredInfo


class Shard(NamedTuple):
    """A stored shard file."""

    location: str
    length: int
    file_format: str
    #: Where its offset index would be. TFDS writes none.
    index_location: str
    split: str

    @property
    def name(self) -> str:
        """Its dataset, split and number, in words that no file format or folder changes."""
        return self.index_location.rpartition("/")[2]


class Piece(NamedTuple):
    """Records `start` to `stop` of a shard."""

    shard: Shard
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start


def pieces_of(folder: str, info: StoredInfo, spec: str | splits.EvenSplit) -> list[Piece]:
    """Find the pieces of shards that a split string covers, in order."""
    lengths = {name: split.shard_lengths for name, split in info.splits.items()}
    pieces: list[Piece] = []
    for part in splits.resolve(spec, lengths):
        if not lengths[part.split]:
            raise StorageError(
                f"{folder}/{names.DATASET_INFO} states no shard lengths for {part.split!r}, as "
                "before TFDS 2. Build the dataset again."
            )
        pieces += cut(list(_whole_shards(folder, info, part.split)), part.start, part.stop)
    return pieces


def cut(pieces: Sequence[Piece], start: int, stop: int) -> list[Piece]:
    """Select records `start` to `stop`, counting through all the pieces."""
    kept, before = [], 0
    for piece in pieces:
        low, high = max(start - before, 0), min(stop - before, piece.size)
        if low < high:
            kept.append(Piece(piece.shard, piece.start + low, piece.start + high))
        before += piece.size
    return kept


def _whole_shards(folder: str, info: StoredInfo, split: str) -> Iterator[Piece]:
    lengths = info.splits[split].shard_lengths
    for number, (name, length) in enumerate(zip(info.shard_names(split), lengths, strict=True)):
        index = names.offsets_name(info.name, split, number, len(lengths))
        shard = Shard(f"{folder}/{name}", length, info.file_format, f"{folder}/{index}", split)
        yield Piece(shard, 0, length)
