"""What holds for every finding."""

from pathlib import Path

import pytest

from shardwright.errors import GateError
from shardwright.quality import tables
from shardwright.quality.findings import duplicates
from shardwright.quality.gate import suites
from shardwright.quality.report import markdown
from support.quality_data import built, patches, validated


def test_each_column_has_one_finding():
    for columns in tables.COLUMNS.values():
        assert len(columns) == len(set(columns))


def test_each_default_expectation_has_a_remedy():
    rules = suites.load("", [])
    assert [rule.name for rule in rules if not tables.remedy_for(rule.table, *rule.columns)] == []


@pytest.mark.slow
def test_a_remedy_is_shown_only_with_an_expectation_that_is_not_met(tmp_path):
    examples = patches(8, 4)
    examples["test"]["test-0"] = examples["train"]["train-0"]
    report = validated(built(tmp_path, examples))
    with pytest.raises(GateError) as refusal:
        report.raise_if_failed()
    page = Path(report.html_location).read_text()
    for text in (str(refusal.value), markdown.render(report), page):
        assert duplicates.REMEDIES["leaked"] in text
        assert duplicates.REMEDIES["conflicts"] not in text
