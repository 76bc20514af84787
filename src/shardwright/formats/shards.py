"""One way to write and read a shard, whatever its file format."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import BinaryIO, Protocol

from shardwright import installed
from shardwright.errors import UsageError
from shardwright.formats import tfrecord
from shardwright.formats.names import FILE_FORMATS
from shardwright.formats.tfrecord import Sink


class ShardWriter(Protocol):
    """Writes records to a sink in one file format."""

    def write(self, parts: Iterable[bytes], size: int) -> None:
        """Add the record whose `size` bytes are the parts, joined. All parts are consumed."""

    def write_many(self, records: Sequence[bytes], crcs: Sequence[int]) -> None:
        """Add whole records, whose CRC32Cs are known."""

    def close(self) -> None:
        """Pass what is left to the sink, which stays open."""


class IndexedReader(Protocol):
    """Reads a shard whose format has its own index. It is not thread-safe."""

    def __len__(self) -> int: ...

    def records(self, start: int, stop: int) -> Iterator[bytes]:
        """Yield the records numbered from `start` up to `stop`."""

    def close(self) -> None:
        """Release the reader. The file stays open."""


def check_available(file_format: str) -> None:
    """Refuse a file format that is unknown, or whose library is not installed."""
    if file_format not in FILE_FORMATS:
        raise UsageError(
            f"{file_format!r} is not a file format. Choose one of {', '.join(FILE_FORMATS)}."
        )
    if file_format != "tfrecord":
        installed.require_extra(file_format.replace("_", "-"), f"The {file_format} format")


def shard_writer(file_format: str, sink: Sink) -> ShardWriter:
    """Make the writer for a file format."""
    check_available(file_format)
    if file_format == "array_record":
        from shardwright.formats.array_record import ArrayRecordWriter

        return ArrayRecordWriter(sink)
    if file_format == "parquet":
        from shardwright.formats.parquet import ParquetWriter

        return ParquetWriter(sink)
    return tfrecord.TFRecordWriter(sink)


def indexed_reader(file_format: str, file: BinaryIO, where: str) -> IndexedReader:
    """Make the reader for an ArrayRecord or Parquet shard. The caller closes the file."""
    check_available(file_format)
    if file_format == "array_record":
        from shardwright.formats.array_record import ArrayRecordReader

        return ArrayRecordReader(file, where)
    from shardwright.formats.parquet import ParquetReader

    return ParquetReader(file, where)


def read_records(file_format: str, file: BinaryIO, where: str) -> Iterator[bytes]:
    """Yield every record of a shard, in order, checking each."""
    if file_format == "tfrecord":
        yield from tfrecord.read(file, where)
        return
    with closing(indexed_reader(file_format, file, where)) as reader:
        yield from reader.records(0, len(reader))
