"""The published version that drift is measured from."""

from contextlib import suppress

from shardwright.errors import DamagedError
from shardwright.formats.names import Reference, version_order
from shardwright.versions.bucket import Bucket
from shardwright.versions.finder import finished_versions
from shardwright.versions.manifest import Manifest
from shardwright.versions.version import Version


def find_baseline(bucket: Bucket | None, manifest: Manifest) -> Version | None:
    """Find the newest standing version that is no newer than this one, nor this very build.

    A slice has none. One whose manifest is damaged is passed over.
    """
    if bucket is None or manifest.partial is not None:
        return None
    own = manifest.reference
    for found in finished_versions(bucket.datasets, Reference(own.name, own.config)):
        if version_order(str(found.version)) <= version_order(manifest.version):
            version = Version(bucket.folder(found))
            with suppress(DamagedError):
                theirs = version.manifest
                if theirs and (found != own or theirs.fingerprint() != manifest.fingerprint()):
                    return version
    return None


def identify(baseline: Version | None) -> dict[str, str] | None:
    """Give what a verdict records of a baseline. It names no root, which may be a local path."""
    if baseline is None or baseline.manifest is None:
        return None
    manifest = baseline.manifest
    return {"dataset": str(manifest.reference), "fingerprint": manifest.fingerprint()}


def published_copy(bucket: Bucket | None, manifest: Manifest) -> Version | None:
    """Give the bucket's copy of this very build, if it has one."""
    found = Version.at(bucket.folder(manifest.reference)) if bucket else None
    with suppress(DamagedError):
        if found and found.manifest and found.manifest.fingerprint() == manifest.fingerprint():
            return found
    return None
