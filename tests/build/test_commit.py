"""Commits that cannot be one rename, and commits that are cut short."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from shardwright import Manual, api
from shardwright.builds import commit, fetch
from shardwright.errors import StorageError
from shardwright.options import Options
from shardwright.progress import silent
from shardwright.stores.local import LocalStore
from support.toys import Numbers, make, tree


class PowerCut(BaseException):
    pass


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return tree(make(Numbers(), tmp_path_factory.mktemp("one-disk")).folder)


@pytest.fixture
def other_disk(tmp_path):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs a second disk")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.mark.slow
def test_a_commit_to_another_disk_shows_nothing_until_a_rerun_completes_it(
    tmp_path, other_disk, expected, monkeypatch
):
    def copy_all_but_one(self, source, target, copy=LocalStore.copy):
        if "-test.tfrecord" in target:
            raise PowerCut
        copy(self, source, target)

    (tmp_path / "numbers").symlink_to(other_disk)
    with monkeypatch.context() as patch:
        patch.setattr(LocalStore, "copy", copy_all_but_one)
        with pytest.raises(PowerCut):
            make(Numbers(), tmp_path)
    assert tree(other_disk)
    assert not (other_disk / "1.0.0" / "dataset_info.json").exists()
    make(Numbers(), tmp_path)
    assert tree(other_disk / "1.0.0") == expected


@pytest.mark.slow
def test_a_commit_crosses_a_bind_mount_of_the_same_disk(tmp_path, expected):
    volume, folder = tmp_path / "volume", tmp_path / "data" / "numbers"
    volume.mkdir()
    folder.mkdir(parents=True)
    if subprocess.run(["mount", "--bind", volume, folder], check=False).returncode:
        pytest.skip("cannot mount")
    try:
        make(Numbers(), tmp_path / "data")
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
    assert tree(volume / "1.0.0") == expected


@pytest.mark.slow
def test_changed_input_is_noticed_after_a_run_that_ended_with_its_commit(tmp_path, monkeypatch):
    def commit_and_end(*args, commit=commit.commit, **kwargs):
        commit(*args, **kwargs)
        raise PowerCut

    with monkeypatch.context() as patch:
        patch.setattr(commit, "commit", commit_and_end)
        with pytest.raises(PowerCut):
            make(Numbers(stamp=lambda: "before"), tmp_path)
    with pytest.raises(StorageError, match="would now differ"):
        make(Numbers(stamp=lambda: "after", bad=[3]), tmp_path)


@pytest.mark.slow
def test_a_later_run_hashes_the_sources_for_the_provenance_too(tmp_path):
    (tmp_path / "mine.txt").write_bytes(b"mine")
    dataset = Numbers(sources=lambda split: {"mine": Manual("mine.txt")})
    make(dataset, tmp_path, manual_dir=str(tmp_path))
    job = api.plan(dataset, Options(data_dir=str(tmp_path), manual_dir=str(tmp_path)))
    (record,) = fetch.verify_checksums(job, fetch.download(job, silent), silent, hash_unpinned=True)
    assert record.sha256 == hashlib.sha256(b"mine").hexdigest()
