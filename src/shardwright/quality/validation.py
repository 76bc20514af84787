"""The order of a validation: read back, run the findings, run the gate, write the report."""

import logging
import os
import tempfile
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from shardwright.definition import Dataset, hooks_of
from shardwright.engine.budget import Budget
from shardwright.errors import DamagedError, NotFoundError
from shardwright.formats import documents, names
from shardwright.options import GateOptions
from shardwright.progress import Progress
from shardwright.quality import given_suites, own_suite
from shardwright.quality.adoption import open_profile
from shardwright.quality.baseline import find_baseline, identify, published_copy
from shardwright.quality.fault_list import write_list
from shardwright.quality.faults import merged
from shardwright.quality.findings import drift
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.registry import FINDINGS
from shardwright.quality.gate import engine, suites
from shardwright.quality.gate.acceptance import accepted_names, let_through
from shardwright.quality.gate.data_docs import write_data_docs
from shardwright.quality.gate.row_conditions import refuse_code
from shardwright.quality.gate.run import run_gate
from shardwright.quality.media.channels import channel_stats
from shardwright.quality.media.kinds import media_of
from shardwright.quality.preview import galleries
from shardwright.quality.preview.cards import Style
from shardwright.quality.preview.stored import StoredCards
from shardwright.quality.profile import MAX_NAMED, Profile
from shardwright.quality.quick import decodes_all
from shardwright.quality.report import PUBLIC_FOLDER, Check, Report
from shardwright.quality.report.issues import ShownFault, with_issues
from shardwright.quality.report.overview import make_sections
from shardwright.quality.report.state import state_of
from shardwright.quality.statistics import write_statistics
from shardwright.quality.summary import Statistics, Summaries, summarise
from shardwright.quality.tables import json_rows, make_tables
from shardwright.settings import location
from shardwright.stores import store_for
from shardwright.versions import checksums
from shardwright.versions.bucket import Bucket, is_published
from shardwright.versions.verdict import VERDICT, Verdict, current_verdict, write_verdict
from shardwright.versions.verify import verify
from shardwright.versions.version import Version

_log = logging.getLogger("shardwright")
_DRIFT_COLUMNS = {column for columns in drift.COLUMNS.values() for column in columns}
#: How many bytes of records are read for the report's pictures.
_PREVIEW_BYTES = 256 << 20


class _Outcome(NamedTuple):
    report: Report
    #: The report that is published, which names nothing that is not in the dataset.
    public: Report | None
    baseline: Version | None = None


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
    #: Apply the suites of the last validation, even if that passed.
    again: bool = False
    budget: Budget | None = None

    def run(self) -> Report:
        """Examine the version, and record the report and the verdict."""
        folder, last = self.version.folder, _readable_verdict(self.version)
        deep = decodes_all(self.version.manifest, self.definition, self.options.quick, self.deep)
        if is_published(folder, self.version.reference):
            scratch = tempfile.mkdtemp(prefix="shardwright-")
            _log.info("A published version never changes, so the report goes to %s.", scratch)
            outcome = replace(self, deep=deep)._examine(
                self._load_rules(self.options.expectations, last), last, scratch
            )
            return _write(outcome.report, f"{scratch}/{names.QUALITY}")
        examined = self.version.manifest
        # What was found wrong stays wrong, whichever flags the next run is given.
        failed_before = last is not None and not last.passed
        deep = deep or (last is not None and last.deep and bool(failed_before or last.accepted))
        try:
            if self.definition is not None:
                own_suite.keep(folder, self.definition.expectations)
            given = self._given_suites(last)
            rules = self._load_rules(given, last)
            outcome = replace(self, deep=deep)._examine(rules, last, None)
        except BaseException:
            if not failed_before:  # An earlier pass must not stand in for an unfinished gate.
                store_for(folder).delete(f"{folder}/{VERDICT}")
            raise
        given_suites.keep(folder, given)
        record = partial(
            write_verdict,
            folder,
            outcome.report.passed,
            examined,
            compared_with=identify(outcome.baseline),
            suites=sorted({rule.suite for rule in rules}),
            accepted=outcome.report.accepted,
            deep=deep,
            thumbnails=self.options.thumbnails,
        )
        # A pass is never on record without its report. A damaged TFDS build has no manifest.
        if not outcome.report.passed and Version(folder).manifest:
            record()
        report = _write(outcome.report, f"{folder}/{names.QUALITY}")
        if report.passed and outcome.public:
            _write(outcome.public, f"{folder}/{PUBLIC_FOLDER}")
            record()
        return report

    def _examine(
        self, rules: list[suites.Rule], last: Verdict | None, scratch: str | None
    ) -> _Outcome:
        version, progress, dataset = self.version, self.progress, str(self.version.reference)
        stated = hooks_of(self.definition).accept if self.definition else ()
        accepted = accepted_names([*stated, *self.options.accept], version.info.version, rules)
        read_back = partial(verify, version.folder, progress)
        problems = read_back() if scratch else checksums.recording(version, read_back)
        keys: list[str] = []
        published = version.manifest and published_copy(self.bucket, version.manifest)
        blank = Report(
            dataset,
            [],
            is_published=bool(published or scratch),
            state=state_of(version, self.bucket, is_in_bucket=bool(published)),
            checked_at=f"{datetime.now(UTC):%Y-%m-%d at %H:%M} UTC",
        )
        try:
            profile = open_profile(version, progress, scratch)
            if not profile.sizes:
                raise DamagedError(f"{names.DATASET_INFO} lists no split. Build the dataset again.")
            keys = _damaged_keys(profile, problems)
            summaries = self._summaries(profile, is_intact=not problems)
            baseline, deep = (
                find_baseline(self.bucket, profile.manifest),
                self.deep and not problems,
            )
            inputs = Inputs(profile, summaries, self.bucket, baseline, deep, progress, self.budget)
            results = [finding.find(inputs) for finding in FINDINGS]
            if inputs.measures:
                write_statistics(profile, summaries, progress, channel_stats(inputs.measures))
            tables = make_tables(results)
            if published:
                rules = [_after_publishing(rule) for rule in rules]
            checked = run_gate(rules, profile, tables, progress)
            faults = merged(fault for result in results for fault in result.faults)
            write_list(f"{scratch or version.folder}/{names.FAULT_LIST}", profile, faults)
            style = Style() if self.options.thumbnails else None
            cards = StoredCards(version, profile, style, _PREVIEW_BYTES)
            shown = [ShownFault.of(fault, cards, list(profile.sizes)) for fault in faults]
            samples = galleries.of_samples(cards, profile) if style else None
        except (DamagedError, NotFoundError) as error:
            checks = [_read_back_check(version, problems or [str(error)], keys)]
            return _Outcome(replace(blank, checks=checks), None)
        for earlier in filter(None, (last, _readable_verdict(published) if published else None)):
            accepted.update(earlier.accepted)
        if self.options.data_docs:
            write_data_docs(dataset, checked, location(self.options.data_docs))
        checked = [(rule, let_through(check, accepted)) for rule, check in checked]

        is_quick = not self.deep and bool(media_of(profile.features))

        def report(blank: Report, results: list[Result], unnamed: Set[str]) -> Report:
            checks = [_read_back_check(version, problems, keys)]
            checks += [
                replace(c, offenders=[]) if unnamed & {*r.columns} else c for r, c in checked
            ]
            passed = Report(dataset, checks).passed
            sections = make_sections(profile, results, tables, samples, passed=passed)
            rows = json_rows(results, tables)
            return replace(
                blank, checks=checks, sections=sections, findings=rows, is_quick=is_quick
            )

        local_columns = {column for result in results for column in result.local_columns}
        public = report(Report(dataset, []), [r.public or r for r in results], local_columns)
        add_issues = partial(with_issues, faults=shown, version=version, options=self.options)
        local = add_issues(report(blank, results, set()), folder=scratch or version.folder)
        return _Outcome(local, add_issues(public, folder=None), baseline)

    def _summaries(self, profile: Profile, *, is_intact: bool) -> Summaries:
        statistics = self.statistics
        if not statistics or statistics.fingerprint != profile.manifest.fingerprint():
            statistics = summarise(profile, self.progress)
            if is_intact:
                write_statistics(profile, statistics.splits, self.progress)
        return statistics.splits

    def _given_suites(self, last: Verdict | None) -> Sequence[str]:
        """List this run's suites, after the copies of earlier ones that have yet to be met.

        A suite that is given again under the same file name takes its copy's place.
        """
        given = {os.path.basename(suite): suite for suite in self.options.expectations}
        kept = given_suites.kept(self.version.folder)
        standing = [name for name in map(os.path.basename, kept) if name not in given]
        if not standing or (last and last.passed and not last.accepted and not self.again):
            return self.options.expectations
        _log.info("Applying %s again, as the last validation did.", ", ".join(map(repr, standing)))
        earlier = [given.get(os.path.basename(copy), copy) for copy in kept]
        return list(dict.fromkeys([*earlier, *self.options.expectations]))

    def _load_rules(self, given: Sequence[str], last: Verdict | None) -> list[suites.Rule]:
        """Load all suites that apply, and raise their mistakes before any data is read."""
        version = self.version
        name = version.manifest.definition if version.manifest else version.reference.name
        copies = [suite for suite in given if suite not in self.options.expectations]
        if self.definition is not None:
            own = [self.definition.expectations] if self.definition.expectations else []
        else:
            copies += (own := own_suite.kept(version.folder))
        for copy in copies:
            for rule in suites.read(copy):
                refuse_code(rule)
        rules = suites.load(name, [*own, *given])
        for rule in rules:
            engine.make_expectation(rule)
        for suite in sorted({*(last.suites if last else ())} - {rule.suite for rule in rules}):
            _log.warning(
                "The last validation applied %r, and this one does not. To apply it, give it "
                "to --expectations.",
                suite,
            )
        return rules


def _readable_verdict(version: Version) -> Verdict | None:
    with suppress(DamagedError):
        return current_verdict(version)
    return None


def _after_publishing(rule: suites.Rule) -> suites.Rule:
    """Let drift only warn once a version is published: its predecessor may since be withdrawn."""
    is_drift = rule.severity == "critical" and _DRIFT_COLUMNS & {*rule.columns}
    return rule.model_copy(update={"severity": "warning"}) if is_drift else rule


def _write(report: Report, folder: str) -> Report:
    report, store = replace(report, html_location=f"{folder}/report.html"), store_for(folder)
    store.write(f"{folder}/report.json", documents.dump(report.to_json()))
    store.write(report.html_location, report.to_html().encode())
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
        remedy="Restore the files, or delete the local build and build again." if problems else "",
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
