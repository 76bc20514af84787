"""Finds a report on the Prefect server for each published version, or posts one from the bucket."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from uuid import UUID

from shardwright.errors import DamagedError, NotFoundError, StorageError
from shardwright.formats import documents, names
from shardwright.publisher.inventory import Entry
from shardwright.quality.report import FORMAT_VERSION, Check, Report
from shardwright.quality.report.blocks import Section, Table, Text
from shardwright.quality.report.state import State
from shardwright.tasks import artifacts, reports
from shardwright.tasks.privacy import shorten_paths
from shardwright.tasks.text import escape_markdown
from shardwright.versions.bucket import Bucket
from shardwright.versions.version import Version

#: In place of an id: the version has no report. An empty id is yet to be looked for.
NO_REPORT = "none"
#: How many reports one update looks for, so that the first sight of a large bucket is quick too.
MOST_LOOKUPS = 50


class ReportLinks:
    """The links of one bucket, during one update."""

    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket
        self._found: dict[Entry, str] = {}

    def of(self, entries: Sequence[Entry], known: Mapping[Entry, str]) -> dict[Entry, str]:
        """Give the id of each entry's report. `known` has those of the last update."""
        deleted = artifacts.missing(
            [each for each in known.values() if each not in ("", NO_REPORT)]
        )
        # A withdrawal changes a version's entry, which keeps its report.
        kept = {(e.dataset, e.published_at): id_ for e, id_ in known.items() if id_ not in deleted}
        links = {}
        for entry in sorted(entries, key=lambda entry: entry.published_at, reverse=True):
            link = kept.get((entry.dataset, entry.published_at)) or self._found.get(entry, "")
            if not entry.published_at:  # It is erased or unreadable, or another tool put it there.
                link = NO_REPORT
            elif not link and len(self._found) < MOST_LOOKUPS:
                link = self._found[entry] = _of_its_run(entry) or self._post(entry)
            links[entry] = link
            if entry.withdrawn_at and known.get(entry) != link:
                earlier = (id_ for (dataset, _), id_ in kept.items() if dataset == entry.dataset)
                for page in {link, *earlier} - {"", NO_REPORT}:
                    reports.mark_withdrawn(page, entry.withdrawn_at, entry.reason)
        return links

    def _post(self, entry: Entry) -> str:
        """Post the published report. It has no key, which would make it the dataset's newest."""
        version = Version(self._bucket.folder(entry.reference))
        try:
            page = reports.render(_read_report(version, entry), version.sizes)
        except (DamagedError, NotFoundError, StorageError):
            return NO_REPORT
        description = escape_markdown(f"{entry.dataset}: the quality report, from the bucket")
        return artifacts.create(type="markdown", data=shorten_paths(page), description=description)


def _of_its_run(entry: Entry) -> str | None:
    """Find the report of the run that published a version, if that ran on this server."""
    with suppress(ValueError):
        found = artifacts.find(
            flow_run_id={"any_": [str(UUID(entry.flow_run))]},
            key={"any_": [reports.report_key(entry.reference)]},
        )
        return str(found[0]["id"]) if found else None
    return None


def _read_report(version: Version, entry: Entry) -> Report:
    """Read report.json, which has the checks. The pictures are only in the HTML file beside it."""
    name, known = f"{names.QUALITY}/report.json", {field.name for field in fields(Check)}
    with documents.parsing(version.read(name), name, newest_format=FORMAT_VERSION) as document:
        checks = [
            Check(**{key: value for key, value in check.items() if key in known})
            for check in document["expectations"]
        ]
    counts = Table(["Split", "Examples"], [[s, f"{n:,}"] for s, n in version.sizes.items()], [1])
    whole = f"datasets/{version.reference.path}/{names.QUALITY}/report.html"
    rest = Text(f"The whole report, with its pictures and charts, is in the bucket: {whole}")
    state = State("Published", f" on {entry.published_at[:10]}.")
    sections = [Section("Splits", [counts, rest])]
    return Report(
        str(version.reference),
        checks,
        sections,
        is_published=True,
        state=state,
        is_quick=entry.quick,
    )
