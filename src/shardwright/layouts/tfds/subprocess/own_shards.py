"""Running a builder that writes its own shards, and passing on the records that it wrote."""

import importlib.util
from itertools import chain, islice
from typing import Any

import tensorflow_datasets as tfds

from shardwright.errors import DefinitionError
from shardwright.layouts.tfds import scratch
from shardwright.layouts.tfds.messages import Batch, BuilderSpec, Description
from shardwright.layouts.tfds.subprocess import load, pipelines
from shardwright.layouts.tfds.subprocess.describe import all_files, description_of
from shardwright.layouts.tfds.subprocess.downloads import BuildDownloadManager
from shardwright.layouts.tfds.subprocess.failures import wrap_builder_errors
from shardwright.layouts.tfds.subprocess.parent import RecordSender
from shardwright.sources.source import SourceDirs
from shardwright.versions.version import Version


class OwnShardsRun:
    """A builder that has run whole, as it does under TFDS, into a temporary folder."""

    def __init__(self, spec: BuilderSpec, dirs: SourceDirs, cap: int | None) -> None:
        cls, self._cap = load.builder_class(spec), cap
        builder = load.make_builder(cls, spec, scratch.large_folder(dirs.download_dir))
        load.check_buildable(builder)
        manager = BuildDownloadManager(builder, dirs, has_own_table=bool(load.code_files(cls)))
        builder._make_download_manager = lambda **arguments: manager
        builder.data_path.rmdir()  # TFDS would take it for a finished version.
        with wrap_builder_errors("writing its shards", manager.advice):
            builder.download_and_prepare(
                download_dir=dirs.download_dir, download_config=_config(dirs, cap)
            )
        written = Version.at(builder.data_dir)
        if written is None or not written.info.splits:
            raise DefinitionError(
                f"{builder.name} ended without stating any split. Its `_download_and_prepare` must "
                "write shards, and call `self.info.set_splits`."
            )
        self._builder, self._manager, self._written = builder, manager, written

    def outline(self) -> tuple[Description, list[str], bool]:
        """Give the description, the splits, and whether the manual dir was used."""
        splits = list(self._written.info.splits)
        return description_of(self._builder), splits, self._manager.uses_manual_dir

    def examples(self, split: str) -> Batch:
        """Send a split's records to the build under their positions, and return the last batch."""
        shards, sender = self._written.info.shard_names(split), RecordSender(self._cap)
        records = chain.from_iterable(map(self._written.records, shards))
        for position, record in enumerate(islice(records, self._cap)):
            sender.add(position, bytes(record))
        if not sender.is_full and sender.count != (stated := self._written.sizes[split]):
            raise DefinitionError(
                f"{self._builder.name} states {stated:,} examples in {split}, but its shards hold "
                f"{sender.count:,}. Mend the counts that it gives to `set_splits`."
            )
        return sender.batch

    def finish(self) -> dict[str, str]:
        """Give the builder's metadata files."""
        info = self._written.info
        shards = tuple(name for split in info.splits for name in info.shard_names(split))
        with wrap_builder_errors("writing its metadata"):
            return all_files(self._builder, shards)


def _config(dirs: SourceDirs, cap: int | None) -> Any:
    has_beam = importlib.util.find_spec("apache_beam") is not None
    return tfds.download.DownloadConfig(
        manual_dir=dirs.manual_dir,
        max_examples_per_split=cap,
        try_download_gcs=False,
        beam_runner=pipelines.new_runner() if has_beam else None,
    )
