"""Whether a scheduled dataset needs preparing."""

from collections.abc import Set
from dataclasses import dataclass

from shardwright import __version__, settings
from shardwright.builds import fingerprints
from shardwright.builds.decide import Action
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan
from shardwright.engine import checkpoints
from shardwright.engine.split_config import digest
from shardwright.errors import GateError, NotFoundError, WithdrawnError
from shardwright.options import GateOptions
from shardwright.stores import store_for
from shardwright.versions.data_dir import memo_folder
from shardwright.versions.history import History
from shardwright.versions.version import Version, is_finished
from shardwright.versions.withdrawal import read_withdrawal


@dataclass(frozen=True)
class Due:
    """What a schedule has to do for one dataset."""

    job: Job
    #: None when the bucket is up to date.
    reason: str | None
    #: The folders of the versions that the bucket has so far.
    published: Set[str] = frozenset()
    #: A digest of all that decides whether the next build is refused.
    conditions: str = ""

    def remember(self, refusal: GateError | WithdrawnError) -> None:
        """Record a refusal, so that `check_due` repeats it without building or validating."""
        is_withdrawn = isinstance(refusal, WithdrawnError)
        note = {"conditions": self.conditions, "withdrawn": is_withdrawn, "message": str(refusal)}
        checkpoints.save(_refusal_file(self.job), note)


def check_due(plan: Plan, gate: GateOptions) -> Due:
    """Find what is to be done, or raise the last refusal again if nothing has changed since."""
    job = plan.job
    if not (reason := _why_due(plan)):
        return Due(job, None)
    history = History.read(job.data_dir, job.bucket, job.dataset.reference)
    conditions = _conditions(plan, gate, history)
    note, _ = checkpoints.load(_refusal_file(job)) or ({}, b"")
    if note.get("conditions") == conditions:
        if note["withdrawn"]:
            raise WithdrawnError(note["message"])
        # Someone may have deleted the build since, or passed it by hand.
        if plan.facts.stored and plan.facts.stored.refused:
            raise GateError(f"Nothing has changed since the last run. {note['message']}")
    return Due(job, reason, {each.folder for each in history.published.values()}, conditions)


def _conditions(plan: Plan, gate: GateOptions, history: History) -> str:
    job = plan.job
    inputs = [fingerprints.of_input(job, split, plan.dataset_stamp) for split in job.dataset.splits]
    suites = [_read_suite(each) for each in (job.dataset.expectations, *gate.expectations) if each]
    numbers = job.dataset.version, sorted(history.published), sorted(history.withdrawn)
    return digest(inputs, suites, gate, job.options.deep, numbers, __version__)


def _read_suite(given: str) -> bytes:
    location = settings.location(given)
    try:
        return store_for(location).read(location)
    except (NotFoundError, OSError):  # The plan of `prepare` says what is wrong with it.
        return b""


def _refusal_file(job: Job) -> str:
    # Its message may name examples, and erasing a version clears this folder.
    return f"{memo_folder(job.data_dir, job.dataset.reference)}/refusal-{digest(job.bucket.root)}"


def _why_due(plan: Plan) -> str | None:
    """Say why the bucket is not up to date with the plan, or None if it is. No shard is read."""
    job, decision = plan.job, plan.decision
    withdrawal = read_withdrawal(job.bucket.datasets, job.dataset.reference)
    if withdrawal and not decision.splits_to(Action.COMPARE):
        raise WithdrawnError(f"{withdrawal} Nothing is published until its input changes.")
    published = Version.at(job.bucket.folder(job.dataset.reference))
    if published is None:
        return "its input has changed" if plan.predecessor else "it is not published"
    if not is_finished(job.bucket.metadata_folder(job.dataset.reference)):
        return "its metadata is not published"
    if decision.splits_to(Action.COMPARE):
        return "its input has changed"
    if decision.to_generate:
        # Only a build can tell whether the user's own input is still what was published.
        is_gone = not plan.facts.lack_manual_files.isdisjoint(decision.to_generate)
        return None if is_gone else "its input has not been compared on this machine"
    here = None if decision.to_pull else Version(job.folder).manifest
    if here and published.manifest and here.fingerprint() != published.manifest.fingerprint():
        return "its build differs from the published version"
    return None
