"""Running a builder's splits, one at a time and as often as the build asks."""

import inspect
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Any

import tensorflow_datasets as tfds

from shardwright.errors import DefinitionError, ShardwrightError, brief
from shardwright.layouts.tfds.messages import Batch, BuilderSpec, Description
from shardwright.layouts.tfds.subprocess import load, network, pipelines
from shardwright.layouts.tfds.subprocess.describe import all_files, description_of, feature_files
from shardwright.layouts.tfds.subprocess.downloads import BuildDownloadManager
from shardwright.layouts.tfds.subprocess.failures import wrap_builder_errors
from shardwright.layouts.tfds.subprocess.own_shards import OwnShardsRun
from shardwright.layouts.tfds.subprocess.parent import RecordSender
from shardwright.layouts.tfds.subprocess.records import RecordEncoder
from shardwright.sources.source import SourceDirs

network.disable_remote_lookups()
tfds.disable_progress_bar()


class _StopPipeline(Exception):
    """Stops a pipeline."""


def describe(spec: BuilderSpec) -> Description:
    """Make the builder and describe it, without downloading."""
    network.set_offline(False)
    return description_of(load.make_builder(load.builder_class(spec), spec))


def start(spec: BuilderSpec, dirs: SourceDirs, cap: int | None) -> "BuilderRun | OwnShardsRun":
    """Run a builder as far as is needed to know its splits."""
    network.set_offline(dirs.offline)
    kind = OwnShardsRun if load.writes_own_shards(load.builder_class(spec)) else BuilderRun
    return kind(spec, dirs, cap)


class BuilderRun:
    """A builder whose files are fetched, and whose splits can be generated."""

    def __init__(self, spec: BuilderSpec, dirs: SourceDirs, cap: int | None) -> None:
        self._spec, self._dirs, self._cap = spec, dirs, cap
        self._class = load.builder_class(spec)
        self._new_builder()
        self._splits = list(self._pending)
        self._first_files = feature_files(self._builder)

    def outline(self) -> tuple[Description, list[str], bool]:
        """Give the description, the splits, and whether the manual dir was used."""
        description = description_of(self._builder)
        return description, self._splits, self._manager.uses_manual_dir

    def examples(self, split: str) -> Batch:
        """Send a split's records to the build, and return the last batch."""
        if split not in self._pending or self._pipeline_has_run:
            self._new_builder()
        source, sender = self._pending.pop(split), RecordSender(self._cap)
        with wrap_builder_errors(f"generating {split}", self._manager.advice):
            encoder = RecordEncoder(self._builder.info)
            if isinstance(source, Iterable):
                for position, pair in enumerate(islice(source, self._cap)):
                    sender.add(*encoder.record(pair, position))
            else:
                self._send_from_pipeline(split, source, encoder, sender)
        return sender.batch

    def finish(self) -> dict[str, str]:
        """Give the builder's metadata files.

        If it collects metadata or labels while it runs, all its splits are run first, so that the
        files do not depend on which splits were built.
        """
        with wrap_builder_errors("writing its metadata", self._manager.advice):
            if self._pending and self._cap is None and self._collects_while_running():
                self._new_builder()
                self._run_all()
            try:
                return all_files(self._builder)
            except OSError:
                if self._cap is None:
                    raise
                # A pipeline that was cut short has written no metadata.
                return feature_files(self._builder)

    def _new_builder(self) -> None:
        """Make a new builder and get its splits, since a generator runs only once."""
        self._builder = builder = load.make_builder(self._class, self._spec)
        load.check_buildable(builder)
        has_own_table = bool(load.code_files(self._class))
        self._manager = BuildDownloadManager(builder, self._dirs, has_own_table=has_own_table)
        self._pipeline, self._pipeline_has_run = None, False
        with wrap_builder_errors("finding its splits", self._manager.advice):
            if "pipeline" in inspect.signature(builder._split_generators).parameters:
                self._pipeline = pipelines.new_pipeline()
                given = builder._split_generators(self._manager, pipeline=self._pipeline)
            else:
                given = builder._split_generators(self._manager)
            # A tfds.Split is a str of a class that the build cannot import.
            self._pending = {"".join(name): each for name, each in self._by_name(given).items()}

    def _by_name(self, given: Any) -> Mapping[str, Any]:
        if not given or not isinstance(given, Mapping | list):
            raise DefinitionError(
                f"`_split_generators` returned {brief(given)}. Return a dict of splits."
            )
        if isinstance(given, Mapping):
            return given
        generate = self._builder._generate_examples
        if isinstance(self._builder, tfds.core.BeamBasedBuilder):
            generate = pipelines.as_transform(generate)
        return {split.name: generate(**(split.gen_kwargs or {})) for split in given}

    def _send_from_pipeline(
        self, split: str, source: Any, encoder: RecordEncoder, sender: RecordSender
    ) -> None:
        errors: list[ShardwrightError] = []

        def consume(pair: Any) -> None:
            try:
                sender.add(*encoder.record(pair, None))
            except ShardwrightError as error:
                errors.append(error)
            if errors or sender.is_full:
                raise _StopPipeline

        try:
            self._run_pipeline({split: source}, consume)
        except Exception:
            if errors:
                raise errors[0] from None
            if not sender.is_full:
                raise

    def _run_pipeline(self, sources: Mapping[str, Any], consume: pipelines.Consumer) -> None:
        self._pipeline_has_run = self._pipeline is not None
        result = pipelines.run(self._pipeline or pipelines.new_pipeline(), sources, consume)
        self._builder._process_pipeline_result(pipeline_result=result)

    def _run_all(self) -> None:
        sources, self._pending = self._pending, {}
        piped = {name: each for name, each in sources.items() if not isinstance(each, Iterable)}
        for _ in chain.from_iterable(each for name, each in sources.items() if name not in piped):
            pass
        if piped:
            self._run_pipeline(piped, lambda pair: None)

    def _collects_while_running(self) -> bool:
        info = self._builder.info
        has_changed = feature_files(self._builder) != self._first_files
        return info.metadata is not None or has_changed or _lacks_classes(info.features)


def _lacks_classes(feature: Any) -> bool:
    if isinstance(feature, tfds.features.ClassLabel):
        return not feature.num_classes
    if isinstance(feature, tfds.features.Sequence):
        return _lacks_classes(feature.feature)
    is_dict = isinstance(feature, tfds.features.FeaturesDict)
    return is_dict and any(map(_lacks_classes, feature.values()))
