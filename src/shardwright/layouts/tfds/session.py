"""A running TFDS builder: its process, and the downloads that it has asked for."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shardwright.definition import Fetch
from shardwright.features.encoder import Serialized
from shardwright.formats.sharding import Key
from shardwright.layouts.tfds import descriptions, file_names, process
from shardwright.layouts.tfds.messages import BuilderSpec, Description
from shardwright.sources.archives.folders import children
from shardwright.sources.source import Download, SourceDirs

_log = logging.getLogger("shardwright")


@dataclass(frozen=True)
class StartedBuilder:
    """What a builder states once it has fetched its files."""

    description: Description
    splits: list[str]
    downloads: list[Download]
    #: The names at the top of the manual dir, if the builder reads it.
    manual_names: list[str]


class BuilderSession:
    """Runs one builder. Every copy of its definition shares the session."""

    def __init__(self, spec: BuilderSpec) -> None:
        self._spec = spec
        self._owner = object() if spec.runs_own_code else None
        self._process: process.BuilderProcess | None = None
        self._started: StartedBuilder | None = None
        self._located: dict[Download, str] = {}
        #: A description that is not in the cache yet, with the hash of the code that gave it.
        self._to_cache: tuple[Description, str] | None = None

    def describe(self) -> Description:
        """Ask the builder what it states before it runs."""
        started = process.acquire(self._owner)
        try:
            description: Description = started.ask("describe", self._spec)
        finally:
            process.release(started)
        self._to_cache = description, descriptions.code_stamp(description)
        return description

    def start(
        self, dirs: SourceDirs, fetch: Fetch, cap: int | None, trust_pins: bool
    ) -> StartedBuilder:
        """Run the builder as far as its splits. Until `close`, further calls cost nothing."""
        self._fetch, self._trust_pins = fetch, trust_pins
        if self._started is None:
            self._start_arguments = self._spec, replace(dirs, mirrors=()), cap
            description, splits, uses_manual_dir = self._start()
            if description.simplified:
                _log.warning(
                    "Shardwright does not know the feature class of %s, so features.json states "
                    "the tensors that are stored. The builder's own is kept as features.tfds.json.",
                    ", ".join(description.simplified),
                )
            manual = children(dirs.manual_dir) if uses_manual_dir else []
            self._started = StartedBuilder(description, splits, list(self._located), manual)
        return self._started

    def records(self, split: str) -> Iterator[tuple[Key, Serialized]]:
        """Stream the keys and records of a split."""
        # The last batch is the request's result, so a capped reader leaves the process idle.
        for batch in self._running().stream("examples", split, fetch=self._fetch_downloads):
            for key, record in batch:
                yield key, Serialized(record)

    def finish(self) -> dict[str, str]:
        """Give the version's small files, in base64, as they are after the examples."""
        files: dict[str, str] = self._running().ask("finish", fetch=self._fetch_downloads)
        return files

    def close(self) -> None:
        """Cache the description, and end the process or keep it for the next builder."""
        if self._to_cache:
            descriptions.save(self._spec, *self._to_cache)
        ended, self._process = self._process, None
        self._to_cache, self._started, self._located = None, None, {}
        if ended and ended.is_ready and self._owner is None:
            process.release(ended)
        elif ended:
            ended.end()

    def _start(self) -> Any:
        """Have a process make the builder, and give what `BuilderRun.outline` gives."""
        if not (self._process and self._process.is_ready):
            self._process = process.acquire(self._owner)
        return self._process.ask("start", *self._start_arguments, fetch=self._fetch_downloads)

    def _running(self) -> process.BuilderProcess:
        if not (self._process and self._process.is_ready):
            self._start()
        assert self._process
        return self._process

    def _fetch_downloads(self, asked: Sequence[Download]) -> list[str]:
        known = {download.url: download for download in self._located}
        new = list(dict.fromkeys(download for download in asked if download.url not in known))
        named = file_names.disambiguate([*known.values(), *new], trust_pins=self._trust_pins)
        new = named[len(known) :]
        located = self._located | dict(zip(new, self._fetch(new), strict=True))
        file_names.check_distinct(located, trust_pins=self._trust_pins)
        self._located = located
        locations = {download.url: location for download, location in located.items()}
        return [locations[download.url] for download in asked]
