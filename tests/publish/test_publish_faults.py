"""A publish that is stopped, disturbed or raced leaves no version or a whole one."""

import itertools
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import shardwright
from shardwright.api import publish
from shardwright.errors import StorageError, TransientError
from shardwright.progress import silent
from shardwright.publisher import release_claim
from shardwright.stores import store_for, transfer
from shardwright.versions.bucket import Bucket
from shardwright.versions.verify import verify
from shardwright.versions.version import Version
from support.gcs_publishing import REFERENCE, built, contents, visible, words

pytestmark = pytest.mark.slow

SHARD = "words-train.tfrecord-00000-of-00001"


@pytest.fixture
def one_at_a_time(no_retries, monkeypatch):
    """Requests come in a fixed order, and the first failure ends the run."""
    monkeypatch.setattr(transfer, "THREADS", 1)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """One split: the work of stopping everywhere grows with the square of the files."""
    return built(tmp_path_factory.mktemp("data"), splits=["test"])


def loaded(root):
    examples = shardwright.load("words", split="all", data_dir=f"{root}/datasets", download=False)
    return sorted(example["word"] for example in examples)


def state(root, whole):
    """What readers find, having checked that it is all there."""
    names = {name for name, _ in store_for(root).walk(root)}
    found = [part for part in ("datasets", "dataset_info") if visible(f"{root}/{part}")]
    for part in found:
        assert {name for name in whole if name.startswith(f"{part}/")} <= names
    return tuple(found)


def test_a_publish_stopped_at_each_request(gcs, small, one_at_a_time, monkeypatch):
    monkeypatch.setattr(gcs.emulator, "page_size", 12)
    publish(small, gcs.root, silent)
    count, states = len(gcs.requests), set()
    left_before = set()
    whole = dict(store_for(gcs.root).walk(gcs.root))
    expected = stored_files(gcs, gcs.root)
    for stop in range(count):
        root = gcs.new_root()
        gcs.fail("drop", after=stop, times=None)
        with suppress(TransientError):
            publish(small, root, silent)
        gcs.heal()
        # Most requests change nothing, and a rerun from the same files would only repeat itself.
        if (left := left_behind(root)) in left_before:
            continue
        left_before.add(left)
        states.add(found := state(root, whole))
        assert publish(small, root, silent).no_op == bool(found)
        assert stored_files(gcs, root) == expected
    assert states == {(), ("datasets",), ("datasets", "dataset_info")}
    assert loaded(root) == words(splits=["test"])


def left_behind(root):
    """How many files are staged, since their names vary, and the names of the others."""
    names = {name for name, _ in store_for(root).walk(root)}
    staged = {name for name in names if name.startswith("staging/")}
    return len(staged), frozenset(names - staged)


def stored_files(gcs, root):
    """Every name, with the checksum of each file that does not hold a time or the root."""
    varying = ("provenance.json", "croissant.json", "README.md", "1.0.0.json")
    names = (name for name, _ in store_for(root).walk(root))
    return {n: n.endswith(varying) or gcs.emulator.resource(f"{root}/{n}")["crc32c"] for n in names}


def test_a_publish_to_a_folder_stopped_at_each_link(small, tmp_path, one_at_a_time, monkeypatch):
    publish(small, str(tmp_path / "whole"), silent)
    whole, states, link = contents(str(tmp_path / "whole")), set(), os.link
    for stop in itertools.count():
        root, calls = str(tmp_path / str(stop)), itertools.count()

        def stopping(source, target, calls=calls, stop=stop):
            if next(calls) >= stop:
                raise KeyboardInterrupt
            link(source, target)

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(os, "link", stopping)
            publish(small, root, silent)
        states.add(found := state(root, whole))
        assert verify(publish(small, root, silent).location, silent) == []
        assert contents(root).keys() == whole.keys()
        if len(found) == 2:
            break
    assert len(states) == 3


@pytest.mark.parametrize("seed", range(3))
def test_a_publish_rides_out_faults(gcs, builds, seed):
    choose = random.Random(seed).choice
    gcs.fail(lambda request: choose([503, 429, "cut", "drop", *[None] * 16]), times=None)
    published = publish(builds["a"], gcs.root, silent)
    gcs.heal()
    assert sum(bool(request.fault) for request in gcs.requests) > 5
    assert not published.no_op
    assert verify(published.location, silent) == []


def test_a_rerun_uploads_only_what_is_missing(gcs, builds, one_at_a_time):
    gcs.fail(503, method="POST", path="uploadType", after=2, times=None)  # The claim and one file.
    with pytest.raises(TransientError):
        publish(builds["a"], gcs.root, silent)
    gcs.heal()
    gcs.requests.clear()
    published = publish(builds["a"], gcs.root, silent)
    sizes = {name: len(data) for name, data in contents(published.location).items()}
    assert max(request.uploaded for request in gcs.requests) < sizes[SHARD]
    assert published.bytes_uploaded <= sum(sizes.values()) - sizes[SHARD]


def test_a_rerun_does_not_commit_an_earlier_attempts_report(gcs, folder, one_at_a_time):
    report = Path(folder, "quality/public/report.html")
    report.parent.mkdir()
    report.write_text("with thumbnails")
    gcs.fail(503, path="rewriteTo.*dataset_info.json")
    with pytest.raises(TransientError):
        publish(folder, gcs.root, silent)
    report.write_text("with none")
    with pytest.raises(StorageError, match=r"report.html is not this build's.*--release-claim"):
        publish(folder, gcs.root, silent)
    assert visible(f"{gcs.root}/datasets") is None
    release_claim(Bucket(gcs.root), REFERENCE)
    published = contents(publish(folder, gcs.root, silent).location)
    assert published["quality/report.html"] == b"with none"


def test_nothing_is_replaced_or_deleted_outside_staging(gcs, builds):
    publish(builds["a"], gcs.root, silent)
    changes = [r.path for r in gcs.requests if r.method == "DELETE" or "/rewriteTo/" in r.path]
    outside = [path for path in changes if "/staging/" not in path.split("/rewriteTo/")[-1]]
    assert outside
    assert all("ifGenerationMatch=0" in path for path in outside)


def race(folders, root):
    def attempt(folder):
        start.wait()
        try:
            return publish(folder, root, silent)
        except StorageError as refusal:
            return refusal

    start = threading.Barrier(len(folders))
    with ThreadPoolExecutor(len(folders)) as pool:
        return list(pool.map(attempt, folders))


def test_of_two_racers_exactly_one_wins(builds, root, request):
    if root.startswith("gs://"):
        both = threading.Barrier(2)  # Each has seen no version by the time that either claims.
        request.getfixturevalue("gcs").fail(
            lambda _: both.wait(30) * 0 or None, method="POST", times=2
        )
    results = dict(zip(builds, race(list(builds.values()), root), strict=True))
    (winner,) = (salt for salt, result in results.items() if not isinstance(result, StorageError))
    (refusal,) = (result for salt, result in results.items() if salt != winner)
    assert "Raise the version" in str(refusal)
    assert verify(results[winner].location, silent) == []
    assert loaded(root) == words(winner)


def test_racers_with_the_same_content_all_succeed(builds, root):
    results = race([builds["a"]] * 3, root)
    assert [getattr(r, "location", r) for r in results] == [visible(f"{root}/datasets")] * 3
    assert verify(results[0].location, silent) == []


@pytest.mark.parametrize("at", [f"rewriteTo.*{SHARD}", "rewriteTo.*dataset_info.json"])
def test_a_publisher_whose_claim_was_released_cannot_commit(gcs, builds, one_at_a_time, at):
    def overtake(request):
        release_claim(Bucket(gcs.root), REFERENCE)
        publish(builds["b"], gcs.root, silent)

    gcs.fail(overtake, path=at)
    with pytest.raises(StorageError, match="already published"):
        publish(builds["a"], gcs.root, silent)
    location = visible(f"{gcs.root}/datasets")
    assert Version(location).manifest == Version(builds["b"]).manifest
    assert verify(location, silent) == []


def test_a_foreign_file_in_the_way_blocks_the_commit(builds, root):
    store_for(root).write(f"{root}/datasets/{REFERENCE.path}/{SHARD}", b"left over")
    with pytest.raises(StorageError, match=f"{SHARD} is not this build's.*--release-claim"):
        publish(builds["a"], root, silent)
    assert visible(f"{root}/datasets") is None
    release_claim(Bucket(root), REFERENCE)
    assert verify(publish(builds["a"], root, silent).location, silent) == []
