"""A bucket that is a folder: what it shares with builds, and disks that lack links."""

import errno
import os
from pathlib import Path

import pytest

from shardwright.api import publish
from shardwright.errors import DamagedError, StorageError
from shardwright.progress import silent
from shardwright.publisher import check_can_publish
from shardwright.stores import local, store_for, transfer
from shardwright.stores.hashing import FileRecord
from shardwright.versions import verify as verify_module
from shardwright.versions.bucket import Bucket
from shardwright.versions.verify import verify
from support.gcs_publishing import built, contents, spoil

SHARD = "words-train.tfrecord-00000-of-00001"


@pytest.fixture
def large_shards(monkeypatch):
    """Shards are too large to copy, on a disk that has no reflinks."""
    monkeypatch.setattr(transfer, "_SMALL_FILES_BYTES", 5000)
    monkeypatch.setattr(transfer, "_LEAST_FILE_BYTES", 1)
    monkeypatch.setattr(local, "_clone", lambda source, target: False)


@pytest.mark.slow
def test_edits_to_a_build_or_a_pulled_copy_leave_the_bucket_alone(folder, tmp_path):
    root = str(tmp_path / "bucket")
    publish(folder, root, silent)
    before = contents(root)
    pulled = built(tmp_path / "other", publish=root)
    for copy in (folder, pulled):
        for name in contents(copy):
            Path(copy, name).write_bytes(b"edited in place")
    assert contents(root) == before


def test_large_files_are_linked_and_read_only(folder, tmp_path, large_shards):
    root = str(tmp_path / "bucket")
    location = publish(folder, root, silent).location
    for copy in (folder, built(tmp_path / "other", publish=root)):
        linked = [name for name in contents(copy) if Path(copy, name).stat().st_nlink > 1]
        assert Path(copy, SHARD).samefile(f"{location}/{SHARD}")
        assert "label.labels.txt" not in linked
        assert not any(Path(copy, name).stat().st_mode & 0o222 for name in linked)


def test_many_small_files_are_not_all_copied():
    records = {f"assets/{number}": FileRecord(10, "") for number in range(10_000)}
    small = transfer.small_files(records | {"label.labels.txt": FileRecord(1 << 20, "")})
    assert "label.labels.txt" in small
    assert len(small) < 300


@pytest.mark.slow
@pytest.mark.parametrize("name", [SHARD, "label.labels.txt"])
@pytest.mark.parametrize("harm", ["changed", "cut", "deleted"])
def test_publishing_again_names_damage(folder, root, large_shards, name, harm):
    file = f"{publish(folder, root, silent).location}/{name}"
    if harm == "changed":
        spoil(file)
    elif harm == "cut":
        store_for(root).write(file, b"cut")
    else:
        store_for(root).delete(file)
    with pytest.raises(DamagedError, match=f"that copy is damaged: {file} "):
        publish(folder, root, silent)


@pytest.mark.slow
def test_publishing_again_reads_no_large_file(folder, root, large_shards, monkeypatch):
    publish(folder, root, silent)
    hashed, hash_file = [], verify_module.hash_file
    monkeypatch.setattr(verify_module, "hash_file", lambda at: hashed.append(at) or hash_file(at))
    assert publish(folder, root, silent).no_op
    assert hashed
    assert not [file for file in hashed if ".tfrecord-" in file]


def test_another_disk_gets_copies(folder, tmp_path, monkeypatch, large_shards):
    link, root = os.link, str(tmp_path / "bucket")

    def link_within_a_disk(source, target):
        if source.startswith(root) != target.startswith(root):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        link(source, target)

    monkeypatch.setattr(os, "link", link_within_a_disk)
    location = publish(folder, root, silent).location
    assert not os.path.samefile(f"{folder}/{SHARD}", f"{location}/{SHARD}")
    assert verify(location, silent) == []


@pytest.mark.slow
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOTSUP, errno.EPERM])
def test_a_mount_like_gcsfuse_is_built_in_and_published_to(builds, tmp_path, monkeypatch, code):
    rename, root = os.rename, str(tmp_path / "bucket")

    def no_links(source, target):
        raise OSError(code, os.strerror(code))

    def rename_files_only(source, target):
        if os.path.isdir(source):
            raise OSError(errno.EMFILE, "Too many open files")
        rename(source, target)

    monkeypatch.setattr(os, "link", no_links)
    monkeypatch.setattr(os, "rename", rename_files_only)
    check_can_publish(Bucket(root))
    folder = built(tmp_path / "data")
    assert verify(publish(folder, root, silent).location, silent) == []
    assert publish(folder, root, silent).no_op
    with pytest.raises(StorageError, match="other content"):
        publish(builds["b"], root, silent)
    assert not store_for(root).create(f"{root}/claims/words/plain/1.0.0.json", b"a rival")
    assert not [name for name in contents(root) if name.endswith(local.TEMPORARY_SUFFIX)]
