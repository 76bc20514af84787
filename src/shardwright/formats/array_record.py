"""ArrayRecord shards, through Google's library.

The library takes only paths, so other files pass through a temporary one. That file has no name,
and so cannot outlive a killed process.
"""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, BinaryIO

from array_record.python import array_record_module as library

from shardwright.errors import StorageError
from shardwright.formats import damage
from shardwright.formats.tfrecord import Sink

# TFDS and Grain expect one record to a group, which is what makes random access cheap.
_WRITING = "group_size:1,uncompressed,max_parallelism:1"
# Without threads of its own, a reader survives a fork.
_READING = "readahead_buffer_size:0,max_parallelism:0"
_PIECE = 1 << 20


def _path(file: IO[bytes]) -> str:
    return f"/dev/fd/{file.fileno()}"


class ArrayRecordWriter:
    """A `ShardWriter` that fills a temporary file, and copies it to the sink when closed."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._writer = library.ArrayRecordWriter(_path(self._file), _WRITING)

    def write(self, parts: Iterable[bytes], size: int) -> None:
        self.write_many([b"".join(parts)], ())

    def write_many(self, records: Sequence[bytes], crcs: Sequence[int]) -> None:
        with _writing():
            for record in records:
                self._writer.write(record)

    def close(self) -> None:
        with self._file as file:
            with _writing():
                self._writer.close()
            file.seek(0)
            shutil.copyfileobj(file, self._sink, _PIECE)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise StorageError(
            f"An ArrayRecord shard could not be put together in {tempfile.gettempdir()}: {error}. "
            "Point TMPDIR at a folder with room for one shard per worker, and run again."
        ) from None


class ArrayRecordReader:
    """An `IndexedReader` of ArrayRecord. A file without a descriptor is copied first."""

    def __init__(self, file: BinaryIO, where: str) -> None:
        self._where = where
        with ExitStack() as stack:
            try:
                path = _path(file)
            except (OSError, AttributeError):
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(file, copy, _PIECE)
                copy.seek(0)
                path = _path(copy)
            try:
                self._reader = library.ArrayRecordReader(
                    path, _READING, file_reader_buffer_size=1 << 15
                )
                if not self._reader.ok():
                    self._reader.close()  # Raises with the reason.
                self._length = int(self._reader.num_records())
            except RuntimeError as error:
                raise damage.in_shard(where, error) from None

    def __len__(self) -> int:
        return self._length

    def records(self, start: int, stop: int) -> Iterator[bytes]:
        for number in range(start, stop):
            try:
                (record,) = self._reader.read([number])
            except (RuntimeError, ValueError, IndexError) as error:
                raise damage.in_record(self._where, number, error) from None
            yield record

    def close(self) -> None:
        if self._reader.ok():  # Otherwise closing raises the error that a read already did.
            self._reader.close()
