import hashlib
import os
from pathlib import Path

import pytest

from shardwright.errors import DefinitionError, SourceError
from shardwright.progress import silent
from shardwright.sources import checksums
from shardwright.sources.checksums import stamp, verify
from shardwright.sources.download import download_all
from shardwright.sources.pins import pinned, read_pins, write_pins
from shardwright.sources.source import Download, Manual, SourceRecord
from support.packing import pack, put

SHA = hashlib.sha256(b"data").hexdigest()
PINNED = Manual("a", size=4, sha256=SHA.upper())


@pytest.fixture
def hashings(monkeypatch):
    calls, real = [], checksums._hash
    monkeypatch.setattr(checksums, "_hash", lambda *given: calls.append(1) or real(*given))
    return calls


def test_a_file_is_hashed_again_only_when_it_changes(tmp_path, source_dirs, hashings):
    location = put(tmp_path / "a", b"data")
    for _ in range(2):
        assert verify(PINNED, location, source_dirs, silent) == SourceRecord("a", None, 4, SHA)
    assert len(hashings) == 1
    before = os.stat(location)
    while os.stat(location).st_ctime_ns == before.st_ctime_ns:
        put(tmp_path / "a", b"evil")
        os.utime(location, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(SourceError, match=f"{SHA}.*--as NAME"):
        verify(PINNED, location, source_dirs, silent)


def test_a_download_is_hashed_on_its_way_in(file_server, source_dirs, hashings):
    download = Download(file_server.add("a", b"data"), sha256=SHA)
    assert (
        verify(
            download, download_all([download], source_dirs, silent)[download], source_dirs, silent
        ).sha256
        == SHA
    )
    assert hashings == []


def test_size_comes_first(tmp_path, source_dirs, hashings, monkeypatch):
    monkeypatch.setattr(checksums, "SMALL", 0)
    with pytest.raises(SourceError, match="found 5 bytes"):
        verify(PINNED, put(tmp_path / "a", b"data!"), source_dirs, silent)
    assert hashings == []


def test_a_record_does_not_depend_on_what_is_remembered(tmp_path, source_dirs):
    location = put(tmp_path / "a", b"data")
    assert verify(Manual("a"), location, source_dirs, silent, hash_unpinned=True).sha256 == SHA
    assert verify(Manual("a"), location, source_dirs, silent) == SourceRecord("a", None, 4, None)


def test_a_damaged_memory_is_ignored(tmp_path, source_dirs):
    location = put(tmp_path / "a", b"data")
    verify(PINNED, location, source_dirs, silent)
    (note,) = Path(source_dirs.download_dir).rglob("*.json")
    note.write_text("[")
    assert verify(PINNED, location, source_dirs, silent).sha256 == SHA


def test_a_folders_stamp_follows_its_files(tmp_path):
    folder = pack(tmp_path / "f", {"deep/a": b"1"}, "folder")
    first = stamp(folder)
    put(tmp_path / "f/.DS_Store", b"")
    assert stamp(folder) == first
    put(tmp_path / "f/deep/a", b"22")
    assert stamp(folder) != first


def test_pins_are_merged_and_applied(tmp_path):
    path = tmp_path / "checksums.tsv"
    assert read_pins(path) == {}
    write_pins(path, [SourceRecord("a", "https://host.test/a", 4, SHA), SourceRecord("folder")])
    write_pins(path, [SourceRecord("by hand", None, 4, SHA)])
    pins = read_pins(path)
    for source in (Download("https://me:pw@host.test/a?token=1"), Manual("by hand")):
        assert (pinned(source, pins).size, pinned(source, pins).sha256) == (4, SHA)
    assert pinned(Download("https://other.test/a"), pins).sha256 is None
    assert pinned(Manual("by hand", sha256="0" * 64), pins).sha256 == "0" * 64


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_no_pin_is_lost_to_a_line_end(tmp_path, end):
    path = put(tmp_path / "p.tsv", f"a\t1\t{SHA}\ta{end}b\t2\t{SHA}\tb{end}".encode())
    assert read_pins(path) == {("a", "a"): (1, SHA), ("b", "b"): (2, SHA)}


def test_bad_pins_are_explained(tmp_path):
    with pytest.raises(DefinitionError, match="Line 1"):
        read_pins(put(tmp_path / "word.tsv", f"a\tabout 1\t{SHA}\ta".encode()))
    with pytest.raises(DefinitionError, match="Line 2"):
        read_pins(put(tmp_path / "bad.tsv", b"# fine\nnot fine\n"))
    with pytest.raises(DefinitionError, match="file_name of its own"):
        write_pins(tmp_path / "p", [SourceRecord("a", None, size, SHA) for size in (1, 2)])
    with pytest.raises(DefinitionError, match="64 hexadecimal"):
        Download("a", sha256="../x")


def test_tfds_and_we_share_pins_and_downloads(file_server, source_dirs, tmp_path):
    from etils import epath
    from tensorflow_datasets.core import download as stock

    download = Download(file_server.add("a.bin", b"data"))
    write_pins(tmp_path / "checksums.tsv", [SourceRecord("a.bin", download.url, 4, SHA)])
    infos = stock.checksums.load_url_infos(tmp_path / "checksums.tsv")
    assert infos[download.url].checksum == SHA
    manager = stock.DownloadManager(
        download_dir=epath.Path(source_dirs.download_dir), dataset_name="x", url_infos=infos
    )
    theirs = os.fspath(manager.download(download.url))
    file_server.requests.clear()
    download = pinned(download, read_pins(tmp_path / "checksums.tsv"))
    assert download_all([download], source_dirs, silent) == {download: theirs}
    assert file_server.requests == []
