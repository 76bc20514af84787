"""The order of a validation: read back, run the findings, run the gate, write the report."""

import logging
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace

from shardwright.definition import Dataset
from shardwright.errors import DamagedError, NotFoundError
from shardwright.formats import documents, names
from shardwright.options import GateOptions
from shardwright.progress import Progress
from shardwright.quality import own_suite
from shardwright.quality.adoption import open_profile
from shardwright.quality.findings.base import Inputs
from shardwright.quality.findings.registry import FINDINGS
from shardwright.quality.gate import engine, suites
from shardwright.quality.gate.data_docs import write_data_docs
from shardwright.quality.gate.row_conditions import refuse_code
from shardwright.quality.gate.run import run_gate
from shardwright.quality.profile import MAX_NAMED, Profile
from shardwright.quality.report import Check, Report, page
from shardwright.quality.report.overview import make_sections
from shardwright.quality.statistics import write_statistics
from shardwright.quality.summary import Statistics, summarise
from shardwright.quality.tables import json_rows, make_tables
from shardwright.settings import location
from shardwright.stores import store_for
from shardwright.versions.bucket import Bucket, is_published
from shardwright.versions.verdict import VERDICT, write_verdict
from shardwright.versions.verify import verify
from shardwright.versions.version import Version

_HTML, _JSON = f"{names.QUALITY}/report.html", f"{names.QUALITY}/report.json"
_log = logging.getLogger("shardwright")


@dataclass(frozen=True)
class Validation:
    """One run of `quality.validate`, with its arguments."""

    version: Version
    bucket: Bucket | None
    options: GateOptions
    progress: Progress
    definition: Dataset | None
    deep: bool
    statistics: Statistics | None

    def run(self) -> Report:
        """Examine the version, and record the report and the verdict."""
        folder = self.version.folder
        if is_published(folder, self.version.reference):
            scratch = tempfile.mkdtemp(prefix="shardwright-")
            _log.info("A published version never changes, so the report goes to %s.", scratch)
            return _write(self._examine(scratch), scratch)
        examined = self.version.manifest
        try:
            if self.definition is not None:
                own_suite.keep(folder, self.definition.expectations)
            report = self._examine(None)
        except BaseException:  # An earlier pass must not stand in for a gate that did not finish.
            store_for(folder).delete(f"{folder}/{VERDICT}")
            raise
        # A pass is never on record without its report. A damaged TFDS build has no manifest.
        if not report.passed and Version(folder).manifest:
            write_verdict(folder, False, examined)
        report = _write(report, folder)
        if report.passed:
            write_verdict(folder, True, examined)
        return report

    def _examine(self, scratch: str | None) -> Report:
        version, progress, dataset = self.version, self.progress, str(self.version.reference)
        rules = self._load_rules()
        problems = verify(version.folder, progress)
        keys: list[str] = []
        try:
            profile = open_profile(version, progress, scratch)
            if not profile.sizes:
                raise DamagedError(f"{names.DATASET_INFO} lists no split. Build the dataset again.")
            keys = _damaged_keys(profile, problems)
            statistics = self.statistics
            if not statistics or statistics.fingerprint != profile.manifest.fingerprint():
                statistics = summarise(profile, progress)
                if not problems:
                    write_statistics(profile, statistics.splits)
            deep = self.deep and not problems
            inputs = Inputs(profile, statistics.splits, self.bucket, deep, progress)
            results = [finding.find(inputs) for finding in FINDINGS]
            tables = make_tables(results)
            checked = run_gate(rules, profile, tables, progress)
            sections = make_sections(profile, results, tables, self.options.thumbnails)
        except (DamagedError, NotFoundError) as error:
            return Report(dataset, [_read_back_check(version, problems or [str(error)], keys)])
        if self.options.data_docs:
            write_data_docs(dataset, checked, location(self.options.data_docs))
        checks = [_read_back_check(version, problems, keys), *(check for _, check in checked)]
        return Report(dataset, checks, sections, json_rows(results, tables))

    def _load_rules(self) -> list[suites.Rule]:
        """Load all suites that apply, and raise their mistakes before any data is read."""
        version = self.version
        name = version.manifest.definition if version.manifest else version.reference.name
        if self.definition is not None:
            own = [self.definition.expectations] if self.definition.expectations else []
        elif own := own_suite.kept(version.folder):
            for rule in suites.load(name, own):
                refuse_code(rule)
        rules = suites.load(name, [*own, *self.options.expectations])
        for rule in rules:
            engine.make_expectation(rule)
        with (
            suppress(NotFoundError, DamagedError),
            documents.parsing(version.read(_JSON), _JSON) as last,
        ):
            applied = {check["suite"] for check in last["expectations"] if check["suite"]}
            for suite in sorted(applied - {rule.suite for rule in rules}):
                _log.warning(
                    "The last validation applied %r, and this one does not. To apply it, give it "
                    "to --expectations.",
                    suite,
                )
        return rules


def _write(report: Report, folder: str) -> Report:
    report, store = replace(report, html_location=f"{folder}/{_HTML}"), store_for(folder)
    store.write(f"{folder}/{_JSON}", documents.dump(report.to_json()))
    store.write(report.html_location, page.render(report).encode())
    return report


def _read_back_check(version: Version, problems: list[str], keys: list[str]) -> Check:
    """Make the check on damaged files, which no suite can waive."""
    more = f" And {len(problems) - 2:,} more." * (len(problems) > 2)
    return Check(
        title="Every file should read back as it was written",
        status="failed" if problems else "passed",
        expected="hashes, checksums and counts match",
        observed=" ".join(problems[:2]).replace(f"{version.folder}/", "") + more or "they do",
        offenders=keys,
        remedy="Restore the files, or build again with --overwrite." if problems else "",
    )


def _damaged_keys(profile: Profile, problems: list[str]) -> list[str]:
    """Name the first unreadable example of each shard that the problems mention."""
    keys, info, text = [], profile.version.info, "\n".join(problems)
    for name, split in info.splits.items():
        rows: list[int] = []
        end = 0
        for shard, length in zip(info.shard_names(name), split.shard_lengths, strict=False):
            row, end = end, end + length
            if shard in text and len(rows) < MAX_NAMED:
                with suppress(DamagedError, NotFoundError):
                    for _ in profile.version.records(shard):
                        row += 1
                if row < end:
                    rows.append(row)
        with suppress(DamagedError, NotFoundError):
            keys += [f"{name}: {key}" for key in profile.first_keys(name, rows)]
    return keys
