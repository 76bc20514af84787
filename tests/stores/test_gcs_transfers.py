import gc
import gzip
import os
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shardwright.errors import StorageError, TransientError
from shardwright.stores import store_for
from shardwright.stores.gcs import failures, upload
from shardwright.stores.hashing import hash_bytes, hash_file

CHUNK = 512 << 10
DATA = random.Random(0).randbytes(3 * CHUNK + 1234)
store = store_for("gs://")


@pytest.fixture
def file(gcs, monkeypatch):
    monkeypatch.setattr(upload, "CHUNK", CHUNK)
    return f"{gcs.root}/file"


@pytest.fixture
def stored(gcs, file):
    store.write(file, DATA)
    gcs.requests.clear()
    return file


@pytest.mark.parametrize("size", [CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK, len(DATA)])
def test_uploads_go_a_chunk_at_a_time(gcs, file, size):
    with store.writer(file) as writer:
        writer.write(np.frombuffer(DATA[:1000], np.uint16))
        writer.write(DATA[1000:size])
        assert writer.tell() == size
        assert store.stat(file) is None
    assert store.read(file) == DATA[:size]
    assert max(request.uploaded for request in gcs.requests) < CHUNK + 1000


@pytest.mark.slow
@pytest.mark.parametrize("fault", [503, 429, 408, "drop", "cut"])
@pytest.mark.parametrize("chunk", range(4))
def test_an_upload_goes_on_from_what_was_kept(gcs, file, fault, chunk):
    gcs.fail(fault, method="PUT", after=chunk)
    store.write(file, DATA)
    assert any(request.fault for request in gcs.requests)
    assert gcs.bytes_uploaded < len(DATA) + CHUNK + 1000
    assert store.read(file) == DATA


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["partial", "corrupt", 410])
@pytest.mark.parametrize("chunk", range(4))
def test_a_broken_upload_never_appears_and_starts_again(gcs, file, fault, chunk):
    store.write(file, old := DATA[::-1])
    gcs.fail(fault, method="PUT", after=chunk)
    with pytest.raises(TransientError, match="dropped the upload"), store.writer(file) as writer:
        writer.write(DATA)
    del writer
    gc.collect()
    assert store.read(file) == old
    gcs.fail(fault, method="PUT", after=chunk)
    store.write(file, DATA)
    assert sum(bool(request.fault) for request in gcs.requests) == 2
    assert store.read(file) == DATA


def test_an_upload_whose_bytes_were_all_kept_is_still_ended(gcs, file):
    gcs.fail("unended", method="PUT", after=3)
    store.write(file, DATA)
    assert any(request.fault for request in gcs.requests)
    assert store.read(file) == DATA
    gcs.requests.clear()
    gcs.fail("unended", method="PUT", after=2)
    store.write(file, DATA[: 2 * CHUNK])
    assert store.read(file) == DATA[: 2 * CHUNK]
    assert gcs.bytes_uploaded < 2 * CHUNK + 1000


def test_bytes_changed_on_the_way_up_never_appear(gcs, file):
    gcs.fail("corrupt", method="PUT", times=None)
    with pytest.raises(TransientError, match="changed on the way"):
        store.write(file, DATA)
    assert store.stat(file) is None


def test_a_small_upload_that_was_changed_is_sent_again(gcs, file):
    gcs.fail("corrupt", method="POST")
    store.write(file, DATA[:9999])
    assert [request.status for request in gcs.requests] == [400, 200]
    assert store.read(file) == DATA[:9999]


@pytest.mark.slow
def test_an_abandoned_upload_never_appears(gcs, file):
    def interrupted():
        with store.writer(file) as writer:
            writer.write(DATA)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    gc.collect()
    assert [request.status for request in gcs.requests] == [200, 308, 308, 308]
    assert store.stat(file) is None


def test_create_knows_its_own_object_when_the_answer_is_lost(gcs, file):
    gcs.fail("cut", method="POST")
    assert store.create(file, b"same")
    gcs.fail("cut", method="POST")
    assert not store.create(file, b"same")


def test_a_copy_follows_tokens_and_moves_no_bytes(gcs, stored):
    gcs.fail(503, path="rewriteToken")
    store.copy(stored, f"{stored}-copy")
    assert [request.status for request in gcs.requests] == [200, 503, 200]
    assert gcs.bytes_uploaded + gcs.bytes_downloaded < 5000
    assert store.read(f"{stored}-copy") == DATA


def test_a_copy_starts_again_when_its_token_is_gone(gcs, stored, monkeypatch):
    gcs.fail(410, path="rewriteToken")
    store.copy(stored, f"{stored}-copy")
    assert ["rewriteToken" in request.path for request in gcs.requests] == [False, True] * 2
    assert store.read(f"{stored}-copy") == DATA
    gcs.fail(410, path="rewriteToken", times=None)
    monkeypatch.setattr(failures, "RETRY", failures.RETRY.with_timeout(0))
    with pytest.raises(TransientError, match="410"):
        store.copy(stored, f"{stored}-never")


def test_only_what_is_never_replaced_may_be_cached(gcs, stored):
    store.create(f"{stored}-claim", b"x")
    store.copy(stored, f"{stored}-copy")
    store.copy_if_absent(stored, f"{stored}-final")
    resources = [gcs.emulator.resource(stored + end) for end in ("", "-claim", "-copy", "-final")]
    assert [each.get("cacheControl") for each in resources] == [*["no-store"] * 3, None]


def read_streaming(location):
    with store.open(location) as reader:
        return b"".join(iter(lambda: reader.read(10_000), b""))


@pytest.mark.parametrize("read", [store.read, read_streaming])
@pytest.mark.parametrize("fault", [503, 429, "drop", "cut"])
def test_reads_survive(gcs, stored, read, fault):
    gcs.fail(fault, path="alt=media", times=4)
    assert read(stored) == DATA
    assert sum(bool(request.fault) for request in gcs.requests) == 4


@pytest.mark.parametrize("read", [store.read, read_streaming])
def test_bytes_changed_on_the_way_down_are_noticed(gcs, stored, no_retries, read):
    gcs.fail("corrupt", path="alt=media")
    with pytest.raises(TransientError, match="CRC32C"):
        read(stored)


def test_bytes_changed_on_the_way_down_are_fetched_again(gcs, stored):
    store.write(f"{stored}-small", DATA[:999])
    for read, location, expected in (
        (store.read, stored, DATA),
        (hash_file, stored, hash_bytes(DATA)),
        (read_streaming, f"{stored}-small", DATA[:999]),
    ):
        gcs.fail("corrupt", path="alt=media")
        assert read(location) == expected
    assert sum(bool(request.fault) for request in gcs.requests) == 3


@pytest.mark.parametrize("fault", ["200", "whole"])
def test_a_range_may_be_answered_with_200(gcs, stored, fault):
    gcs.fail(fault, path="alt=media", times=None)
    for start, length in ((0, 10), (5, 10), (5, len(DATA)), (len(DATA) - 5, 10), (len(DATA), 1)):
        assert store.read(stored, start, length) == DATA[start : start + length]
    assert store.read(stored, 5) == DATA[5:]
    assert read_streaming(stored) == DATA
    assert 206 not in {request.status for request in gcs.requests}


def test_an_empty_object_may_state_no_size(gcs, file):
    store.write(file, b"")
    del gcs.emulator.resource(file)["size"]
    assert store.stat(file).size == 0
    assert [found.size for _, found in store.walk(gcs.root)] == [0]
    assert read_streaming(file) == store.read(file) == b""


@pytest.mark.parametrize("read", [store.read, read_streaming])
def test_a_file_that_was_compressed_on_upload_is_not_taken_for_itself(gcs, read):
    packed = gzip.compress(b"text")
    for name in ("labels.txt", "labels.gz"):
        store.write(f"{gcs.root}/{name}", packed)
        gcs.emulator.resource(f"{gcs.root}/{name}")["contentEncoding"] = "gzip"
    with pytest.raises(StorageError, match=r"labels.txt.*Content-Encoding.*Upload it again"):
        read(f"{gcs.root}/labels.txt")
    assert read(f"{gcs.root}/labels.gz") == packed


def test_a_reader_never_mixes_two_generations(stored):
    with store.open(stored) as reader:
        reader.read(10)
        store.write(stored, DATA[::-1])
        with pytest.raises(StorageError, match="replaced or removed"):
            reader.read()


def test_a_short_read_after_a_seek_moves_little(gcs, stored):
    with store.open(stored) as reader:
        reader.seek(CHUNK)
        assert reader.read(512) == DATA[CHUNK : CHUNK + 512]
    assert gcs.bytes_downloaded < 70_000


@pytest.mark.slow
def test_seeks_and_reads_agree_with_bytes(stored):
    @given(st.lists(st.tuples(st.integers(0, len(DATA) + 9), st.integers(0, 200_000)), max_size=4))
    def agrees(steps):
        with store.open(stored) as reader:
            assert reader.seek(0, os.SEEK_END) == len(DATA)
            for start, length in steps:
                reader.seek(start)
                assert reader.read(length) + reader.read(7) == DATA[start : start + length + 7]

    agrees()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_and_its_parent_both_read_on(stored):
    with store.open(stored) as reader:
        head = reader.read(300_000) + reader.read(70_000)
        if (child := os.fork()) == 0:
            status = 1
            try:
                status = int(head + reader.read() != DATA or store.read(stored) != DATA)
            finally:
                os._exit(status)
        assert os.waitpid(child, 0)[1] == 0
        assert head + reader.read() == DATA
