"""Whether a built version may be published."""

import logging
import shlex
from contextlib import suppress

from shardwright import catalog, quality
from shardwright.catalog import registry
from shardwright.definition import Dataset, hooks_of
from shardwright.errors import (
    DamagedError,
    GateError,
    NotFoundError,
    StorageError,
    UsageError,
    WithdrawnError,
)
from shardwright.formats import names
from shardwright.options import GateOptions
from shardwright.progress import Progress
from shardwright.quality.baseline import find_baseline, identify
from shardwright.versions.bucket import Bucket
from shardwright.versions.manifest import Manifest
from shardwright.versions.verdict import is_refused, read_verdict
from shardwright.versions.version import Version
from shardwright.versions.withdrawal import read_withdrawal

_log = logging.getLogger("shardwright")


def check_publishable(version: Version, definition: Dataset | None) -> Manifest:
    """Refuse a version that is incomplete, damaged or not passed. Return its manifest."""
    folder, manifest = version.folder, version.manifest
    if version.withdrawal:
        raise WithdrawnError(f"{version.withdrawal} It is not published again.")
    if reason := why_incomplete(version, definition):
        raise StorageError(reason)
    if manifest is None:
        raise _not_validated(folder, "has not been through the quality gate")
    if problem := manifest.disagreement(version.info):
        raise DamagedError(f"In {folder}, {problem}. Delete that folder, and build again.")
    _require_verdict(folder, manifest)
    return manifest


def check_parents_stand(version: Version, bucket: Bucket, definition: Dataset | None) -> None:
    """Refuse a derived version whose parent has since been withdrawn, refused or replaced."""
    assert version.manifest
    places = version.folder.removesuffix(f"/{version.reference.path}"), bucket.datasets
    fix = f"{version.reference} is derived from it, and is not published. Build it again."
    for parent in version.manifest.parents:
        reference = names.Reference.parse(parent.dataset)
        for withdrawal in filter(None, (read_withdrawal(place, reference) for place in places)):
            raise WithdrawnError(f"{withdrawal} {fix}")
        found = filter(None, (Version.at(f"{place}/{reference.path}") for place in places))
        copies = {each: each.manifest.fingerprint() for each in found if each.manifest}
        same = [each for each in copies if copies[each] == parent.fingerprint]
        if same and all(map(is_refused, same)):
            raise GateError(f"{reference} failed the quality gate. {fix}")
        # A definition has just found its parents, and these may be namesakes of them.
        if copies and not same and not (definition and parent in hooks_of(definition).parents):
            raise GateError(f"{reference} has been built again, with other content. {fix}")


def judged_against(
    bucket: Bucket, version: Version, definition: Dataset | None, progress: Progress
) -> Version:
    """Run the gate again, as it last ran, unless it measured drift from what `bucket` now holds.

    Give the version as it is afterwards.
    """
    verdict = read_verdict(version.folder)
    assert verdict
    assert version.manifest
    thumbnails, deep = verdict.thumbnails, verdict.deep
    if verdict.format_version == 1:  # It tells nothing of how the gate ran, but its report does.
        with suppress(NotFoundError):
            thumbnails = b"Labelled samples" in version.read(f"{names.QUALITY}/report.html")
    elif verdict.compared_with == identify(find_baseline(bucket, version.manifest)):
        return version
    _log.info("Validating %s again, against what %s holds now.", version.reference, bucket)
    options = GateOptions(thumbnails=thumbnails, quick=verdict.format_version > 1 and not deep)
    quality.validate(
        version.folder, bucket, options, progress, definition=definition, deep=deep, again=True
    ).raise_if_failed()
    version = Version(version.folder)
    check_publishable(version, definition)
    return version


def why_incomplete(version: Version, definition: Dataset | None = None) -> str | None:
    """Say why a build is not the whole dataset, if it is not."""
    manifest = version.manifest
    if manifest is None or version.is_from_tfds:
        if definition is None or hooks_of(definition).outline:
            definition = _known_definition(version)
        return _what_tfds_left_out(version, definition) if definition else None
    if manifest.partial is not None:
        return (
            f"This build of {manifest.reference} is a slice or is capped, and only whole splits "
            "are published. Build it with no slice and no --max-examples-per-split."
        )
    if missing := [split for split in manifest.required_splits if split not in manifest.splits]:
        flags = " ".join(f"--split {split}" for split in missing)
        return (
            f"{manifest.reference} cannot be published without its required "
            f"split{'s' * (len(missing) > 1)} {', '.join(missing)}. Add what is missing with "
            f"{flags}; what is built is kept."
        )
    return None


def _what_tfds_left_out(version: Version, definition: Dataset) -> str | None:
    """Compare with the definition's splits: TFDS leaves no sign of one skipped or cut short."""
    for name, stated in definition.splits.items():
        found = version.sizes.get(name)
        if found is None and stated.required:
            fault = f"lacks the split {name}"
        elif found is not None and stated.num_examples not in (None, found):
            fault = f"has {found:,} examples in {name}, not {stated.num_examples:,}"
        else:
            continue
        return (
            f"TFDS built this {version.reference}, and it {fault}. Only the whole dataset is "
            "published: build it again with --overwrite."
        )
    return None


def _known_definition(version: Version) -> Dataset | None:
    if not registry.find(version.info.name):
        return None
    try:
        dataset = catalog.resolve(str(version.reference))
    except (NotFoundError, UsageError):  # Another version or config than the definition's.
        return None
    return None if dataset.default_options else dataset  # Options can change the splits.


def _require_verdict(folder: str, manifest: Manifest) -> None:
    verdict = read_verdict(folder)
    if verdict is None:
        raise _not_validated(folder, "has not been through the quality gate")
    if verdict.fingerprint != manifest.fingerprint():
        raise _not_validated(folder, "has changed since it went through the quality gate")
    if not verdict.passed:
        raise GateError(
            f"{manifest.reference} failed the quality gate, so it is not published. See "
            f"{folder}/{names.QUALITY}/report.html. Mend the data or the suite, and validate "
            "again; `--accept NAME` lets an intended failure through."
        )


def _not_validated(folder: str, state: str) -> GateError:
    return GateError(
        f"{folder} {state}, so it is not published. "
        f"Run `shardwright validate {shlex.quote(folder)}` first."
    )
