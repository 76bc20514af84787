"""Read an episode's rows from a Parquet file, and turn its columns into arrays.

Arrow's own conversions to and from Python are avoided: they import pandas, at 55 MB a process.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from shardwright.errors import SetAside
from shardwright.layouts.lerobot.files import Located
from shardwright.stores.span_file import open_span

_EPISODE = "episode_index"


def read_rows(file: Located, episode: int | None) -> Any:
    """Read one episode's rows in order. With no number, the file holds only that episode."""
    with _opened(file) as parquet:
        if episode is None:
            table = parquet.read(use_threads=False)
        else:
            groups = (_row_group(file, group) for group in _groups_with(parquet, episode))
            parts = [part for group in groups for part in _runs_of(group, episode)]
            table = pa.concat_tables(parts) if parts else None
    if not table:
        raise SetAside(f"{file.name} has no row of it")
    return table.sort_by("frame_index") if "frame_index" in table.column_names else table


def as_array(column: Any) -> NDArray[Any] | None:
    """Give a column of numbers, or of equally long lists of them, as one array. Else None."""
    values, shape = column.combine_chunks(), [len(column)]
    values = getattr(values, "storage", values)
    while hasattr(values.type, "value_type") and not pa.types.is_dictionary(values.type):
        lengths = pc.list_value_length(values).unique().to_pylist()
        if len(lengths) != 1 or not lengths[0]:
            return None
        values, shape = values.flatten(), [*shape, lengths[0]]
    is_whole = pa.types.is_integer(values.type) or pa.types.is_boolean(values.type)
    if not (pa.types.is_floating(values.type) or (is_whole and not values.null_count)):
        return None
    if values.null_count:
        return np.array(values.to_pylist(), f"f{values.type.byte_width}").reshape(shape)
    if pa.types.is_boolean(values.type):
        return np.from_dlpack(values.cast(pa.uint8())).astype(bool).reshape(shape)
    return np.from_dlpack(values).reshape(shape)


def as_texts(column: Any) -> list[str]:
    """Give a column of text as it is, and any other as JSON."""
    return [
        "" if cell is None else cell if isinstance(cell, str) else json.dumps(cell, default=str)
        for cell in column.to_pylist()
    ]


def holds_pictures(column: Any) -> bool:
    """Tell whether a column is Hugging Face's form of a picture: its bytes and its path."""
    return bool(pa.types.is_struct(column.type)) and column.type.get_field_index("bytes") >= 0


def as_pictures(column: Any) -> list[bytes | None]:
    """Give the bytes of each picture, or None where the row has only a path."""
    return [cell and cell["bytes"] for cell in column.to_pylist()]


@contextmanager
def _opened(file: Located) -> Iterator[Any]:
    try:
        with open_span(file.span) as opened:
            yield pq.ParquetFile(opened)
    except (pa.ArrowException, KeyError, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # Arrow gives none for damaged data.
            raise
        raise SetAside(f"{file.name} is no whole Parquet file of steps ({error})") from None


def _groups_with(parquet: Any, episode: int) -> Iterator[int]:
    paths = [parquet.schema.column(at).path for at in range(len(parquet.schema))]
    position = {path: at for at, path in enumerate(paths)}[_EPISODE]
    for group in range(parquet.num_row_groups):
        bounds = parquet.metadata.row_group(group).column(position).statistics
        if not (bounds and bounds.has_min_max) or bounds.min <= episode <= bounds.max:
            yield group


def _runs_of(table: Any, episode: int) -> Iterator[Any]:
    if (numbers := as_array(table[_EPISODE])) is not None:
        edges = np.flatnonzero(np.diff(numbers.ravel() == episode, prepend=False, append=False))
        yield from (table[start:stop] for start, stop in edges.reshape(-1, 2).tolist())


@lru_cache(maxsize=1)  # A converted file has one row group for all its episodes.
def _row_group(file: Located, group: int) -> Any:
    with _opened(file) as parquet:
        return parquet.read_row_group(group, use_threads=False)
