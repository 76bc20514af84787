"""The order of a validation: read back, survey, check, report."""

import logging
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from shardwright.errors import DamagedError, NotFoundError
from shardwright.formats import documents, names
from shardwright.formats.names import Reference
from shardwright.progress import Progress
from shardwright.quality import own_suite
from shardwright.quality.adoption import adopt, borrow
from shardwright.quality.findings.readback import damaged_keys
from shardwright.quality.findings.survey import survey
from shardwright.quality.gate.checking import run_gate
from shardwright.quality.gate.data_docs import write_data_docs
from shardwright.quality.gate.engine import expectation_of
from shardwright.quality.gate.row_conditions import refuse_code
from shardwright.quality.gate.suites import Entry, load
from shardwright.quality.gate.tables import make_tables
from shardwright.quality.report import Check, Report, page
from shardwright.quality.report.findings import make_findings
from shardwright.quality.report.sections import make_sections
from shardwright.quality.statistics import write_statistics
from shardwright.quality.version import Version
from shardwright.stores import store_for
from shardwright.versions.bucket import is_published
from shardwright.versions.verdict import VERDICT, write_verdict
from shardwright.versions.verify import verify
from shardwright.versions.version import read_info, read_manifest

_HTML, _JSON = f"{names.QUALITY}/report.html", f"{names.QUALITY}/report.json"
_log = logging.getLogger("shardwright")


@dataclass(frozen=True)
class Validation:
    folder: str
    bucket: str | None
    #: The definition's suite: empty if it has none, and None if the definition is not at hand.
    own: str | None
    suites: Sequence[str]
    deep: bool
    thumbnails: bool
    data_docs: str | None
    progress: Progress

    def run(self) -> Report:
        folder, store = self.folder, store_for(self.folder)
        reference = read_info(folder).reference
        if is_published(folder, reference):
            scratch = tempfile.mkdtemp(prefix="shardwright-")
            _log.info("A published version never changes, so the report goes to %s.", scratch)
            return _write(self._examine(reference, partial(borrow, folder, scratch)), scratch)
        examined = read_manifest(folder)
        try:
            if self.own is not None:
                own_suite.keep(folder, self.own)
            report = self._examine(reference, partial(adopt, folder))
        except BaseException:  # An earlier pass must not stand in for a gate that did not finish.
            store.delete(f"{folder}/{VERDICT}")
            raise
        # A pass is never on record without its report.
        if not report.passed and read_manifest(folder):
            write_verdict(folder, False, examined)
        report = _write(report, folder)
        if report.passed:
            write_verdict(folder, True, examined)
        return report

    def _entries(self, definition: str) -> list[Entry]:
        own = [self.own] if self.own else []
        if self.own is None and (own := own_suite.kept(self.folder)):
            for entry in load(definition, own):
                refuse_code(entry)
        return load(definition, [*own, *self.suites])

    def _examine(self, reference: Reference, opening: Callable[[Progress], Version]) -> Report:
        folder, progress, dataset = self.folder, self.progress, str(reference)
        manifest = read_manifest(folder)
        entries = self._entries(manifest.definition if manifest else reference.name)
        for entry in entries:
            expectation_of(entry)
        _warn_of_dropped_suites(folder, entries)
        problems = verify(folder, progress)
        keys: list[str] = []
        try:
            version = opening(progress)
            if not version.sizes:
                raise DamagedError(f"{names.DATASET_INFO} lists no split. Build the dataset again.")
            keys = damaged_keys(version, problems)
            found = survey(version, self.bucket, self.deep and not problems, progress)
            tables = make_tables(found)
            checked = run_gate(entries, version, tables, progress)
            sections = make_sections(found, tables, self.thumbnails)
        except (DamagedError, NotFoundError) as error:
            return Report(dataset, [_read_back(folder, problems or [str(error)], keys)], "")
        if not problems:
            write_statistics(version, found.summaries)
        if self.data_docs:
            write_data_docs(dataset, checked, self.data_docs)
        checks = [_read_back(folder, problems, keys), *(check for _, check in checked)]
        return Report(dataset, checks, "", sections, make_findings(found, tables))


def _write(report: Report, folder: str) -> Report:
    report, store = replace(report, html_location=f"{folder}/{_HTML}"), store_for(folder)
    store.write(f"{folder}/{_JSON}", documents.dump(report.to_json()))
    store.write(report.html_location, page.render(report).encode())
    return report


def _warn_of_dropped_suites(folder: str, entries: list[Entry]) -> None:
    """--expectations holds for one run."""
    location = f"{folder}/{_JSON}"
    with (
        suppress(NotFoundError, DamagedError),
        documents.parsing(store_for(folder).read(location), location) as last,
    ):
        applied = {check["suite"] for check in last["expectations"] if check["suite"]}
        for suite in sorted(applied - {entry.suite for entry in entries}):
            _log.warning(
                "The last validation applied %r, and this one does not. To apply it, give it to "
                "--expectations.",
                suite,
            )


def _read_back(folder: str, problems: list[str], keys: list[str]) -> Check:
    """No suite can waive this one."""
    more = f" And {len(problems) - 2:,} more." * (len(problems) > 2)
    return Check(
        title="Every file should read back as it was written",
        status="failed" if problems else "passed",
        expected="hashes, checksums and counts match",
        observed=" ".join(problems[:2]).replace(f"{folder}/", "") + more or "they do",
        offenders=keys,
        name="",
        suite="",
        severity="critical",
    )
