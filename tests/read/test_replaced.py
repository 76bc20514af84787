"""A dataset that is built again while it is being read."""

import pickle
import shutil

import pytest

import shardwright
from shardwright.errors import StorageError
from support.shelves import numbers, shelve_numbers
from support.toys import Numbers, SwappedLabels, make

ONE_BY_ONE = {"interleave_cycle_length": 1, "try_autocache": False}


@pytest.fixture(autouse=True)
def little_read_ahead(monkeypatch):
    monkeypatch.setattr("shardwright.read.pipeline._CHUNK_RECORDS", 4)


def opened(kind, folder):
    if kind == "source":
        source = pickle.loads(pickle.dumps(shardwright.data_source(folder, split="train")))
        return (source[index] for index in range(len(source)))
    data = shardwright.load(folder, split="train", read_config=ONE_BY_ONE)
    return data.iterator(shuffle_seed=1 if kind == "shuffled" else None)


def is_of_first_build(example):
    return example["label"] == example["id"] % 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("root", "file_format"),
    [("folder", "tfrecord"), ("folder", "parquet"), ("gs", "tfrecord")],
    indirect=["root"],
)
def test_a_pass_never_mixes_builds(root, tmp_path, file_format):
    sizes = {"train": 60}
    options = {"num_shards": 4, "file_format": file_format, "download_dir": str(tmp_path)}
    folder = make(Numbers(sizes), root, **options).folder
    passes = [opened(kind, folder) for kind in ("source", "in order", "shuffled")]
    assert all(is_of_first_build(next(each)) for each in passes)
    make(SwappedLabels(sizes), root, overwrite=True, **options)
    errors = []
    for each in passes:
        try:
            assert all(map(is_of_first_build, each))
        except StorageError as error:
            errors.append(str(error))
    assert errors
    assert all("was replaced" in error for error in errors)


@pytest.mark.slow
def test_tf_data_checks_each_shard_before_and_after_it_is_read(tmp_path):
    import tensorflow as tf

    from shardwright.read.tf_data import pin as tf_pin

    folder = make(Numbers(), tmp_path, num_shards=4).folder
    data = shardwright.load(folder, split="train", framework="tf", read_config=ONE_BY_ONE)
    assert all(map(is_of_first_build, data.as_numpy_iterator()))
    records = shardwright.data_source(folder, split="train")._pipeline.records
    files, strings = tf_pin.expectations(records.pin, records.pieces)
    end = tf_pin.checked_end(records.pin, (files[0], strings[0]))
    assert list(end) == []
    make(SwappedLabels(), tmp_path, num_shards=4, overwrite=True)
    for dataset in (data, end):
        with pytest.raises(tf.errors.InvalidArgumentError, match="was replaced"):
            next(iter(dataset))


@pytest.mark.slow
def test_a_new_split_or_an_equal_rebuild_disturbs_no_reader(tmp_path):
    folder = make(Numbers({"train": 60}), tmp_path, num_shards=4).folder
    passes = [opened(kind, folder) for kind in ("source", "in order")]
    passes.append(shardwright.load(folder, split="train", framework="tf"))
    make(Numbers(), tmp_path, num_shards=4, overwrite=True)
    assert [len(list(each)) for each in passes] == [60] * 3


def test_a_version_without_hashes_is_pinned_too(tmp_path):
    folder = shelve_numbers(tmp_path, {"train": [2, 2]})
    first, second = (shardwright.data_source(folder, split="train") for _ in range(2))
    assert numbers([first[0]]) == [0]
    shelve_numbers(tmp_path, {"train": [2, 2]}, padding=300)
    with pytest.raises(StorageError, match="was replaced"):
        first[1]
    shutil.rmtree(folder)
    with pytest.raises(StorageError, match="replaced or removed"):
        second[0]
