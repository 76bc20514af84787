"""The lock that machines share for a data dir in a bucket."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from shardwright.api import build
from shardwright.errors import TransientError
from shardwright.options import Options
from shardwright.progress import silent
from shardwright.stores import lease, store_for
from shardwright.stores.lease import Lease
from shardwright.versions.data_dir import BuildLock
from shardwright.versions.version import is_finished
from support.toys import Numbers
from support.traced_fixtures import eventually


@pytest.fixture
def lock_on(gcs, tmp_path, monkeypatch):
    """Make the lock of one build on a named machine, which has its own temporary folder."""

    def make(machine):
        with monkeypatch.context() as patch:
            patch.setattr(tempfile, "tempdir", str(tmp_path / machine))
            lock = BuildLock(gcs.root, "numbers@1.0.0")
        stack.callback(lock.release)
        return lock

    with ExitStack() as stack:
        yield make


def test_one_of_many_contenders_gets_it(gcs):
    for _ in range(3):
        contenders = [Lease(gcs.root) for _ in range(6)]
        with ThreadPoolExecutor(6) as pool:
            assert sum(pool.map(Lease.take, contenders)) == 1
        for each in contenders:
            each.release()
    assert store_for(gcs.root).children(gcs.root) == ["2"]


def test_a_holder_renews_it(gcs, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL_SECONDS", 0.01)
    holder, store = Lease(gcs.root), store_for(gcs.root)
    assert holder.take()
    first = store.stat(f"{gcs.root}/0")
    eventually(lambda: store.stat(f"{gcs.root}/0") != first)
    holder.release()


def test_a_lease_from_long_ago_is_taken_at_once(gcs):
    store_for(gcs.root).write(f"{gcs.root}/7", f"token {time.time() - 7200:.0f}".encode())
    taker = Lease(gcs.root)
    assert taker.take()
    taker.release()


def test_machines_wait_for_each_other(lock_on):
    first, second = lock_on("a"), lock_on("b")
    assert first.acquire()
    assert not second.acquire()
    assert not second.acquire()
    first.release()
    assert second.acquire()


def test_a_rerun_on_the_machine_of_a_dead_holder_does_not_wait(lock_on):
    dead = lock_on("a")
    assert dead.acquire()
    assert not lock_on("a").acquire()
    dead._local.release()  # As the system does for a process that is killed.
    assert lock_on("a").acquire()


@pytest.mark.slow
def test_a_silent_holder_loses_it_and_commits_nothing(gcs, lock_on, tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0)
    monkeypatch.setattr(lease, "RENEWAL_SECONDS", 3600)
    rival = lock_on("b")

    @contextmanager
    def progress(title, *rest):
        if title == "Writing test":
            assert not rival.acquire()
            assert rival.acquire()
        with silent(title, *rest) as advance:
            yield advance

    options = Options(data_dir=gcs.root, download_dir=str(tmp_path), workers=1)
    with pytest.raises(TransientError, match="another machine took its lock"):
        build(Numbers(), options, progress)
    assert not is_finished(f"{gcs.root}/numbers/1.0.0")
