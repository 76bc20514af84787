"""Taking a version back: out of "newest" at once, and with `erase` off the disks too."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from shardwright.errors import DamagedError, NotFoundError, UsageError
from shardwright.formats.names import Reference
from shardwright.layouts.derived.lineage import count_derived_examples
from shardwright.progress import Progress, silent
from shardwright.quality.report import state
from shardwright.stores import store_for
from shardwright.versions import data_dir as own
from shardwright.versions.bucket import Bucket, Claim, holds_published
from shardwright.versions.files import delete_version
from shardwright.versions.finder import all_versions, default_config
from shardwright.versions.version import Version, is_finished
from shardwright.versions.withdrawal import Withdrawal, mark_withdrawn, read_withdrawal


@dataclass(frozen=True)
class Withdrawn:
    """What a withdrawal did."""

    dataset: str
    reason: str
    #: The bucket, unless the version was only ever in the data dir.
    root: str | None
    erased: list[str]
    #: After an erasure: the other versions that hold some of its examples, and how many.
    also_in: dict[str, int]


def withdraw(
    wanted: Reference,
    reason: str,
    bucket: Bucket,
    data_dir: str,
    *,
    erase: bool = False,
    progress: Progress = silent,
) -> Withdrawn:
    """Withdraw a version from a bucket and a data dir. Running it again completes it."""
    if not wanted.is_exact:
        raise UsageError(f"Name the exact version to withdraw, as in {wanted.name}:1.2.0.")
    if not reason.strip():
        raise UsageError("Give a --reason. Readers who ask for this version are shown it.")
    if holds_published(data_dir):
        root = data_dir.rpartition("/")[0]
        raise UsageError(
            f"{data_dir} is part of a bucket, not a data dir. Leave out --data-dir, and give "
            f"--bucket {shlex.quote(root)}."
        )
    local_parents = [data_dir, own.incomplete_dir(data_dir)]
    reference = _with_config(wanted, [bucket.datasets, *local_parents])
    local_folders = [f"{parent}/{reference.path}" for parent in local_parents]
    published = Version.at(bucket.folder(reference))
    built = next(filter(None, map(Version.at, local_folders)), None)
    in_bucket = read_withdrawal(bucket.datasets, reference)
    withdrawal = in_bucket or (None if published else read_withdrawal(data_dir, reference))
    if withdrawal is None:
        if (version := published or built) is None:
            raise NotFoundError(
                f"{reference} is neither published in {bucket} nor built in {data_dir}. Check the "
                "name with `shardwright list --published`, or name the root with --bucket."
            )
        now = datetime.now(UTC).isoformat(timespec="seconds")
        fingerprint = _fingerprint(version, bucket.read_claim(reference))
        withdrawal = Withdrawal(str(reference), reason.strip(), now, fingerprint)

    # A claim without a version is a publish under way, which the marker stops.
    is_shared = bool(published or in_bucket or bucket.read_claim(reference))
    for parent in (bucket.datasets, bucket.metadata) if is_shared else ():
        mark_withdrawn(parent, withdrawal)
    if built or not is_shared:
        mark_withdrawn(data_dir, withdrawal)
    if built and built.folder != local_folders[0]:  # Readers look for it beside the version.
        mark_withdrawn(own.incomplete_dir(data_dir), withdrawal)
    if built:
        state.update_local_report(
            built, state.withdrawn(withdrawal.withdrawn_at, withdrawal.reason)
        )
    result = Withdrawn(
        str(reference), withdrawal.reason, bucket.root if is_shared else None, [], {}
    )
    if not erase:
        return result
    if source := published or built:
        from shardwright.quality.overlap import count_shared_examples

        others = _other_versions(reference, [bucket.datasets, *local_parents])
        result.also_in.update(count_shared_examples(source, others, progress))
        result.also_in.update(count_derived_examples(source, others))
    if is_shared:
        result.erased.extend(_erase_published(bucket, reference))
    result.erased.extend(_erase_local(data_dir, reference, local_folders, progress))
    return result


def _with_config(wanted: Reference, parents: list[str]) -> Reference:
    """Add the default config, unless a version without one answers to the name, as for readers."""
    if wanted.config or any(
        is_finished(f"{parent}/{wanted.path}") or read_withdrawal(parent, wanted)
        for parent in parents
    ):
        return wanted
    defaults = (default_config(parent, wanted.name) for parent in parents)
    return replace(wanted, config=next(filter(None, defaults), None))


def _fingerprint(version: Version, claim: Claim | None) -> str | None:
    """Give the version's fingerprint, or its claim's if the manifest cannot be read."""
    with suppress(DamagedError):
        if version.manifest:
            return version.manifest.fingerprint()
    return claim.fingerprint if claim else None


def _other_versions(reference: Reference, parents: list[str]) -> list[Version]:
    found = (
        f"{at}/{each.path}" for at in parents for each in all_versions(at) if each != reference
    )
    return [Version(folder) for folder in found]


def _erase_published(bucket: Bucket, reference: Reference) -> Iterator[str]:
    """Delete all but the claim and the marker, which keep the number from being used again."""
    store = store_for(bucket.root)
    folders = [place(reference) for place in (bucket.staging_folder, bucket.metadata_folder)]
    for folder in (*folders, bucket.folder(reference)):
        if store.children(folder):
            delete_version(folder)  # It ends the version for readers before any shard goes.
            store.delete_tree(folder)
            yield folder


def _erase_local(
    data_dir: str, reference: Reference, folders: list[str], progress: Progress
) -> Iterator[str]:
    """Delete the version, its slices and unfinished work, and the checks kept of its files."""
    store, whole = store_for(data_dir), own.build_id(reference)
    with own.locked(data_dir, whole, progress):
        for folder in filter(store.children, folders):
            delete_version(folder)
            yield folder
    for build in {*own.partial_builds(data_dir), *own.unfinished_builds(data_dir)}:
        if f"{build}@".startswith(f"{whole}@"):
            with own.locked(data_dir, build, progress):
                leftovers = own.partial_folder(data_dir, build), own.work_folder(data_dir, build)
                for folder in filter(store.children, leftovers):
                    store.delete_tree(folder)
                    yield folder
    store.delete_tree(own.memo_folder(data_dir, reference))
