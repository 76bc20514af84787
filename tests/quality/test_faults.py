"""Each planted fault is caught, and nothing else is blamed."""

import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from shardwright import SetAside, features
from shardwright.api import publish
from shardwright.errors import GateError
from shardwright.progress import silent
from shardwright.quality import hash_sort
from shardwright.quality.report import markdown
from shardwright.versions.verdict import read_verdict
from support.pictures import png_of
from support.quality_data import built, patches, suite_file, unmet, validated
from support.toys import stored_examples, tree


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


@pytest.mark.slow
def test_clean_data_passes_and_is_published_as_it_was_checked(tmp_path):
    folder = built(tmp_path, patches())
    report = validated(folder)
    assert report.passed
    assert not unmet(report)
    report.raise_if_failed()
    assert pickle.loads(pickle.dumps(report)) == report
    assert json.loads(Path(folder, "quality/report.json").read_text())["passed"] is True

    published = publish(folder, str(tmp_path / "bucket"), silent).location
    files = tree(published)
    strict = suite_file(tmp_path, "- {name: no_empty_split, kwargs: {min_value: 9999}}")
    assert not validated(published, suites=[strict]).passed
    assert tree(published) == files


@pytest.mark.slow
@pytest.mark.parametrize(("leaks", "passed"), [(1, True), (3, False)])
def test_a_leak(tmp_path, leaks, passed):
    examples = patches()
    for number in range(leaks):
        examples["test"][f"test-{number}"]["band"] = examples["train"][f"train-{number}"]["band"]
    folder = built(tmp_path, examples)
    report = validated(folder)
    assert unmet(report).keys() == ({"no_leaks"} if passed else {"no_leaks", "leak_limit"})
    assert {"test: test-0", "train: train-0"} <= set(unmet(report)["no_leaks"].offenders)
    assert report.passed == read_verdict(folder).passed == passed
    if not passed:
        with pytest.raises(GateError, match=r"(?s)leak_limit.*test-2"):
            report.raise_if_failed()
        with pytest.raises(GateError):
            publish(folder, str(tmp_path / "bucket"), silent)


@pytest.mark.slow
@pytest.mark.parametrize("rows_in_memory", [50, 10_000])
def test_duplicates_and_conflicting_labels(tmp_path, monkeypatch, rows_in_memory):
    monkeypatch.setattr(hash_sort, "ROWS_IN_MEMORY", rows_in_memory)
    train = patches()["train"]
    for copy, original in ((4, 0), (8, 0), (2, 1)):
        train[f"train-{copy}"]["band"] = train[f"train-{original}"]["band"]
    report = validated(built(tmp_path, {"train": train}))
    assert report.passed
    assert unmet(report)["no_duplicates"].observed == "3 in train"
    conflicts = [row for row in report.tables()["duplicates"] if row["kind"] == "conflicts"]
    assert [{row["key"], row["other_key"]} for row in conflicts] == [{"train-1", "train-2"}]


@pytest.mark.slow
def test_the_order_of_labels_and_absent_content_are_no_fault(tmp_path):
    stated = {
        "band": features.Tensor(shape=(1,), dtype=np.int64, optional=True),
        "labels": features.Sequence(features.ClassLabel(num_classes=2)),
    }
    rows = [([1], [0, 1]), ([1], [1, 0]), ([1], []), (None, [0]), (None, [1])]
    train = {key: {"band": band, "labels": labels} for key, (band, labels) in enumerate(rows)}
    found = unmet(validated(built(tmp_path, {"train": train}, stated)))
    assert {name: check.observed for name, check in found.items()} == {
        "no_duplicates": "2 in train"
    }


@pytest.mark.slow
def test_a_missing_class(tmp_path):
    train = {key: value for key, value in patches()["train"].items() if value["label"] != 2}
    found = unmet(validated(built(tmp_path, {"train": train})))
    assert found.keys() == {"every_class_occurs"}
    assert found["every_class_occurs"].offenders == ["train: cat"]


@pytest.mark.slow
def test_a_shifted_label_distribution(tmp_path):
    examples = patches()
    for example in list(examples["test"].values())[:90]:
        example["label"] = 3
    found = unmet(validated(built(tmp_path, examples)))
    assert found.keys() == {"splits_alike"}
    assert found["splits_alike"].offenders[0] == "test: dog"


@pytest.mark.slow
def test_a_nan_band_blocks_and_one_nan_warns(tmp_path):
    examples = patches()
    examples["train"]["train-7"]["band"][:] = np.nan
    examples["test"]["test-9"]["band"][0, 0] = np.inf
    report = validated(built(tmp_path, examples))
    assert not report.passed
    assert unmet(report)["no_blank_arrays"].offenders == ["train: train-7"]
    assert set(unmet(report)["finite_values"].offenders) == {"train: train-7", "test: test-9"}


@pytest.mark.slow
def test_a_flipped_byte_in_a_shard_withdraws_the_verdict_and_names_the_example(tmp_path):
    folder = built(tmp_path, patches())
    assert validated(folder).passed
    last = stored_examples(folder, "test")[-1]["score"]
    flip(next(Path(folder).glob("*test.tfrecord*")), -10)
    report = validated(folder)
    assert unmet(report)[""].offenders == [f"test: test-{last}"]
    assert not read_verdict(folder).passed
    assert "fail their checksum" in Path(report.html_location).read_text()


@pytest.mark.slow
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: flip(path, -6)])
@pytest.mark.parametrize("name", ["quality/profile-test.parquet", "features.json"])
def test_other_damage_fails_with_a_report(tmp_path, name, harm):
    folder = built(tmp_path, patches(8, 8))
    harm(Path(folder, name))
    report = validated(folder)
    assert not report.passed
    assert name in markdown.render(report)


@pytest.mark.slow
def test_the_limit_on_examples_set_aside_can_be_raised(tmp_path):
    examples = patches(200, 20)
    examples["train"]["train-5"] = SetAside("it is cut")
    report = validated(built(tmp_path / "few", examples))
    assert report.passed
    assert unmet(report)["nothing_set_aside"].offenders == ["train: train-5"]

    examples["test"]["test-5"] = SetAside("it is cut")
    folder = built(tmp_path / "many", examples)
    assert unmet(validated(folder))["set_aside_limit"].offenders == ["test: test-5"]
    suite = suite_file(tmp_path, "expectations: [{name: set_aside_limit, kwargs: {max_value: 6%}}]")
    assert validated(folder, suites=[suite]).passed


@pytest.mark.slow
def test_an_image_that_is_damaged_inside_blocks(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    Image.fromarray(noise).save(file := io.BytesIO(), "PNG")
    # Its checksums hold, so a build takes it. Each line names a filter that does not exist.
    damaged = png_of(32, 32, 8, 2, b"\x09" * 32 * 97)
    train = {"sound": {"image": file.getvalue()}, "damaged": {"image": damaged}}
    folder = built(tmp_path, {"train": train}, {"image": features.Image()})
    report = validated(folder)
    assert not report.passed
    assert unmet(report)["images_decode"].offenders == ["train: damaged"]


@pytest.mark.slow
def test_a_label_that_is_no_class_blocks(tmp_path):
    """A build refuses one, but a version that TFDS built may have lost a class name since."""
    folder = built(tmp_path, patches(8, 8))
    shutil.rmtree(Path(folder, "quality"))
    Path(folder, "shardwright.json").unlink()
    Path(folder, "label.labels.txt").write_text("ant\nbee\ncat\n")
    stated = Path(folder, "features.json")
    stated.write_text(stated.read_text().replace('"numClasses": "4"', '"numClasses": "3"'))
    report = validated(folder)
    assert not report.passed
    assert len(unmet(report)["valid_labels"].offenders) == 4
