"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from shardwright.errors import SourceError
from shardwright.layouts.options import Options
from shardwright.layouts.table.blocks import Block, ReadBlock, Table, column_names
from shardwright.stores import store_for

_MOST_ROWS = 32_768
_MOST_BYTES = 16 << 20


class Parquet(Table):
    """A table in Parquet. Dates, times and decimals become text."""

    row_word = "row"

    def __init__(self, location: str, options: Options) -> None:
        super().__init__(location, options)
        self.stamp = " ".join(map(str, store_for(location).stat(location) or ()))

    def blocks(self) -> Iterator[tuple[ReadBlock, Block]]:
        with _opened(self.location) as file:
            self._note_types(file.schema_arrow)
            first = 1
            for group in range(file.num_row_groups):
                about = file.metadata.row_group(group)
                fitting = about.num_rows * _MOST_BYTES // max(about.total_byte_size, 1)
                size = max(1, min(_MOST_ROWS, fitting))
                for index, batch in enumerate(file.iter_batches(size, [group], use_threads=False)):
                    read = partial(_read, self.location, group, size, index, first)
                    yield read, _block(batch, first, self.location)
                    first += batch.num_rows

    def _note_types(self, schema: Any) -> None:
        names = column_names(schema.names, self.location)
        for name, kind in zip(names, schema.types, strict=True):
            while hasattr(kind, "value_type"):
                kind = kind.value_type
            if pa.types.is_integer(kind):
                self.dtypes[name] = str(kind)
            elif pa.types.is_floating(kind):
                self.dtypes[name] = f"float{kind.bit_width}"
            elif _becomes_text(kind):
                self.notes.append(f"{name} ({kind}) is stored as text")


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    with store_for(path).open(path) as source:
        try:
            yield pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
        except (pa.ArrowException, OSError) as error:
            raise SourceError(f"{path} cannot be read as Parquet: {error}") from None


def _read(path: str, group: int, size: int, index: int, first: int) -> Block:
    with _opened(path) as file:
        for batch in islice(file.iter_batches(size, [group], use_threads=False), index, None):
            return _block(batch, first, path)
    raise SourceError(f"{path} changed during the build. Run again.")


def _becomes_text(kind: Any) -> bool:
    return bool(pa.types.is_temporal(kind) or pa.types.is_decimal(kind))


def _block(batch: Any, first: int, path: str) -> Block:
    columns = {
        name: (column.cast("string") if _becomes_text(column.type) else column).to_pylist()
        for name, column in zip(column_names(batch.schema.names, path), batch.columns, strict=True)
    }
    return Block(range(first, first + batch.num_rows), columns)
