"""What is known about a dataset, under the names that `tfds.core.DatasetInfo` gives it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from shardwright.errors import UsageError
from shardwright.features.base import Feature
from shardwright.formats import documents, splits
from shardwright.formats.channel_stats import ChannelStats, read_channel_stats
from shardwright.formats.dataset_info import StoredInfo
from shardwright.formats.documents import Json
from shardwright.formats.vector_stats import VectorStats, read_vector_stats
from shardwright.read.records.pieces import pieces_of
from shardwright.read.split_arguments import as_spec
from shardwright.sizes import format_size
from shardwright.stores import read_if_exists


@dataclass(frozen=True)
class SplitInfo:
    """The size and files of a split or slice, as in `tfds.core.SplitInfo`."""

    name: str
    num_examples: int
    num_shards: int
    #: For a slice, its share of the split's bytes.
    num_bytes: int
    #: How many examples are read from each shard.
    shard_lengths: list[int] = field(repr=False)
    filenames: list[str] = field(repr=False)
    #: A tensorflow-metadata DatasetFeatureStatistics message as JSON; None for a slice.
    statistics: Json | None = field(default=None, repr=False)

    @property
    def channel_stats(self) -> dict[str, ChannelStats]:
        """By picture feature, each channel's `mean` and `std`. Empty until the gate has decoded."""
        return read_channel_stats(self.statistics)

    @property
    def vector_stats(self) -> dict[str, VectorStats]:
        """By vector feature, the statistics of each dimension. Empty until it is validated."""
        return read_vector_stats(self.statistics)


class Splits(Mapping[str, SplitInfo]):
    """The mapping `info.splits`. It lists the stored splits, and looks up any split string."""

    def __init__(self, stored: StoredInfo, folder: str) -> None:
        self._stored, self._folder = stored, folder

    def __getitem__(self, given: Any) -> SplitInfo:
        stored, spec = self._stored, as_spec(given)
        if isinstance(spec, str) and (whole := stored.splits.get(spec)):
            sizes = (whole.num_examples, whole.num_shards, whole.num_bytes)
            lengths = list(whole.shard_lengths)
            return SplitInfo(spec, *sizes, lengths, stored.shard_names(spec), whole.statistics)
        try:
            parts = splits.resolve(spec, {n: s.shard_lengths for n, s in stored.splits.items()})
        except UsageError as error:
            raise _NoSplitError(str(error)) from None
        wholes = [(len(part), stored.splits[part.split]) for part in parts if len(part)]
        size = sum(count * whole.num_bytes // whole.num_examples for count, whole in wholes)
        pieces = pieces_of(self._folder, stored, spec)
        lengths = [piece.size for piece in pieces]
        files = [piece.shard.location.removeprefix(f"{self._folder}/") for piece in pieces]
        return SplitInfo(str(spec), sum(lengths), len(pieces), size, lengths, files)

    def __contains__(self, name: object) -> bool:
        return name in self._stored.splits

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored.splits)

    def __len__(self) -> int:
        return len(self._stored.splits)

    def __repr__(self) -> str:
        return repr(dict(self))

    @property
    def total_num_examples(self) -> int:
        return sum(split.num_examples for split in self._stored.splits.values())


class _NoSplitError(UsageError, KeyError):
    __str__ = UsageError.__str__


class DatasetInfo:
    """The metadata that `load(with_info=True)` and `dataset_info` return."""

    def __init__(self, stored: StoredInfo, features: Feature, folder: str) -> None:
        self.name = stored.name
        self.config_name = stored.config_name
        self.config_description = stored.config_description
        self.version = stored.version
        self.full_name = stored.reference.path
        self.description = stored.description
        self.homepage = stored.homepage
        self.citation = stored.citation
        self.license = stored.license
        self.features: Any = features
        self.supervised_keys = stored.supervised_keys
        self.disable_shuffling = stored.disable_shuffling
        self.file_format = stored.file_format
        self.download_size = stored.download_size
        self.dataset_size = sum(split.num_bytes for split in stored.splits.values())
        self.splits = Splits(stored, folder)
        #: The version's folder.
        self.data_dir = folder
        self._stored = stored

    @cached_property
    def metadata(self) -> Json | None:
        """What a TFDS builder kept in metadata.json, if anything."""
        location = f"{self.data_dir}/metadata.json"
        if (data := read_if_exists(location)) is None:
            return None
        with documents.parsing(data, location) as document:
            return document

    @cached_property
    def as_json(self) -> str:
        """The text of dataset_info.json."""
        return self._stored.dump().decode()

    def __repr__(self) -> str:
        shown = ("full_name", "data_dir", "file_format", "features", "supervised_keys", "splits")
        lines = [f"    {name}={getattr(self, name)!r},\n" for name in shown]
        return (
            f"DatasetInfo(\n{''.join(lines)}    dataset_size={format_size(self.dataset_size)},\n)"
        )
