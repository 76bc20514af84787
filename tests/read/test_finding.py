"""Names, versions, arguments, and building what is missing."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import shardwright
from shardwright import features as f
from shardwright.errors import NotFoundError, StorageError, UsageError
from shardwright.versions.finder import set_default_config
from support.oracle import plain, stock_examples
from support.shelves import numbers, shelve, shelve_numbers

DEFINITION = """
import numpy as np
from shardwright import Dataset, Split

class Counting(Dataset):
    name = "counting"
    splits = {"train": Split(), "test": Split()}

    def features(self):
        return {"n": np.int64}

    def examples(self, split, files):
        for n in range(40 if split == "train" else 10):
            yield n, {"n": n}
"""
ONE_WORKER = {"download_and_prepare_kwargs": {"workers": 1}}


def full_name(name, parent, **arguments):
    _, info = shardwright.load(name, data_dir=parent, with_info=True, download=False, **arguments)
    return info.full_name


@pytest.fixture
def counting(tmp_path, monkeypatch):
    (tmp_path / "definitions").mkdir()
    (tmp_path / "definitions" / "counting.py").write_text(DEFINITION)
    monkeypatch.setenv("SHARDWRIGHT_DEFINITIONS", str(tmp_path / "definitions"))
    monkeypatch.setenv("SHARDWRIGHT_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data" / "counting" / "1.0.0"


def test_configs_versions_and_wildcards(tmp_path):
    for reference in ("d/a:1.9.0", "d/a:1.10.0", "d/a:2.0.0", "d/a:3.0.0", "d/b:1.0.0"):
        shelve_numbers(tmp_path, {"train": [1]}, reference)
    (tmp_path / "d/a/3.0.0/dataset_info.json").unlink()
    assert full_name("d/a", tmp_path) == "d/a/2.0.0"
    assert full_name("d/a:1.*.*", tmp_path) == "d/a/1.10.0"
    chosen = {"config": "a", "version": "1.9.0"}
    assert full_name("d", tmp_path, builder_kwargs=chosen) == "d/a/1.9.0"
    with pytest.raises(UsageError, match="Name one of: d/a, d/b"):
        full_name("d", tmp_path)
    set_default_config(str(tmp_path), "d", "b")
    assert full_name("d", tmp_path) == "d/b/1.0.0"
    with pytest.raises(NotFoundError, match=r"no finished d/a:3\.0\.0.*it has d/a:2\.0\.0"):
        full_name("d/a:3.0.0", tmp_path)


def test_the_result_has_the_shape_of_split(tmp_path):
    folder = shelve_numbers(tmp_path, {"train": [10, 10], "test": [2]})
    assert {name: len(data) for name, data in shardwright.load(folder).items()} == {
        "train": 20,
        "test": 2,
    }
    found = shardwright.load(folder, split={"a": ["train[:1]", "test"], "b": ("all",)})
    assert [len(data) for data in (*found["a"], *found["b"])] == [1, 2, 22]
    overridden = shardwright.load(folder, as_dataset_kwargs={"split": "test", "batch_size": -1})
    assert numbers([overridden]) == [100_000, 100_001]


def test_info(tmp_path):
    features = {"label": f.ClassLabel(names=["no", "yes"]), "text": f.Text()}
    examples = [{"label": 1, "text": "a"}] * 50
    shelve(tmp_path, "d:1.2.3", features, {"train": examples}, supervised_keys=("text", "label"))
    _, info = shardwright.load("d", data_dir=tmp_path, split="train[:1]", with_info=True)
    assert (info.name, info.version, info.supervised_keys) == ("d", "1.2.3", ("text", "label"))
    assert info.features["label"].names == ["no", "yes"]
    assert info.splits["train"].num_examples == info.splits.total_num_examples == 50
    assert info.splits["train[:10%]"].num_examples == 5
    assert info.splits["train[:10%]"].num_bytes * 10 == info.dataset_size
    assert info.splits.get("test") is None
    assert "d/1.2.3" in repr(info)
    Path(info.data_dir, "metadata.json").write_text('{"mean": 3}')
    assert info.metadata == {"mean": 3}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"split": "trian"}, "no split 'trian'. Choose from: train"),
        ({"split": "train[1"}, "Cannot read the split"),
        ({"split": 3}, "cannot be used as a split"),
        ({"batch_size": -2}, "at least -1"),
        ({"batch_size": 2.5}, "whole number"),
        ({"framework": "torch"}, "'numpy' or 'tf'"),
        ({"as_supervised": True}, "names no input and target"),
        ({"features": ["m"]}, "no feature 'm'. Choose from: n, pad"),
        ({"features": []}, "No feature is chosen"),
        ({"decoders": {"pad": "raw"}}, "not a decoder"),
        ({"decoders": len}, "takes one feature"),
        ({"read_config": {"seed": 1}}, "has no 'seed'"),
        ({"read_config": {"interleave_block_length": 0}}, "at least 1"),
        ({"read_config": {"experimental_interleave_sort_fn": sorted}}, "not supported"),
        ({"as_dataset_kwargs": {"x": 1}}, "cannot hold 'x'"),
        ({"download_and_prepare_kwargs": {"x": 1}}, "cannot hold 'x'"),
        ({"download_and_prepare_kwargs": {"download_config": {"verify_ssl": False}}}, "verify_ssl"),
        (
            {
                "download_and_prepare_kwargs": {
                    "download_config": {"download_mode": "update_dataset_info"}
                }
            },
            "'update_dataset_info' is not supported",
        ),
        ({"builder_kwargs": {"version": "2.0.0"}}, "version is given as 1.0.0 and as 2.0.0"),
        ({"builder_kwargs": {"size": 3}, "download": False}, "download=False forbids"),
        ({"file_format": "parquet"}, "stored as tfrecord, not parquet"),
        ({"file_format": "riegeli"}, "not a file format"),
        ({"cache_dir": "gs://b/c"}, "local folder"),
    ],
)
def test_wrong_arguments_are_named(tmp_path, arguments, message):
    shelve_numbers(tmp_path, {"train": [3]})
    with pytest.raises(UsageError, match=message):
        shardwright.load("numbers:1.0.0", data_dir=tmp_path, **arguments)


def test_every_argument_of_tfds_is_taken():
    import inspect

    import tensorflow_datasets as tfds

    for name in ("load", "data_source"):
        theirs, ours = (inspect.signature(getattr(m, name)).parameters for m in (tfds, shardwright))
        assert theirs.keys() <= ours.keys()


def test_splits_are_built_as_they_are_asked_for(counting, caplog):
    assert len(shardwright.load("counting", split="test", **ONE_WORKER)) == 10
    assert not list(counting.glob("*train*"))
    assert list(shardwright.load("counting", download=False)) == ["test"]
    assert "is built without train" in caplog.text
    assert len(shardwright.load("counting", split="all", **ONE_WORKER)) == 50


def test_a_slice_is_built_apart_and_holds_the_same_examples(counting):
    def read():
        specs = ["train[25%:50%]", shardwright.even_splits("train[-6:]", 2)[1]]
        return [numbers(data) for data in shardwright.load("counting", split=specs, **ONE_WORKER)]

    sliced = read()
    assert not counting.exists()
    _, info = shardwright.load("counting", split="train[:1]", with_info=True, **ONE_WORKER)
    assert info.splits["train"].num_examples == 40
    assert sliced == read()
    assert [len(part) for part in sliced] == [10, 3]


@pytest.mark.slow
def test_a_download_config_of_tfds(counting):
    import tensorflow_datasets as tfds

    config = tfds.download.DownloadConfig(max_examples_per_split=3)
    options = {"download_config": config, "workers": 1}
    found = shardwright.load("counting", download_and_prepare_kwargs=options, file_format="parquet")
    assert [len(data) for data in found.values()] == [3, 3]
    assert not counting.exists()


def test_what_tfds_wrote_is_read(tmp_path):
    import tensorflow_datasets as tfds

    pixels = np.random.default_rng(0).integers(4, size=(40, 6, 6, 3), dtype=np.uint8).cumsum(2)

    class Drawn(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        name = "drawn"
        VERSION = "1.0.0"

        def _info(self):
            image = tfds.features.Image(shape=(6, 6, 3))
            label = tfds.features.ClassLabel(names=["a", "b"])
            features = tfds.features.FeaturesDict({"image": image, "label": label})
            return tfds.core.DatasetInfo(builder=self, features=features)

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            for n, image in enumerate(pixels):
                yield n, {"image": image.astype(np.uint8), "label": n % 2}

    builder = Drawn(data_dir=tmp_path)
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(num_shards=2))
    expected = plain(stock_examples(builder.data_dir, "train[3:]"))
    assert plain(list(shardwright.load("drawn", data_dir=tmp_path, split="train[3:]"))) == expected


def test_the_metadata_of_older_releases(tmp_path):
    features = {"label": f.ClassLabel(names=["a", "b"]), "text": f.Text()}
    folder = Path(shelve(tmp_path, "old:1.0.0", features, {"train": [{"label": 1, "text": "x"}]}))
    home = "tensorflow_datasets.core.features"
    content = {
        "label": {"type": f"{home}.class_label_feature.ClassLabel", "content": {"num_classes": 2}},
        "text": {"type": f"{home}.text_feature.Text", "content": {}},
    }
    older = {"type": f"{home}.features_dict.FeaturesDict", "content": content}
    (folder / "features.json").write_text(json.dumps(older))
    info = {
        "name": "old",
        "version": "1.0.0",
        "splits": [{"name": "train", "numShards": "1", "shardLengths": ["1"]}],
        "supervisedKeys": {"input": "text", "output": "label"},
    }
    (folder / "dataset_info.json").write_text(json.dumps(info))
    assert list(shardwright.load(folder, split="train", as_supervised=True)) == [(b"x", 1)]
    (folder / "features.json").unlink()
    with pytest.raises(StorageError, match=r"has no features\.json"):
        shardwright.load(folder)


WATCHED = """
import sys
seen = []
sys.addaudithook(lambda event, _: event.startswith(("socket.", "pickle.")) and seen.append(event))
import shardwright
assert "numpy" not in sys.modules
for name in ("tfrecord", "array_record", "parquet"):
    data = shardwright.load(name, data_dir=sys.argv[1], split="train[1:]", try_gcs=True)
    assert len(list(data)) == 2
    assert shardwright.data_source(name, data_dir=sys.argv[1], split="train")[2]["n"] == 2
assert not {"shardwright.builds", "shardwright.catalog", "shardwright.quality"} & set(sys.modules)
try:
    shardwright.load("named", data_dir=sys.argv[1])
except shardwright.ShardwrightError as error:
    print(error)
assert not seen, seen
assert len(shardwright.load("counting", split="test", download_and_prepare_kwargs={"workers": 1}))
assert not {"socket.connect", "socket.getaddrinfo"} & set(seen), seen
heavy = {"tensorflow", "tensorflow_datasets", "prefect", "google.auth", "named_module"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
"""


@pytest.mark.slow
def test_local_loading_imports_nothing_heavy_or_named_and_opens_no_connection(tmp_path, counting):
    for name in ("tfrecord", "array_record", "parquet"):
        extra = {"moduleName": "named_module"}
        shelve_numbers(tmp_path, {"train": [3]}, f"{name}:1.0.0", file_format=name, other=extra)
    (tmp_path / "named_module.py").write_text("class Own: ...")
    named = Path(shelve_numbers(tmp_path, {"train": [1]}, "named:1.0.0"))
    (named / "features.json").write_text('{"pythonClassName": "named_module.Own"}')
    command = [sys.executable, "-c", WATCHED, str(tmp_path)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
    assert result.returncode == 0, result.stderr
    assert "named_module.Own is not supported" in result.stdout
