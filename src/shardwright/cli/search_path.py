"""Where `list`, `info` and `verify` look: in the data dir, or among published versions."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from shardwright import settings
from shardwright.catalog.lookup import find_built, find_published
from shardwright.cli.flag_groups import flag_group, flags_of
from shardwright.options import Options
from shardwright.versions.bucket import Bucket
from shardwright.versions.version import Version

_IN_BUCKET = Option(metavar="ROOT", help="Look in gs://bucket/prefix, or a folder published to.")
_PUBLISHED = Option("--published", help="Look in $SHARDWRIGHT_BUCKET or <data-dir>/.bucket.")


@dataclass(frozen=True)
class SearchPath:
    """A data dir, or the published versions of a bucket."""

    #: The folder that holds a folder for each dataset.
    parent: str
    bucket: Bucket | None = None

    def find(self, dataset: str, as_name: str | None = None) -> Version:
        """Find a finished version, by its name or its folder."""
        if self.bucket:
            return find_published(dataset, self.bucket, as_name)
        return find_built(dataset, self.parent, as_name)


def _chosen(given: dict[str, Any]) -> SearchPath:
    data_dir = settings.data_dir(given["data_dir"])
    if not (given["bucket"] or given["published"]):
        return SearchPath(data_dir)
    bucket = Bucket(settings.bucket(data_dir, given["bucket"]))
    return SearchPath(bucket.datasets, bucket)


with_search_flags = flag_group(
    "search",
    {
        **flags_of(Options, "data_dir"),
        "bucket": (Annotated[str | None, _IN_BUCKET], None),
        "published": (Annotated[bool, _PUBLISHED], False),
    },
    _chosen,
)
