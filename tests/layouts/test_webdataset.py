"""WebDataset shards, with the webdataset library and stock TFDS as the oracles."""

import gzip
import io
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import webdataset
from PIL import Image

from shardwright.errors import SetAside, Skip, SourceError
from shardwright.layouts.webdataset import survey
from shardwright.stores import store_for
from support.oracle import stock_examples
from support.own_data import examples, jpeg, manifest, resolve
from support.packing import pack, put
from support.toys import make, stored_examples


def png(number):
    pixels = np.random.default_rng(number).integers(0, 256, (9, 7, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def labelled(numbers):
    pairs = ({f"{n}.cls": b"%d" % (n % 3), f"{n}.jpg": jpeg(n)} for n in numbers)
    return {name: content for pair in pairs for name, content in pair.items()}


def by_library(*shards):
    samples = webdataset.WebDataset(list(map(str, shards)), shardshuffle=False).decode("rgb8")
    return {sample["__key__"].encode(): sample for sample in samples}


def by_tfds(folder):
    return {example["__key__"]: example for example in stock_examples(str(folder), "train")}


@pytest.mark.slow
def test_the_real_sample_is_published_with_no_option(shared_data, tmp_path):
    command = [sys.executable, "-m", "shardwright", "build", shared_data / "webdataset"]
    subprocess.run([*command, "--publish-dir", tmp_path], check=True)
    ours = by_tfds(tmp_path / "datasets/webdataset/1.0.0")
    theirs = by_library(shared_data / "webdataset/sample.tgz")
    assert (len(ours), ours.keys()) == (90, theirs.keys())
    for key, sample in theirs.items():
        assert ours[key]["cls"] == sample["cls"]
        np.testing.assert_array_equal(ours[key]["png"], sample["png"])


@pytest.mark.slow
def test_typed_fields_equal_the_librarys(tmp_path):
    for shard, kind in enumerate(("tar", "gz")):
        files = {}
        for n in range(3 * shard, 3 * shard + 3):
            about = {"size": n / 10 or 0, "ok": n > 1, "tags": ["a", n], "id": 2**60 + n}
            files |= {
                f"a/{n}.left.PNG": png(n),
                f"a/{n}.cls": b"%d\n" % n,
                f"a/{n}.txt.gz": gzip.compress(f"é {n}".encode()),
                f"a/{n}.npy": npy(np.arange(2 * n + 2, dtype=">f8").reshape(-1, 2) / 3),
                f"a/{n}.json": json.dumps(about | {"rare": "x"} if n == 5 else about).encode(),
            }
        pack(tmp_path / f"in/{shard}.tar{'.gz' * shard}", files, kind)
    ours = by_tfds(make(resolve(tmp_path / "in"), tmp_path / "data").folder)
    theirs = by_library(*(tmp_path / "in").iterdir())
    assert (len(ours), ours.keys()) == (6, theirs.keys())
    for key, sample in theirs.items():
        example, about = ours[key], ours[key]["json"]
        assert (example["cls"], example["txt.gz"].decode()) == (sample["cls"], sample["txt.gz"])
        np.testing.assert_array_equal(example["left.png"], sample["left.png"])
        np.testing.assert_array_equal(example["npy"], sample["npy"])
        about |= {"tags": json.loads(about["tags"]), "rare": about["rare"].decode()}
        assert about == {"rare": ""} | sample["json"]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.slow
def test_pickles_are_kept_as_bytes(tmp_path):
    trap, objects = pickle.dumps(Trap()), npy(np.array([Trap()], object))
    files = {f"{n}.{f}": data for n in "ab" for f, data in (("pyd", trap), ("npy", objects))}
    built = make(resolve(pack(tmp_path / "a.tar", files)), tmp_path / "data")
    stored = stored_examples(built.folder, "train")
    assert [(example["pyd"], example["npy"]) for example in stored] == [(trap, objects)] * 2


@pytest.mark.parametrize(
    "names",
    [
        ["train/0.tar", "train/1.tar", "val/0.tar"],
        ["pets-train-000.tar", "pets-train-001.tar", "pets-val-000.tar"],
        ["train-0-of-2.tar", "train-1-of-2.tar", "val_shard_0.tar"],
    ],
)
def test_splits_come_from_folders_or_names(tmp_path, names):
    for number, name in enumerate(names):
        pack(tmp_path / "in" / name, labelled([number, 9]))
    put(tmp_path / "in/README.md", b"x")
    found = examples(resolve(tmp_path / "in"))
    assert isinstance(found["train"].pop("README.md"), Skip)
    assert {split: len(each) for split, each in found.items()} == {"train": 4, "val": 2}
    assert examples(resolve(tmp_path / "in/**/*.tar")) == found


def test_a_range_in_a_bucket_and_a_definition(tmp_path, gcs):
    for number in range(3):
        pack(tmp_path / f"s-0{number}.tar", labelled([number, 9]))
        data = (tmp_path / f"s-0{number}.tar").read_bytes()
        store_for(gcs.root).write(f"{gcs.root}/s-0{number}.tar", data)
    remote = resolve(f"{gcs.root}/s-{{00..02}}.tar")
    assert examples(remote) == examples(resolve(tmp_path))
    assert remote.uses_spans
    assert (remote.supervised_keys, remote.changed_file()) == (("jpg", "cls"), None)
    text = "data:\n  train: s-{00..01}.tar\n  test: [s-02.tar]\nclasses: [a, b, c]\n"
    stated = manifest(tmp_path, text, "mine.yaml")
    assert {name: split.num_examples for name, split in stated.splits.items()} == {
        "train": 4,
        "test": 2,
    }
    assert stated.features()["cls"].names == ["a", "b", "c"]


def test_fractions_do_not_depend_on_the_shards(tmp_path):
    pack(tmp_path / "one/0.tar", labelled(range(40)) | {"LICENSE": b"x"})
    for number in range(2):
        pack(tmp_path / f"two/{number}.tar", labelled(range(number, 40, 2)))
    one, two = (
        {
            split: sorted(key.partition("/")[2] for key in keys)
            for split, keys in examples(resolve(tmp_path / name, splits="train:.5,test:.5")).items()
        }
        for name in ("one", "two")
    )
    one["train"].remove("LICENSE")
    assert one == two
    assert len({*one["train"], *one["test"]}) == len(one["train"]) + len(one["test"]) == 40


def test_irregular_samples_are_accounted_for(tmp_path):
    files = labelled(range(4)) | {"4.png": png(4), "notes": b"x", "4.cls": b"1"}
    files |= {"5.jpg": jpeg(5), "6.cls": b"0", "7.cls": b"?", "7.jpg": jpeg(7)}
    files |= {"0.JPG": jpeg(8), "0.CLS": b"2", "9.jpg": jpeg(9), "9.JPG": jpeg(9)}
    dataset = resolve(pack(tmp_path / "a.tar", files))
    found = {}
    for unit in dataset.units("train", {}):
        for key, item in unit.items():
            try:
                found[key] = "skipped" if isinstance(item, Skip) else unit.example(item)["cls"]
            except SetAside as error:
                found[key] = str(error)
    assert {key.removeprefix("a.tar/"): value for key, value in found.items()} == {
        "0": 0,
        "1": 1,
        "2": 2,
        "3": 0,
        "4": 1,
        "5": -1,
        "0.#2": 2,
        "notes": "skipped",
        "6": "it has no 'image' file",
        "7": "cls: it is no whole number",
        "9": "it has two files of one field",
    }


@pytest.mark.parametrize(
    ("shards", "message"),
    [
        ({"cat.tar": ["1.jpg"], "dog.tar": ["2.jpg"]}, "layout=webdataset"),
        ({"0.tar": ["1.jpg", "2.jpg", "1.cls", "2.cls"]}, "tar --sort=name"),
        ({"0.tar": ["train/1.jpg", "train/1.cls", "test/1.jpg", "test/1.cls"]}, "like splits"),
        ({"train-0.tar": ["1.jpg", "1.cls"], "x.tar": ["1.jpg", "1.cls"]}, "some are not: 'x.tar'"),
    ],
)
def test_other_tars_are_refused(tmp_path, shards, message):
    for name, members in shards.items():
        pack(tmp_path / name, dict.fromkeys(members, b"1"))
    with pytest.raises(SourceError, match=message):
        resolve(tmp_path)


def test_a_shard_is_surveyed_again_only_when_it_changes(tmp_path, monkeypatch):
    stamp = resolve(pack(tmp_path / "0.tar", labelled([0, 1]))).stamp()
    with monkeypatch.context() as patch:
        patch.delattr(survey, "samples_of")
        assert resolve(tmp_path / "0.tar").stamp() == stamp
    assert resolve(pack(tmp_path / "0.tar", labelled([0, 2]))).features()["cls"].num_classes == 3
