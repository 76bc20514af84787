from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from shardwright import expectations, features, quality
from shardwright.errors import UsageError
from shardwright.quality import own_suite, profile
from shardwright.quality.gate import engine, suites, tally
from shardwright.versions.verdict import read_verdict
from support.quality_data import CLASSES, FewDigits, built, patches, suite_file, unmet, validated
from support.toys import make

pytestmark = pytest.mark.slow

BETWEEN = "type: expect_column_values_to_be_between"
SCORE = "kwargs: {column: 'score:value', max_value: 5}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    stated = {
        "extra": features.Scalar(np.int64, optional=True),
        "score": np.int64,
        "tags": features.Sequence(features.ClassLabel(names=CLASSES)),
        "words": features.Sequence(features.Text()),
    }
    examples = {
        split: {
            f"k{n}": {"score": first + n, "tags": [0, 1, 2, 3][: n % 5], "words": ["a"]}
            for n in range(size)
        }
        for split, first, size in (("train", 0, 100), ("test", 1000, 10))
    }
    for example in (*examples["train"].values(), *examples["test"].values()):
        example["extra"] = None if example["score"] == 50 else 1
    return built(tmp_path_factory.mktemp("suites"), examples, stated, {"num_shards": 3})


@pytest.fixture(scope="module", params=["in one batch", "in many batches"])
def checks(request, folder, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "in many batches":
            patch.setattr(profile, "_ROWS_PER_BATCH", 1)
            patch.setattr("shardwright.quality.gate.examples._BYTES_PER_FRAME", 1)
            patch.setattr(tally, "_MIN_ROWS_TO_SCREEN", 1)
        suite = Path(__file__).with_name("suite.yaml")
        return {check.name: check for check in validated(folder, suites=[str(suite)]).checks}


@pytest.mark.parametrize(
    ("name", "status", "observed", "keys"),
    [
        ("scores", "failed", "2 of 100 unexpected in train", {"k98", "k99"}),
        ("mostly_met", "passed", "2 of 100 unexpected in train", set()),
        ("mostly_missed", "warning", "2 of 100 unexpected in train", {"k98", "k99"}),
        ("no_dogs", "failed", "2 of 20 unexpected in test (dog)", {"k4", "k9"}),
        ("conditional", "info", "1 of 20 unexpected in train", {"k99"}),
        ("mean", "failed", "1,004.5 in test", set()),
        ("unique", "passed", "all 110", set()),
        ("row_count", "failed", "10 in test", set()),
        ("pattern", "passed", "all 110", set()),
        ("class_sizes", "failed", "2 in test (tags dog)", set()),
        ("no_gaps", "failed", "1 of 100 unexpected in train", {"k50"}),
        ("gaps_do_not_count", "passed", "all 109", set()),
        ("all_tags", "failed", "missing eel in test", set()),
        ("absent", "skipped", "there is no column nothing:value", set()),
        ("exists", "failed", "", set()),
    ],
)
def test_entries_are_judged_over_whole_splits(checks, name, status, observed, keys):
    assert checks[name].status == status
    assert checks[name].observed.startswith(observed)
    assert {offender.partition(": ")[2] for offender in checks[name].offenders} == keys


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no expectations"),
        ("expectation: []", "no such entry. Did you mean `expectations`"),
        ("expectations:\n\t- a", "line 2.*not tabs"),
        ("- just words", "entry 1: it takes `name: value` entries"),
        (f"- {BETWEEN}\n  {SCORE}\n  {BETWEEN}", "line 3: `type` is there twice"),
        (f"- {BETWEEN}\n  {SCORE}\n- {BETWEEN}n\n  {SCORE}", "line 3, in entry 2.*Did you mean"),
        (f"- {BETWEEN}\n  column: a", "`column` is an argument.*under `kwargs:`"),
        (f"- {BETWEEN}\n  kwargs: {{column: a, maximum: 1}}", "no argument .* 'maximum'"),
        (f"- {BETWEEN}\n  kwargs: {{column: a}}", "could never fail"),
        (f"- {BETWEEN}\n  kwargs: {{max_value: 1}}", "column: field required"),
        (f"- {BETWEEN}\n  kwargs: {{column: a, max_value: 1,000}}", "no comma"),
        (f"- {BETWEEN}\n  kwargs: {{column: a, max_value: '0,5'}}", "takes a number"),
        (f"- {BETWEEN}\n  {SCORE}\n  severity: warn", "Did you mean warning"),
        (f"- {BETWEEN}\n  {SCORE}\n  table: splits", "no column of the table splits"),
        ("- {name: set_aside_limt, severity: info}", "Did you mean set_aside_limit"),
        ("- {name: set_aside_limit, kwargs: {max_value: 5}}", "Write 5% or 0.05"),
        (f"- {{{BETWEEN}, kwargs: {{column: {{$PARAMETER: x}}}}}}", "column is a suite parameter"),
        ("- {type: unexpected_rows_expectation}", "needs an SQL database"),
    ],
)
def test_mistakes_are_found_without_the_data(tmp_path, text, message):
    with pytest.raises(UsageError, match=rf"mine\.yaml.*{message}"):
        quality.check_suites([suite_file(tmp_path, text)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{BETWEEN}, kwargs: {{column: score, max_value: 1}}", "no column 'score'.*score:value"),
        (f"{BETWEEN}, kwargs: {{column: 'x*', max_value: 1}}", r"no column 'x\*'"),
        (f"{BETWEEN}, {SCORE}, split: tarin", "Did you mean train"),
        (
            f"{BETWEEN}, kwargs: {{column: key, max_value: 1}}, severity: info",
            "cannot be evaluated",
        ),
        (
            "type: expect_column_values_to_not_be_in_set, "
            "kwargs: {column: 'tags:label', value_set: [dog]}",
            "Class names are in tags:name",
        ),
        (
            "type: expect_column_pair_values_to_be_equal, "
            "kwargs: {column_A: 'tags:label', column_B: 'words:length'}",
            "differ in length",
        ),
    ],
)
def test_a_mistake_that_the_data_shows_is_never_a_pass(folder, tmp_path, text, message):
    Path(folder, "quality/verdict.json").write_text("an earlier pass")
    with pytest.raises(UsageError, match=rf"mine\.yaml, line 1, in entry 1.*{message}"):
        validated(folder, suites=[suite_file(tmp_path, f"- {{{text}}}")])
    assert read_verdict(folder) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_yaml_is_read_as_it_was_meant(tmp_path, encoding):
    text = (
        "- type: ExpectColumnValuesToBeInSet\t\r\n  severity: Warning\r\n"
        "  kwargs: {column: a, value_set: [no, 010, 1:30, é, 1_000], mostly: 9e-1}\r\n"
    )
    (path := tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
    entry = suites.load("", [str(path)])[-1]
    assert (entry.type, entry.severity) == ("expect_column_values_to_be_in_set", "warning")
    assert entry.kwargs["value_set"] == ["no", "010", "1:30", "é", 1000]
    assert entry.kwargs["mostly"] == 0.9


@pytest.mark.parametrize("path", sorted(Path(expectations.__file__).parent.glob("*.yaml")))
def test_built_in_suites_are_sound(path):
    own = [entry for entry in suites.load(path.stem, []) if entry.suite == path.name]
    assert len(own) > 5
    assert all(engine.make_expectation(entry).expectation_type == entry.type for entry in own)


@pytest.mark.parametrize(
    ("official", "split", "blocked"),
    [(True, "test", True), (False, "test", False), (True, "test[:5]", False)],
)
def test_official_counts_hold_for_whole_official_splits(tmp_path, official, split, blocked):
    random = np.random.default_rng(0)
    stated = {
        "image": features.Image(shape=(28, 28, 1)),
        "label": features.ClassLabel(num_classes=10),
    }
    digits = {
        n: {"image": random.integers(256, size=(28, 28, 1), dtype=np.uint8), "label": n}
        for n in range(10)
    }
    dataset = FewDigits(stated, {"train": digits, "test": digits}, official=official)
    report = validated(make(dataset, tmp_path, split=[split]).folder)
    assert unmet(report).keys() == ({"test_count", "test_classes"} if blocked else set())


def test_a_suite_that_is_left_out_is_missed_aloud(tmp_path, caplog):
    folder = built(tmp_path, patches(8, 4))
    suite = suite_file(tmp_path, f"- {{{BETWEEN}, {SCORE}, severity: warning}}")
    assert validated(folder, suites=[suite]).passed
    assert validated(folder).passed
    assert "The last validation applied 'mine.yaml'" in caplog.text


def test_a_version_is_judged_by_its_definitions_suite_without_the_definition(tmp_path):
    suite, examples = suite_file(tmp_path, f"- {{{BETWEEN}, {SCORE}}}"), patches(8, 4)
    for split in ("test", "train"):  # The second is added in place.
        folder = built(tmp_path, examples, options={"split": [split]}, expectations=suite)
    Path(suite).unlink()
    assert [check.suite for check in validated(folder).with_status("failed")] == ["mine.yaml"]

    suite_file(tmp_path, f"- {{{BETWEEN}, {SCORE}, severity: info}}")
    assert validated(folder, definition=SimpleNamespace(expectations=suite)).passed
    assert [check.suite for check in validated(folder).with_status("info")] == ["mine.yaml"]
    validated(folder, definition=SimpleNamespace(expectations=None))
    assert own_suite.kept(folder) == []


def test_a_definitions_suite_that_was_missing_is_not_passed_over(tmp_path):
    folder = built(tmp_path, patches(8, 4), expectations=str(tmp_path / "absent.yaml"))
    with pytest.raises(UsageError, match=r"absent.yaml, which was missing"):
        validated(folder)


def test_a_users_entry_of_the_same_name_replaces_a_default(tmp_path):
    suite = suite_file(tmp_path, f"- {{name: no_leaks, {BETWEEN}, {SCORE}}}")
    report = validated(built(tmp_path, patches(8, 4)), suites=[suite])
    (check,) = [check for check in report.checks if check.name == "no_leaks"]
    assert (check.suite, check.status) == ("mine.yaml", "failed")
