"""Opening the cluster that a command's options name."""

from collections.abc import Iterator
from contextlib import contextmanager

from shardwright import settings
from shardwright.engine.executors import beam
from shardwright.engine.executors.cluster import BeamCluster
from shardwright.errors import UsageError
from shardwright.options import Options
from shardwright.stores import cluster
from shardwright.versions.data_dir import STATE_FOLDER


def check_executor(options: Options) -> None:
    """Raise unless the options name an executor that is installed."""
    if options.executor not in ("local", "beam"):
        raise UsageError(f"{options.executor!r} is not an executor. Choose local or beam.")
    if options.executor == "beam":
        beam.check_available()
    elif options.beam_pipeline_options:
        raise UsageError("--beam-pipeline-options needs --executor beam.")


@contextmanager
def on_cluster(options: Options, *folders: str) -> Iterator[None]:
    """On Beam, let the workers read the sources, the data dir and `folders` within the block."""
    check_executor(options)
    workers = None
    if options.executor == "beam":
        data_dir = settings.data_dir(options.data_dir)
        tasks = f"{data_dir}/{STATE_FOLDER}/tasks"
        workers = BeamCluster((data_dir, *folders), tasks, options.beam_pipeline_options)
    token = cluster.current.set(workers)
    try:
        yield
    finally:
        cluster.current.reset(token)
