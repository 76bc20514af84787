"""The layout of a bucket. Its roles and lifecycle rules rely on these folder names."""

import os
from dataclasses import dataclass

from shardwright.errors import NotFoundError, TransientError
from shardwright.formats.names import Reference, is_version
from shardwright.stores import is_remote, store_for
from shardwright.stores.probe import reachable
from shardwright.versions.finder import all_versions, find_version
from shardwright.versions.version import Version

#: How many seconds a bucket may take to answer before it counts as out of reach.
PATIENCE = 5.0

_DATASETS = "datasets"


@dataclass(frozen=True)
class Bucket:
    """A root that versions are published to: gs://bucket/prefix, or a folder."""

    root: str

    def __str__(self) -> str:
        return self.root

    @property
    def datasets(self) -> str:
        """The published versions, laid out as a TFDS data dir."""
        return f"{self.root}/{_DATASETS}"

    @property
    def metadata(self) -> str:
        """A copy of each published version's metadata, where TFDS looks for it."""
        return f"{self.root}/dataset_info"

    @property
    def staging(self) -> str:
        """Uploads in progress, which no reader sees."""
        return f"{self.root}/staging"

    @property
    def claims(self) -> str:
        """For each version number, the content that it is reserved for."""
        return f"{self.root}/claims"

    def folder(self, reference: Reference) -> str:
        """Give the folder where a version is published."""
        return f"{self.datasets}/{reference.path}"

    def metadata_folder(self, reference: Reference) -> str:
        """Give the folder that holds the copy of a version's metadata."""
        return f"{self.metadata}/{reference.path}"

    def staging_folder(self, reference: Reference) -> str:
        """Give the folder that a version is uploaded to first."""
        return f"{self.staging}/{reference.path}"

    def claim_file(self, reference: Reference) -> str:
        """Give the file that reserves a version's number."""
        return f"{self.claims}/{reference.path}.json"

    def require_answer(self) -> None:
        """Raise TransientError unless the bucket can be listed within a few seconds."""
        if problem := reachable(self.root, PATIENCE):
            raise TransientError(f"The bucket is out of reach: {problem}")

    def find(self, wanted: Reference, *, metadata_only: bool = False) -> Version:
        """Find the newest published version that fits, or raise NotFoundError."""
        self.require_answer()
        if found := find_version(self.metadata if metadata_only else self.datasets, wanted):
            _ = found.info  # Now, while a reader can still turn to its data dir.
            return found
        raise NotFoundError(f"{wanted} is not published in {self}.")


def is_published(folder: str, reference: Reference) -> bool:
    """Tell whether `folder` is a version's place in some bucket, even if reached by a link."""
    spellings = {folder} if is_remote(folder) else {folder, os.path.realpath(folder)}
    return any(holds_published(each.removesuffix(f"/{reference.path}")) for each in spellings)


def holds_published(data_dir: str) -> bool:
    """Tell whether `data_dir` is the datasets/ of a bucket that has been published to."""
    bucket = Bucket(data_dir.removesuffix(f"/{_DATASETS}"))
    if bucket.datasets != data_dir:
        return False
    claims = (os.path.basename(name) for name, _ in store_for(bucket.root).walk(bucket.claims))
    has_claim = any(is_version(name.removesuffix(".json")) for name in claims)
    return has_claim or any(all_versions(bucket.metadata))
