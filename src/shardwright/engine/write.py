"""The parent's side of a write: from a split's chunks to its shards and quality files."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import chain
from typing import Any

from shardwright.engine import gather, order
from shardwright.engine.bucket_spill import groups_of, write_group
from shardwright.engine.chunks import Chunk, Rows, read_chunk
from shardwright.engine.executors import Executor, Task
from shardwright.engine.packed_rows import RowPacker
from shardwright.engine.split_config import SplitConfig, digest
from shardwright.engine.write_worker import ShardPlan, chunk_list_location, write_shard
from shardwright.errors import DefinitionError, SourceError, brief
from shardwright.features.encoder import Encoder
from shardwright.features.summary import Histograms
from shardwright.formats import names, profile, sharding
from shardwright.progress import Progress
from shardwright.stores import store_for
from shardwright.stores.hashing import FileRecord, hash_file
from shardwright.versions import read_back
from shardwright.versions.verify import verify_ahead

_log = logging.getLogger("shardwright")


@dataclass(frozen=True)
class WrittenSplit:
    """What was written for a split."""

    shard_lengths: list[int]
    num_bytes: int
    files: dict[str, FileRecord]
    notes: dict[str, int]
    #: The names of the units that were scanned.
    units: list[str]


def planned_lengths(config: SplitConfig, chunks: Sequence[Chunk]) -> list[int]:
    """Compute the number of examples in each shard."""
    examples = sum(chunk.examples for chunk in chunks)
    if not examples:
        raise _empty_split_error(config, chunks)
    num_bytes = sum(chunk.num_bytes for chunk in chunks)
    count = config.num_shards or sharding.shard_count(examples, num_bytes, config.largest_shard)
    return sharding.shard_lengths(examples, min(count, examples))


def _empty_split_error(config: SplitConfig, chunks: Sequence[Chunk]) -> Exception:
    for chunk in chunks:
        for _, key, _, reason in read_chunk(config, chunk)[0]["notes"]:
            return SourceError(
                f"The split {config.split!r} is empty: all its examples were left out, "
                f"{brief(key)} among them ({reason}). Check the sources."
            )
    return DefinitionError(
        f"The split {config.split!r} is empty. Check its sources, or drop it from the definition."
    )


def write_all(
    config: SplitConfig, chunks: Sequence[Chunk], executor: Executor, progress: Progress
) -> WrittenSplit:
    """Sort the chunks' examples, then write the unfinished shards and the quality files."""
    lengths = planned_lengths(config, chunks)
    identity = digest([(chunk.id, chunk.content) for chunk in chunks], len(lengths))
    shards = [ShardPlan(config, identity, i, len(lengths), size) for i, size in enumerate(lengths)]
    files: dict[str, FileRecord] = {}
    with progress(f"Writing {config.split}", sum(lengths), "examples") as advance:
        unfinished = []
        for shard in shards:
            if kept := shard.finished_files():
                files.update(kept)
                advance(shard.examples)
            else:
                unfinished.append(shard)
        if kept_count := len(shards) - len(unfinished):
            _log.info("%s: resumed; %d shards were already written.", config.split, kept_count)
        _write_plans(config, chunks, shards)
        loading = threading.Thread(target=_load_libraries, args=[read_back.current.get()])
        loading.start()
        if config.in_bucket:
            groups = groups_of(unfinished, chunks)
            tasks = (Task(f"the shards from {g[0].name}", partial(write_group, g)) for g in groups)
            written: Iterable[Any] = chain.from_iterable(executor.run(tasks, partial(advance, 0)))
        else:
            tasks = (Task(f"the shard {s.name}", partial(write_shard, s)) for s in unfinished)
            written = executor.run(tasks, partial(advance, 0))
        for shard, made in written:
            files.update(made)
            location = f"{config.staged}/{shard.name}"
            verify_ahead(location, made[shard.name], config.file_format, shard.examples)
            advance(shard.examples)
    loading.join()
    notes = _write_quality_files(config, chunks, shards, files)
    units = list(dict.fromkeys(chunk.unit for chunk in chunks))
    return WrittenSplit(lengths, sum(chunk.num_bytes for chunk in chunks), files, notes, units)


def _load_libraries(once: read_back.ReadBack | None) -> None:
    """Import what the profile and the gate need, while this process only waits for the shards."""
    import_module("pyarrow.parquet")
    if once:
        once.meanwhile()


def _write_plans(config: SplitConfig, chunks: Sequence[Chunk], shards: Sequence[ShardPlan]) -> None:
    """Write each shard's sorted index rows to a file for its worker."""
    store = store_for(config.folder)
    chunk_ids = [chunk.id for chunk in chunks]
    store.write(chunk_list_location(config), "\n".join(chunk_ids).encode(), durable=False)

    def key_of(row: Rows) -> str:
        reads = gather.plan_reads(config.folder, chunk_ids, row)
        [metadata] = gather.read_entries(config.folder, chunk_ids, reads).metadata
        profile_row = metadata if row["inline"][0] else metadata[0]
        return str(RowPacker(Encoder(config.features).columns).unpack(profile_row)[0])

    groups = order.cut(order.sorted_rows(config, chunks, key_of), (s.examples for s in shards))
    for shard, pieces in zip(shards, groups, strict=True):
        with store.writer(shard.location("plan"), durable=False) as file:
            for piece in pieces:
                file.write(piece.data)


def _write_quality_files(
    config: SplitConfig,
    chunks: Sequence[Chunk],
    shards: Sequence[ShardPlan],
    files: dict[str, FileRecord],
) -> dict[str, int]:
    """Write the notes, histograms and profile, and count the notes of each kind.

    These files and the chunks' assets are added to `files`.
    """
    store = store_for(config.staged)
    namers = (names.notes_name, names.histograms_name, names.profile_name)
    made = [name(config.split) for name in namers]
    notes_file, histograms_file, profile_file = (f"{config.staged}/{name}" for name in made)
    counts: Counter[str] = Counter()
    histograms = Histograms()
    with store.writer(notes_file) as file:
        for chunk in chunks:
            header, _ = read_chunk(config, chunk)
            histograms.merge(header["histograms"])
            files.update({name: FileRecord(*record) for name, record in header["assets"].items()})
            for note in map(profile.Note._make, header["notes"]):
                counts[note.kind] += 1
                file.write(profile.dump_note(note))
    store.write(histograms_file, profile.dump_histograms(histograms.sparse()))
    with store.writer(profile_file) as file:
        groups = (group for shard in shards for group in shard.profile_groups())
        profile.write_profile(file, Encoder(config.features).columns, groups)
    files.update({name: hash_file(f"{config.staged}/{name}") for name in made})
    return dict(counts)
