import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shardwright.api import publish
from shardwright.progress import silent
from shardwright.quality import hash_sort
from shardwright.quality.findings.drift import classify
from shardwright.quality.report import markdown
from support.commands import shardwright
from support.quality_data import built, patch_features, patches, unmet, validated


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    """Version 1.0.0 is published, and 1.1.0 has lost, gained and relabelled examples."""
    data_dir = tmp_path_factory.mktemp("drift")
    first = built(data_dir, patches())
    validated(first)
    publish(first, str(data_dir / ".bucket"), silent)
    examples = patches()
    train = examples["train"]
    for number in range(30):
        del train[f"train-{number}"]
    for number in range(200, 400):
        train[f"train-{number}"]["label"] = 0
    train["new"] = {"band": np.ones((3, 3), np.float32), "label": 1, "score": 0}
    built(data_dir, examples, version="1.1.0")
    return data_dir


@pytest.mark.slow
@pytest.mark.parametrize("rows_in_memory", [100, 10_000])
def test_drift_from_the_last_published_version(data_dir, monkeypatch, rows_in_memory):
    monkeypatch.setattr(hash_sort, "ROWS_IN_MEMORY", rows_in_memory)
    report = validated(f"{data_dir}/listed/1.1.0", bucket=f"{data_dir}/.bucket")
    assert report.passed
    assert unmet(report).keys() == {"few_removed", "stable_labels", "splits_alike"}
    assert unmet(report)["stable_labels"].offenders[0] == "train: ant"
    splits = report.to_json()["splits"]
    changes = {row["split"]: (row["added"], row["removed"], row["changed"]) for row in splits}
    assert changes == {"train": (1, 30, 150), "test": (0, 0, 0)}
    assert {"split": "train", "change": "added", "key": "new"} in report.tables()["changes"]


@pytest.mark.slow
def test_versions_in_a_gcs_bucket_are_compared_and_validated(data_dir, gcs):
    published = publish(f"{data_dir}/listed/1.0.0", gcs.root, silent).location
    assert "few_removed" in unmet(validated(f"{data_dir}/listed/1.1.0", bucket=gcs.root))
    assert validated(published).passed


def test_a_version_is_not_compared_with_itself(data_dir):
    report = validated(f"{data_dir}/listed/1.0.0", bucket=f"{data_dir}/.bucket")
    assert "No earlier version is published" in markdown.render(report)


@pytest.mark.slow
def test_changes_of_schema_and_size(data_dir, tmp_path):
    stated = patch_features(["dog", "cat", "bee", "ant"]) | {"score": np.float32, "text": str}
    train = {key: {**example, "text": "x" * 99} for key, example in patches()["train"].items()}
    folder = built(tmp_path, {"train": train}, stated, version="2.0.0")
    found = unmet(validated(folder, bucket=f"{data_dir}/.bucket"))
    changes = [change.split(" ")[:3] for change in found["same_schema"].offenders]
    assert [words[0] for words in changes] == ["label", "score", "text", "the"]
    assert found["stable_sizes"].offenders == ["train: record_bytes"]


@pytest.mark.slow
def test_a_damaged_published_version_does_not_block_its_successor(tmp_path):
    first = built(tmp_path, patches(8, 8))
    validated(first)
    published = publish(first, f"{tmp_path}/bucket", silent).location
    Path(published, "quality/profile-test.parquet").unlink()
    report = validated(built(tmp_path, patches(8, 8), version="1.0.1"), bucket=f"{tmp_path}/bucket")
    assert report.passed
    assert "The published version cannot be read" in markdown.render(report)
    halved = built(tmp_path, {"train": patches(4, 8)["train"]}, version="1.0.2")
    report = validated(halved, bucket=f"{tmp_path}/bucket")
    assert {"loss_limit", "no_lost_split"} <= {c.name for c in report.with_status("failed")}


@pytest.mark.slow
def test_diff_finds_versions_in_the_data_dir_and_the_bucket(data_dir, tmp_path):
    text = shardwright("diff", "listed:1.0.0", "listed:1.1.0", "--data-dir", data_dir).stdout
    assert ["train", "400", "371", "1", "30", "150"] in map(str.split, text.splitlines())
    where = ("--data-dir", tmp_path, "--bucket", data_dir / ".bucket", "--json")
    drift = json.loads(shardwright("diff", data_dir / "listed/1.1.0", "listed", *where).stdout)
    assert drift["splits"]["train"]["keys"]["removed"] == ["new"]


SIDE = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2)), max_size=12)


@given(SIDE, SIDE)
def test_repeated_content_is_matched_one_to_one(old, new):
    rows = [(*pair, 0, group) for group, side in enumerate((old, new)) for pair in side]
    (part,) = hash_sort.sorted_parts([np.array(rows, hash_sort.ROW)], len(rows))
    gone, came = (
        Counter(content for content, _ in (Counter(one) - Counter(other)).elements())
        for one, other in ((old, new), (new, old))
    )
    found = {change: Counter(rows["hash"].tolist()) for change, rows in classify(part).items()}
    assert found == {"added": came - gone, "removed": gone - came, "changed": gone & came}
