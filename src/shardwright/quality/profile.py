"""The reader of the files that a build leaves under quality/: profile, histograms and notes."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from shardwright.errors import DamagedError, StorageError
from shardwright.features.base import Feature, Slot
from shardwright.features.class_label import ClassLabel
from shardwright.features.stored import read_features
from shardwright.formats import names, profile
from shardwright.stores import is_remote, store_for
from shardwright.stores.cluster import cluster_for
from shardwright.versions.manifest import Manifest
from shardwright.versions.version import Version

#: How many examples are named for each kind of fault. All are counted.
MAX_NAMED = 50

_ROWS_PER_BATCH = 1 << 17
_BYTES_PER_BATCH = 32 << 20


@dataclass(frozen=True)
class Profile:
    """What was measured of each example of a version. A row is a position in its split."""

    version: Version
    manifest: Manifest
    #: The folder that holds quality/: the version's, unless that must not be written to.
    folder: str

    @cached_property
    def features(self) -> Feature:
        """The features. Unlike `Version`, it raises NotFoundError, which counts as damage."""
        return read_features(self.version.folder)

    @cached_property
    def slots(self) -> list[Slot]:
        return list(self.features.slots())

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """What was computed from the records, for the next finding that needs it."""
        return {}

    @property
    def labels(self) -> dict[str, ClassLabel]:
        """The class label features, by path."""
        return {slot.path: slot.leaf for slot in self.slots if isinstance(slot.leaf, ClassLabel)}

    @property
    def sizes(self) -> dict[str, int]:
        return self.version.sizes

    @property
    def largest_split(self) -> str:
        return max(self.sizes, key=self.sizes.__getitem__)

    def schema(self) -> Any:
        """Read the Arrow schema, which all splits share."""
        with self._open(self.largest_split) as file:
            return file.schema_arrow

    def batches(self, split: str, columns: Sequence[str]) -> Iterator[tuple[int, Any]]:
        """Read columns as Arrow tables of bounded size, each with the number of its first row."""
        with self._open(split) as file:
            if absent := set(columns) - set(file.schema_arrow.names):
                raise pa.ArrowInvalid(f"it has no column {min(absent)}")
            first = 0
            for groups in _batched_row_groups(file.metadata):
                table = file.read_row_groups(groups, list(columns), use_threads=False)
                yield first, table.select(list(columns))
                first += table.num_rows

    def keys(self, split: str, rows: Iterable[int]) -> dict[int, str]:
        """Look up the keys of these rows, reading only the row groups that hold one."""
        wanted, found, first = sorted(set(rows)), {}, 0
        if not wanted:
            return {}
        with self._open(split) as file:
            for group in range(file.num_row_groups):
                end = first + file.metadata.row_group(group).num_rows
                if here := [row for row in wanted if first <= row < end]:
                    keys = file.read_row_group(group, ["key"], use_threads=False)["key"]
                    found.update({row: keys[row - first].as_py() for row in here})
                first = end
        return found

    def first_keys(self, split: str, rows: Sequence[int]) -> list[str]:
        """Give the keys of the first MAX_NAMED of these rows."""
        return list(self.keys(split, rows[:MAX_NAMED]).values())

    def histograms(self, split: str) -> dict[str, list[list[int]]]:
        """Read the histogram of the values of each array feature."""
        location = f"{self.folder}/{names.histograms_name(split)}"
        return profile.parse_histograms(store_for(location).read(location), location)

    def notes(self, split: str) -> Iterator[profile.Note]:
        """Stream the notes on what the build repaired, set aside, flagged or skipped."""
        location = f"{self.folder}/{names.notes_name(split)}"
        with store_for(location).open(location) as file:
            yield from (profile.parse_note(line, location) for line in file)

    @contextmanager
    def _stream(self, location: str) -> Iterator[BinaryIO]:
        """Open a file. One in a bucket is fetched once, since every finding reads it again."""
        if not (is_remote(location) and cluster_for(location)):
            with store_for(location).open(location) as file:
                yield file
            return
        if (key := ("copy", location)) not in self.memo:
            copy = tempfile.NamedTemporaryFile(prefix="shardwright-")  # noqa: SIM115
            weakref.finalize(self, copy.close)
            with store_for(location).open(location) as file:
                shutil.copyfileobj(file, copy)
            copy.flush()
            self.memo[key] = copy.name
        with open(self.memo[key], "rb") as file:
            yield file

    @contextmanager
    def _open(self, split: str) -> Iterator[Any]:
        location = f"{self.folder}/{names.profile_name(split)}"
        with self._stream(location) as stream:
            try:
                file = pq.ParquetFile(stream, pre_buffer=False)
                stated = (file.schema_arrow.metadata or {}).get(b"format_version", b"0")
                if stated.isdigit() and int(stated) > profile.FORMAT_VERSION:
                    raise StorageError(f"{location} is of a newer format. Upgrade Shardwright.")
                if file.metadata.num_rows != self.sizes[split]:
                    raise pa.ArrowInvalid(f"it does not have {self.sizes[split]:,} rows")
                yield file
            except (pa.ArrowException, OSError, UnicodeError) as error:
                if getattr(error, "errno", None):  # The disk is at fault, not the file.
                    raise
                raise DamagedError(
                    f"{location} is damaged: {str(error)[:200].strip().rstrip('.')}. "
                    "Restore it, or delete the local build and build again."
                ) from None


def flatten(column: Any) -> tuple[Any, NDArray[np.int64]]:
    """Give the values in a column or in its lists, without nulls, and the row of each."""
    values = column.combine_chunks()
    rows = np.arange(len(values))
    while pa.types.is_list(values.type):
        rows = rows[pc.list_parent_indices(values).to_numpy()]
        values = values.flatten()
    if values.null_count:
        rows = rows[values.is_valid().to_numpy(zero_copy_only=False)]
    return values.drop_null(), rows


def _batched_row_groups(metadata: Any) -> Iterator[list[int]]:
    batch: list[int] = []
    rows = size = 0
    for index in range(metadata.num_row_groups):
        group = metadata.row_group(index)
        batch.append(index)
        rows, size = rows + group.num_rows, size + group.total_byte_size
        if rows >= _ROWS_PER_BATCH or size >= _BYTES_PER_BATCH:
            yield batch
            batch, rows, size = [], 0, 0
    if batch:
        yield batch
