"""What `load` needs of the build side: building what is missing, and resolving a path."""

import os

from shardwright import progress, quality
from shardwright.builds.facts import reachable_bucket, withdrawal_of
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan
from shardwright.builds.run import check_and_run, plan
from shardwright.catalog.lookup import find_built
from shardwright.catalog.resolver import is_url_or_pattern
from shardwright.errors import (
    GateError,
    WithdrawnError,
)
from shardwright.formats import names
from shardwright.formats.names import Reference
from shardwright.options import Options
from shardwright.read.request import Request
from shardwright.stores import is_remote
from shardwright.versions.verdict import read_verdict
from shardwright.versions.version import Version

#: That of set_aside_limit in the default suite.
_SET_ASIDE_LIMIT = 0.02


def built_from(request: Request) -> Version | None:
    """Find what was built from the user's data or definition file, if the request names one."""
    dataset = request.dataset
    if not is_url_or_pattern(dataset):
        if is_remote(dataset):
            return None
        if not (os.path.exists(dataset) or names.is_definition_file(dataset)):
            Reference.parse(dataset)  # Raises: it is neither a path nor a name.
    return find_built(dataset, request.data_dir, request.options.get("as_name"))


def build(request: Request, chosen: list[str], **changed: bool) -> Version:
    """Build the chosen splits or slices, or every split if none is chosen."""
    given = {**request.options, **changed, "file_format": request.file_format}
    options = Options(data_dir=request.data_dir, split=chosen, **given)
    made = plan(request.dataset, options)
    _check_not_withdrawn(request, made)
    built = check_and_run(made, progress.console)
    _check_set_aside(made.job, built)
    return built


def _check_not_withdrawn(request: Request, made: Plan) -> None:
    """Refuse a withdrawn number that only the bucket knows of, or of which a slice is built."""
    job = made.job
    has_asked_bucket = made.published or job.hooks.takes_next_version
    withdrawal = withdrawal_of(job, reachable_bucket(job) if has_asked_bucket else None)
    if withdrawal and not request.is_exact:
        raise WithdrawnError(f"{withdrawal} Build a new version, or name this one exactly.")


def _check_set_aside(job: Job, built: Version) -> None:
    """Run the gate if more was set aside than it usually allows: no report would tell a reader."""
    records = built.manifest.splits if built.manifest else {}
    set_aside = {name: record.notes.get("set_aside", 0) for name, record in records.items()}
    is_many = any(n > _SET_ASIDE_LIMIT * (n + built.sizes[name]) for name, n in set_aside.items())
    verdict = read_verdict(built.folder) if is_many else None
    if is_many and not (verdict and verdict.passed):
        report = quality.validate(built.folder, None, definition=job.dataset)
        try:
            report.raise_if_failed()
        except GateError as error:
            count = sum(set_aside.values())
            raise GateError(f"{count:,} examples were set aside. {error}") from None
