"""Which dataset is meant and how it may be built, from `tfds.load`'s arguments."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from shardwright import settings
from shardwright.errors import UsageError, brief
from shardwright.formats import shards
from shardwright.formats.names import Reference, is_definition_file, is_version
from shardwright.options import Options
from shardwright.read.selection import is_tfds
from shardwright.versions.bucket import Bucket
from shardwright.versions.finder import version_at_path

_FROM_DOWNLOAD_CONFIG = {
    "manual_dir": "manual_dir",
    "max_examples_per_split": "max_examples_per_split",
    "register_checksums": "register_checksums",
    "num_shards": "num_shards",
    "try_download_gcs": "try_gcs",
}
# These only tune how TFDS works and cannot change the dataset, so they are ignored.
_WITHOUT_EFFECT = {"extract_dir", "compute_stats", "override_max_simultaneous_downloads"}
_WITHOUT_EFFECT |= {"force_checksums_validation", "nondeterministic_order"}
_TFDS_DEFAULTS = {"verify_ssl": True, "min_shard_size": 64 << 20, "max_shard_size": 1 << 30}


@dataclass(frozen=True)
class Request:
    """The dataset that a call of `load` asks for, and the options for building it."""

    #: A name, a version folder, or anything else that `shardwright build` takes.
    dataset: str
    data_dir: str
    file_format: str | None
    #: Keyword arguments for `Options`.
    options: dict[str, Any]

    @classmethod
    def of(
        cls,
        name: Any,
        data_dir: Any,
        builder_kwargs: Mapping[str, Any] | None,
        download_and_prepare_kwargs: Mapping[str, Any] | None,
        file_format: Any = None,
    ) -> "Request":
        """Merge and check the arguments, which TFDS lets a user give in several places."""
        if not isinstance(name, str | os.PathLike):
            raise UsageError(f"A dataset is given by its name or its path, not {brief(name)}.")
        own = dict(builder_kwargs or {})
        config, version = own.pop("config", None), own.pop("version", None)
        dataset = _with_config_and_version(os.fspath(name), config, version)
        data_dir = _one_value("data_dir", data_dir, own.pop("data_dir", None))
        options = _options(download_and_prepare_kwargs or {})
        stated = (file_format, own.pop("file_format", None), options.pop("file_format", None))
        file_format = _one_value("file_format", *(getattr(one, "value", one) for one in stated))
        if file_format is not None:
            shards.check_available(file_format)
        if own:
            options["option"] = {**options.get("option", {}), **own}
        return cls(dataset, settings.data_dir(data_dir), file_format, options)

    @property
    def reference(self) -> Reference | None:
        """The name, config and version to look for, or None for a path."""
        if self.options.get("as_name") and os.path.exists(self.dataset):
            return None
        try:
            wanted = Reference.parse(self.dataset)
        except UsageError:
            return None
        return wanted.renamed(self.options.get("as_name"))

    @property
    def is_exact(self) -> bool:
        """Whether it names one version: by its number, or by its folder."""
        stated = (self.dataset, self.options.get("as_name") or "")
        has_number = any(is_version(text.rpartition(":")[2]) for text in stated)
        return has_number or version_at_path(self.dataset) is not None

    @property
    def bucket(self) -> Bucket:
        return Bucket(settings.bucket(self.data_dir, self.options.get("publish")))

    @property
    def needs_definition(self) -> bool:
        """Whether the options need a build, even if a version is stored."""
        return any(map(self.options.get, ("option", "overwrite", "max_examples_per_split")))


def _one_value(what: str, *given: Any) -> Any:
    stated = [value for value in given if value is not None]
    if len(set(map(str, stated))) > 1:
        raise UsageError(f"The {what} is given as {' and as '.join(map(str, stated))}. Keep one.")
    return stated[0] if stated else None


def _with_config_and_version(name: str, config: Any, version: Any) -> str:
    if config is None and version is None:
        return name
    if is_definition_file(name) and os.path.isfile(name):
        return name + _with_config_and_version("any", config, version).removeprefix("any")
    named = Reference.parse(name)
    config = _one_value("config", named.config, getattr(config, "name", config))
    version = _one_value("version", named.version, version and str(version))
    return str(Reference.parse(str(Reference(named.name, config, version))))


def _options(given: Mapping[str, Any]) -> dict[str, Any]:
    if not given:
        return {}
    options = {name: value for name, value in given.items() if value is not None}
    options.update(_download_config(options.pop("download_config", {})))
    known = [f.name for f in dataclasses.fields(Options) if f.name not in ("data_dir", "split")]
    for name, value in options.items():
        if name not in known:
            raise UsageError(
                f"download_and_prepare_kwargs cannot hold {brief(name)}. It takes "
                f"download_config, {', '.join(known)}."
            )
        if name == "mirror":
            several = isinstance(value, list | tuple)
            options[name] = [os.fspath(one) for one in (value if several else [value])]
        elif isinstance(value, os.PathLike):
            options[name] = os.fspath(value)
    return options


def _download_config(config: Any) -> dict[str, Any]:
    if not (isinstance(config, Mapping) or is_tfds(config, "DownloadConfig")):
        raise UsageError(f"download_config is a dict or a DownloadConfig, not {brief(config)}.")
    options = {}
    for name, value in (config if isinstance(config, Mapping) else vars(config)).items():
        if value is None or name in _WITHOUT_EFFECT or value == _TFDS_DEFAULTS.get(name):
            continue
        if name in _FROM_DOWNLOAD_CONFIG:
            options[_FROM_DOWNLOAD_CONFIG[name]] = value
        elif name == "download_mode":
            mode = getattr(value, "value", value)
            if mode == "force_redownload":
                raise UsageError(
                    "force_redownload is not supported. Free the downloads with `shardwright gc "
                    "--free`, then use reuse_cache_if_exists."
                )
            if mode not in ("reuse_dataset_if_exists", "reuse_cache_if_exists"):
                raise UsageError(
                    f"The download_mode {brief(mode)} is not supported. Use "
                    "reuse_dataset_if_exists, or reuse_cache_if_exists to build again."
                )
            options["overwrite"] = mode == "reuse_cache_if_exists"
        elif name == "max_shard_size":
            options["max_shard_size_mb"] = max(value >> 20, 1)
        elif value or name in _TFDS_DEFAULTS:
            raise UsageError(
                f"download_config's {name} is not supported. Leave it out; "
                f"download_and_prepare_kwargs takes the options of `shardwright build`."
            )
    return options
