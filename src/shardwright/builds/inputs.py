"""A job's sources: which they are, and where."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from shardwright.builds.job import Job
from shardwright.definition import Files
from shardwright.engine.slices import likely_selections
from shardwright.engine.split_config import UnitSelection
from shardwright.engine.user_errors import wrap_user_errors
from shardwright.errors import DefinitionError, brief
from shardwright.progress import Progress
from shardwright.sources import checksums, pins
from shardwright.sources.archives.folders import is_folder
from shardwright.sources.download import download_all, locate_download
from shardwright.sources.manual import locate_manual, require_manual
from shardwright.sources.source import Download, Manual, Source, as_found
from shardwright.sources.urls import is_fetched


def sources_of(job: Job, split: str) -> dict[str, Source]:
    """Give the sources that a split states, with their pins."""
    with wrap_user_errors(f"stating the sources of {split}"):
        return with_pins(job, job.dataset.sources(split))


def with_pins(job: Job, stated: Mapping[str, Source]) -> dict[str, Source]:
    """Add the registered pins to sources, or under `--as` drop every pin."""
    for name, source in stated.items():
        if not isinstance(source, Download | Manual):
            raise DefinitionError(
                f"The source {name!r} is a {type(source).__name__}. Wrap it in "
                "shardwright.Download or shardwright.Manual."
            )
    if not job.dataset.official:
        return {name: _unpinned(source) for name, source in stated.items()}
    table = pins_file(job)
    known = pins.read_pins(table) if stated and table and not job.options.register_checksums else {}
    return {name: pins.pinned(source, known) for name, source in stated.items()}


def pins_file(job: Job) -> Path | None:
    """Give the checksums.tsv beside the user's definition, if it is in a file."""
    return job.code_files[0].with_name(pins.FILE_NAME) if job.code_files else None


def fetch_all(job: Job, sources: Iterable[Source], progress: Progress) -> dict[Source, str]:
    """Fetch the sources and give their locations. Missing manual files are reported first."""
    wanted = list(dict.fromkeys(sources))
    manual = require_manual([s for s in wanted if isinstance(s, Manual)], job.source_dirs)
    fetched = download_all(
        [s for s in wanted if isinstance(s, Download)], job.source_dirs, progress
    )
    return {source: location for found in (manual, fetched) for source, location in found.items()}


def local_path(job: Job, source: Source) -> str | None:
    """Give a source's location, if it needs no fetching."""
    if isinstance(source, Manual):
        return locate_manual([source], job.source_dirs).get(source)
    return locate_download(source, job.source_dirs).location


def select_units(job: Job, split: str, files: Files) -> list[UnitSelection]:
    """List a split's units, cut short where the job caps the number of examples."""
    with wrap_user_errors(f"listing the units of {split}"):
        units = list(job.dataset.units(split, files))
        names: set[str] = set()
        for unit in units:
            if unit.name in names:
                raise DefinitionError(
                    f"Two units of {split} are named {brief(unit.name)}. Give each its own name."
                )
            names.add(unit.name)
        left = job.options.max_examples_per_split
        if left is None:
            return [UnitSelection(unit) for unit in units]
        # As in TFDS, a cap keeps the first examples that the definition gives.
        picks = []
        for unit in units:
            if left > 0:
                picks.append(UnitSelection(unit, limit=left))
                if unit is not units[-1]:
                    left -= sum(1 for _ in zip(range(left), unit.items(), strict=False))
        return picks


def unit_sources(job: Job, picks: Iterable[UnitSelection]) -> list[Source]:
    """Give the sources that the units state for themselves."""
    stated = (source for pick in picks for source in pick.unit.sources.values())
    return list(with_pins(job, {str(i): source for i, source in enumerate(stated)}).values())


def likely_unit_sources(job: Job, split: str, files: Files) -> list[Source]:
    """Give the units' sources that a slice needs."""
    if not job.dataset.has_unit_sources:
        return []
    picks = select_units(job, split, files)
    if terms := job.slices(split):
        picks = likely_selections(picks, split, terms, shuffled=job.is_shuffled)
    return unit_sources(job, picks)


def can_change(job: Job, source: Source) -> bool:
    """Tell whether a source may change. A pinned or remote file is taken not to."""
    if source.alternatives and (location := local_path(job, source)):
        if is_folder(location):  # No pin applies to it.
            return True
        source = as_found(source, location)
    is_pinned = source.sha256 or checksums.content_pin(source)
    return not is_pinned and (isinstance(source, Manual) or not is_fetched(source.url))


def _unpinned(source: Source) -> Source:
    if isinstance(source, Download):
        return replace(source, size=None, sha256=None, content_sha256=None)
    return replace(source, size=None, sha256=None)
