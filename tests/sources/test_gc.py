import json
import os
from pathlib import Path

import pytest

from shardwright.api import build
from shardwright.builds.gc import collect
from shardwright.definition import Dataset
from shardwright.errors import TransientError
from shardwright.options import Options
from shardwright.progress import silent
from shardwright.sources import cache
from shardwright.sources.download import download_all
from shardwright.sources.source import Download
from shardwright.stores import store_for
from shardwright.stores.lease import Lease
from shardwright.versions import data_dir
from support.commands import shardwright
from support.file_server import Fault
from support.packing import put


class Numbers(Dataset):
    name = "numbers"

    def features(self):
        return {"n": "int64"}

    def sources(self, split):
        return {"text": Download(self.url)}

    def examples(self, split, files):
        return ((n, {"n": int(n)}) for n in Path(files["text"]).read_text().split())


@pytest.fixture
def data(tmp_path, source_dirs, file_server, monkeypatch):
    """A data dir with a slice, its download, a cut download, stopped work and others' files."""
    monkeypatch.setattr(Numbers, "url", file_server.add("used", b"1 2 3 4"), raising=False)
    build(Numbers(), Options(data_dir=str(tmp_path), split=["train[:2]"], workers=1))
    cut = file_server.add("cut", b"data", Fault(cut_at=2), *[Fault(status=503)] * 4)
    with pytest.raises(TransientError):
        download_all([Download(cut)], source_dirs, silent)
    put(Path(data_dir.work_folder(str(tmp_path), "other@1.0.0"), "spill"), bytes(1000))
    put(tmp_path / "downloads/manual/mine.tar", b"mine")
    put(tmp_path / "downloads/of-tfds.gz", b"theirs")
    return str(tmp_path)


def unneeded(data, **arguments):
    found = collect(data, f"{data}/downloads", **arguments)
    return sorted(
        i.name.rpartition("/")[2] if i.kind == "download" else i.kind for i in found if i.unneeded
    )


def files(folder):
    return {path for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_showing_deletes_nothing(data):
    before = files(data)
    assert unneeded(data) == ["cut", "work"]
    assert unneeded(data, everything=True) == ["cut", "slice", "used", "work"]
    assert files(data) == before


@pytest.mark.slow
def test_a_whole_build_makes_its_slices_and_downloads_unneeded(data):
    built = build(Numbers(), Options(data_dir=data, workers=1))
    precious = files(built.folder) | {
        Path(data, "downloads", n) for n in ("manual/mine.tar", "of-tfds.gz")
    }
    assert unneeded(data, free=True) == ["cut", "slice", "used", "work"]
    assert collect(data, f"{data}/downloads", free=True, everything=True) == []
    assert precious <= files(data)
    assert build(Numbers(), Options(data_dir=data, offline=True)).outcome == "reused"


def test_a_running_build_keeps_its_work_and_all_downloads(data):
    with data_dir.locked(data, "other@1.0.0", silent):
        assert unneeded(data, free=True, everything=True) == ["slice"]
    assert unneeded(data, everything=True) == ["cut", "used", "work"]


def test_a_running_download_is_kept(data):
    (entry,) = (entry for entry in cache.entries(f"{data}/downloads") if not entry.name)
    with entry.locked():
        assert unneeded(data, free=True) == ["work"]
    assert os.path.exists(entry.partial)


def test_work_in_a_bucket_stays_while_another_machine_builds(gcs, tmp_path):
    spill = data_dir.work_folder(gcs.root, "other@1.0.0") + "/spill"
    store_for(spill).write(spill, b"x")
    elsewhere = Lease(f"{gcs.root}/.shardwright/locks/other@1.0.0")
    assert elsewhere.take()
    collect(gcs.root, str(tmp_path), free=True, everything=True)
    elsewhere.release()
    assert store_for(spill).stat(spill)
    collect(gcs.root, str(tmp_path), free=True)
    assert not store_for(spill).stat(spill)


@pytest.mark.slow
def test_the_command(data):
    assert "Run again with --free" in shardwright("gc", "--data-dir", data).stdout
    report = json.loads(shardwright("gc", "--data-dir", data, "--free", "--json").stdout)
    assert report["unneeded_bytes"] > 1000
    assert unneeded(data) == []
