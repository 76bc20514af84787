"""Keeping a reader to the build that it opened, which `--overwrite` may replace."""

from collections.abc import Iterable

from shardwright.errors import DamagedError, NotFoundError, StorageError
from shardwright.formats import names
from shardwright.formats.dataset_info import StoredInfo
from shardwright.stores import Stat, store_for
from shardwright.versions.manifest import Manifest
from shardwright.versions.version import Version


class BuildPin:
    """The build that some splits were opened from.

    A commit hides a split in dataset_info.json before it replaces a shard, and writes that file
    last. So a shard that was opened before a successful `check` belongs to the pinned build.
    """

    def __init__(self, version: Version, splits: Iterable[str]) -> None:
        self.folder, self.splits = version.folder, sorted(splits)
        self._reference = version.reference
        self._metadata = version.info_bytes, version.manifest_bytes
        # Without a manifest's hashes, only the time of the commit tells two builds apart.
        self._checked = None if version.manifest_bytes else self._commit()

    @property
    def problem(self) -> str:
        """What to tell a reader once the build is gone."""
        return (
            f"{self._reference} in {self.folder} was replaced or removed after it was opened, and "
            "a pass never mixes two builds. Load it again."
        )

    def parsed(self) -> tuple[StoredInfo, Manifest | None]:
        """Give the metadata as it was when the splits were opened."""
        info, manifest = self._metadata
        where = self.folder
        return StoredInfo.parse(info, where), Manifest.parse(manifest, where) if manifest else None

    def check(self) -> None:
        """Raise StorageError if the splits' examples have been replaced. It costs one `stat`."""
        commit = self._commit()
        if commit is None or (commit != self._checked and not self._has_same_examples()):
            raise StorageError(self.problem)
        self._checked = commit

    def _commit(self) -> Stat | None:
        return store_for(self.folder).stat(f"{self.folder}/{names.DATASET_INFO}")

    def _has_same_examples(self) -> bool:
        """Tell a new split, new statistics or an equal rebuild from other examples."""
        now = Version(self.folder)
        try:
            if (now.info_bytes, now.manifest_bytes) == self._metadata:
                return now.manifest_bytes is not None
            info, manifest = self.parsed()
            if now.manifest is None or not now.info.splits.keys() >= set(self.splits):
                return False
        except (NotFoundError, DamagedError):
            return False
        if manifest is None:  # Validating a version from TFDS gives it a manifest.
            return now.is_from_tfds and self._lengths(now.info) == self._lengths(info)
        return self._content(now.manifest) == self._content(manifest)

    def _lengths(self, info: StoredInfo) -> list[object]:
        return [info.splits[split].shard_lengths for split in self.splits]

    def _content(self, manifest: Manifest) -> list[object]:
        return [manifest.splits[split].content for split in self.splits if split in manifest.splits]
