"""The files under quality/ that a build leaves: profile, histograms and notes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

from shardwright.formats import documents
from shardwright.formats.arrow_columns import Buffers, arrow_array, arrow_type, buffers_of

FORMAT_VERSION = 1
ROWS_PER_GROUP = 1 << 15
#: Every profile has these, then one column for each measure of each feature.
OWN_COLUMNS = {
    "key": "string",
    "record_bytes": "int64",
    "content_hash": "uint64",
    "record_hash": "uint64",
}
#: Ends the reason for skipping a file that was probably not meant to be left out.
MAY_BE_AN_EXAMPLE = ", though it may be an example"
#: The feature of a note that one example carries for the whole dataset.
OF_THE_METADATA = "(metadata)"
#: Up to ROWS_PER_GROUP rows, by column.
Group = list[Buffers]


class Note(NamedTuple):
    """What happened to one example or input, and why."""

    #: "repaired", "set_aside", "skipped", "flagged", "outside" or "dropped".
    kind: str
    key: str
    feature: str
    reason: str


def pack(measures: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> Group:
    """Turn rows into a group of columns, without loading Arrow."""
    kinds = (*OWN_COLUMNS.values(), *measures.values())
    return [buffers_of(*pair) for pair in zip(zip(*rows, strict=True), kinds, strict=True)]


def write_profile(file: BinaryIO, measures: Mapping[str, str], groups: Iterable[Group]) -> None:
    """Write a profile as Parquet, with one row for each example, in stored order."""
    import pyarrow as pa

    kinds = {**OWN_COLUMNS, **measures}
    fields = [(name, arrow_type(kind)) for name, kind in kinds.items()]
    schema = pa.schema(fields, metadata={"format_version": str(FORMAT_VERSION)})
    with open_writer(file, schema) as writer:
        for group in groups:
            arrays = [arrow_array(*pair) for pair in zip(group, schema.types, strict=True)]
            writer.write_batch(pa.RecordBatch.from_arrays(arrays, schema=schema))


def open_writer(file: BinaryIO, schema: Any) -> Any:
    """Make the Parquet writer of a profile with this Arrow schema."""
    import pyarrow.parquet as pq

    measures = (field for field in schema if field.name not in OWN_COLUMNS)
    repeating = [field.name for field in measures if field.type != arrow_type("float64")]
    return pq.ParquetWriter(file, schema, use_dictionary=repeating)


def dump_histograms(sparse: dict[str, list[list[int]]]) -> bytes:
    """Write the bytes of a histograms file."""
    return json.dumps({"format_version": FORMAT_VERSION, "features": sparse}).encode()


def parse_histograms(data: bytes, where: str) -> dict[str, list[list[int]]]:
    """Read each feature's buckets and counts from a histograms file."""
    with documents.parsing(data, where, newest_format=FORMAT_VERSION) as document:
        return dict(document["features"])


def dump_note(note: Note) -> bytes:
    """Write one line of a notes file."""
    return json.dumps({"format_version": FORMAT_VERSION, **note._asdict()}).encode() + b"\n"


def parse_note(line: bytes, where: str) -> Note:
    """Read one line of a notes file."""
    with documents.parsing(line, where, newest_format=FORMAT_VERSION) as document:
        return Note(*(document[name] for name in Note._fields))
