"""A dataset that TFDS built gets the profile and the manifest that a build here would leave."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO, NoReturn

from shardwright.errors import DamagedError, SetAside
from shardwright.features.base import Context, MisfitError
from shardwright.features.encoder import Encoder, hashes
from shardwright.features.stored import read_features
from shardwright.features.summary import Histograms
from shardwright.formats import names, profile
from shardwright.formats.dataset_info import StoredInfo
from shardwright.progress import Advance, Progress
from shardwright.quality.version import POSITIONAL_KEYS, Version, shard_records
from shardwright.stores import store_for
from shardwright.stores.hashing import hash_file
from shardwright.versions.manifest import Manifest, SplitRecord
from shardwright.versions.version import read_info, read_manifest

_COMPANIONS = ("features.json", "metadata.json", "LICENSE", ".labels.txt", ".subwords", ".tokens")


def adopt(folder: str, progress: Progress) -> Version:
    """The version in `folder`. TFDS's own files stay as they are."""
    manifest = read_manifest(folder)
    if manifest is None:
        manifest = _measure(folder, folder, progress)
        store_for(folder).write(f"{folder}/{names.MANIFEST}", manifest.dump())
    return Version.open(folder, manifest)


def borrow(folder: str, scratch: str, progress: Progress) -> Version:
    """As `adopt`, but whatever must be computed goes to `scratch`."""
    if manifest := read_manifest(folder):
        return Version.open(folder, manifest)
    return Version.open(folder, _measure(folder, scratch, progress), scratch)


def _measure(folder: str, into: str, progress: Progress) -> Manifest:
    info = read_info(folder)
    encoder = Encoder(read_features(folder), info.supervised_keys)
    total = sum(split.num_examples for split in info.splits.values())
    with progress("Measuring", total, "examples") as advance:
        splits = {
            split: _SplitMeasurer(folder, info, split, encoder).run(into, advance)
            for split in info.splits
        }
    companions = [name for name in store_for(folder).children(folder) if name.endswith(_COMPANIONS)]
    return Manifest(
        name=info.name,
        config=info.config_name,
        version=info.version,
        definition=info.name,
        # Nothing tells which sources TFDS was given, or whether it was told to stop early.
        official=False,
        required_splits=list(info.splits),
        splits=splits,
        files={name: hash_file(f"{folder}/{name}") for name in companions},
        settings=dict(POSITIONAL_KEYS),
        origin="tfds",
    )


def _no_assets(data: Any, suffix: str) -> NoReturn:
    raise MisfitError("a stored value cannot be measured without being stored again")


class _SplitMeasurer:
    def __init__(self, folder: str, info: StoredInfo, split: str, encoder: Encoder) -> None:
        self._folder, self._info, self._split, self._encoder = folder, info, split, encoder
        self._histograms = Histograms()
        self._kinds: Counter[str] = Counter()

    def run(self, into: str, advance: Advance) -> SplitRecord:
        split, store = self._split, store_for(into)
        own = (names.profile_name(split), names.notes_name(split), names.histograms_name(split))
        with store.writer(f"{into}/{own[0]}") as table, store.writer(f"{into}/{own[1]}") as notes:
            rows = self._rows(notes, advance)
            batches = iter(lambda: list(islice(rows, profile.ROWS_PER_GROUP)), [])
            columns = self._encoder.columns
            profile.write_profile(table, columns, (profile.pack(columns, b) for b in batches))
        store.write(f"{into}/{own[2]}", profile.dump_histograms(self._histograms.sparse()))
        files = {name: hash_file(f"{into}/{name}") for name in own}
        if into == self._folder:
            files |= {name: hash_file(f"{into}/{name}") for name in self._info.shard_names(split)}
        return SplitRecord(files, notes=dict(self._kinds))

    def _rows(self, notes: BinaryIO, advance: Advance) -> Iterator[list[Any]]:
        position = 0
        lengths = self._info.splits[self._split].shard_lengths
        for shard, length in zip(self._info.shard_names(self._split), lengths, strict=True):
            location, first = f"{self._folder}/{shard}", position
            for data in shard_records(location, self._info.file_format):
                try:
                    yield self._row(str(position), data, notes)
                except (MisfitError, SetAside, DamagedError) as error:
                    raise DamagedError(
                        f"Record {position - first:,} of {location} does not fit "
                        f"{names.FEATURES}: {str(error).rstrip('.')}. Build the dataset again."
                    ) from None
                position += 1
                advance(1)
            if position - first != length:
                raise DamagedError(
                    f"{location} has {position - first:,} records, where {names.DATASET_INFO} "
                    f"says {length:,}. Copy the shard again, or build the dataset again."
                )

    def _row(self, key: str, data: bytes, notes: BinaryIO) -> list[Any]:
        context = Context(_no_assets)
        record = self._encoder.measure(data, context)
        for feature, values in context.arrays:
            self._histograms.add(feature, values)
        for kind, feature, reason in context.notes:
            self._kinds[kind] += 1
            notes.write(profile.dump_note(profile.Note(kind, key, feature, reason)))
        # TFDS writes a record's entries in any order, so the hash is of the record written again.
        parts = [part if isinstance(part, bytes) else part.read() for part in record.parts]
        digests = hashes(record._replace(parts=list(parts)), b"".join(parts))
        return [key, len(data), *digests, *record.row]
