"""Publishing: claim, stage, copy into place, commit.

Nothing under datasets/ is ever replaced, and every step can be done again.
"""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from shardwright.definition import Dataset
from shardwright.errors import (
    DamagedError,
    NotFoundError,
    ShardwrightError,
    StorageError,
    VersionTakenError,
)
from shardwright.formats import documents, names
from shardwright.progress import Advance, Progress
from shardwright.publisher import claims, extra_files
from shardwright.publisher.publishable import check_parents_stand, check_publishable, judged_against
from shardwright.publisher.redaction import redacted
from shardwright.publisher.staging import StagedFile, Staging
from shardwright.quality.report import state
from shardwright.stores import store_for
from shardwright.stores.hashing import hash_file
from shardwright.stores.transfer import in_parallel
from shardwright.versions.bucket import Bucket
from shardwright.versions.checksums import checksums_of
from shardwright.versions.finder import default_config
from shardwright.versions.manifest import Manifest
from shardwright.versions.verify import quick_problems
from shardwright.versions.version import Version, is_finished

_log = logging.getLogger("shardwright")
_REPORT = f"{names.QUALITY}/report.html"


@dataclass(frozen=True)
class Published:
    """The result of a publish."""

    location: str
    #: The same content was there already.
    no_op: bool
    #: What this run sent or linked; what an earlier run had staged is not counted.
    bytes_uploaded: int


def check_can_publish(bucket: Bucket) -> None:
    """Raise now what a publish would raise later about credentials, bucket or permission."""
    store = store_for(bucket.root)
    trial = f"{bucket.staging}/.trial-{os.urandom(8).hex()}"
    try:
        store.children(bucket.datasets)
        store.create(trial, b"trial")
        store.read(trial)
        store.delete(trial)
    except OSError as error:
        raise StorageError(
            f"Cannot publish to {bucket}: {error.strerror}. Choose a folder that you may write to, "
            "or a bucket."
        ) from None


def publish_version(
    version: Version,
    bucket: Bucket,
    progress: Progress,
    definition: Dataset | None,
    provenance: Mapping[str, Any],
) -> Published:
    """Publish a version that has passed the gate. `provenance` is added to provenance.json."""
    manifest, reference = check_publishable(version, definition), version.reference
    claims.refuse_withdrawn(bucket, reference, manifest.fingerprint())
    uploaded = None
    if not _is_published(manifest, bucket):
        check_parents_stand(version, bucket, definition)
        version = judged_against(bucket, version, definition, progress)
        try:
            with redacted(version, definition) as (public, hashed):
                extras = extra_files.gather(version, public, bucket, provenance)
                uploaded = _commit(version, hashed, extras, bucket, progress)
        except (NotFoundError, StorageError, OSError):
            # A rival that got there first clears the staging, or holds the claim.
            if not _is_published(manifest, bucket):
                raise
    if uploaded is None:
        _check_is_intact(manifest, bucket)
    _copy_metadata(manifest, bucket)
    state.update_local_report(version, state.published(bucket, reference))
    staging = bucket.staging_folder(reference)
    try:
        store_for(staging).delete_tree(staging)
    except (ShardwrightError, OSError) as error:
        _log.warning("%s is published, but %s was not cleared: %s", reference, staging, error)
    return Published(bucket.folder(reference), uploaded is None, uploaded or 0)


def _is_published(manifest: Manifest, bucket: Bucket) -> bool:
    folder = bucket.folder(manifest.reference)
    if not is_finished(folder):
        return False
    published = Version(folder).manifest
    if published and published.fingerprint() == manifest.fingerprint():
        return True
    other = "with other content" if published else "by another tool"
    raise VersionTakenError(
        f"{manifest.reference} is already published in {bucket} {other}, and a published version "
        "never changes. Raise the version and publish that."
    )


def _check_is_intact(manifest: Manifest, bucket: Bucket) -> None:
    if problems := quick_problems(Version(bucket.folder(manifest.reference))):
        raise DamagedError(
            f"{manifest.reference} is already published in {bucket}, but that copy is damaged: "
            f"{problems[0]} `shardwright verify` lists all damage. Copy those files there "
            "again from a sound build."
        )


def _commit(
    version: Version,
    hashed: dict[str, StagedFile],
    extras: dict[str, bytes],
    bucket: Bucket,
    progress: Progress,
) -> int:
    """Claim, stage, place and commit. Return the number of bytes staged."""
    assert version.manifest
    reference, fingerprint = version.reference, version.manifest.fingerprint()
    store, target = store_for(bucket.root), bucket.folder(reference)
    claims.claim(bucket, reference, fingerprint)
    if _REPORT in extras:
        stated = state.published(bucket, reference, is_local=False)
        extras = extras | {_REPORT: state.with_state(extras[_REPORT], stated)}
    if store_for(version.folder).stat(listed := f"{version.folder}/{names.FAULT_LIST}"):
        hashed = hashed | {names.FAULT_LIST: StagedFile(listed, hash_file(listed))}
    files = {name: StagedFile.of(data) for name, data in extras.items()} | hashed
    commit = {names.DATASET_INFO: StagedFile.of(version.info_bytes)}
    checksums = checksums_of(version, progress) if store_for(version.folder) is store else {}
    folder = f"{bucket.staging_folder(reference)}/{fingerprint[:16]}"
    staging = Staging(folder, files | commit, checksums)

    uploaded = staging.fill(progress)
    claims.require_claim(bucket, reference, fingerprint)
    _place(staging, list(files), target, progress)
    store.make_durable(bucket.root, (f"{target}/{name}" for name in files))
    # The report too: an earlier attempt's may have the thumbnails that this one leaves out.
    reports = [name for name in extras if name.startswith(f"{names.QUALITY}/")]
    if differing := staging.differing(target, [*hashed, *reports]):
        raise StorageError(
            f"{target}/{differing[0]} is not this build's file: an unfinished publish of another "
            "build left it there. Let that one finish, or "
            f"{claims.how_to_release(bucket, reference)}."
        )
    _name_default_config(version, bucket)
    claims.refuse_withdrawn(bucket, reference, fingerprint)
    claims.require_claim(bucket, reference, fingerprint)
    staging.place(names.DATASET_INFO, target)
    store.make_durable(target, [])
    return uploaded


def _place(staging: Staging, files: list[str], target: str, progress: Progress) -> None:
    def place(name: str, advance: Advance) -> None:
        staging.place(name, target)
        advance(1)

    there = {name for name, _ in store_for(target).walk(target)}
    missing = [name for name in files if name not in there]
    with progress("Publishing", len(missing), "files") as advance:
        in_parallel(place, missing, advance)


def _name_default_config(version: Version, bucket: Bucket) -> None:
    reference = version.reference
    data_dir = version.folder.removesuffix(f"/{reference.path}")
    if default := reference.config and default_config(data_dir, reference.name):
        document = documents.dump({"default_config_name": default})
        for parent in (bucket.datasets, bucket.metadata):
            location = f"{parent}/{reference.name}/{names.CONFIG_METADATA}"
            # Replacing it would change what a name without a config means to every reader.
            if store_for(location).stat(location) is None:
                store_for(location).create(location, document)


def _copy_metadata(manifest: Manifest, bucket: Bucket) -> None:
    """Fill dataset_info/. It follows the commit, so it never promises an absent version."""
    source, target = bucket.folder(manifest.reference), bucket.metadata_folder(manifest.reference)
    if is_finished(target):
        return
    store = store_for(bucket.root)
    for batch in ([*manifest.files, names.MANIFEST], [names.DATASET_INFO]):
        in_parallel(
            lambda name, _: store.copy_if_absent(f"{source}/{name}", f"{target}/{name}"),
            batch,
            lambda amount: None,
        )
        store.make_durable(bucket.root, (f"{target}/{name}" for name in batch))
