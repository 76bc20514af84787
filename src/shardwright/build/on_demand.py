"""Finding the version that `load` reads: in the bucket, in the data dir, or by building it."""

import logging
import os
from collections.abc import Sequence

from shardwright import progress
from shardwright.build.run import build
from shardwright.catalog.lookup import find_built
from shardwright.errors import NotFoundError, SourceError, StorageError, TransientError, UsageError
from shardwright.formats import names, splits
from shardwright.formats.names import Reference
from shardwright.options import Options
from shardwright.read.request import Request
from shardwright.stores import is_remote
from shardwright.versions.finder import find_version, version_at_path, versions_of
from shardwright.versions.version import Version

_log = logging.getLogger("shardwright")


def find_or_build(
    request: Request, specs: Sequence[str], *, download: bool, try_gcs: bool, whole: bool
) -> Version:
    """Give a version that holds the split strings `specs`. With `whole`, no slice is built."""
    if request.needs_definition:
        if not download:
            raise UsageError("These options are for a build, which download=False forbids.")
        return _build(request, specs, whole=whole)
    wanted, options = request.reference, {}
    if try_gcs and wanted:
        try:
            found = request.bucket.find(wanted)
            if unknown := _unknown(found, specs):
                raise NotFoundError(f"{found.folder} has no split {unknown[0]!r}.")
            return found
        except (NotFoundError, StorageError, TransientError) as error:
            _log.warning("%s Using %s instead.", error, request.data_dir)
            options = {"try_gcs": False}
    at_path = version_at_path(request.dataset)
    stored = (wanted and find_version(request.data_dir, wanted)) or at_path
    may_build = download and not at_path
    if stored is None:
        return _build(request, specs, whole=whole, **options) if may_build else _built(request)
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


def _built(request: Request) -> Version:
    """Find what was built from a path, or say what the data dir holds in its place."""
    wanted = request.reference
    if wanted is None and not is_remote(request.dataset):
        if not (os.path.exists(request.dataset) or names.is_definition_file(request.dataset)):
            Reference.parse(request.dataset)  # Raises: it is neither a path nor a name.
        return find_built(request.dataset, request.data_dir, request.options.get("as_name"))
    there = ", ".join(map(str, versions_of(request.data_dir, wanted.name))) if wanted else ""
    raise NotFoundError(
        f"{request.data_dir} holds no finished {wanted or request.dataset} (a finished version has "
        f"{names.DATASET_INFO}){there and f'; it has {there}'}. Pass download=True to build it, "
        "try_gcs=True to read it from the bucket, or another data_dir."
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
    wanted = _names(specs)
    chosen = [] if splits.ALL in wanted else wanted if whole else list(specs)
    given = {**request.options, **changed, "file_format": request.file_format}
    options = Options(data_dir=request.data_dir, split=chosen, **given)
    return build(request.dataset, options, progress.console)
