"""One run reads each shard back once, and still notices every later change."""

import os
from collections import Counter

import pytest

from shardwright.api import publish
from shardwright.errors import DamagedError
from shardwright.progress import silent
from shardwright.stores import local
from shardwright.versions.read_back import reading_back_once
from shardwright.versions.verify import verify
from support.gcs_publishing import built

SHARD = "words-train.tfrecord-00000-of-00001"


@pytest.fixture
def opened(monkeypatch):
    """How often each file was opened, by its inode. Every file counts as large enough to link."""
    counts, original = Counter(), local._open

    def counting(*given, **named):
        file = original(*given, **named)
        counts[os.fstat(file.fileno()).st_ino] += 1
        return file

    monkeypatch.setattr(local, "_open", counting)
    monkeypatch.setattr("shardwright.stores.transfer._SMALL_FILES_BYTES", 0)
    monkeypatch.setattr("shardwright.stores.local._clone", lambda *_: False)
    return counts


def spoil_unseen(path):
    """Change a byte in place, and keep the file's size and time."""
    before = os.stat(path)
    with open(path, "r+b") as file:
        file.seek(20)
        byte = file.read(1)[0]
        file.seek(20)
        file.write(bytes([byte ^ 1]))
    while os.stat(path).st_ctime_ns == before.st_ctime_ns:  # The clock may be coarse.
        os.utime(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_run_reads_a_shard_once_and_the_next_reads_it_again(tmp_path, opened):
    with reading_back_once():
        folder = built(tmp_path / "data")
        assert verify(folder, silent) == []
        opened.clear()
        assert verify(folder, silent) == []
        published = publish(folder, str(tmp_path / "bucket"), silent).location
    inode = os.stat(f"{published}/{SHARD}").st_ino
    assert (inode, opened[inode]) == (os.stat(f"{folder}/{SHARD}").st_ino, 0)
    assert verify(folder, silent) == []
    assert opened[inode] == 1


def test_a_change_after_the_read_back_stops_the_gate_and_the_publish(tmp_path, opened):
    with reading_back_once():
        folder = built(tmp_path / "data")
        assert verify(folder, silent) == []
        spoil_unseen(f"{folder}/{SHARD}")
        assert SHARD in verify(folder, silent)[0]
        with pytest.raises(DamagedError, match=SHARD):
            publish(folder, str(tmp_path / "bucket"), silent)
