import json
import os
from pathlib import Path

import pytest

from shardwright.api import publish
from shardwright.errors import DamagedError
from shardwright.progress import silent
from shardwright.stores import store_for
from shardwright.versions.download import pull_files
from shardwright.versions.verify import verify
from shardwright.versions.version import Version
from support.gcs_publishing import built, contents, spoil

SHARD = "words-train.tfrecord-00000-of-00001"


def pull(location, target):
    files = Version(location).manifest.splits["train"].files
    pull_files(location, files, str(target), silent)
    return {name: data for name, data in contents(location).items() if name in files}


def test_a_pull_copies_the_files_asked_for(builds, root, tmp_path):
    location = publish(builds["a"], root, silent).location
    expected = pull(location, tmp_path / "pulled")
    assert SHARD in expected
    assert contents(str(tmp_path / "pulled")) == expected


def test_a_pull_keeps_what_is_right_and_mends_the_rest(gcs, builds, tmp_path):
    location, target = publish(builds["a"], gcs.root, silent).location, str(tmp_path / "pulled")
    expected = pull(location, target)
    spoil(f"{target}/{SHARD}")
    gcs.requests.clear()
    pull_files(location, Version(builds["a"]).manifest.splits["train"].files, target, silent)
    assert all(SHARD in request.path for request in gcs.requests)
    assert contents(target) == expected


@pytest.mark.slow
@pytest.mark.parametrize("harm", [spoil, lambda location: store_for(location).delete(location)])
def test_a_damaged_file_is_not_pulled(folder, root, tmp_path, harm):
    location = publish(folder, root, silent).location
    harm(f"{location}/{SHARD}")
    with pytest.raises(DamagedError, match=f"{SHARD}.*tell its publisher"):
        pull(location, tmp_path / "pulled")
    assert not (tmp_path / "pulled" / SHARD).exists()


@pytest.mark.slow
def test_bytes_changed_on_the_way_are_fetched_again(gcs, builds, tmp_path, monkeypatch):
    location = publish(builds["a"], gcs.root, silent).location
    monkeypatch.setattr("shardwright.stores.gcs.download._LARGEST_REQUEST", 20_000)
    gcs.fail("corrupt", path=f"{SHARD}.*alt=media")
    assert verify(location, silent) == []
    gcs.fail("corrupt", path=f"{SHARD}.*alt=media")
    assert pull(location, tmp_path / "pulled") == contents(str(tmp_path / "pulled"))
    assert sum(bool(request.fault) for request in gcs.requests) == 2


@pytest.mark.slow
def test_verify_names_every_problem(folder, root):
    location = publish(folder, root, silent).location
    spoil(f"{location}/{SHARD}")
    spoil(f"{location}/label.labels.txt")
    store_for(root).delete(f"{location}/words-test.tfrecord-00000-of-00001")
    label, missing, record, shard = verify(location, silent)
    assert "label.labels.txt has 9 bytes with hash" in label
    assert missing.endswith("words-test.tfrecord-00000-of-00001 is missing.")
    assert record.startswith("Record 1")
    assert f"{SHARD} has" in shard


@pytest.mark.slow
@pytest.mark.parametrize("file_format", ["array_record", "parquet"])
def test_other_file_formats_are_verified(gcs, tmp_path, file_format):
    location = publish(built(tmp_path, file_format=file_format), gcs.root, silent).location
    assert verify(location, silent) == []
    spoil(f"{location}/words-train.{file_format}-00000-of-00001")
    assert "where shardwright.json says" in verify(location, silent)[-1]


def test_verify_reads_each_byte_once(gcs, builds):
    location = publish(builds["a"], gcs.root, silent).location
    gcs.requests.clear()
    assert verify(location, silent) == []
    moved = sum(r.downloaded for r in gcs.requests if f"{SHARD}?alt=media" in r.path)
    assert moved == os.path.getsize(f"{builds['a']}/{SHARD}")


def test_without_a_manifest_records_are_checked_and_counted(folder):
    os.unlink(f"{folder}/shardwright.json")
    assert verify(folder, silent) == []
    file = Path(folder, "dataset_info.json")
    info = json.loads(file.read_text())
    next(split for split in info["splits"] if split["name"] == "test")["shardLengths"] = ["7"]
    file.write_text(json.dumps(info))
    spoil(f"{folder}/{SHARD}")
    count, record = verify(folder, silent)
    assert count.endswith("has 6 records, where dataset_info.json says 7.")
    assert "fail their checksum" in record


@pytest.mark.parametrize("name", ["dataset_info.json", "shardwright.json"])
def test_damaged_metadata_is_a_problem(folder, name):
    Path(folder, name).write_text("{")
    (problem,) = verify(folder, silent)
    assert f"{name} is damaged" in problem
