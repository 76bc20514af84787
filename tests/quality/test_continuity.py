"""What blocks a new version, and how it is let through."""

import itertools
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from shardwright.api import publish
from shardwright.cli.build import command as build_command
from shardwright.errors import DefinitionError, GateError, UsageError
from shardwright.flows.schedule import read_schedule
from shardwright.progress import silent
from shardwright.quality import hash_sort
from shardwright.quality.report import markdown
from shardwright.versions.verdict import is_refused, read_verdict
from shardwright.versions.version import Version
from support.commands import shardwright
from support.pets import Pets
from support.quality_data import (
    CLASSES,
    built,
    patch_features,
    patches,
    suite_file,
    unmet,
    validated,
)

pytestmark = pytest.mark.slow


def published(folder, examples, stated=None):
    first = built(folder, examples, stated)
    assert validated(first).passed
    publish(first, f"{folder}/bucket", silent)
    return f"{folder}/bucket"


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    return published(tmp_path_factory.mktemp("first"), patches(100, 40))


def blocking(report):
    return {check.name for check in report.with_status("failed")}


def without_train(count):
    examples = patches(100, 40)
    return examples | {"train": dict(list(examples["train"].items())[count:])}


def without_class(*splits):
    return {
        split: {k: e | {"label": e["label"] or int(split in splits)} for k, e in examples.items()}
        for split, examples in patches(100, 40).items()
    }


def renamed():
    return {s: {f"new-{k}": e for k, e in each.items()} for s, each in patches(100, 40).items()}


def edited():
    return {
        split: {key: e | {"band": e["band"] + 1} for key, e in examples.items()}
        for split, examples in patches(100, 40).items()
    }


def replaced():
    examples = without_train(30)
    examples["train"] |= {f"new-{k}": e for k, e in edited()["train"].items()}
    return examples


def moved():
    examples = patches(100, 40)
    examples["test"]["other-name"] = examples["train"].pop("train-7")
    return examples


@pytest.mark.parametrize(
    ("examples", "expected"),
    [
        ({"train": patches(100, 40)["train"]}, {"no_lost_split"}),
        (without_class("train", "test"), {"no_lost_class"}),
        (without_class("train"), {"no_lost_class"}),
        (without_train(21), {"loss_limit"}),
        (replaced(), {"loss_limit"}),
        (moved(), {"no_train_in_evaluation"}),
        (without_train(20), set()),
        (renamed(), set()),
        (edited(), set()),
    ],
)
def test_what_blocks(bucket, tmp_path, monkeypatch, examples, expected):
    monkeypatch.setattr(hash_sort, "ROWS_IN_MEMORY", 100)
    report = validated(built(tmp_path, examples, version="1.1.0"), bucket)
    assert blocking(report) == expected
    if "no_train_in_evaluation" in expected:
        check = unmet(report)["no_train_in_evaluation"]
        assert check.offenders == ["test: other-name"]
        assert "were in train" in check.title


@pytest.mark.parametrize(
    ("classes", "expected"),
    [([*CLASSES, "eel"], set()), (["bee", "ant", "cat", "dog"], {"same_class_numbers"})],
)
def test_classes_keep_their_numbers(bucket, tmp_path, classes, expected):
    folder = built(tmp_path, patches(100, 40), patch_features(classes), version="2.0.0")
    assert blocking(validated(folder, bucket)) == expected


def texts(train, test):
    return {
        split: {f"{split}-{n}": {"text": text} for n, text in enumerate(each)}
        for split, each in (("train", train), ("test", test))
    }


@pytest.mark.parametrize(("values", "skew"), [(2, 0), (400, 0), (30_000, 0), (30_000, 1.5)])
def test_rows_that_are_equal_by_chance_do_not_block(tmp_path, values, skew):
    weights = [rank**-skew for rank in range(1, values + 1)]
    draws = [f"w{n}" for n in random.Random(values).choices(range(values), weights, k=900)]
    root = published(tmp_path, texts(draws[:400], draws[400:450]), {"text": str})
    grown = built(tmp_path, texts(draws[60:400], draws[400:]), {"text": str}, version="1.1.0")
    assert validated(grown, root).passed


@pytest.mark.parametrize(
    ("words", "count"), [("no. {}", 12), ("no. {}", 1), ("A long sentence, {}. " * 3, 1)]
)
def test_texts_that_were_in_train_block(tmp_path, words, count):
    rows = [words.replace("{}", str(n)) for n in range(120)]
    root = published(tmp_path, texts(rows[:100], rows[100:]), {"text": str})
    examples = texts(rows[count:100], rows[100:] + rows[:count])
    report = validated(built(tmp_path, examples, {"text": str}, version="1.1.0"), root)
    assert unmet(report)["no_train_in_evaluation"].observed == f"{count} in test"


def test_an_accepted_failure_is_on_record_and_holds_for_one_version(bucket, tmp_path):
    root = shutil.copytree(bucket, str(tmp_path / "bucket"))
    folder = built(tmp_path, without_train(50), version="1.1.0")
    with pytest.raises(GateError, match=r"(?s)--accept loss_limit`.*\[loss_limit@1.1.0\]"):
        validated(folder, root, accept=["loss_limit@1.0.0", "leak_limit"]).raise_if_failed()
    report = validated(folder, root, accept=["loss_limit@1.1.0", "leak_limit"])
    assert (report.passed, report.accepted) == (True, ["loss_limit"])
    assert "(loss_limit, accepted): found 50% in train" in report.warnings[0]
    assert validated(folder, root).accepted == read_verdict(folder).accepted == ["loss_limit"]

    location = Path(publish(folder, root, silent).location)
    for text in (markdown.render(report), (location / "quality/report.html").read_text()):
        assert "loss_limit accepted" in text
    assert "fails these expectations: loss_limit" in (location / "README.md").read_text()
    assert json.loads(shardwright("info", location, "--json").stdout)["accepted"] == ["loss_limit"]
    assert validated(built(tmp_path / "elsewhere", without_train(50), version="1.1.0"), root).passed
    assert not validated(built(tmp_path, without_train(80), version="1.2.0"), root).passed


@pytest.mark.parametrize(
    ("entry", "message"),
    [("los_limit", "Did you mean loss_limit"), ("zzz", "no_lost_class"), ("loss_limit@x", "1.0.0")],
)
def test_what_cannot_be_accepted(tmp_path, entry, message):
    with pytest.raises(UsageError, match=message):
        validated(built(tmp_path, patches(8, 4)), accept=[entry])


def test_a_schedule_accepts_for_a_stated_version_only(tmp_path):
    file = tmp_path / "schedule.yaml"
    file.write_text("datasets:\n  - dataset: mnist\n    accept: loss_limit@3.0.1\n")
    assert read_schedule(str(file)).runs[0]["accept"] == ["loss_limit@3.0.1"]
    file.write_text("defaults: {accept: [loss_limit]}\ndatasets: [mnist]\n")
    with pytest.raises(UsageError, match="NAME@VERSION"):
        read_schedule(str(file))


def test_build_and_a_yaml_definition_accept(tmp_path):
    pets, file = Pets(tmp_path), tmp_path / "pets.yaml"

    app = typer.Typer()
    app.command()(build_command)

    def build(*flags):
        where = ("--data-dir", str(pets.data), "--publish-dir", pets.root, "--workers", "1")
        return CliRunner().invoke(app, [str(file), *where, *flags], catch_exceptions=False).stdout

    file.write_text("data: photos\n")
    assert "Published" in build()
    for photo in pets.photos.glob("test/*/0.jpg"):
        photo.unlink()
    with pytest.raises(GateError):
        build()
    assert "(few_removed): found 25% in test" in build("--accept", "loss_limit")
    for photo in pets.photos.glob("test/*/1.jpg"):
        photo.unlink()
    file.write_text("data: photos\naccept: loss_limit\n")
    with pytest.raises(DefinitionError, match="NAME@VERSION"):
        build()
    file.write_text("data: photos\naccept: [loss_limit@1.2.0]\n")
    assert "loss_limit accepted" in build()


def test_a_failure_stands_until_it_is_mended_or_accepted(tmp_path):
    folder = built(tmp_path, patches(8, 4))
    strict = suite_file(tmp_path, "- {name: no_empty_split, kwargs: {min_value: 9}}")
    assert not validated(folder, suites=[strict]).passed
    with pytest.raises(UsageError):
        validated(folder, accept=["nothing"])
    assert is_refused(Version(folder))
    assert blocking(validated(folder)) == {"no_empty_split"}
    assert read_verdict(folder).suites == ["defaults.yaml", "mine.yaml"]
    assert validated(folder, accept=["no_empty_split"]).passed
    assert validated(folder).accepted == ["no_empty_split"]
    mended = suite_file(tmp_path, "- {name: no_empty_split, kwargs: {min_value: 4}}")
    assert not unmet(validated(folder, suites=[mended]))


def test_a_suite_that_is_given_again_keeps_its_place(tmp_path):
    folder, later = built(tmp_path, patches(8, 4)), tmp_path / "later.yaml"
    entry = "- {name: big, table: splits, type: expect_column_values_to_be_between, kwargs: %s}"
    first = suite_file(tmp_path, entry % "{column: examples, min_value: 9}")
    later.write_text("- {name: big, kwargs: {min_value: 5}}")
    assert not validated(folder, suites=[first, str(later)]).passed
    assert unmet(validated(folder, suites=[first]))["big"].observed == "4 in test"


def test_publish_judges_drift_against_its_own_root_with_the_same_suites(bucket, tmp_path):
    root = shutil.copytree(bucket, str(tmp_path / "bucket"))
    folder = built(tmp_path, without_train(10), version="1.2.0")
    strict = suite_file(tmp_path, "- {name: loss_limit, kwargs: {max_value: 5%}}")
    assert validated(folder, f"{tmp_path}/another", [strict], thumbnails=False).passed
    Path(strict).unlink()
    with pytest.raises(GateError, match="10% in train"):
        publish(folder, root, silent)
    assert validated(folder, root, accept=["loss_limit"]).passed
    assert read_verdict(folder).compared_with["dataset"] == "listed:1.0.0"

    larger = patches(100, 40)
    larger["extra"] = {"x": edited()["train"]["train-0"]}
    between = built(tmp_path / "rival", larger, version="1.1.0")
    validated(between, root)
    publish(between, root, silent)
    with pytest.raises(GateError, match="no_lost_split"):
        publish(folder, root, silent)


def reports(train, test, first_id=0, **more):
    ids = itertools.count(first_id)
    text = "Report {} says that the road to the coast was closed by snow."
    return {
        split: {(n := next(ids)): {"id": f"r-{n}", "text": text.format(t), **more} for t in each}
        for split, each in (("train", train), ("test", test))
    }


def test_an_id_hides_no_leak(tmp_path):
    folder = built(tmp_path, reports(range(100), range(90, 110)), {"id": str, "text": str})
    assert unmet(validated(folder))["leak_limit"].observed == "10% in train, 50% in test"


def test_new_ids_and_a_new_column_hide_no_move(tmp_path):
    stated = {"id": str, "text": str}
    root = published(tmp_path, reports(range(100), range(100, 120)), stated)
    examples = reports(range(98), range(98, 120), first_id=500, score=0.5)
    report = validated(
        built(tmp_path, examples, stated | {"score": np.float32}, version="2.0.0"), root
    )
    assert blocking(report) == {"no_train_in_evaluation"}
    assert unmet(report)["no_train_in_evaluation"].observed == "2 in test"
