"""Reading from a bucket, through the emulator."""

import re
import socket
import threading
from itertools import islice
from pathlib import Path

import pytest

import shardwright
from shardwright.api import publish
from shardwright.errors import DamagedError, StorageError, TransientError, UsageError
from shardwright.progress import silent
from shardwright.read import stock_tfds
from shardwright.read.records import tfrecords
from shardwright.stores import store_for
from support import gcs_publishing
from support.shelves import numbers, shelve_numbers

LENGTHS = {"train": [250] * 4}
SIZE = 1000 * 5000


@pytest.fixture
def bucket(gcs, monkeypatch):
    monkeypatch.setenv("SHARDWRIGHT_BUCKET", gcs.root)
    before = set(threading.enumerate())
    yield gcs
    # A prefetch or a probe that was left behind must end while the emulator's address is set.
    for thread in set(threading.enumerate()) - before:
        if thread.name.startswith("shardwright-reading") or "<lambda>" in thread.name:
            thread.join(30)


@pytest.fixture
def gcs_utils(monkeypatch):
    """TFDS's module, which is restored after `enable_tfds_try_gcs` has changed it."""
    import tensorflow_datasets as tfds
    from tensorflow_datasets.core.utils import gcs_utils

    for name in stock_tfds._PATCHED:
        monkeypatch.setattr(gcs_utils, name, getattr(gcs_utils, name))
    base = tfds.core.DatasetBuilder
    monkeypatch.setattr(base, "download_and_prepare", base.download_and_prepare)
    return gcs_utils


def shelved(gcs, lengths=LENGTHS, padding=5000, **info):
    folder = shelve_numbers(f"{gcs.root}/datasets", lengths, padding=padding, **info)
    gcs.requests.clear()
    return folder


def streamed(split, name="numbers", **arguments):
    arguments = {"try_gcs": True, "download": False, **arguments}
    return numbers(shardwright.load(name, split=split, **arguments))


def shard_bytes(gcs):
    return sum(r.downloaded for r in gcs.requests if ".tfrecord-" in r.path and "media" in r.path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", [{}, {"indexed": False}, {"file_format": "parquet"}, {"file_format": "array_record"}]
)
def test_a_bucket_gives_what_a_folder_does(bucket, tmp_path, kind):
    lengths = {"train": [90, 20, 40]}
    shelved(bucket, lengths, **kind)
    local = shelve_numbers(tmp_path, lengths)
    assert streamed("train[7:-3]") == numbers(shardwright.load(local, split="train[7:-3]"))
    source = shardwright.data_source("numbers", split="train", try_gcs=True)
    assert numbers(source.__getitems__([149, 0, 95, 88])) == [149, 0, 95, 88]


def test_a_slice_fetches_only_its_bytes(bucket):
    shelved(bucket)
    for split, first in (("train[:1%]", 0), ("train[61%:62%]", 610), ("train[-1%:]", 990)):
        bucket.requests.clear()
        assert streamed(split) == [*range(first, first + 10)]
        assert SIZE / 100 < bucket.bytes_downloaded < SIZE * 2 / 100


@pytest.mark.parametrize("fault", [503, 429, "cut", "corrupt"])
def test_passing_faults_are_retried(bucket, fault):
    shelved(bucket, {"train": [60, 60]})
    bucket.fail(fault, method="GET", path=r"tfrecord-00001.*media", after=1)
    assert sorted(streamed("train")) == [*range(120)]
    assert {r.fault for r in bucket.requests} == {None, fault}


def test_lasting_damage_is_named(bucket):
    shard = f"{shelved(bucket, {'train': [9]})}/numbers-train.tfrecord-00000-of-00001"
    gcs_publishing.spoil(shard)
    with pytest.raises(DamagedError, match=f"Record 4 of {shard}"):
        streamed("train")


@pytest.mark.slow
def test_a_shuffle_makes_few_requests_and_hosts_fetch_only_their_own(bucket):
    shelved(bucket, {"train": [1000] * 4}, padding=500)
    data = shardwright.load("numbers", split="train", try_gcs=True, features=["n"])
    epoch = numbers(data.iterator(shuffle_seed=1))
    size = shard_bytes(bucket)
    assert sorted(epoch) == [*range(4000)] != epoch
    bucket.requests.clear()
    shares = [numbers(data.iterator(shuffle_seed=1, shard=(host, 3))) for host in range(3)]
    assert sorted(n for share in shares for n in share) == [*range(4000)]
    assert len(bucket.requests) < 4000 / 50
    assert shard_bytes(bucket) == size < 4000 * 560


def test_a_block_of_a_large_shard_fetches_only_its_part_of_the_index(bucket, monkeypatch):
    monkeypatch.setattr(tfrecords, "_LARGEST_FETCHED_INDEX", 100)
    shelved(bucket, {"train": [1280]}, padding=0)
    data = shardwright.load("numbers", split="train", try_gcs=True)
    assert len(set(numbers(data.iterator(shuffle_seed=1, shard=(3, 10))))) == 128
    assert 0 < sum(r.downloaded for r in bucket.requests if ".offsets-" in r.path) < 1100


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", [{}, {"indexed": False}, {"file_format": "parquet"}, {"file_format": "array_record"}]
)
def test_a_shuffle_begun_in_a_bucket_goes_on_in_a_local_copy(bucket, tmp_path, kind):
    lengths = {"train": [190, 20, 140]}
    shelved(bucket, lengths, padding=9, **kind)
    local = shardwright.load(shelve_numbers(tmp_path, lengths, padding=9), split="train")
    remote = shardwright.load("numbers", split="train", try_gcs=True).iterator(shuffle_seed=2)
    seen, resumed = numbers(islice(remote, 99)), local.iterator(shuffle_seed=2)
    resumed.set_state(remote.get_state())
    rest = numbers(resumed)
    assert rest == numbers(remote)
    assert sorted(seen + rest) == [*range(350)]


@pytest.mark.slow
def test_hosts_do_not_each_scan_every_shard_that_has_no_index(bucket):
    shelved(bucket, {"train": [512] * 8}, padding=0, indexed=False)
    for host in range(8):
        data = shardwright.load("numbers", split="train", try_gcs=True)
        bucket.requests.clear()
        assert len(numbers(data.iterator(shuffle_seed=1, shard=(host, 8)))) == 512
        shards = {re.search(r"\.tfrecord-\d+|$", request.path)[0] for request in bucket.requests}
        assert len(shards - {""}) <= 2


def test_only_a_cache_of_everything_or_the_users_word_keeps_the_full_shuffle(bucket, tmp_path):
    def shuffled(block_shuffle=None, **arguments):
        data = shardwright.load("numbers:1.0.0", split="train", data_dir=tmp_path, **arguments)
        return numbers(data.iterator(shuffle_seed=1, block_shuffle=block_shuffle))

    shelve_numbers(tmp_path, {"train": [20]}, padding=99)
    full, blocks = shuffled(), shuffled(True)
    assert full != blocks
    assert shuffled(try_gcs=True) == blocks  # A host that falls back agrees with the others.
    shelved(bucket, {"train": [20]}, padding=99)
    assert shuffled(try_gcs=True, cache_dir=tmp_path / "small", cache_size=999) == blocks
    assert shuffled(try_gcs=True, cache_dir=tmp_path / "large") == full
    assert shuffled(False, try_gcs=True) == full


def test_a_block_that_is_damaged_on_the_way_is_fetched_again(bucket):
    shelved(bucket, {"train": [300]}, padding=9)
    bucket.fail("corrupt", method="GET", path=r"tfrecord.*media")
    data = shardwright.load("numbers", split="train", try_gcs=True)
    assert sorted(numbers(data.iterator(shuffle_seed=1))) == [*range(300)]
    assert "corrupt" in {request.fault for request in bucket.requests}


def test_the_cache_serves_a_second_pass_and_heals(bucket, tmp_path):
    shelved(bucket, {"train": [250]})
    bucket.fail("corrupt", method="GET", path=r"tfrecord.*media")
    assert streamed("train", cache_dir=tmp_path) == [*range(250)]
    bucket.requests.clear()
    assert streamed("train", cache_dir=tmp_path) == [*range(250)]
    assert shard_bytes(bucket) == 0
    min(tmp_path.glob("*/*-1")).write_bytes(b"cut short")
    assert streamed("train", cache_dir=tmp_path) == [*range(250)]
    assert 0 < shard_bytes(bucket) < 1 << 20
    shelved(bucket, {"train": [3]}, padding=1)
    assert streamed("train", cache_dir=tmp_path) == [0, 1, 2]


def test_the_cache_keeps_to_its_size_and_to_its_own_files(bucket, tmp_path):
    shelved(bucket)
    (tmp_path / "mine").write_bytes(bytes(3_000_000))
    assert sorted(streamed("train", cache_dir=tmp_path, cache_size="2.5MB")) == [*range(1000)]
    assert 0 < sum(path.stat().st_size for path in tmp_path.glob("*/*")) <= 2_500_000
    assert (tmp_path / "mine").exists()


def test_tf_data_streams_without_tensorflows_own_client(bucket, monkeypatch):
    import tensorflow as tf

    shelved(bucket, {"train": [20, 20]}, padding=3)
    monkeypatch.delattr(tf.data, "TFRecordDataset")
    data = shardwright.load("numbers", split="train[3:]", try_gcs=True, framework="tf")
    assert data.cardinality() == 37
    assert numbers(data) == streamed("train[3:]")


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["absent", "unfinished", "other split", "down", "silent"])
def test_the_data_dir_is_used_when_the_bucket_fails(
    bucket, no_retries, tmp_path, caplog, monkeypatch, fault
):
    shelve_numbers(tmp_path, {"train": [2]})
    if fault != "absent":
        folder = shelved(bucket, {"test" if fault == "other split" else "train": [5]})
    if fault == "unfinished":
        store_for(folder).delete(f"{folder}/dataset_info.json")
    if fault == "down":
        bucket.fail(503, times=None)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        if fault == "silent":
            monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"127.0.0.1:{mute.getsockname()[1]}")
            monkeypatch.setattr("shardwright.versions.bucket.PATIENCE", 0.2)
        if fault in ("down", "silent"):  # The bucket may hold a newer version.
            with pytest.raises(TransientError, match="name an exact version"):
                streamed("train", data_dir=tmp_path)
        assert streamed("train", "numbers:1.0.0", data_dir=tmp_path) == [0, 1]
    cause = {"other split": "has no split", "down": "out of reach", "silent": "did not answer"}
    assert cause.get(fault, "is not published") in caplog.text
    assert f"Using {tmp_path} instead" in caplog.text


@pytest.mark.parametrize("status", [401, 403])
@pytest.mark.parametrize("name", ["numbers", "numbers:1.0.0"])
def test_a_refusal_never_falls_back(bucket, tmp_path, status, name):
    shelve_numbers(tmp_path, {"train": [2]})
    bucket.fail(status, times=None)
    with pytest.raises(StorageError, match=r"credentials"):
        streamed("train", name, data_dir=tmp_path)


def test_stock_tfds_falls_back_only_in_an_outage_and_to_an_exact_version(
    bucket, no_retries, gcs_utils
):
    shardwright.enable_tfds_try_gcs(bucket.root)  # Only our own look-up is called here.
    bucket.fail(503, times=None)
    assert not gcs_utils.is_dataset_on_gcs("words/1.0.0")
    with pytest.raises(TransientError, match="out of reach"):
        gcs_utils.is_dataset_on_gcs("words")
    bucket.heal()
    bucket.fail(403, times=None)
    with pytest.raises(StorageError, match="permission"):
        gcs_utils.is_dataset_on_gcs("words/1.0.0")


@pytest.mark.slow
def test_info_touches_no_shard(bucket, tmp_path):
    publish(gcs_publishing.built(tmp_path), bucket.root, silent)
    bucket.requests.clear()
    info = shardwright.dataset_info("words", try_gcs=True)
    assert info.features["label"].names == ["even", "odd"]
    assert info.splits["train[:50%]"].num_examples == 12
    assert not [r.path for r in bucket.requests if "/datasets/" in r.path]
    assert shardwright.load("words", try_gcs=True, with_info=True)[1].full_name == info.full_name
    assert not [r.path for r in bucket.requests if "-of-" in r.path]


@pytest.mark.slow
def test_stock_tfds_uses_the_bucket_once_enabled(tmp_path, gcs_utils):
    import tensorflow_datasets as tfds

    # A folder, because TensorFlow would take a gs:// address to Google.
    root = tmp_path / "bucket"
    publish(gcs_publishing.built(tmp_path / "built", config="other"), str(root), silent)
    (root / "datasets/half/1.0.0").mkdir(parents=True)
    shardwright.enable_tfds_try_gcs(root)
    found = tfds.as_numpy(tfds.load("words/other:1.0.0", split="all", try_gcs=True))
    assert sorted(example["word"] for example in found) == gcs_publishing.words()
    with tfds.core.registered.skip_registration():

        class Unpublished(tfds.testing.DummyDataset):
            pass

    with pytest.raises(UsageError, match="past the quality gate"):
        Unpublished(data_dir=root / "datasets").download_and_prepare()
    with pytest.raises(UsageError, match="past the quality gate"):
        tfds.builder("words/other:1.0.0", try_gcs=True).download_and_prepare(
            download_config=tfds.download.DownloadConfig(
                download_mode=tfds.GenerateMode.FORCE_REDOWNLOAD
            )
        )
    own = Unpublished(data_dir=tmp_path / "own")
    own.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    assert own.is_prepared()
    assert not gcs_utils.is_dataset_on_gcs("half")
    assert not gcs_utils.is_dataset_on_gcs("words/plain/1.0.0")
    gcs_utils.download_gcs_dataset("words/other/1.0.0", Path(tmp_path, "pulled"))
    assert len(shardwright.load(tmp_path / "pulled", split="train")) == 24
