"""All the version numbers of one dataset, in a data dir and in its bucket."""

from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace

from shardwright.errors import DamagedError
from shardwright.formats.names import Reference, is_version, version_order
from shardwright.stores import store_for
from shardwright.versions.bucket import Bucket
from shardwright.versions.data_dir import incomplete_dir
from shardwright.versions.finder import finished_versions
from shardwright.versions.verdict import is_refused
from shardwright.versions.version import Version
from shardwright.versions.withdrawal import withdrawn_numbers


@dataclass(frozen=True)
class History:
    """What is known of each number. Versions are opened only when they are asked about."""

    dataset: Reference
    bucket: Bucket | None
    built: Mapping[str, Version]
    published: Mapping[str, Version]
    claimed: Set[str]
    withdrawn: Set[str]

    @classmethod
    def read(cls, data_dir: str, bucket: Bucket | None, dataset: Reference) -> "History":
        """List the numbers of `dataset`'s config. Without `bucket`, only the data dir is read."""
        dataset = replace(dataset, version=None)
        built = _versions(incomplete_dir(data_dir), dataset) | _versions(data_dir, dataset)
        withdrawn = withdrawn_numbers(data_dir, dataset)
        if bucket is None:
            return cls(dataset, None, built, {}, set(), withdrawn)
        claims = store_for(bucket.root).children(f"{bucket.claims}/{dataset.path}")
        claimed = set(filter(is_version, (name.removesuffix(".json") for name in claims)))
        withdrawn |= withdrawn_numbers(bucket.datasets, dataset)
        return cls(dataset, bucket, built, _versions(bucket.datasets, dataset), claimed, withdrawn)

    @property
    def reserved(self) -> set[str]:
        """The numbers that belong to one content for good."""
        return {*self.published, *self.claimed, *self.withdrawn}

    @property
    def refused(self) -> set[str]:
        """The numbers of builds that failed the gate and were never published."""
        unpublished = self.built.keys() - self.reserved
        return {number for number in unpublished if is_refused(self.built[number])}

    def is_outrun(self, number: str) -> bool:
        """Tell whether the bucket holds the number for other content than the data dir does."""
        with suppress(DamagedError):
            here = self.built[number].manifest if number in self.built else None
            there = self.published[number].manifest if number in self.published else None
            if here and there:
                return here.files != there.files or any(
                    name not in there.splits or split.content != there.splits[name].content
                    for name, split in here.splits.items()
                )
            if here and self.bucket and number in self.claimed:
                claim = self.bucket.read_claim(replace(self.dataset, version=number))
                return claim is not None and claim.fingerprint != here.fingerprint()
        return False

    def newest_built(self) -> str | None:
        """Give the highest number in the data dir that the bucket does not contradict."""
        return next((n for n in _newest_first(self.built.keys()) if not self.is_outrun(n)), None)

    def predecessor(self, below: str | None = None) -> Version | None:
        """Find the newest whole version that is neither refused nor withdrawn."""
        for number in _newest_first((self.built.keys() | self.published.keys()) - self.withdrawn):
            if below and version_order(number) >= version_order(below):
                continue
            if found := self.whole_copy(number):
                return found
        return None

    def whole_copy(self, number: str) -> Version | None:
        """Give a copy of the version that has every required split and can be relied on."""
        here, there = self.built.get(number), self.published.get(number)
        if here and (self.is_outrun(number) or (not there and is_refused(here))):
            here = None
        return next((copy for copy in (here, there) if copy and _is_whole(copy)), None)


def _versions(parent: str, dataset: Reference) -> dict[str, Version]:
    found = finished_versions(parent, dataset, with_withdrawn=True)
    return {str(each.version): Version(f"{parent}/{each.path}") for each in found}


def _newest_first(numbers: Set[str]) -> list[str]:
    return sorted(numbers, key=version_order, reverse=True)


def _is_whole(version: Version) -> bool:
    with suppress(DamagedError):
        if manifest := version.manifest:
            return set(manifest.required_splits) <= version.info.splits.keys()
    return False
