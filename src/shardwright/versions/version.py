"""A finished version: a folder of shards with its metadata."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from shardwright.errors import NotFoundError, StorageError
from shardwright.features.base import Feature
from shardwright.features.stored import read_features
from shardwright.formats import names
from shardwright.formats.dataset_info import StoredInfo
from shardwright.formats.shards import read_records
from shardwright.stores import store_for
from shardwright.versions.manifest import Manifest
from shardwright.versions.withdrawal import Withdrawal, read_withdrawal


@dataclass(frozen=True)
class Version:
    """A finished version, in a data dir or a bucket, built here or by TFDS.

    Each metadata file is read when first needed and then kept, so what was checked is what is used.
    """

    folder: str

    @staticmethod
    def at(folder: str) -> "Version | None":
        """Give the version in `folder`, if a finished one is there."""
        return Version(folder) if is_finished(folder) else None

    @cached_property
    def info_bytes(self) -> bytes:
        return self.read(names.DATASET_INFO)

    @cached_property
    def info(self) -> StoredInfo:
        return StoredInfo.parse(self.info_bytes, f"{self.folder}/{names.DATASET_INFO}")

    @cached_property
    def manifest_bytes(self) -> bytes | None:
        try:
            return self.read(names.MANIFEST)
        except NotFoundError:
            return None

    @cached_property
    def manifest(self) -> Manifest | None:
        """None for a version that TFDS built and no validation has adopted."""
        data = self.manifest_bytes
        return None if data is None else Manifest.parse(data, f"{self.folder}/{names.MANIFEST}")

    @cached_property
    def features(self) -> Feature:
        """The features, bound to this folder's side files."""
        try:
            features = read_features(self.folder)
        except NotFoundError:
            raise StorageError(
                f"{self.folder} has no {names.FEATURES}, which TFDS writes since release 4. Build "
                "the dataset again, or add the file with TFDS: "
                "builder.info.features.save_config(folder)."
            ) from None
        for slot in features.slots():
            slot.leaf.bind(self.folder)
        return features

    @property
    def reference(self) -> names.Reference:
        return self.info.reference

    @property
    def sizes(self) -> dict[str, int]:
        """The number of examples in each split."""
        return {name: split.num_examples for name, split in self.info.splits.items()}

    @property
    def is_from_tfds(self) -> bool:
        return self.manifest is None or self.manifest.origin == "tfds"

    @cached_property
    def withdrawal(self) -> Withdrawal | None:
        """The marker beside the version, if it has been withdrawn."""
        parent = self.folder.removesuffix(f"/{self.reference.path}")
        return read_withdrawal(parent, self.reference) if parent != self.folder else None

    def split_for(self, spec: str) -> str:
        """Give the split string that reads here the examples that `spec` asks for."""
        return spec

    def read(self, name: str) -> bytes:
        """Read one of the version's files whole."""
        return store_for(self.folder).read(f"{self.folder}/{name}")

    def records(self, shard: str) -> Iterator[bytes]:
        """Stream the serialized records of one shard."""
        location = f"{self.folder}/{shard}"
        with store_for(location).open(location) as file:
            yield from read_records(self.info.file_format, file, location)


def is_finished(folder: str) -> bool:
    """Tell whether `folder` has dataset_info.json, which a build and a publish both write last."""
    return store_for(folder).stat(f"{folder}/{names.DATASET_INFO}") is not None
