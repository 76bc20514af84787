"""From a split's chunks to its shards and its files under quality/."""

import logging
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from shardwright.engine import gather, order
from shardwright.engine.chunks import Chunk, read_chunk
from shardwright.engine.executors import Executor, Task
from shardwright.engine.split_config import SplitConfig, digest
from shardwright.engine.write_worker import Shard, chunk_list_location, write_shard
from shardwright.errors import DefinitionError, SourceError, brief
from shardwright.features.encoder import Encoder
from shardwright.features.summary import Histograms
from shardwright.formats import names, profile, sharding
from shardwright.progress import Progress
from shardwright.stores import store_for
from shardwright.stores.hashing import FileRecord, hash_file

_log = logging.getLogger("shardwright")


@dataclass(frozen=True)
class Written:
    shard_lengths: list[int]
    num_bytes: int
    files: dict[str, FileRecord]
    notes: dict[str, int]
    #: The names of the units that were scanned.
    units: list[str]


def planned_lengths(work: SplitConfig, chunks: Sequence[Chunk]) -> list[int]:
    examples = sum(chunk.examples for chunk in chunks)
    if not examples:
        raise nothing_to_write(work, chunks)
    num_bytes = sum(chunk.num_bytes for chunk in chunks)
    count = work.num_shards or sharding.shard_count(examples, num_bytes, work.largest_shard)
    return sharding.shard_lengths(examples, min(count, examples))


def nothing_to_write(work: SplitConfig, chunks: Sequence[Chunk]) -> Exception:
    for chunk in chunks:
        for _, key, _, reason in read_chunk(work, chunk)[0]["notes"]:
            return SourceError(
                f"The split {work.split!r} is empty: all its examples were left out, "
                f"{brief(key)} among them ({reason}). Check the sources."
            )
    return DefinitionError(
        f"The split {work.split!r} is empty. Check its sources, or drop it from the definition."
    )


def write_all(
    work: SplitConfig, chunks: Sequence[Chunk], executor: Executor, progress: Progress
) -> Written:
    lengths = planned_lengths(work, chunks)
    identity = digest([(chunk.id, chunk.content) for chunk in chunks], len(lengths))
    shards = [Shard(work, identity, i, len(lengths), length) for i, length in enumerate(lengths)]
    files: dict[str, FileRecord] = {}
    with progress(f"Writing {work.split}", sum(lengths), "examples") as advance:
        unfinished = []
        for shard in shards:
            if kept := shard.finished_files():
                files.update(kept)
                advance(shard.examples)
            else:
                unfinished.append(shard)
        if kept_count := len(shards) - len(unfinished):
            _log.info("%s: resumed; %d shards were already written.", work.split, kept_count)
        _write_plans(work, chunks, shards)
        # The profile needs it next, and this process is idle while the shards are written.
        loading = threading.Thread(target=import_module, args=["pyarrow.parquet"])
        loading.start()
        tasks = (Task(f"the shard {s.name}", partial(write_shard, s)) for s in unfinished)
        for shard, made in executor.run(tasks, partial(advance, 0)):
            files.update(made)
            advance(shard.examples)
    loading.join()
    notes = _write_quality_files(work, chunks, shards, files)
    units = list(dict.fromkeys(chunk.unit for chunk in chunks))
    return Written(lengths, sum(chunk.num_bytes for chunk in chunks), files, notes, units)


def _write_plans(work: SplitConfig, chunks: Sequence[Chunk], shards: Sequence[Shard]) -> None:
    store = store_for(work.folder)
    chunk_ids = [chunk.id for chunk in chunks]
    store.write(chunk_list_location(work), "\n".join(chunk_ids).encode(), durable=False)
    stretches = order.cut(order.sorted_rows(work, chunks), (shard.examples for shard in shards))
    try:
        for shard, pieces in zip(shards, stretches, strict=True):
            with store.writer(shard.location("plan"), durable=False) as file:
                for piece in pieces:
                    file.write(piece.tobytes())
    except order.DuplicateRankError as error:
        runs = gather.runs_of(work.folder, chunk_ids, error.rows)
        facts = gather.read_entries(work.folder, chunk_ids, runs).facts[0]
        key = facts[0] if error.rows["inline"][0] else facts[0][0]
        raise duplicate_key(work, key, [chunks[n].unit for n in error.rows["chunk"]]) from None


def duplicate_key(work: SplitConfig, key: str, units: Sequence[str]) -> DefinitionError:
    first, second = map(brief, units)
    where = f"twice in {first}" if first == second else f"in both {first} and {second}"
    return DefinitionError(
        f"The key {brief(key)} of {work.split} is {where}. Each example of a split needs a key of "
        "its own: remove one of them, or add the folder or row number to the key."
    )


def _write_quality_files(
    work: SplitConfig,
    chunks: Sequence[Chunk],
    shards: Sequence[Shard],
    files: dict[str, FileRecord],
) -> dict[str, int]:
    """Adds them, and the chunks' assets, to `files`. Gives the count of each kind of note."""
    store = store_for(work.staged)
    made = [
        name(work.split) for name in (names.notes_name, names.histograms_name, names.profile_name)
    ]
    notes_file, histograms_file, profile_file = (f"{work.staged}/{name}" for name in made)
    counts: Counter[str] = Counter()
    histograms = Histograms()
    with store.writer(notes_file) as file:
        for chunk in chunks:
            facts, _ = read_chunk(work, chunk)
            histograms.merge(facts["histograms"])
            files.update({name: FileRecord(*record) for name, record in facts["assets"].items()})
            for note in map(profile.Note._make, facts["notes"]):
                counts[note.kind] += 1
                file.write(profile.dump_note(note))
    store.write(histograms_file, profile.dump_histograms(histograms.sparse()))
    with store.writer(profile_file) as file:
        groups = (group for shard in shards for group in shard.profile_groups())
        profile.write_profile(file, Encoder(work.features).columns, groups)
    files.update({name: hash_file(f"{work.staged}/{name}") for name in made})
    return dict(counts)
