"""Whether a scheduled dataset needs preparing."""

from shardwright.build.decide import Action
from shardwright.build.plan import Plan
from shardwright.errors import WithdrawnError
from shardwright.versions.version import Version, is_finished
from shardwright.versions.withdrawal import read_withdrawal


def why_due(plan: Plan) -> str | None:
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
