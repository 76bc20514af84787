"""The worker's side of a write: copying the records of one shard into place."""

import marshal
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import astuple, dataclass
from operator import attrgetter
from typing import Any, BinaryIO

import numpy as np

from shardwright.engine import checkpoints, gather, plain
from shardwright.engine.chunks import ROW, LostWorkError, Rows
from shardwright.engine.packed_rows import RowPacker
from shardwright.engine.split_config import SplitConfig
from shardwright.features.encoder import Encoder
from shardwright.formats import names, offsets, profile
from shardwright.formats.arrow_columns import Buffers
from shardwright.formats.sharding import RECORD_FRAMING
from shardwright.formats.shards import ShardWriter, shard_writer
from shardwright.stores import store_for
from shardwright.stores.hashing import FileRecord, HashingWriter, hash_file
from shardwright.stores.read_ahead import ReadAhead
from shardwright.stores.span import keeping_files_open

_OBJECT_OVERHEAD = 400
_CELLS_PER_GROUP = 1 << 19
# Shared by a worker's shards: if one finds its input outside the page cache, so will the next.
_spills_ahead, _spans_ahead = ReadAhead(), ReadAhead()


@dataclass(frozen=True)
class ShardPlan:
    """One shard to write, and where its work files are."""

    config: SplitConfig
    #: A hash of the chunks and the number of shards, which decide every shard's content.
    identity: str
    index: int
    count: int
    examples: int

    @property
    def name(self) -> str:
        config = self.config
        return names.shard_name(
            config.name, config.split, config.file_format, self.index, self.count
        )

    def location(self, kind: str) -> str:
        """Locate a work file: "plan" (sorted rows), "profile" or "done" (checkpoint)."""
        return f"{self.config.folder}/shards/{self.identity}-{self.index}.{kind}"

    def finished_files(self) -> dict[str, FileRecord] | None:
        """Give the shard's files if an earlier run wrote them and they are intact."""
        found = checkpoints.load(self.location("done"))
        if found is None or list(astuple(hash_file(self.location("profile")))) != found[0]["rows"]:
            return None
        return {name: FileRecord(*record) for name, record in found[0]["files"].items()}

    def rows_per_group(self) -> int:
        """Give how many profile rows are held at once: fewer when they are wide."""
        width = len(Encoder(self.config.features).columns)
        return max(1, min(profile.ROWS_PER_GROUP, _CELLS_PER_GROUP // max(width, 1)))

    def profile_groups(self) -> Iterator[profile.Group]:
        """Read back the shard's part of the split's profile."""
        location = self.location("profile")
        with store_for(location).open(location) as file:
            for _ in range(0, self.examples, self.rows_per_group()):
                yield list(map(_from_plain, marshal.load(file)))


def chunk_list_location(config: SplitConfig) -> str:
    """Locate the list of chunk ids that the `chunk` field of a row indexes."""
    return f"{config.folder}/shards/chunks.txt"


def write_shard(
    shard: ShardPlan, copies: str | None = None
) -> tuple[ShardPlan, dict[str, FileRecord]]:
    """Write a shard, its offset index and its profile rows, then save its checkpoint.

    `copies` is a folder to read the spills from, in place of the work folder.
    """
    config = shard.config
    spills = copies or config.folder
    store = store_for(config.folder)
    chunk_ids = store.read(chunk_list_location(config)).decode().split()
    with ExitStack() as stack:
        stack.enter_context(keeping_files_open())
        plan = stack.enter_context(store.open(shard.location("plan")))
        profile_file = store.writer(shard.location("profile"), durable=False)
        profile_writer = HashingWriter(stack.enter_context(profile_file))
        outputs: dict[str, HashingWriter] = {}

        def output(name: str) -> HashingWriter:
            file = stack.enter_context(store.writer(f"{config.staged}/{name}"))
            outputs[name] = HashingWriter(file)
            return outputs[name]

        starts = None
        if config.file_format == "tfrecord":
            starts = output(names.offsets_name(config.name, config.split, shard.index, shard.count))
            starts.write(offsets.MAGIC + bytes(offsets.ENTRY_SIZE))
        writer = shard_writer(config.file_format, output(shard.name))
        packer, position = RowPacker(Encoder(config.features).columns), 0
        for rows in plan_groups(plan, shard):
            profile_rows: list[Any] = []
            blocks = _blocks(rows["length"], config.buffer_bytes)
            reads = [gather.plan_reads(spills, chunk_ids, rows[block]) for block in blocks]
            for block_reads in _spills_ahead.through(reads, attrgetter("spans")):
                profile_rows += _write_records(config, chunk_ids, block_reads, writer)
            group = packer.group(profile_rows)
            profile_writer.write(plain.dumps(list(map(_to_plain, group))))
            if starts:
                ends = position + np.cumsum(rows["size"].astype(np.int64) + RECORD_FRAMING)
                starts.write(ends.astype(offsets.DTYPE).tobytes())
                position = int(ends[-1])
        writer.close()
    files = {name: hashing.record() for name, hashing in outputs.items()}
    header = {
        "files": {n: astuple(r) for n, r in files.items()},
        "rows": astuple(profile_writer.record()),
    }
    made = [shard.location("profile"), *(f"{config.staged}/{name}" for name in files)]
    checkpoints.save(shard.location("done"), header, files=made)
    return shard, files


def _to_plain(column: Buffers) -> tuple[Any, ...]:
    data = [None if each is None else bytes(each) for each in column.data]
    return column.length, data, column.elements and _to_plain(column.elements)


def _from_plain(column: tuple[Any, ...]) -> Buffers:
    length, data, elements = column
    return Buffers(length, data, elements and _from_plain(elements))


def plan_groups(plan: BinaryIO, shard: ShardPlan) -> Iterator[Rows]:
    """Read a shard's sorted index rows, a group at a time."""
    most = shard.rows_per_group()
    for start in range(0, shard.examples, most):
        size = min(most, shard.examples - start) * ROW.itemsize
        data = plan.read(size)
        if len(data) != size:
            raise LostWorkError(f"{shard.location('plan')} is cut short. Check the disk.")
        yield np.frombuffer(data, ROW)


def _blocks(sizes: Rows, buffer_bytes: int) -> Iterator[slice]:
    """Cut consecutive rows into blocks that each about fill the buffer."""
    filled = np.cumsum(sizes.astype(np.int64) + _OBJECT_OVERHEAD) // buffer_bytes
    cuts = (np.flatnonzero(np.diff(filled)) + 1).tolist()
    return map(slice, [0, *cuts], [*cuts, len(sizes)])


def _write_records(
    config: SplitConfig, chunk_ids: list[str], reads: gather.SpillReads, writer: ShardWriter
) -> list[Any]:
    """Write the rows' records, and give their profile rows."""
    rows = reads.rows
    records, crcs, metadata = gather.read_entries(config.folder, chunk_ids, reads)
    if all(records):
        writer.write_many(records, crcs)
        return metadata
    blocks = [range(len(rows))[block] for block in _blocks(rows["size"], config.buffer_bytes)]

    def recipes(block: range) -> Iterator[Any]:
        return (metadata[at][1] for at in block if not records[at])

    for block in _spans_ahead.through(blocks, lambda block: gather.spans_of(recipes(block))):
        gather.fetch_remote_spans(recipes(block))
        for at in block:
            if record := records[at]:
                writer.write((record,), len(record))
            else:
                metadata[at], recipe = metadata[at]
                writer.write(gather.follow_recipe(recipe, metadata[at]), metadata[at][1])
    return metadata
