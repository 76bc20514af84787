"""Finding the version that `load` reads: in the bucket, in the data dir, or by building it."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from shardwright import installed
from shardwright.errors import (
    GateError,
    NotFoundError,
    SourceError,
    TransientError,
    UsageError,
    WithdrawnError,
)
from shardwright.formats import names, splits
from shardwright.read.request import Request
from shardwright.versions.finder import default_config, find_version, version_at_path, versions_of
from shardwright.versions.verdict import is_refused
from shardwright.versions.version import Version
from shardwright.versions.withdrawal import read_withdrawal, withdrawn_numbers

_log = logging.getLogger("shardwright")


def find_or_build(
    request: Request, specs: Sequence[str], *, download: bool, try_gcs: bool, whole: bool
) -> Version:
    """Give a version that holds the split strings `specs`. With `whole`, no slice is built."""
    if request.needs_definition:
        if not download:
            raise UsageError("These options are for a build, which download=False forbids.")
        installed.require_full("Building with these options")
        return _usable(request, _build(request, specs, whole=whole))
    if try_gcs and (found := find_in_bucket(request)):
        if not (unknown := _unknown(found, specs)):
            return found
        problem = f"{found.folder} has no split {unknown[0]!r}."
        _log.warning("%s Using %s instead.", problem, request.data_dir)
    return _usable(request, _find_here(request, specs, download, try_gcs, whole))


def find_in_bucket(request: Request, *, metadata_only: bool = False) -> Version | None:
    """Find the published version, or give None where the data dir may stand in for the bucket.

    A bucket that does not answer may have a newer version, so only an exact one falls back.
    """
    if (wanted := request.reference) is None:
        return None
    try:
        return _usable(request, request.bucket.find(wanted, metadata_only=metadata_only))
    except NotFoundError as error:
        _log.warning("%s Using %s instead.", error, request.data_dir)
    except TransientError as error:
        if not wanted.is_exact:
            raise TransientError(
                f"{error} Which version is the newest cannot be told. Try again, name an exact "
                "version, or leave try_gcs out."
            ) from None
        _log.warning("%s Using %s instead.", error, request.data_dir)
    return None


def _usable(request: Request, version: Version) -> Version:
    """Refuse a withdrawn or refused version, unless it was named exactly."""
    is_exact, reference = request.is_exact, version.reference
    if withdrawal := version.withdrawal:
        if not is_exact:
            raise WithdrawnError(f"{withdrawal} Build a new version, or name this one exactly.")
        _log.warning("%s Move to another version.", withdrawal)
    if is_refused(version):
        failed = f"{reference} failed the quality gate: see {version.folder}/quality/report.html."
        if not is_exact:
            raise GateError(f"{failed} Mend the data, or ask for {str(reference)!r} exactly.")
        _log.warning("%s", failed)
    return version


def _find_here(
    request: Request, specs: Sequence[str], download: bool, tried_bucket: bool, whole: bool
) -> Version:
    """Find the version in the data dir, and build what it lacks if `download` allows."""
    at_path, options = version_at_path(request.dataset), {"try_gcs": False} if tried_bucket else {}
    stored = _stored(request, tried_bucket) or at_path
    may_build = download and not at_path
    if stored is None:
        try:
            return _build(request, specs, whole=whole, **options) if may_build else _built(request)
        except NotFoundError:
            _explain_withdrawn(request)
            raise
    lacking = _lacking(stored, specs)
    if lacking and may_build:
        try:
            return _build(request, specs, whole=whole, **options)
        except (NotFoundError, SourceError) as error:
            if isinstance(error, SourceError) and _unknown(stored, specs):
                raise
            _log.info("%s cannot be built further: %s", stored.reference, error)
    if lacking and not _unknown(stored, specs):
        _log.warning("%s is built without %s.", stored.reference, ", ".join(lacking))
    return stored


def _stored(request: Request, tried_bucket: bool) -> Version | None:
    """Find the newest version in the data dir that stands, or else one that does not."""
    if (wanted := request.reference) is None:
        return None
    # The bucket had no version to give, which may be because this one was withdrawn there.
    local = find_version(request.data_dir, wanted) if tried_bucket and not wanted.is_exact else None
    if local and (withdrawal := read_withdrawal(request.bucket.datasets, local.reference)):
        raise WithdrawnError(f"{withdrawal} Publish a new version, or name one exactly.")
    passed = find_version(request.data_dir, wanted, lambda version: not is_refused(version))
    return passed or find_version(request.data_dir, wanted)


def _explain_withdrawn(request: Request) -> None:
    """Raise WithdrawnError if the data dir has no version to give because one was withdrawn."""
    if (wanted := request.reference) is None:
        return
    data_dir = request.data_dir
    wanted = replace(wanted, config=wanted.config or default_config(data_dir, wanted.name))
    numbers = filter(wanted.accepts, withdrawn_numbers(data_dir, wanted))
    if newest := max(numbers, key=names.version_order, default=None):
        withdrawal = read_withdrawal(data_dir, replace(wanted, version=newest))
        raise WithdrawnError(
            f"{withdrawal} Build a new version, or ask for another: `shardwright list` shows them."
        ) from None


def _built(request: Request) -> Version:
    """Find what was built from a path, or say what the data dir holds in its place."""
    if request.reference is None and installed.is_full():
        from shardwright.builds import on_demand

        if found := on_demand.built_from(request):
            return found
    raise _not_found(request)


def _not_found(request: Request) -> NotFoundError:
    wanted = request.reference
    there = ", ".join(map(str, versions_of(request.data_dir, wanted.name))) if wanted else ""
    fix = "try_gcs=True to read it from the bucket, or another data_dir."
    if installed.is_full():
        fix = f"Pass download=True to build it, {fix}"
    else:
        fix = f"Give a built version's name or folder, {fix} {installed.needs_full('Building')}"
    return NotFoundError(
        f"{request.data_dir} holds no finished {wanted or request.dataset} (a finished version has "
        f"{names.DATASET_INFO}){there and f'; it has {there}'}. {fix}"
    )


def _names(specs: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(term.split for spec in specs for term in splits.parse(spec)))


def _unknown(version: Version, specs: Sequence[str]) -> list[str]:
    return [name for name in _names(specs) if name not in (splits.ALL, *version.info.splits)]


def _lacking(version: Version, specs: Sequence[str]) -> list[str]:
    """List the splits that are asked for and not there. `all` asks for every required one."""
    manifest = version.manifest if splits.ALL in _names(specs) else None
    return _unknown(version, [*specs, *(manifest.required_splits if manifest else ())])


def _build(request: Request, specs: Sequence[str], *, whole: bool, **changed: bool) -> Version:
    if not installed.is_full():
        raise _not_found(request)
    from shardwright.builds import on_demand

    wanted = _names(specs)
    chosen = [] if splits.ALL in wanted else wanted if whole else list(specs)
    return on_demand.build(request, chosen, **changed)
