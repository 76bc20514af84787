"""A finished version, and the files that its build left under quality/."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from shardwright.errors import DamagedError, StorageError
from shardwright.features.base import Feature, Slot
from shardwright.features.stored import read_features
from shardwright.formats import names, profile
from shardwright.formats.dataset_info import StoredInfo
from shardwright.formats.shards import read_records
from shardwright.stores import store_for
from shardwright.versions.manifest import Manifest
from shardwright.versions.version import read_info

#: The manifest setting of a dataset whose keys were lost, so that positions stand in for them.
POSITIONAL_KEYS = {"keys": "position"}

_ROWS_PER_BATCH = 1 << 17
_BYTES_PER_BATCH = 32 << 20


@dataclass(frozen=True)
class Version:
    folder: str
    info: StoredInfo
    features: Feature
    manifest: Manifest
    #: The folder that holds quality/. It is another one when `folder` must not be written to.
    profiles: str

    @classmethod
    def open(cls, folder: str, manifest: Manifest, profiles: str | None = None) -> "Version":
        return cls(folder, read_info(folder), read_features(folder), manifest, profiles or folder)

    @cached_property
    def slots(self) -> list[Slot]:
        return list(self.features.slots())

    @property
    def sizes(self) -> dict[str, int]:
        return {name: split.num_examples for name, split in self.info.splits.items()}

    @property
    def has_keys(self) -> bool:
        return not POSITIONAL_KEYS.items() <= self.manifest.settings.items()

    def schema(self, split: str) -> Any:
        with self._profile(split) as file:
            return file.schema_arrow

    def batches(self, split: str, columns: Sequence[str]) -> Iterator[tuple[int, Any]]:
        """Arrow tables of bounded size, each with the number of its first row."""
        with self._profile(split) as file:
            if absent := set(columns) - set(file.schema_arrow.names):
                raise pa.ArrowInvalid(f"it has no column {min(absent)}")
            first = 0
            for groups in _runs(file.metadata):
                table = file.read_row_groups(groups, list(columns), use_threads=False)
                yield first, table.select(list(columns))
                first += table.num_rows

    def keys(self, split: str, rows: Iterable[int]) -> dict[int, str]:
        wanted, found, first = sorted(set(rows)), {}, 0
        if not wanted:
            return {}
        with self._profile(split) as file:
            for group in range(file.num_row_groups):
                end = first + file.metadata.row_group(group).num_rows
                if here := [row for row in wanted if first <= row < end]:
                    keys = file.read_row_group(group, ["key"], use_threads=False)["key"]
                    found.update({row: keys[row - first].as_py() for row in here})
                first = end
        return found

    def histograms(self, split: str) -> dict[str, list[list[int]]]:
        location = f"{self.profiles}/{names.histograms_name(split)}"
        return profile.parse_histograms(store_for(location).read(location), location)

    def notes(self, split: str) -> Iterator[profile.Note]:
        location = f"{self.profiles}/{names.notes_name(split)}"
        with store_for(location).open(location) as file:
            yield from (profile.parse_note(line, location) for line in file)

    def records(self, shard: str) -> Iterator[bytes]:
        return shard_records(f"{self.folder}/{shard}", self.info.file_format)

    @contextmanager
    def _profile(self, split: str) -> Iterator[Any]:
        location = f"{self.profiles}/{names.profile_name(split)}"
        with store_for(location).open(location) as stream:
            try:
                file = pq.ParquetFile(stream, pre_buffer=False)
                stated = (file.schema_arrow.metadata or {}).get(b"format_version", b"0")
                if stated.isdigit() and int(stated) > profile.FORMAT_VERSION:
                    raise StorageError(f"{location} is of a newer format. Upgrade Shardwright.")
                if file.metadata.num_rows != self.sizes[split]:
                    raise pa.ArrowInvalid(f"it does not have {self.sizes[split]:,} rows")
                yield file
            except (pa.ArrowException, OSError, UnicodeError) as error:
                if getattr(error, "errno", None):
                    raise
                raise DamagedError(
                    f"{location} is damaged: {str(error)[:200].strip().rstrip('.')}. "
                    "Restore it, or build again with --overwrite."
                ) from None


def shard_records(location: str, file_format: str) -> Iterator[bytes]:
    with store_for(location).open(location) as file:
        yield from read_records(file_format, file, location)


def _runs(metadata: Any) -> Iterator[list[int]]:
    run: list[int] = []
    rows = size = 0
    for index in range(metadata.num_row_groups):
        group = metadata.row_group(index)
        run.append(index)
        rows, size = rows + group.num_rows, size + group.total_byte_size
        if rows >= _ROWS_PER_BATCH or size >= _BYTES_PER_BATCH:
            yield run
            run, rows, size = [], 0, 0
    if run:
        yield run
