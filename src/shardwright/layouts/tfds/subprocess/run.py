"""Running a builder's splits, one at a time and as often as the build asks."""

import inspect
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import tensorflow_datasets as tfds

from shardwright.errors import DefinitionError, ShardwrightError, brief
from shardwright.layouts.tfds.messages import Batch, Description, Wanted
from shardwright.layouts.tfds.subprocess import load, network, pipelines
from shardwright.layouts.tfds.subprocess.describe import all_files, description_of, feature_files
from shardwright.layouts.tfds.subprocess.downloads import Manager
from shardwright.layouts.tfds.subprocess.failures import wrap_user_errors
from shardwright.layouts.tfds.subprocess.parent import Outbox
from shardwright.layouts.tfds.subprocess.records import Recorder
from shardwright.sources.source import SourceDirs

network.stop_look_ups()
tfds.disable_progress_bar()


class _Enough(Exception):
    """Stops a pipeline."""


def describe(wanted: Wanted) -> Description:
    network.set_offline(False)
    return description_of(load.make_builder(load.builder_class(wanted), wanted))


class Run:
    def __init__(self, wanted: Wanted, places: SourceDirs, cap: int | None) -> None:
        network.set_offline(places.offline)
        self._wanted, self._places, self._cap = wanted, places, cap
        self._class = load.builder_class(wanted)
        self._begin()
        self._splits = list(self._unused)
        self._first_files = feature_files(self._builder, [])

    def outline(self) -> tuple[Description, list[str], bool]:
        description = description_of(self._builder)
        return description, self._splits, self._manager.uses_manual_dir

    def examples(self, split: str) -> Batch:
        """Sends the split's records, but for the last batch, which it returns."""
        if split not in self._unused or self._pipeline_has_run:
            self._begin()
        source, outbox = self._unused.pop(split), Outbox(self._cap)
        with wrap_user_errors(f"generating {split}", self._manager.advice):
            recorder = Recorder(self._builder.info)
            if isinstance(source, Iterable):
                for position, pair in enumerate(islice(source, self._cap)):
                    outbox.add(*recorder.record(pair, position))
            else:
                self._pipe(split, source, recorder, outbox)
        return outbox.batch

    def finish(self) -> dict[str, str]:
        """What a builder gathers as it goes must not depend on which splits had to be made."""
        with wrap_user_errors("writing its metadata", self._manager.advice):
            if self._unused and self._cap is None and self._gathers():
                self._begin()
                self._run_all()
            try:
                return all_files(self._builder)
            except OSError:
                if self._cap is None:
                    raise
                # A pipeline that was cut short has written no metadata.
                return feature_files(self._builder, [])

    def _begin(self) -> None:
        """A generator runs once, so a second pass needs a new builder."""
        self._builder = builder = load.make_builder(self._class, self._wanted)
        load.check_buildable(builder)
        has_own_table = bool(load.code_files(self._class))
        self._manager = Manager(builder, self._places, has_own_table=has_own_table)
        self._pipeline, self._pipeline_has_run = None, False
        with wrap_user_errors("finding its splits", self._manager.advice):
            if "pipeline" in inspect.signature(builder._split_generators).parameters:
                self._pipeline = pipelines.new_pipeline()
                given = builder._split_generators(self._manager, pipeline=self._pipeline)
            else:
                given = builder._split_generators(self._manager)
            # A tfds.Split is a str of a class that the build cannot import.
            self._unused = {"".join(name): each for name, each in self._by_name(given).items()}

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

    def _pipe(self, split: str, source: Any, recorder: Recorder, outbox: Outbox) -> None:
        stops: list[ShardwrightError] = []

        def take(pair: Any) -> None:
            try:
                outbox.add(*recorder.record(pair, None))
            except ShardwrightError as error:
                stops.append(error)
            if stops or outbox.is_full:
                raise _Enough

        try:
            self._run_pipeline({split: source}, take)
        except Exception:
            if stops:
                raise stops[0] from None
            if not outbox.is_full:
                raise

    def _run_pipeline(self, sources: Mapping[str, Any], take: pipelines.Take) -> None:
        self._pipeline_has_run = self._pipeline is not None
        result = pipelines.run(self._pipeline or pipelines.new_pipeline(), sources, take)
        self._builder._process_pipeline_result(pipeline_result=result)

    def _run_all(self) -> None:
        sources, self._unused = self._unused, {}
        piped = {name: each for name, each in sources.items() if not isinstance(each, Iterable)}
        for name in sources:
            for _ in () if name in piped else sources[name]:
                pass
        if piped:
            self._run_pipeline(piped, lambda pair: None)

    def _gathers(self) -> bool:
        info = self._builder.info
        has_changed = feature_files(self._builder, []) != self._first_files
        return info.metadata is not None or has_changed or _lacks_classes(info.features)


def _lacks_classes(feature: Any) -> bool:
    if isinstance(feature, tfds.features.ClassLabel):
        return not feature.num_classes
    if isinstance(feature, tfds.features.Sequence):
        return _lacks_classes(feature.feature)
    is_dict = isinstance(feature, tfds.features.FeaturesDict)
    return is_dict and any(map(_lacks_classes, feature.values()))
