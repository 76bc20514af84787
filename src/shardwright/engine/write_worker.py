"""Writing one shard in a worker."""

import pickle
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import astuple, dataclass
from operator import attrgetter
from typing import Any, BinaryIO

import numpy as np

from shardwright.engine import checkpoints, gather
from shardwright.engine.chunks import ROW, LostWorkError, Rows
from shardwright.engine.split_config import SplitConfig
from shardwright.features.encoder import Encoder
from shardwright.formats import names, offsets, profile
from shardwright.formats.sharding import RECORD_FRAMING
from shardwright.formats.shards import ShardWriter, shard_writer
from shardwright.stores import store_for
from shardwright.stores.hashing import FileRecord, HashingWriter, hash_file
from shardwright.stores.read_ahead import ReadAhead
from shardwright.stores.span import keeping_files_open

_OBJECT_OVERHEAD = 400
# They last from shard to shard, since what one found uncached the next will too.
_spills_ahead, _spans_ahead = ReadAhead(), ReadAhead()


@dataclass(frozen=True)
class Shard:
    work: SplitConfig
    #: Of the chunks and the number of shards, which together decide every shard's content.
    identity: str
    index: int
    count: int
    examples: int

    @property
    def name(self) -> str:
        work = self.work
        return names.shard_name(work.name, work.split, work.file_format, self.index, self.count)

    def location(self, kind: str) -> str:
        """Of its plan (the sorted rows), its part of the profile, or its checkpoint."""
        return f"{self.work.folder}/shards/{self.identity}-{self.index}.{kind}"

    def finished_files(self) -> dict[str, FileRecord] | None:
        found = checkpoints.load(self.location("done"))
        if found is None or list(astuple(hash_file(self.location("profile")))) != found[0]["rows"]:
            return None
        return {name: FileRecord(*record) for name, record in found[0]["files"].items()}

    def profile_groups(self) -> Iterator[profile.Group]:
        location = self.location("profile")
        with store_for(location).open(location) as file:
            for _ in range(0, self.examples, profile.ROWS_PER_GROUP):
                yield pickle.load(file)


def chunk_list_location(work: SplitConfig) -> str:
    return f"{work.folder}/shards/chunks.txt"


def write_shard(shard: Shard) -> tuple[Shard, dict[str, FileRecord]]:
    work = shard.work
    store = store_for(work.folder)
    chunk_ids = store.read(chunk_list_location(work)).decode().split()
    with ExitStack() as stack:
        stack.enter_context(keeping_files_open())
        plan = stack.enter_context(store.open(shard.location("plan")))
        rows_out = HashingWriter(
            stack.enter_context(store.writer(shard.location("profile"), durable=False))
        )
        outputs: dict[str, HashingWriter] = {}

        def output(name: str) -> HashingWriter:
            outputs[name] = HashingWriter(
                stack.enter_context(store.writer(f"{work.staged}/{name}"))
            )
            return outputs[name]

        starts = None
        if work.file_format == "tfrecord":
            starts = output(names.offsets_name(work.name, work.split, shard.index, shard.count))
            starts.write(offsets.MAGIC + bytes(offsets.ENTRY_SIZE))
        writer = shard_writer(work.file_format, output(shard.name))
        measures, position = Encoder(work.features).columns, 0
        for rows in _plan_groups(plan, shard):
            profile_rows: list[Any] = []
            blocks = _blocks(rows["length"], work.buffer_bytes)
            runs = [gather.runs_of(work.folder, chunk_ids, rows[block]) for block in blocks]
            for wanted in _spills_ahead.through(runs, attrgetter("spans")):
                profile_rows += _copy(work, chunk_ids, wanted, writer)
            rows_out.write(pickle.dumps(profile.pack(measures, profile_rows), 5))
            if starts:
                ends = position + np.cumsum(rows["size"].astype(np.int64) + RECORD_FRAMING)
                starts.write(ends.astype(offsets.DTYPE).tobytes())
                position = int(ends[-1])
        writer.close()
    files = {name: hashing.record() for name, hashing in outputs.items()}
    facts = {"files": {n: astuple(r) for n, r in files.items()}, "rows": astuple(rows_out.record())}
    made = [shard.location("profile"), *(f"{work.staged}/{name}" for name in files)]
    checkpoints.save(shard.location("done"), facts, files=made)
    return shard, files


def _plan_groups(plan: BinaryIO, shard: Shard) -> Iterator[Rows]:
    for start in range(0, shard.examples, profile.ROWS_PER_GROUP):
        size = min(profile.ROWS_PER_GROUP, shard.examples - start) * ROW.itemsize
        data = plan.read(size)
        if len(data) != size:
            raise LostWorkError(f"{shard.location('plan')} is cut short. Check the disk.")
        yield np.frombuffer(data, ROW)


def _blocks(sizes: Rows, buffer_bytes: int) -> Iterator[slice]:
    filled = np.cumsum(sizes.astype(np.int64) + _OBJECT_OVERHEAD) // buffer_bytes
    cuts = (np.flatnonzero(np.diff(filled)) + 1).tolist()
    return map(slice, [0, *cuts], [*cuts, len(sizes)])


def _copy(
    work: SplitConfig, chunk_ids: list[str], runs: gather.Runs, writer: ShardWriter
) -> list[Any]:
    """Writes the rows' records, and gives their profile rows."""
    rows = runs.rows
    records, crcs, facts = gather.read_entries(work.folder, chunk_ids, runs)
    if all(records):
        writer.write_many(records, crcs)
        return facts
    blocks = [range(len(rows))[block] for block in _blocks(rows["size"], work.buffer_bytes)]

    def recipes(places: range) -> Iterator[Any]:
        return (facts[at][1] for at in places if not records[at])

    for places in _spans_ahead.through(blocks, lambda block: gather.spans_of(recipes(block))):
        gather.fetch_remote_spans(recipes(places))
        for at in places:
            if record := records[at]:
                writer.write((record,), len(record))
            else:
                facts[at], recipe = facts[at]
                writer.write(gather.follow_recipe(recipe, facts[at]), facts[at][1])
    return facts
