"""Parquet files."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shardwright.errors import SourceError
from shardwright.features.ragged import Ragged
from shardwright.layouts.table import huggingface, limits
from shardwright.layouts.table.blocks import Block, ReadBlock, Table, column_names
from shardwright.layouts.table.files import TableFile

_MOST_ROWS = 32_768
_MOST_BYTES = 16 << 20
_MOST_CELLS = 1 << 20


class Parquet(Table):
    """A table in Parquet. Dates, times and decimals become text."""

    row_word = "row"

    def _stamp(self) -> str:
        return f"{self.file.span.length} {self.file.revision}"

    def blocks(self) -> Iterator[tuple[ReadBlock, Block]]:
        with _opened(self.file) as file:
            self._note_types(file.schema_arrow)
            self.declared = huggingface.declared_types(file.schema_arrow.metadata)
            if _int96_columns(file):  # What release 0.1.0 built from these may be wrong.
                self.stamp += " int96"
            first = 1
            for group in range(file.num_row_groups):
                about = file.metadata.row_group(group)
                fitting = about.num_rows * _MOST_BYTES // max(about.total_byte_size, 1)
                size = max(1, min(_MOST_ROWS, fitting, _MOST_CELLS // max(about.num_columns, 1)))
                for index, batches in enumerate(_batches(self.file, file, group, size)):
                    read = partial(_read, self.file, group, size, index, first)
                    yield read, _block(*batches, first, self.location)
                    first += batches[0].num_rows

    def _note_types(self, schema: Any) -> None:
        names = column_names(schema.names, self.location)
        for name, kind in zip(names, schema.types, strict=True):
            while hasattr(kind, "value_type"):
                kind = kind.value_type
            if pa.types.is_integer(kind):
                self.dtypes[name] = str(kind)
            elif pa.types.is_floating(kind):
                self.dtypes[name] = f"float{kind.bit_width}"
            elif _becomes_text(kind) and name not in self.ignored:
                self.notes.append(f"{name} ({kind}) is stored as text")


@contextmanager
def _opened(table: TableFile, int96_unit: str = "us") -> Iterator[Any]:
    with table.open() as source:
        try:
            yield pq.ParquetFile(
                source,
                buffer_size=1 << 20,
                pre_buffer=False,
                coerce_int96_timestamp_unit=int96_unit,
            )
        except (pa.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
            raise SourceError(f"{table.location} cannot be read as Parquet: {error}") from None


def _int96_columns(file: Any) -> list[str]:
    leaves = map(file.schema.column, range(len(file.schema)))
    return [c.name for c in leaves if c.physical_type == "INT96" and c.path == c.name]


def _batches(table: TableFile, file: Any, group: int, size: int) -> Iterator[tuple[Any, Any]]:
    """Give a row group's batches, each with its INT96 timestamps again in nanoseconds, or None.

    Spark's INT96 holds more than any one unit does: nanoseconds reach only from 1677 to 2262.
    """
    wide = _int96_columns(file)
    with ExitStack() as stack:
        exact = None
        if wide:
            again = stack.enter_context(_opened(table, "ns"))
            exact = again.iter_batches(size, [group], wide, use_threads=False)
        for batch in file.iter_batches(size, [group], use_threads=False):
            yield batch, exact and next(exact)


def _read(table: TableFile, group: int, size: int, index: int, first: int) -> Block:
    with _opened(table) as file:
        for batches in islice(_batches(table, file, group, size), index, None):
            return _block(*batches, first, table.location)
    raise SourceError(f"{table.location} changed during the build. Run again.")


def _becomes_text(kind: Any) -> bool:
    return bool(pa.types.is_temporal(kind) or pa.types.is_decimal(kind))


def _block(batch: Any, exact: Any, first: int, path: str) -> Block:
    columns: dict[str, Any] = {}
    written = batch.schema.names
    for name, heading, cells in zip(column_names(written, path), written, batch, strict=True):
        if arrays := _number_lists(cells):
            columns[name] = arrays
            continue
        if cells.nbytes > limits.LONGEST_ROW and cells.type in (pa.string(), pa.large_string()):
            lengths = pc.binary_length(cells).to_pylist()
            if (longest := max(filter(None, lengths), default=0)) > limits.LONGEST_ROW:
                raise limits.too_long(f"{path}, row {first + lengths.index(longest)},")
        columns[name] = (cells.cast("string") if _becomes_text(cells.type) else cells).to_pylist()
        if exact is not None and heading in exact.schema.names:
            finer = exact[heading].cast("string").to_pylist()
            columns[name] = list(map(_finest, columns[name], finer))
        if pa.types.is_nested(cells.type) and limits.is_too_deep(columns[name]):
            raise limits.too_deep(f"{path}: the column {name}")
    return Block(range(first, first + batch.num_rows), columns)


def _number_lists(cells: Any) -> Ragged | None:
    """Hold a column as one array, if it is of lists of numbers with none missing."""
    if type(cells) not in (pa.ListArray, pa.LargeListArray, pa.FixedSizeListArray):
        return None
    numbers = cells.flatten()
    is_numbers = pa.types.is_integer(numbers.type) or pa.types.is_floating(numbers.type)
    if not is_numbers or cells.null_count or numbers.null_count or not len(numbers):
        return None
    # `to_numpy` would import pandas.
    return Ragged(np.from_dlpack(numbers), np.from_dlpack(cells.value_lengths()))


def _finest(coarse: str | None, fine: str) -> str | None:
    """Give a time with its nanoseconds, unless counting them overflowed."""
    return fine if coarse and fine.startswith(coarse.removesuffix("Z")) else coarse
