"""The three file formats: random access, stock readers, and damage."""

import json
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import shardwright
from shardwright import features as f
from shardwright.errors import DamagedError
from shardwright.formats import example
from shardwright.formats.names import FILE_FORMATS
from shardwright.formats.shards import shard_writer
from support.oracle import plain, stock_builder
from support.shelves import flip_byte, numbers, packed, shelve, shelve_numbers
from support.toys import Numbers, make, tree

LENGTHS = {"train": [300, 0, 7, 20]}
KINDS = {"without index": {"indexed": False}} | {n: {"file_format": n} for n in FILE_FORMATS}


@pytest.fixture(scope="module", params=KINDS)
def folder(request, tmp_path_factory):
    return shelve_numbers(tmp_path_factory.mktemp("shards"), LENGTHS, **KINDS[request.param])


def first_shard(folder):
    return next(p for p in Path(folder).glob("*-00000-of-*") if ".offsets-" not in p.name)


def test_random_access(folder):
    source = shardwright.data_source(folder, split="train[250:310]+train[:2]")
    expected = [*range(250, 310), 0, 1]
    assert numbers(source) == numbers(source[i] for i in range(len(source))) == expected
    assert numbers(source.__getitems__([np.int64(55), -1, 0, 55])) == [305, 1, 250, 305]
    assert source.__getitems__([]) == []
    with ThreadPoolExecutor(4) as pool:
        assert numbers(pool.map(source.__getitem__, range(62))) == expected
    for index in (62, -63):
        with pytest.raises(IndexError, match="has 62 examples"):
            source[index]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_source_in_use_survives_pickling_and_forking(folder):
    source = shardwright.data_source(folder, split="train")
    assert source[5]["n"] == 5
    copy = pickle.loads(pickle.dumps(source))
    assert (repr(copy), copy[301]["n"]) == (repr(source), 301)
    context = multiprocessing.get_context("fork")
    answers = context.SimpleQueue()
    child = context.Process(target=lambda: answers.put(numbers([source[280], source[6]])))
    child.start()
    child.join(60)
    assert child.exitcode == 0
    assert answers.get() == [280, 6]
    assert source[299]["n"] == 299


@pytest.mark.slow
def test_tf_data_reads_every_format(folder):
    arguments = {"split": "train[280:]", "read_config": {"add_tfds_id": True}}
    data = shardwright.load(folder, framework="tf", **arguments)
    assert data.cardinality() == 47
    assert plain(list(data)) == plain(list(shardwright.load(folder, **arguments)))


@pytest.mark.slow
def test_grain_reads_a_source_in_another_process(tmp_path):
    import grain
    from absl import flags

    flags.FLAGS.mark_as_parsed()
    source = shardwright.data_source(shelve_numbers(tmp_path, {"train": [5, 5]}), split="train")
    sampler = grain.samplers.IndexSampler(len(source), shuffle=True, seed=1, num_epochs=1)
    loader = grain.DataLoader(data_source=source, sampler=sampler, worker_count=1)
    assert sorted(numbers(loader)) == [*range(10)]


def test_deserialize_methods(tmp_path):
    image = {"image": np.zeros((2, 2, 3), np.uint8)}
    folder = shelve(tmp_path, "d:1.0.0", {"image": f.Image()}, {"train": [image]})
    undecoded, raw = (
        shardwright.data_source(folder, split="train", deserialize_method=method)[0]
        for method in ("deserialize_no_decode", "raw_bytes")
    )
    assert undecoded["image"].startswith(b"\x89PNG")
    assert example.parse(raw) == {"image": [undecoded["image"]]}


@pytest.mark.slow
@pytest.mark.parametrize("file_format", ["array_record", "parquet"])
def test_stock_tfds_reads_a_build_which_is_the_same_every_time(tmp_path, file_format):
    first, again = (
        make(Numbers(), tmp_path / name, file_format=file_format, num_shards=3).folder
        for name in ("first", "again")
    )
    assert tree(first) == tree(again)
    stock = stock_builder(first).as_data_source(split="train")
    expected = plain(list(shardwright.data_source(make(Numbers(), tmp_path).folder)["train"]))
    assert plain([stock[i] for i in range(len(stock))]) == expected
    assert plain(list(shardwright.data_source(first, split="train"))) == expected


def test_parquet_is_written_as_it_comes():
    written = []

    class Sink:
        def write(self, data):
            written.append(len(data))

    writer = shard_writer("parquet", Sink())
    for _ in range(50):
        writer.write([bytes(100_000)], 100_000)
    assert sum(written) >= 4_000_000
    assert max(written) < 1_100_000


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_record_is_named(tmp_path, kind):
    examples = [{"text": f"<{n}>" * 20} for n in range(300)]
    folder = shelve(tmp_path, "d:1.0.0", {"text": f.Text()}, {"train": examples}, **KINDS[kind])
    shard = first_shard(folder)
    flip_byte(shard, shard.read_bytes().index(b"<280>"))
    position = "records 256 to 299" if kind == "parquet" else "Record 280 of"
    source = shardwright.data_source(folder, split="train")
    for read in (lambda: list(shardwright.load(folder, split="train")), lambda: source[280]):
        with pytest.raises(DamagedError, match=position) as caught:
            read()
        assert str(shard) in str(caught.value)
    assert source[3]["text"].startswith(b"<3>")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", ["cut", "empty", "missing", "fewer", "more"])
def test_a_shard_that_is_not_whole_is_named(tmp_path, kind, fault):
    folder = shelve_numbers(tmp_path, {"train": [10]}, **KINDS[kind])
    shard, info = first_shard(folder), Path(folder, "dataset_info.json")
    if fault == "missing":
        shard.unlink()
    elif fault in ("cut", "empty"):
        shard.write_bytes(shard.read_bytes()[: 100 * (fault == "cut")])
    else:
        document = json.loads(info.read_text())
        document["splits"][0]["shardLengths"] = ["11" if fault == "fewer" else "9"]
        info.write_text(json.dumps(document))
    for split in ("train", "train[5:]"):
        with pytest.raises(DamagedError, match=shard.name):
            list(shardwright.load(folder, split=split))


@pytest.mark.parametrize("stray", [b"\xff\xff", b"", b"\x0a\x00"])
def test_a_record_that_does_not_fit_its_features_is_named(tmp_path, stray):
    folder = shelve_numbers(tmp_path, {"train": [3]}, indexed=False)
    records = list(shardwright.data_source(folder, split="train", deserialize_method="raw_bytes"))
    first_shard(folder).write_bytes(packed("tfrecord", [*records[:2], stray]))
    with pytest.raises(DamagedError, match=r"Record 2 of .*tfrecord-00000"):
        shardwright.load(folder, batch_size=-1)


def test_an_iterator_never_passes_over_damage(tmp_path):
    folder = shelve_numbers(tmp_path, {"train": [3]})
    flip_byte(first_shard(folder), 15)
    iterator = iter(shardwright.load(folder, split="train"))
    for _ in range(2):
        with pytest.raises(DamagedError):
            next(iterator)
    flip_byte(first_shard(folder), 15)
    assert numbers(iterator) == [0, 1, 2]


def test_an_index_that_cannot_be_used_is_done_without(tmp_path, caplog):
    folder = shelve_numbers(tmp_path, {"train": [9]})
    flip_byte(next(Path(folder).glob("*.offsets-*")), 7)
    assert shardwright.data_source(folder, split="train")[4]["n"] == 4
    assert numbers(shardwright.load(folder, split="train[7:]")) == [7, 8]
    assert "its shard is scanned" in caplog.text


@pytest.mark.slow
def test_tf_data_stops_at_damage_too(tmp_path):
    import tensorflow as tf

    folder = shelve_numbers(tmp_path, {"train": [3]})
    flip_byte(first_shard(folder), -6)
    with pytest.raises(tf.errors.DataLossError, match="corrupted record"):
        list(shardwright.load(folder, split="train", framework="tf"))


def test_tf_data_names_a_shard_that_is_cut_or_missing_before_it_reads(tmp_path):
    folder = make(Numbers({"train": 6}), tmp_path, num_shards=2).folder
    shard = first_shard(folder)
    shard.write_bytes(shard.read_bytes()[:-5])
    assert len(list(shardwright.load(folder, split="train[3:]", framework="tf"))) == 3
    with pytest.raises(DamagedError, match=f"{shard.name} is damaged: it has .* bytes"):
        shardwright.load(folder, split="train", framework="tf")
    shard.unlink()
    with pytest.raises(DamagedError, match=f"{shard.name} is missing"):
        shardwright.load(folder, split="train", framework="tf")
