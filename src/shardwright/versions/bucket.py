"""The layout of a bucket. Its roles and lifecycle rules rely on these folder names."""

import logging
import os
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from shardwright.errors import NotFoundError, StorageError, TransientError, WithdrawnError
from shardwright.formats import documents
from shardwright.formats.names import Reference, is_version
from shardwright.stores import is_remote, probe, read_if_exists, store_for
from shardwright.versions.finder import all_versions, find_version
from shardwright.versions.version import Version
from shardwright.versions.withdrawal import read_withdrawal

#: How many seconds a bucket may take to answer before it counts as out of reach.
PATIENCE = 5.0

CLAIM_FORMAT_VERSION = 1

_DATASETS = "datasets"


class Claim(NamedTuple):
    """The content that a version's number is reserved for, and since when."""

    fingerprint: str
    claimed_at: str


class PublishedVersion(Version):
    """A version that was found in a bucket, and so is never replaced."""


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

    def read_claim(self, reference: Reference) -> Claim | None:
        """Read the claim on a version's number, if there is one."""
        location = self.claim_file(reference)
        if (data := read_if_exists(location)) is None:
            return None
        with documents.parsing(data, location, newest_format=CLAIM_FORMAT_VERSION) as claim:
            return Claim(claim["fingerprint"], claim["claimed_at"])

    def require_answer(self) -> None:
        """Raise TransientError if the bucket is silent or down, and StorageError if it refuses."""
        try:
            probe.require_answer(self.root, PATIENCE)
        except TransientError as error:
            raise TransientError(f"The bucket is out of reach: {error}") from None

    @cached_property
    def is_reachable(self) -> bool:
        """Whether it answered when first asked. If not, that is logged once."""
        try:
            self.require_answer()
        except (StorageError, TransientError) as error:
            logging.getLogger("shardwright").warning("Going on without the bucket. %s", error)
            return False
        return True

    def find(self, wanted: Reference, *, metadata_only: bool = False) -> Version:
        """Find the newest published version that fits, or raise NotFoundError."""
        self.require_answer()
        if found := find_version(self.metadata if metadata_only else self.datasets, wanted):
            published = PublishedVersion(found.folder)
            _ = published.info  # Now, while a reader can still turn to its data dir.
            return published
        if wanted.is_exact and (withdrawal := read_withdrawal(self.datasets, wanted)):
            raise WithdrawnError(f"{withdrawal} Its files are erased. Ask for another version.")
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
