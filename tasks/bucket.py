"""The task that publishes a validated build."""

from prefect.runtime import deployment, flow_run

from shardwright import api
from shardwright.build.job import Job
from shardwright.sources.source import SourceRecord
from shardwright.tasks.progress import progress
from shardwright.tasks.step import step


@step("publish")
def publish(job: Job, folder: str, sources: list[SourceRecord]) -> api.Publication:
    """Publish the build if it is whole, with this run and the sources' hashes as provenance."""
    run = {"id": flow_run.id, "name": flow_run.name, "deployment": deployment.name}
    return api.publish_if_complete(job, folder, progress(), {"flow_run": run, "sources": sources})
