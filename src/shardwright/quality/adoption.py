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
from shardwright.progress import Advance, Progress
from shardwright.quality.profile import Profile
from shardwright.stores import store_for
from shardwright.stores.hashing import hash_file
from shardwright.versions.manifest import Manifest, SplitRecord
from shardwright.versions.version import Version

_SIDE_FILES = ("features.json", "metadata.json", "LICENSE", ".labels.txt", ".subwords", ".tokens")


def open_profile(version: Version, progress: Progress, scratch: str | None = None) -> Profile:
    """Open a version's profile, first measuring the shards if it has none.

    The new files go beside TFDS's own, or into `scratch` if the version must stay as it is.
    """
    if version.manifest:
        return Profile(version, version.manifest, version.folder)
    folder, info, into = version.folder, version.info, scratch or version.folder
    encoder = Encoder(read_features(folder), info.supervised_keys)
    with progress("Measuring", sum(version.sizes.values()), "examples") as advance:
        splits = {
            split: _SplitMeasurer(version, split, encoder).run(into, advance)
            for split in info.splits
        }
    side_files = [name for name in store_for(folder).children(folder) if name.endswith(_SIDE_FILES)]
    manifest = Manifest(
        name=info.name,
        config=info.config_name,
        version=info.version,
        definition=info.name,
        # Nothing tells which sources TFDS was given, or whether it was told to stop early.
        official=False,
        required_splits=list(info.splits),
        splits=splits,
        files={name: hash_file(f"{folder}/{name}") for name in side_files},
        settings={"keys": "position"},  # TFDS stores no keys.
        origin="tfds",
    )
    if not scratch:
        store_for(folder).write(f"{folder}/{names.MANIFEST}", manifest.dump())
    return Profile(version, manifest, into)


def _no_assets(data: Any, suffix: str) -> NoReturn:
    raise MisfitError("a stored value cannot be measured without being stored again")


class _SplitMeasurer:
    def __init__(self, version: Version, split: str, encoder: Encoder) -> None:
        self._version, self._split, self._encoder = version, split, encoder
        self._shards = version.info.shard_names(split)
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
        hashed = [*own, *self._shards] if into == self._version.folder else own
        files = {name: hash_file(f"{into}/{name}") for name in hashed}
        return SplitRecord(files, notes=dict(self._kinds))

    def _rows(self, notes: BinaryIO, advance: Advance) -> Iterator[list[Any]]:
        position = 0
        lengths = self._version.info.splits[self._split].shard_lengths
        for shard, length in zip(self._shards, lengths, strict=True):
            location, first = f"{self._version.folder}/{shard}", position
            for data in self._version.records(shard):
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
