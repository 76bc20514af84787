import gzip
import hashlib
import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from shardwright.errors import SourceError, TransientError
from shardwright.progress import silent
from shardwright.sources import cache, checksums
from shardwright.sources.download import check_reachable, download_all, locate_download
from shardwright.sources.source import Download
from shardwright.stores import store_for
from support.file_server import Fault
from support.packing import pack, put

DATA = random.Random(0).randbytes(100_000)
OTHER = random.Random(1).randbytes(100_000)
CUT = Fault(cut_at=90_000)
DOWN = [Fault(status=503)] * 4


def sha(data):
    return hashlib.sha256(data).hexdigest()


def pin(url, data=DATA, **more):
    return Download(url, size=len(data), sha256=sha(data), **more)


def fetch(download, source_dirs):
    return Path(download_all([download], source_dirs, silent)[download]).read_bytes()


def test_a_second_run_asks_for_nothing(file_server, source_dirs):
    downloads = [pin(file_server.add("a", DATA)), Download(file_server.add("b", OTHER))]
    first = download_all(downloads * 2, source_dirs, silent)
    assert download_all(downloads, replace(source_dirs, offline=True), silent) == first
    assert [Path(first[download]).read_bytes() for download in downloads] == [DATA, OTHER]
    assert len(file_server.requests) == 2


def test_other_bytes_are_refused_and_not_cached(file_server, source_dirs):
    with pytest.raises(SourceError) as error:
        fetch(pin(file_server.add("a", OTHER[:-1])), source_dirs)
    for fact in (sha(DATA), sha(OTHER[:-1]), "100,000", "99,999", "--as NAME"):
        assert fact in str(error.value)
    assert cache.entries(source_dirs.download_dir) == []


def test_a_large_file_of_the_wrong_size_is_refused_at_its_first_byte(file_server, source_dirs):
    url = file_server.add("a", DATA, Fault(headers={"Content-Length": 10**10}))
    with pytest.raises(SourceError, match="found 10,000,000,000 bytes"):
        fetch(pin(url), source_dirs)


@pytest.mark.parametrize("make", [pin, Download])
def test_a_web_page_is_named_by_its_title(file_server, source_dirs, make):
    page = b"\n<!DOCTYPE html><html><head><title>Quota &amp;\n more</title>"
    with pytest.raises(SourceError, match="web page titled 'Quota & more'"):
        fetch(make(file_server.add("a.zip", page)), source_dirs)
    assert fetch(Download(file_server.add("wanted.html", page)), source_dirs) == page


@pytest.mark.parametrize("make", [pin, Download])
@pytest.mark.parametrize(
    ("faults", "sent"),
    [
        ([CUT], [90_000, 10_000]),
        ([CUT, Fault(ignore_range=True)], [90_000, 100_000]),
        ([CUT, Fault(early=500)], [90_000, 10_500]),
        ([CUT, Fault(part=4000), Fault(part=4000)], [90_000, 4000, 4000, 2000]),
        ([CUT, Fault(headers={"Content-Range": None})], [90_000, 10_000, 100_000]),
        ([CUT, Fault(status=416)], [90_000, 0, 100_000]),
        ([Fault(cut_at=10_000)] * 9, [10_000] * 10),
        ([Fault(status=503), Fault(status=429)], [0, 0, 100_000]),
    ],
)
def test_only_what_is_missing_is_fetched(file_server, source_dirs, make, faults, sent):
    assert fetch(make(file_server.add("a", DATA, *faults)), source_dirs) == DATA
    assert file_server.sent == sent


@pytest.mark.parametrize(("make", "rest"), [(pin, 10_000), (Download, 100_000)])
@pytest.mark.parametrize("tag", [None, 'W/"weak"'])
def test_without_a_validator_only_a_pinned_file_resumes(file_server, source_dirs, make, rest, tag):
    url = file_server.add("a", DATA, replace(CUT, headers={"ETag": tag}))
    assert fetch(make(url), source_dirs) == DATA
    assert file_server.sent == [90_000, rest]


def test_a_cut_with_no_stated_length_is_noticed_by_the_pin(file_server, source_dirs):
    url = file_server.add("a", DATA, replace(CUT, headers={"Content-Length": None}))
    assert fetch(pin(url), source_dirs) == DATA
    assert file_server.sent == [90_000, 10_000]


def cut_off(file_server, source_dirs, make, data=DATA):
    download = make(file_server.add("a", data, CUT, *DOWN))
    with pytest.raises(TransientError, match="HTTP 503"):
        fetch(download, source_dirs)
    file_server.requests.clear()
    return download


@pytest.mark.parametrize("make", [pin, Download])
def test_a_later_run_resumes(file_server, source_dirs, make):
    download = cut_off(file_server, source_dirs, make)
    assert locate_download(download, source_dirs) == (None, 10_000, download.url)
    assert fetch(download, source_dirs) == DATA
    assert file_server.sent == [10_000]


@pytest.mark.parametrize("fault", [Fault(), Fault(ignore_if_range=True)])
def test_a_file_that_changed_starts_again(file_server, source_dirs, fault):
    download = cut_off(file_server, source_dirs, Download)
    file_server.add("a", OTHER, fault)
    assert fetch(download, source_dirs) == OTHER


def test_kept_bytes_that_are_wrong_are_dropped(file_server, source_dirs):
    download = cut_off(file_server, source_dirs, pin)
    Path(cache.entry_for(download, source_dirs).partial).write_bytes(OTHER[:90_000])
    assert fetch(download, source_dirs) == DATA


def test_a_run_killed_after_the_last_byte_fetches_nothing(file_server, source_dirs):
    download = cut_off(file_server, source_dirs, Download)
    Path(cache.entry_for(download, source_dirs).partial).write_bytes(DATA)
    assert fetch(download, source_dirs) == DATA
    assert file_server.sent == [0]


def test_a_page_or_a_dead_link_does_not_cost_the_kept_bytes(file_server, source_dirs):
    download = cut_off(file_server, source_dirs, pin)
    file_server.add("a", DATA, Fault(status=200, body=b"<html>Log in"))
    mirrors = (f"{file_server.url}/gone", file_server.add("b", DATA))
    assert fetch(replace(download, mirrors=mirrors), source_dirs) == DATA
    assert file_server.sent[-1] == 10_000


@pytest.mark.parametrize("faults", [DOWN, [Fault(status=404)], [Fault(status=200, body=OTHER)]])
def test_the_next_mirror_is_taken(file_server, source_dirs, faults):
    file_server.add("first/a", DATA, *faults)
    download = pin(file_server.add("a", DATA))
    assert fetch(download, replace(source_dirs, mirrors=(f"{file_server.url}/first",))) == DATA
    assert [request.name for request in file_server.requests] == ["first/a", "a"]


def test_one_failure_is_permanent_and_spares_the_others(file_server, source_dirs):
    good = pin(file_server.add("a", DATA))
    with pytest.raises(SourceError, match=r"(?s)HTTP 404.*--mirror"):
        download_all([Download(f"{file_server.url}/gone"), good], source_dirs, silent)
    assert len(file_server.requests) == 2
    assert locate_download(good, source_dirs).remaining == 0


@pytest.mark.parametrize("folder", ["downloads/manual", "mirror"])
def test_the_users_own_copy_is_used_in_place(file_server, source_dirs, tmp_path, folder):
    download = pin(f"{file_server.url}/a")
    copy = put(tmp_path / folder / "a", DATA)
    source_dirs = replace(source_dirs, mirrors=(str(tmp_path / "mirror"),))
    assert download_all([download], source_dirs, silent) == {download: copy}
    assert file_server.requests == []


def test_a_wrong_copy_is_passed_over_with_a_warning(file_server, source_dirs, caplog):
    copy = put(Path(source_dirs.manual_dir, "a"), OTHER)
    assert fetch(pin(file_server.add("a", DATA)), source_dirs) == DATA
    assert copy in caplog.text


def test_a_large_copy_is_hashed_later_and_once(file_server, source_dirs, monkeypatch):
    monkeypatch.setattr(checksums, "SMALL", 1000)
    download, copy = pin(file_server.add("a", DATA)), put(Path(source_dirs.manual_dir, "a"), OTHER)
    assert download_all([download], source_dirs, silent) == {download: copy}
    with pytest.raises(SourceError, match=sha(OTHER)):
        checksums.verify(download, copy, source_dirs, silent)
    assert fetch(download, source_dirs) == DATA


def test_paths_file_urls_and_folders(source_dirs, tmp_path):
    path = put(tmp_path / "a b", DATA)
    folder = pack(Path(source_dirs.manual_dir, "unpacked"), {"x": b"x"}, "folder")
    wanted = [pin(path), pin(Path(path).as_uri()), pin("none", alternatives=["unpacked/"])]
    assert list(download_all(wanted, source_dirs, silent).values()) == [path, path, folder]
    with pytest.raises(SourceError, match="no such file"):
        fetch(Download(f"{path}.gone"), source_dirs)


def test_without_its_pins_a_download_is_another_file(file_server, source_dirs):
    download = pin(file_server.add("a", DATA))
    fetch(download, source_dirs)
    unpinned = replace(download, size=None, sha256=None)
    file_server.add("a", OTHER)
    assert fetch(unpinned, source_dirs) == OTHER
    file_server.add("mine/a", b"mirrored")
    assert (
        fetch(unpinned, replace(source_dirs, mirrors=(f"{file_server.url}/mine",))) == b"mirrored"
    )
    assert fetch(download, source_dirs) == DATA
    put(Path(source_dirs.manual_dir, "a"), b"by hand")
    assert fetch(unpinned, source_dirs) == b"by hand"


def test_pinning_a_fetched_file_does_not_fetch_it_again(file_server, source_dirs):
    url = file_server.add("a", DATA)
    assert fetch(Download(url), source_dirs) == fetch(pin(url), source_dirs)
    assert len(file_server.requests) == 1
    assert fetch(pin(file_server.add("a", OTHER), OTHER), source_dirs) == OTHER


def test_the_same_content_gzipped_again(file_server, source_dirs):
    official, again = gzip.compress(DATA, 9, mtime=1), gzip.compress(DATA, 0, mtime=2)
    url = file_server.add("a.gz", again)
    with pytest.raises(SourceError):
        fetch(pin(url, official), source_dirs)
    assert fetch(pin(url, official, content_sha256=sha(DATA)), source_dirs) == again


@pytest.mark.parametrize(("name", "layers"), [("a.bin", 1), ("a.gz", 1), ("a.gz", 2)])
def test_content_encoding_that_nobody_asked_for(file_server, source_dirs, name, layers):
    packed = gzip.compress(DATA)
    encoded = Fault(headers={"Content-Encoding": "gzip"})
    body = packed if layers == 1 else gzip.compress(packed)
    url = file_server.add(name, body, replace(encoded, cut_at=500), encoded)
    assert fetch(Download(url), source_dirs) == (packed if name == "a.gz" else DATA)


def test_offline_and_planning_open_no_connection(file_server, source_dirs):
    download = pin(file_server.add("a", DATA))
    assert locate_download(download, source_dirs) == (None, len(DATA), download.url)
    with pytest.raises(SourceError, match="--offline"):
        fetch(download, replace(source_dirs, offline=True))
    assert file_server.requests == []
    assert os.listdir(source_dirs.download_dir) == ["manual"]


def test_runs_at_once_fetch_once(file_server, source_dirs):
    download = pin(file_server.add("a", DATA, Fault(status=503)))
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(lambda _: fetch(download, source_dirs), range(4))) == {DATA}
    assert sum(file_server.sent) == len(DATA)


def test_a_cached_file_that_was_damaged_is_fetched_again(file_server, source_dirs):
    download = pin(file_server.add("a", DATA))
    Path(download_all([download], source_dirs, silent)[download]).write_bytes(OTHER)
    assert fetch(download, source_dirs) == DATA


def test_a_cancelled_run_stops_with_its_own_error(file_server, source_dirs):
    def cancel(amount):
        if amount:
            raise InterruptedError

    @contextmanager
    def progress(title, total, unit):
        yield cancel

    downloads = [Download(file_server.add(f"{n}", DATA)) for n in range(20)]
    with pytest.raises(InterruptedError):
        download_all(downloads, source_dirs, progress)
    assert len(file_server.requests) < 20


def test_from_a_bucket_with_resuming(gcs, source_dirs):
    download = pin(f"{gcs.root}/a")
    store_for(gcs.root).write(download.url, DATA)
    put(Path(cache.entry_for(download, source_dirs).partial), DATA[:90_000])
    assert fetch(download, source_dirs) == DATA
    with pytest.raises(SourceError, match="no such object"):
        fetch(Download(f"{gcs.root}/gone"), source_dirs)
    in_place = pin("elsewhere/a")
    assert (
        download_all([in_place], replace(source_dirs, manual_dir=gcs.root), silent)[in_place]
        == download.url
    )


def test_an_audit_of_links(file_server, source_dirs):
    url = file_server.add("a", DATA)
    assert check_reachable(pin(url), source_dirs) is None
    assert "found 100,000 bytes" in check_reachable(pin(url, b"short"), source_dirs)
    assert "HTTP 404" in check_reachable(pin(url + "x"), source_dirs)
    assert os.listdir(source_dirs.download_dir) == ["manual"]
