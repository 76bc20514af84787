import json
import os
from pathlib import Path

import pytest

from shardwright import quality
from shardwright.api import publish
from shardwright.errors import DamagedError, StorageError
from shardwright.progress import silent
from shardwright.stores import store_for
from shardwright.versions.verdict import write_verdict
from support.commands import shardwright
from support.oracle import plain
from support.toys import Numbers, make, stored_examples, tree

pytestmark = pytest.mark.slow


def test_splits_added_later_give_the_bytes_of_one_build(tmp_path):
    assert list(make(Numbers(), tmp_path / "a", split=["test"]).info.splits) == ["test"]
    assert tree(make(Numbers(), tmp_path / "a").folder) == tree(
        make(Numbers(), tmp_path / "b").folder
    )


def test_overwriting_one_split_keeps_the_others(tmp_path):
    make(Numbers(), tmp_path, num_shards=2)
    built = make(Numbers({"train": 5, "test": 7}), tmp_path, split=["test"], overwrite=True)
    assert {name: s.num_examples for name, s in built.info.splits.items()} == {
        "train": 60,
        "test": 7,
    }
    assert tree(built.folder).keys() == {
        *built.manifest.all_files(),
        "shardwright.json",
        "dataset_info.json",
    }


def test_a_lost_shard_is_built_again(tmp_path):
    folder = make(Numbers(), tmp_path).folder
    expected = tree(folder)
    next(Path(folder).glob("*-test.tfrecord*")).unlink()
    assert make(Numbers(), tmp_path).outcome == "built"
    assert tree(folder) == expected


def test_a_folder_in_the_way_is_left_alone(tmp_path):
    (folder := tmp_path / "numbers" / "1.0.0").mkdir(parents=True)
    (folder / "thesis.txt").write_text("mine")
    with pytest.raises(StorageError, match="is in the way"):
        make(Numbers(), tmp_path)
    assert (folder / "thesis.txt").read_text() == "mine"


def test_changed_content_asks_for_a_new_version_and_a_touch_does_not(traced):
    def outcome(*more):
        return json.loads(shardwright(*traced.arguments("--json", *more)).stdout)["outcome"]

    assert outcome() == "built"
    before = tree(traced.folder)
    os.utime(traced.source, (1, 1))
    assert outcome() == "reused"
    traced.source.write_bytes(traced.source.read_bytes()[::-1])
    assert "set its version to 1.1.0" in shardwright(*traced.arguments(), status=1).stderr
    assert tree(traced.folder) == before
    assert outcome("--overwrite") == "built"
    traced.source.unlink()
    assert outcome() == "reused"


@pytest.fixture
def published(tmp_path, gcs):
    folder = make(Numbers({"train": 3000, "test": 20}), tmp_path / "first", num_shards=2).folder
    quality.compute_statistics(folder, silent)
    write_verdict(folder, True)
    publish(folder, gcs.root, silent)
    return folder


def test_a_published_version_is_taken_from_the_bucket_unless_told_not_to(tmp_path, gcs, published):
    other = Numbers({"train": 3, "test": 2})  # Building would give these sizes.
    pulled = make(other, tmp_path / "a", publish=gcs.root, split=["test"])
    assert (pulled.outcome, list(pulled.info.splits)) == ("pulled", ["test"])
    assert plain(stored_examples(pulled.folder, "test")) == plain(
        stored_examples(published, "test")
    )
    with pytest.raises(StorageError, match="already published, and the content of train"):
        make(other, tmp_path / "b", publish=gcs.root, try_gcs=False)
    same = Numbers({"train": 3000, "test": 20})
    assert make(same, tmp_path / "c", publish=gcs.root, try_gcs=False).outcome == "built"


def test_a_slice_is_taken_from_the_bucket_by_range(tmp_path, gcs, published):
    before = gcs.bytes_downloaded
    part = make(Numbers(), tmp_path / "a", publish=gcs.root, split=["train[49%:51%]"])
    assert gcs.bytes_downloaded - before < part.info.splits["train"].num_bytes * 50 / 2
    expected = stored_examples(published, "train")[1470:1530]
    assert plain(stored_examples(part.folder, "train")) == plain(expected)


@pytest.mark.parametrize("damage", [lambda i: i[:16], lambda i: i[:88] + i[96:104] + i[96:]])
def test_a_damaged_index_in_the_bucket_never_gives_another_slice(tmp_path, gcs, damage):
    write_verdict(folder := make(Numbers(), tmp_path / "a").folder, True)
    name = "numbers-train.offsets-00000-of-00001"
    for root in (gcs.root, str(tmp_path / "bucket")):
        index = f"{publish(folder, root, silent).location}/{name}"
        store_for(index).write(index, damage(store_for(index).read(index)))
    # On a disk the whole index is read, found unsound, and the shard is scanned in its place.
    part = make(Numbers(), tmp_path / "b", publish=root, split=["train[10:20]"])
    expected = stored_examples(folder, "train")[10:20]
    assert plain(stored_examples(part.folder, "train")) == plain(expected)
    try:
        part = make(Numbers(), tmp_path / "c", publish=gcs.root, split=["train[10:20]"])
    except DamagedError:
        assert not list((tmp_path / "c").glob(".partial/*/dataset_info.json"))
    else:
        assert plain(stored_examples(part.folder, "train")) == plain(expected)
