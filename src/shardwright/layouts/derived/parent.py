"""A version that is derived from: its fingerprint, its profile and its examples' keys."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shardwright import progress, settings
from shardwright.engine.split_config import digest
from shardwright.features.base import Feature
from shardwright.formats import names
from shardwright.formats.names import Reference
from shardwright.layouts import splitting
from shardwright.stores import store_for
from shardwright.stores.hashing import hash_file
from shardwright.versions.manifest import Manifest, ParentRecord
from shardwright.versions.version import Version

if TYPE_CHECKING:
    from shardwright.quality.profile import Profile

Rows = NDArray[np.intp]


class Parent:
    """A version, whoever built it. Nothing is written into its folder."""

    def __init__(self, version: Version) -> None:
        self.version = version
        self.manifest, self._profile_folder = (
            (version.manifest, version.folder) if version.manifest else _measured(version)
        )
        self.record = ParentRecord(str(version.reference), self.manifest.fingerprint())
        self._content_keys: dict[str, tuple[NDArray[np.uint64], Rows]] = {}

    def __str__(self) -> str:
        return self.record.dataset

    @cached_property
    def profile(self) -> "Profile":
        from shardwright.quality.profile import Profile

        return Profile(self.version, self.manifest, self._profile_folder)

    @property
    def group(self) -> str | None:
        """The column whose values were each kept within one split."""
        group: str | None = self.manifest.settings.get("options", {}).get("group")
        return group

    def bind(self, features: Feature) -> Feature:
        """Have features look for side files in this version."""
        for slot in features.slots():
            slot.leaf.bind(self.version.folder)
        return features

    def column(self, split: str, name: str) -> NDArray[Any]:
        """Read a column of numbers from the profile."""
        parts = [table[name].to_numpy() for _, table in self.profile.batches(split, [name])]
        return np.concatenate(parts) if parts else np.empty(0, np.uint64)

    def keys(self, split: str, rows: Rows) -> list[str]:
        """Give the keys of some rows, which are in order."""
        if self.manifest.settings.get("keys") != "position":
            return list(self.profile.keys(split, rows.tolist()).values())
        if self.version.info.disable_shuffling:
            return list(map(str, rows.tolist()))
        hashes, copies = (each[rows].tolist() for each in self._content_key_parts(split))
        return [f"{h:016x}" + (f"-{n}" if n else "") for h, n in zip(hashes, copies, strict=True)]

    def key_hashes(self, split: str, prefix: str = "") -> NDArray[np.uint64]:
        """Hash the key of each row, with a prefix."""
        size, step = self.version.sizes[split], 1 << 17
        batches = (np.arange(first, min(first + step, size)) for first in range(0, size, step))
        parts = [splitting.hashes(prefix + k for k in self.keys(split, rows)) for rows in batches]
        return np.concatenate([np.empty(0, np.uint64), *parts])

    def _content_key_parts(self, split: str) -> tuple[NDArray[np.uint64], Rows]:
        """Give each row's content hash, and its number among the rows that share it.

        TFDS stores no keys, and a position would change with every example that is added.
        """
        if split not in self._content_keys:
            hashes = self.column(split, "content_hash")
            order = np.lexsort((self.column(split, "record_hash"), hashes))
            copies = np.empty(len(order), np.intp)
            copies[order] = np.arange(len(order)) - np.searchsorted(hashes[order], hashes[order])
            self._content_keys[split] = hashes, copies
        return self._content_keys[split]


def key_prefixes(parents: Sequence[ParentRecord]) -> list[str]:
    """Give what goes before each parent's keys: nothing for an only one, else its name."""
    if len(parents) == 1:
        return [""]
    bare = [str(replace(Reference.parse(each.dataset), version=None)) for each in parents]
    return [
        f"{name if bare.count(name) == 1 else parent.dataset}:"
        for name, parent in zip(bare, parents, strict=True)
    ]


def _measured(version: Version) -> tuple[Manifest, str]:
    """Give the manifest and the profile that `validate` would leave, kept in the user's cache."""
    files = sorted(store_for(version.folder).walk(version.folder))
    folder = f"{settings.cache_dir()}/parents/{digest(version.folder, files)}"
    store, location = store_for(folder), f"{folder}/{names.MANIFEST}"
    if store.stat(location) is None:
        from shardwright.quality.adoption import open_profile

        manifest = open_profile(version, progress.console, folder).manifest
        for split, record in manifest.splits.items():
            for shard in version.info.shard_names(split):
                record.files[shard] = hash_file(f"{version.folder}/{shard}")
        store.write(location, manifest.dump())
    return Manifest.parse(store.read(location), location), folder
