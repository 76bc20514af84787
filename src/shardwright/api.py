"""What Shardwright does. The command line, the Prefect tasks and users' code all call this."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from shardwright.builds.job import Job
from shardwright.builds.numbering import settle_number
from shardwright.builds.on_demand import find_in_bucket, find_or_build
from shardwright.builds.run import build, plan
from shardwright.definition import Dataset
from shardwright.errors import NotFoundError, VersionTakenError
from shardwright.progress import Progress, console
from shardwright.publisher import Published, publish_version, why_incomplete
from shardwright.quality import compute_statistics, validate
from shardwright.read import split_arguments
from shardwright.read.data_source import SourceArguments, open_data_source
from shardwright.read.info import DatasetInfo
from shardwright.read.load import LoadArguments, open_examples
from shardwright.read.request import Request
from shardwright.read.splits import block_cache
from shardwright.settings import Pathish
from shardwright.versions.bucket import Bucket
from shardwright.versions.version import Version

__all__ = [
    "Publication",
    "build",
    "compute_statistics",
    "data_source",
    "dataset_info",
    "load",
    "plan",
    "publish",
    "publish_if_complete",
    "validate",
]


def load(
    name: Pathish,
    *,
    split: Any = None,
    data_dir: Pathish | None = None,
    batch_size: int | None = None,
    shuffle_files: bool = False,
    download: bool = True,
    as_supervised: bool = False,
    decoders: Any = None,
    read_config: Any = None,
    with_info: bool = False,
    builder_kwargs: Mapping[str, Any] | None = None,
    download_and_prepare_kwargs: Mapping[str, Any] | None = None,
    as_dataset_kwargs: Mapping[str, Any] | None = None,
    try_gcs: bool = False,
    file_format: Any = None,
    features: Sequence[str] | None = None,
    framework: Literal["numpy", "tf"] = "numpy",
    cache_dir: Pathish | None = None,
    cache_size: str | int = "10GB",
) -> Any:
    """Read a dataset as NumPy examples or as tf.data, building it first if it is missing.

    The result has the shape of `split`: one dataset, a list or dict of them, or with no split a
    dict by name. `batch_size=-1` gives the arrays themselves, and `with_info` a pair of the result
    and its DatasetInfo. `features` names the only features to read. `cache_dir` keeps up to
    `cache_size` of what comes from a bucket. The other arguments are those of `tfds.load`.
    """
    how = LoadArguments(split, batch_size, shuffle_files, as_supervised, decoders, read_config)
    how, cache = how.checked(as_dataset_kwargs or {}, framework), block_cache(cache_dir, cache_size)
    file_format = file_format or how.read_config.file_format
    request = Request.of(name, data_dir, builder_kwargs, download_and_prepare_kwargs, file_format)
    specs = split_arguments.strings_in(how.split)
    # The info describes whole splits, which a sliced build could not do.
    version = find_or_build(request, specs, download=download, try_gcs=try_gcs, whole=with_info)
    result, info = open_examples(version, request.file_format, how, features, framework, cache)
    return (result, info) if with_info else result


def data_source(
    name: Pathish,
    *,
    split: Any = None,
    data_dir: Pathish | None = None,
    download: bool = True,
    decoders: Any = None,
    deserialize_method: Any = "deserialize_and_decode",
    builder_kwargs: Mapping[str, Any] | None = None,
    download_and_prepare_kwargs: Mapping[str, Any] | None = None,
    try_gcs: bool = False,
    features: Sequence[str] | None = None,
    cache_dir: Pathish | None = None,
    cache_size: str | int = "10GB",
) -> Any:
    """Give `len()` and `[i]` over a split, in any file format. The arguments are as in `load`."""
    how = SourceArguments.of(deserialize_method, decoders, features)
    cache = block_cache(cache_dir, cache_size)
    request = Request.of(name, data_dir, builder_kwargs, download_and_prepare_kwargs)
    specs = split_arguments.strings_in(split)
    version = find_or_build(request, specs, download=download, try_gcs=try_gcs, whole=False)
    return open_data_source(version, request.file_format, split, how, cache)


def dataset_info(
    name: Pathish, *, data_dir: Pathish | None = None, try_gcs: bool = False
) -> DatasetInfo:
    """Read a dataset's metadata. Nothing is built, and no shard is touched."""
    request = Request.of(name, data_dir, None, None)
    version = find_in_bucket(request, metadata_only=True) if try_gcs else None
    version = version or find_or_build(request, [], download=False, try_gcs=False, whole=True)
    return DatasetInfo(version.info, version.features, version.folder)


def publish(
    folder: str,
    root: str,
    progress: Progress = console,
    *,
    definition: Dataset | None = None,
    provenance: Mapping[str, Any] | None = None,
) -> Published:
    """Publish the version in `folder`, which must be whole and have passed the gate."""
    if (version := Version.at(folder)) is None:
        raise NotFoundError(f"{folder} holds no finished dataset. Build it first.")
    return publish_version(version, Bucket(root), progress, definition, provenance or {})


class Publication(NamedTuple):
    """Where a build was published, if it was, and a line that says so or why not."""

    location: str | None
    message: str
    #: Another machine took the number first. Preparing again takes the next one.
    should_retry: bool = False


def publish_if_complete(
    job: Job, folder: str, progress: Progress = console, provenance: Mapping[str, Any] | None = None
) -> Publication:
    """Publish what a job built, unless that is a slice or lacks a required split."""
    if reason := why_incomplete(Version(folder), job.dataset):
        return Publication(None, f"Nothing was published. {reason}")
    try:
        published = publish(
            folder, job.bucket.root, progress, definition=job.dataset, provenance=provenance
        )
    except VersionTakenError:
        # Unless a new plan would move on, trying again would end here again.
        if settle_number(job).job.dataset.version == Version(folder).info.version:
            raise
        message = f"Another run took {Version(folder).reference} first. Taking the next number."
        return Publication(None, message, should_retry=True)
    done = "Already published" if published.no_op else "Published"
    return Publication(published.location, f"{done} at {published.location}")
