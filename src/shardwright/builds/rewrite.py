"""Writing a staged split again without some examples, as a build of the others would write it.

Records are copied and the profile is filtered, so no source is read and nothing is encoded again.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_hexdigest

from shardwright.builds.commit import BuiltSplit
from shardwright.builds.pull import asset_stems
from shardwright.builds.shard_copy import ShardCopy, copy_all
from shardwright.engine.split_config import digest
from shardwright.features.summary import Histograms
from shardwright.formats import names, sharding
from shardwright.formats.dataset_info import SplitInfo
from shardwright.formats.profile import (
    ROWS_PER_GROUP,
    Note,
    dump_histograms,
    dump_note,
    open_writer,
)
from shardwright.progress import Progress
from shardwright.quality.profile import Profile
from shardwright.stores import store_for
from shardwright.stores.hashing import FileRecord, hash_file
from shardwright.versions.manifest import EXCLUDED, SplitRecord

#: As a reason, it sets the example aside. For any other reason it is dropped.
SET_ASIDE = "it does not decode whole: the file is damaged"


@dataclass(frozen=True)
class Rewrite:
    """One split of a draft, and what leaves it."""

    draft: Profile
    split: str
    #: For each row 0 if it stays, or else its reason's place in `reasons`, counted from 1.
    marks: NDArray[np.uint8]
    reasons: Sequence[str]
    #: The keys of inputs that were set aside or skipped, and now count as excluded.
    unstored: Collection[str]
    #: Where the new files go, and where their checkpoints do.
    target: str
    work: str

    def run(
        self, built: BuiltSplit, num_shards: int | None, largest: int | None, progress: Progress
    ) -> BuiltSplit:
        """Write the split into the target, in `num_shards` shards or by TFDS's rule."""
        if self.marks.any():
            built = self._write_examples(built, num_shards, largest, progress)
        else:
            self._link(built.record.files)
        if self.marks.any() or self.unstored:
            built = built._replace(record=self._write_notes(built.record))
        return built

    def _link(self, files: Collection[str]) -> None:
        source, target = self.draft.folder, self.target
        for name in files:
            store_for(target).copy(f"{source}/{name}", f"{target}/{name}")

    def _write_examples(
        self, built: BuiltSplit, num_shards: int | None, largest: int | None, progress: Progress
    ) -> BuiltSplit:
        kept, num_bytes = np.flatnonzero(self.marks == 0), self._write_profile()
        count = num_shards or sharding.shard_count(len(kept), num_bytes, largest)
        lengths = sharding.shard_lengths(len(kept), min(count, len(kept)))
        bounds = [0, *kept[np.cumsum(lengths[:-1], dtype=int)].tolist(), len(self.marks)]
        identity = digest(built.record.content, xxh3_128_hexdigest(self.marks.tobytes()), lengths)
        counted = self.draft.histograms(self.split)
        assets = asset_stems(built.record.files)
        copies = [
            ShardCopy(
                self.draft.version.folder,
                self.split,
                self.target,
                index,
                len(lengths),
                start,
                self.marks[start:stop].tobytes(),
                f"{self.work}/{identity}-{index}.done",
                has_histograms=bool(counted),
                has_assets=bool(assets),
            )
            for index, (start, stop) in enumerate(pairwise(bounds))
        ]
        with progress(f"Mending {self.split}", len(self.marks), "examples") as advance:
            shards = copy_all(copies, advance)
        used = {stem.encode() for made in shards for stem in made["assets"]}
        files = {name: built.record.files[name] for name, stem in assets.items() if stem in used}
        self._link(files)
        files |= {n: FileRecord(*record) for made in shards for n, record in made["files"].items()}
        self._write_histograms(counted, [made["histograms"] for made in shards])
        for name in (names.histograms_name(self.split), names.profile_name(self.split)):
            files[name] = hash_file(f"{self.target}/{name}")
        info = SplitInfo(self.split, tuple(lengths), num_bytes)
        return BuiltSplit(info, replace(built.record, files=files))

    def _write_profile(self) -> int:
        """Write the rows that stay, and give the size of their records."""
        location, num_bytes = f"{self.target}/{names.profile_name(self.split)}", 0
        schema = self.draft.schema()
        with store_for(location).writer(location) as file, open_writer(file, schema) as writer:
            for first, table in self.draft.batches(self.split, schema.names):
                if rows := table.filter(self.marks[first : first + table.num_rows] == 0):
                    writer.write_table(rows, ROWS_PER_GROUP)
                    num_bytes += int(rows["record_bytes"].to_numpy().sum())
        return num_bytes

    def _write_histograms(self, counted: dict[str, Any], gone: list[dict[str, str]]) -> None:
        histograms = Histograms.of_sparse(counted)
        for packed in gone:
            histograms.merge(packed, sign=-1)
        location = f"{self.target}/{names.histograms_name(self.split)}"
        store_for(location).write(location, dump_histograms(histograms.sparse()))

    def _write_notes(self, record: SplitRecord) -> SplitRecord:
        name = names.notes_name(self.split)
        kinds, reasons = Counter[str](), Counter[str]()
        with store_for(self.target).writer(f"{self.target}/{name}") as file:
            for note in self._notes():
                kinds[note.kind] += 1
                if note.kind == "dropped" or note.reason == SET_ASIDE:
                    reasons[note.reason] += 1
                file.write(dump_note(note))
        return replace(
            record,
            files=record.files | {name: hash_file(f"{self.target}/{name}")},
            notes=dict(kinds),
            undecodable=reasons.pop(SET_ASIDE, 0),
            dropped=dict(reasons),
        )

    def _notes(self) -> Iterator[Note]:
        """Yield the notes that still hold, then one for each example that leaves."""
        noted = {note.key for note in self.draft.notes(self.split) if note.kind != "dropped"}
        gone = {key for key, _ in self._leaving() if key in noted}
        for note in self.draft.notes(self.split):
            is_stored = note.kind not in ("set_aside", "skipped", "dropped")
            if not is_stored and note.key in self.unstored:
                yield Note("dropped", note.key, "", EXCLUDED)
            elif not (is_stored and note.key in gone):
                yield note
        for key, reason in self._leaving():
            yield Note("set_aside" if reason == SET_ASIDE else "dropped", key, "", reason)

    def _leaving(self) -> Iterator[tuple[str, str]]:
        for first, table in self.draft.batches(self.split, ["key"]):
            marks = self.marks[first : first + table.num_rows]
            keys = table["key"].filter(marks != 0).to_pylist()
            yield from zip(keys, (self.reasons[n - 1] for n in marks[marks != 0]), strict=True)
