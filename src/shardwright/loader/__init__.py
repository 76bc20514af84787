"""`load`, `data_source` and `dataset_info`. The build side is imported only for a build."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from shardwright.loader.find import find_in_bucket, find_or_build
from shardwright.read import split_arguments
from shardwright.read.data_source import SourceArguments, open_data_source
from shardwright.read.info import DatasetInfo
from shardwright.read.load import LoadArguments, open_examples
from shardwright.read.request import Request
from shardwright.read.splits import block_cache
from shardwright.settings import Pathish
from shardwright.stores import is_remote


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
    tried_bucket = try_gcs and is_remote(request.bucket.root)
    result, info = open_examples(
        version, request.file_format, how, features, framework, cache, tried_bucket
    )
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
    tried_bucket = try_gcs and is_remote(request.bucket.root)
    return open_data_source(version, request.file_format, split, how, cache, tried_bucket)


def dataset_info(
    name: Pathish, *, data_dir: Pathish | None = None, try_gcs: bool = False
) -> DatasetInfo:
    """Read a dataset's metadata. Nothing is built, and no shard is touched."""
    request = Request.of(name, data_dir, None, None)
    version = find_in_bucket(request, metadata_only=True) if try_gcs else None
    version = version or find_or_build(request, [], download=False, try_gcs=False, whole=True)
    return DatasetInfo(version.info, version.features, version.folder)
