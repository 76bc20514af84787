"""The workers that read data in place of this process, while a command runs on Beam.

Code that would read much asks for them here, and reads by itself if there are none.
"""

from collections.abc import Callable, Generator, Iterable
from contextvars import ContextVar
from typing import Protocol, TypeVar

from shardwright.progress import Advance
from shardwright.stores import is_remote

T = TypeVar("T")


class Cluster(Protocol):
    """Workers that share the data dir with this process."""

    @property
    def folders(self) -> tuple[str, ...]:
        """The data dir, then other folders that the workers may read."""

    def map(
        self, title: str, calls: Iterable[Callable[[], T]], advance: Advance | None = None
    ) -> Generator[T, None, None]:
        """Make the calls on the workers, perhaps twice, and yield their results in order.

        `title` names the work in errors. While waiting, `advance` is called with 0.
        """


current: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def cluster_for(location: str) -> Cluster | None:
    """Give the cluster if a location is in its folders. It may have no right to read others."""
    cluster = current.get()
    folders = tuple(f"{folder}/" for folder in cluster.folders) if cluster else ()
    return cluster if f"{location}/".startswith(folders) else None


def cluster_for_source(location: str) -> Cluster | None:
    """Give the cluster if both a source and the data dir are in buckets."""
    cluster = current.get()
    return cluster if cluster and is_remote(location) and is_remote(cluster.folders[0]) else None
