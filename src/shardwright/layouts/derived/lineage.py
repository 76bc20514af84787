"""Finding a version's examples in the datasets derived from it, where their bytes may differ."""

import logging
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import ShardwrightError
from shardwright.layouts.derived.parent import Parent, key_prefixes
from shardwright.versions.manifest import ParentRecord
from shardwright.versions.version import Version

#: For each split: whether each of its examples is one of those that are looked for.
_Held = dict[str, NDArray[np.bool_]]

_log = logging.getLogger("shardwright")


def count_derived_examples(version: Version, others: Sequence[Version]) -> dict[str, int]:
    """Count, by folder, the examples in derived datasets that stem from those of `version`.

    They are followed by key, also through other versions that have the same content.
    """
    manifests = {}
    for other in others:
        with suppress(ShardwrightError):
            manifests[other] = other.manifest
    derived = [other for other, manifest in manifests.items() if manifest and manifest.parents]
    if not derived:
        return {}
    tracer, counts = _Tracer(version, list(manifests)), {}
    for other in derived:
        try:
            if count := sum(int(rows.sum()) for rows in tracer.held(Parent(other)).values()):
                counts[other.folder] = count
        except ShardwrightError as error:
            _log.warning("The examples of %s could not be compared: %s", other.folder, error)
    return counts


class _Tracer:
    def __init__(self, version: Version, others: Sequence[Version]) -> None:
        self._version, self._all = version, [version, *others]
        self._found: dict[ParentRecord, _Held] = {}
        self._hashes: NDArray[np.uint64] | None = None

    def held(self, holder: Parent) -> _Held:
        """Tell which of a version's examples have the content that is looked for, or had it."""
        if holder.record not in self._found:
            if self._hashes is None:
                own = Parent(self._version)
                columns = [own.column(split, "content_hash") for split in own.version.sizes]
                self._hashes = np.concatenate(columns)
            held = self._found[holder.record] = {
                split: np.isin(holder.column(split, "content_hash"), self._hashes)
                for split in holder.version.sizes
            }
            records = holder.manifest.parents
            for record, prefix in zip(records, key_prefixes(records), strict=False):
                if parent := self._open(record):
                    self._inherit(holder, held, parent, prefix)
        return self._found[holder.record]

    def _open(self, record: ParentRecord) -> Parent | None:
        named = (
            each for each in self._all if each.folder.endswith(record.dataset.replace(":", "/"))
        )
        return next((found for found in map(Parent, named) if found.record == record), None)

    def _inherit(self, child: Parent, held: _Held, parent: Parent, prefix: str) -> None:
        is_cut_anew = bool(child.manifest.settings["options"].get("splits"))
        # Examples that stay in order are numbered anew when they are joined, so all are counted.
        has_own_keys = child.version.info.disable_shuffling and (prefix or is_cut_anew)
        for source, rows in self.held(parent).items():
            if not rows.any():
                continue
            spellings = [prefix, f"{prefix}{source}/"] if is_cut_anew else [prefix]
            keys = np.concatenate([parent.key_hashes(source, each)[rows] for each in spellings])
            for split in held if is_cut_anew else held.keys() & {source}:
                held[split] |= bool(has_own_keys) | np.isin(child.key_hashes(split), keys)
