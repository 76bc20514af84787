"""The flow that checks that what was published is still whole, and could still be built."""

from shardwright.flows.base import dataset_label, flow
from shardwright.flows.results import WITHDRAWN, Outcome, Outcomes
from shardwright.flows.schedule import read_schedule
from shardwright.options import Options
from shardwright.tasks import catalogue, scheduled
from shardwright.versions.bucket import Bucket


@flow
def audit(schedule: str) -> list[Outcome]:
    """Verify every version in the scheduled buckets, and that the sources are still offered.

    Args:
        schedule: The schedule file, on the machine that runs the flow.
    """
    entries, outcomes = read_schedule(schedule), Outcomes()
    for bucket in entries.buckets:
        with outcomes.catch_failure(bucket.root):
            _verify_all(bucket, outcomes)
    for run in entries.runs:
        with outcomes.catch_failure(name := dataset_label(run)):
            scheduled.check_sources(name, run["dataset"], Options.from_parameters(run))
            outcomes.add(name, "sources reachable")
    catalogue.update_in_run(entries.buckets)
    return outcomes.report(entries.notify)


def _verify_all(bucket: Bucket, outcomes: Outcomes) -> None:
    for reference, withdrawal in scheduled.list_published(bucket).items():
        with outcomes.catch_failure(folder := bucket.folder(reference)):
            if withdrawal:  # It may be in the middle of being erased.
                outcomes.add(folder, WITHDRAWN, str(withdrawal))
            else:
                scheduled.verify_published(reference.path, folder)
                outcomes.add(folder, "intact")
