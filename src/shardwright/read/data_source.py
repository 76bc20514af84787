"""`data_source`: examples by position, as Grain and PyTorch want them."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, SupportsIndex

from shardwright.errors import UsageError, brief
from shardwright.read.config import ReadConfig
from shardwright.read.decoding.columns import ColumnDecoder
from shardwright.read.info import DatasetInfo
from shardwright.read.iterator import ExampleIterator, IterableSplit
from shardwright.read.pipeline import Pipeline, SplitName
from shardwright.read.records.cache import BlockCache
from shardwright.read.records.pieces import Piece
from shardwright.read.records.pin import BuildPin
from shardwright.read.records.reader import Records
from shardwright.read.selection import SKIP, select
from shardwright.read.splits import describe, for_each_split
from shardwright.versions.version import Version

_METHODS = ("deserialize_and_decode", "deserialize_no_decode", "raw_bytes")
_STORED_ORDER = ReadConfig(interleave_cycle_length=1, interleave_block_length=1 << 62)


class DataSource(IterableSplit):
    """A split in its stored order. Threads may share it, and it pickles into other processes."""

    def __init__(self, pipeline: Pipeline, info: DatasetInfo) -> None:
        super().__init__(pipeline)
        self.dataset_info = info

    def __repr__(self) -> str:
        """Name no path or address, since Grain compares this on restoring a checkpoint."""
        return f"DataSource({self._pipeline.name})"

    def __len__(self) -> int:
        return len(self._pipeline.records)

    def __getitem__(self, index: SupportsIndex) -> Any:
        run = self._pipeline.records.at(self._position(index))
        return next(self._pipeline.examples(self._pipeline.columns([run])))

    def __getitems__(self, indexes: Iterable[SupportsIndex]) -> list[Any]:
        """Read a batch for PyTorch's DataLoader, in parallel from a bucket."""
        positions = [self._position(index) for index in indexes]
        runs = list(self._pipeline.records.at_positions(positions, len(positions)))
        return list(self._pipeline.examples(self._pipeline.columns(runs))) if runs else []

    def __iter__(self) -> ExampleIterator:
        return self.iterator()

    def _position(self, index: SupportsIndex) -> int:
        position, size = operator.index(index), len(self)
        if not -size <= position < size:
            raise IndexError(f"{self!r} has {size:,} examples, and none at {position:,}.")
        return position % size


class SourceArguments(NamedTuple):
    """How a data source decodes its records."""

    is_raw: bool
    decoders: Any
    features: Sequence[str] | None

    @classmethod
    def of(cls, method: Any, decoders: Any, features: Sequence[str] | None) -> "SourceArguments":
        """Check the arguments of `data_source`, before anything is built."""
        method = getattr(method, "value", method)
        if method not in _METHODS:
            raise UsageError(
                f"deserialize_method is one of {', '.join(_METHODS)}, not {brief(method)}."
            )
        if method == "deserialize_and_decode":
            return cls(False, decoders, features)
        if decoders is not None or (method == "raw_bytes" and features is not None):
            raise UsageError(f"With {method}, nothing is decoded. Leave out decoders and features.")
        return cls(method == "raw_bytes", SKIP, features)


def open_data_source(
    version: Version,
    file_format: str | None,
    split: Any,
    arguments: SourceArguments,
    cache: BlockCache | None,
    tried_bucket: bool = False,
) -> Any:
    """Open a DataSource for each split that is asked for."""
    stored, info = describe(version, file_format)
    selection = select(info.features, arguments.features, arguments.decoders)
    decoder = None if arguments.is_raw else ColumnDecoder(selection)

    def source(
        pieces: list[Piece], pin: BuildPin | None, record_bytes: int, name: SplitName
    ) -> DataSource:
        records = Records(pieces, cache, pin)
        pipeline = Pipeline(name, records, decoder, record_bytes, _STORED_ORDER, None, tried_bucket)
        return DataSource(pipeline, info)

    return for_each_split(version, stored, split, source)
