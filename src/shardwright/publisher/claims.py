"""A claim reserves a version for one content. It stays after the commit."""

import shlex
from datetime import UTC, datetime

from shardwright.errors import (
    StorageError,
    UsageError,
    VersionTakenError,
    WithdrawnError,
)
from shardwright.formats import documents, names
from shardwright.formats.names import Reference
from shardwright.stores import store_for
from shardwright.versions.bucket import CLAIM_FORMAT_VERSION, Bucket
from shardwright.versions.version import is_finished
from shardwright.versions.withdrawal import read_withdrawal, withdrawal_of_content


def claim(bucket: Bucket, reference: Reference, fingerprint: str) -> None:
    """Reserve a version for the content with this fingerprint, or raise if other content has it."""
    document = {
        "format_version": CLAIM_FORMAT_VERSION,
        "fingerprint": fingerprint,
        "claimed_at": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    if not store_for(bucket.root).create(bucket.claim_file(reference), documents.dump(document)):
        require_claim(bucket, reference, fingerprint)


def require_claim(bucket: Bucket, reference: Reference, fingerprint: str) -> None:
    """Raise unless the version is still reserved for this fingerprint."""
    if (found := bucket.read_claim(reference)) is None:
        raise StorageError(
            f"The claim on {reference} in {bucket} was released while this run was publishing it. "
            "Publish again."
        )
    if found.fingerprint != fingerprint:
        raise VersionTakenError(
            f"{reference} was claimed in {bucket} at {found.claimed_at} by a publish of other "
            f"content. Raise the version, or {how_to_release(bucket, reference)}."
        )


def refuse_withdrawn(bucket: Bucket, reference: Reference, fingerprint: str) -> None:
    """Raise if this number, or this content under any number, was withdrawn from the bucket."""
    if found := read_withdrawal(bucket.datasets, reference):
        raise WithdrawnError(f"{found} Its number is never used again: publish a new version.")
    if found := withdrawal_of_content(bucket.datasets, reference, fingerprint):
        raise WithdrawnError(f"{found} {reference} has the same content. Mend it first.")


def how_to_release(bucket: Bucket, reference: Reference) -> str:
    """Give the end of a message that says how to release a claim."""
    return (
        "if that publish has been given up, run `shardwright publish "
        f"{reference} --release-claim --publish {shlex.quote(bucket.root)}`"
    )


def release_claim(bucket: Bucket, reference: Reference) -> bool:
    """Remove all that an unfinished publish left, and say whether there was a claim."""
    if not names.is_version(reference.version or ""):
        raise UsageError(f"Name the exact version whose claim to release, not {reference}.")
    store = store_for(bucket.root)
    _refuse_if_published(bucket, reference)
    if store.stat(bucket.claim_file(reference)) is None:
        return False
    # The commit is a copy out of staging, so a publisher that still lives cannot make it now.
    store.delete_tree(bucket.staging_folder(reference))
    _refuse_if_published(bucket, reference)
    store.delete_tree(bucket.metadata_folder(reference))
    store.delete_tree(bucket.folder(reference))
    store.delete(bucket.claim_file(reference))
    return True


def _refuse_if_published(bucket: Bucket, reference: Reference) -> None:
    if is_finished(bucket.folder(reference)):
        raise StorageError(
            f"{reference} is published in {bucket.root}, and a published version keeps its claim. "
            "Raise the version to publish other content."
        )
