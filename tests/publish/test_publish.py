import json
import os
from pathlib import Path

import pytest

from shardwright.api import publish
from shardwright.errors import DamagedError, GateError, NotFoundError, StorageError, UsageError
from shardwright.formats.names import Reference
from shardwright.progress import silent
from shardwright.publisher import release_claim, why_incomplete
from shardwright.stores import store_for
from shardwright.versions.bucket import Bucket
from shardwright.versions.finder import default_config
from shardwright.versions.verdict import write_verdict
from shardwright.versions.verify import verify
from shardwright.versions.version import Version
from support.gcs_publishing import REFERENCE, built, contents, spoil, visible
from support.packing import put

SHARD = "words-train.tfrecord-00000-of-00001"
EXTRA_FILES = {"README.md", "croissant.json", "provenance.json"}


@pytest.mark.slow
def test_a_version_is_published_whole(folder, root):
    local = contents(folder) | {"quality/report.html": b"<p>report"}
    Path(folder, "quality/report.html").write_text("<p>report, with names")
    put(Path(folder, "quality/public/report.html"), b"<p>report")
    Path(folder, "private-notes.txt").write_text("not part of the dataset")
    published = publish(folder, root, silent)

    assert published.location == visible(f"{root}/datasets") == f"{root}/datasets/{REFERENCE.path}"
    assert not published.no_op
    there = contents(published.location)
    assert there.keys() == local.keys() | EXTRA_FILES
    assert local.items() <= there.items()
    assert published.bytes_uploaded == sum(map(len, set(there.values())))
    metadata = contents(visible(f"{root}/dataset_info"))
    assert metadata.items() <= there.items()
    assert metadata.keys() >= {"dataset_info.json", "features.json", "label.labels.txt"}
    assert SHARD not in metadata
    assert default_config(f"{root}/datasets", "words") == "plain"
    assert contents(f"{root}/staging") == {}


@pytest.mark.slow
def test_a_build_in_a_bucket_is_published(gcs, folder, root, tmp_path):
    remote = built(gcs.new_root(), download_dir=str(tmp_path / "downloads"))
    spoil(f"{remote}/{SHARD}")
    with pytest.raises(DamagedError, match=SHARD):
        publish(remote, root, silent)
    store_for(remote).write(f"{remote}/{SHARD}", Path(folder, SHARD).read_bytes())
    gcs.requests.clear()
    assert verify(publish(remote, root, silent).location, silent) == []
    assert gcs.bytes_uploaded < Path(folder, SHARD).stat().st_size


@pytest.mark.slow
def test_a_published_version_never_changes(builds, root):
    publish(builds["a"], root, silent)
    before = dict(store_for(root).walk(root))
    again = publish(builds["a"], root, silent, provenance={"flow_run": "later"})
    assert (again.no_op, again.bytes_uploaded) == (True, 0)
    with pytest.raises(StorageError, match=r"other content.*Raise the version"):
        publish(builds["b"], root, silent)
    with pytest.raises(StorageError, match="keeps its claim"):
        release_claim(Bucket(root), REFERENCE)
    assert dict(store_for(root).walk(root)) == before


def test_what_another_tool_put_there_is_left_alone(folder, root):
    store_for(root).write(f"{root}/datasets/{REFERENCE.path}/dataset_info.json", b"{}")
    with pytest.raises(StorageError, match="by another tool"):
        publish(folder, root, silent)
    assert len(contents(root)) == 1


@pytest.mark.slow
def test_the_default_config_is_the_definitions(builds, root, tmp_path):
    publish(built(tmp_path / "data", config="other"), root, silent)
    assert visible(f"{root}/datasets") is None
    publish(builds["a"], root, silent)
    assert visible(f"{root}/datasets").endswith("plain/1.0.0")


@pytest.mark.slow
@pytest.mark.parametrize("name", [SHARD, "label.labels.txt"])
def test_changed_bytes_are_never_committed(folder, builds, root, name):
    spoil(f"{folder}/{name}")
    with pytest.raises(DamagedError, match=f"{name} has .* where shardwright.json says"):
        publish(folder, root, silent)
    assert contents(f"{root}/datasets") == {}
    assert verify(publish(builds["a"], root, silent).location, silent) == []


@pytest.mark.slow
def test_an_abandoned_claim_is_released(folder, builds, root):
    os.unlink(f"{folder}/{SHARD}")
    with pytest.raises(NotFoundError, match=SHARD):
        publish(folder, root, silent)
    with pytest.raises(StorageError, match=r"claimed.*words/plain:1.0.0 --release-claim"):
        publish(builds["b"], root, silent)
    assert release_claim(Bucket(root), REFERENCE)
    assert contents(root) == {}
    assert not release_claim(Bucket(root), REFERENCE)
    assert verify(publish(builds["b"], root, silent).location, silent) == []


@pytest.mark.parametrize("version", [None, "1.*.*"])
def test_a_claim_is_released_by_exact_version(tmp_path, version):
    with pytest.raises(UsageError, match="exact version"):
        release_claim(Bucket(str(tmp_path)), Reference("words", "plain", version))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"split": ["train"]}, "required split test.*--split test"),
        ({"split": ["train[:2]", "test"]}, "slice or is capped"),
        ({"max_examples_per_split": 2}, "slice or is capped"),
    ],
)
def test_part_of_a_dataset_is_refused(builds, tmp_path, options, reason):
    part = built(tmp_path / "data", **options)
    with pytest.raises(StorageError, match=reason) as refusal:
        publish(part, str(tmp_path / "bucket"), silent)
    assert why_incomplete(Version(part)) == str(refusal.value)
    assert why_incomplete(Version(builds["a"])) is None
    assert not (tmp_path / "bucket").exists()


def test_only_bytes_that_passed_the_gate_are_published(folder, builds, tmp_path):
    def refused(reason):
        with pytest.raises(GateError, match=reason):
            publish(folder, str(tmp_path / "bucket"), silent)

    verdict = Path(folder, "quality/verdict.json")
    write_verdict(folder, False)
    refused("failed the quality gate")
    verdict.write_bytes(Path(builds["b"], "quality/verdict.json").read_bytes())
    refused("has changed since")
    verdict.unlink()
    refused("has not been through.*shardwright validate")
    Path(folder, "shardwright.json").unlink()
    refused("has not been through")
    assert not (tmp_path / "bucket").exists()


def test_metadata_that_names_other_shards_is_refused(folder, tmp_path):
    file = Path(folder, "dataset_info.json")
    info = json.loads(file.read_text())
    info["splits"][0]["shardLengths"].append("1")
    file.write_text(json.dumps(info))
    with pytest.raises(DamagedError, match="list different shards"):
        publish(folder, str(tmp_path / "bucket"), silent)
