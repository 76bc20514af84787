import json
import shutil
from types import SimpleNamespace

import pytest

from shardwright import Download, Manual, Split, api
from shardwright.builds import disks
from shardwright.builds.preflight import preflight
from shardwright.errors import SourceError, StorageError
from shardwright.options import Options
from support.commands import shardwright
from support.toys import Numbers, make

GB = 10**9


@pytest.mark.slow
def test_plan_names_what_is_missing_and_changes_nothing(tmp_path):
    result = shardwright("plan", "imagenet2012", "--data-dir", tmp_path / "data", status=1)
    for words in ("1,281,167 examples", "147.0 GB", "ILSVRC2012_img_val.tar", "image-net.org"):
        assert words in result.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_plan_scales_to_the_slice(fashion_mirror):
    words = ["fashion_mnist", "--mirror", fashion_mirror, "--split", "train[:1%]", "--json"]
    plan = json.loads(shardwright("plan", *words).stdout)
    assert [estimate["num_examples"] for estimate in plan["estimates"]] == [600]
    assert [source["state"] for source in plan["sources"]] == ["here", "here"]


@pytest.fixture
def two_mounts(tmp_path, monkeypatch):
    """The free space of `data` and of `downloads`, as if each were a disk."""
    free = {}
    for name in ("data", "downloads"):
        (tmp_path / name).mkdir()

    def mount_of(folder):
        return next(
            (str(tmp_path / name) for name in free if f"/{name}" in folder[len(str(tmp_path)) :]),
            "/",
        )

    monkeypatch.setattr(disks, "mount_of", mount_of)
    monkeypatch.setattr(
        shutil,
        "disk_usage",
        lambda path: SimpleNamespace(free=free[mount_of(path).rsplit("/")[-1]]),
    )
    return free


def test_other_files_than_the_pinned_ones_are_not_blamed_on_the_disk(tmp_path, two_mounts):
    source = Manual("big.bin", size=10 * GB, sha256="0" * 64)
    dataset = Numbers(splits={"train": Split(100, 9 * GB)}, sources=lambda split: {"big": source})
    (tmp_path / "big.bin").write_bytes(b"small")
    two_mounts.update(data=GB, downloads=GB)
    plan = api.plan(dataset, Options(data_dir=str(tmp_path / "data"), manual_dir=str(tmp_path)))
    with pytest.raises(SourceError, match=r"(?s)wrong size.*Put the right ones.*--as NAME\.$"):
        preflight(plan).check()


def test_each_mount_is_checked_for_what_remains(tmp_path, two_mounts):
    from shardwright.sources.cache import entry_for

    source = Download("http://127.0.0.1:9/big.tar", size=10 * GB)
    dataset = Numbers(splits={"train": Split(100, 3 * GB)}, sources=lambda split: {"big": source})
    options = Options(data_dir=str(tmp_path / "data"), download_dir=str(tmp_path / "downloads"))
    plan = api.plan(dataset, options)
    two_mounts.update(data=7 * GB, downloads=6 * GB)
    (problem,) = preflight(plan).problems
    assert "downloads has 6.0 GB free, and this needs 10.0 GB" in problem

    half = tmp_path / entry_for(source, plan.job.source_dirs).partial
    half.parent.mkdir(parents=True, exist_ok=True)
    with half.open("wb") as file:
        file.truncate(5 * GB)
    assert preflight(plan).problems == []

    two_mounts.update(data=5 * GB)
    with pytest.raises(StorageError, match=r"data has 5.0 GB .*3.0 GB of shards, 3.0 GB of spill"):
        make(dataset, tmp_path / "data", download_dir=options.download_dir)
    assert not list((tmp_path / "data").iterdir())
