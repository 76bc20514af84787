"""Photos keep their splits from one version to the next."""

import io
import shutil

import pytest
from PIL import Image

from shardwright.layouts import earlier_splits
from support.own_data import jpeg
from support.packing import pack, put
from support.toys import make, stored_examples

pytestmark = pytest.mark.slow


def bitmap(number):
    """A file that a build converts, so that its stored bytes are not its own."""
    Image.open(io.BytesIO(jpeg(number))).save(buffer := io.BytesIO(), "BMP")
    return buffer.getvalue()


def build(source, tmp_path, splits="train:0.6,test:0.4"):
    """Give the result, and the split of each picture by its size, which is unique."""
    built = make(str(source), tmp_path / "data", as_name="pets", option={"splits": splits})
    return built, {
        example["image"].shape: split
        for split in ("train", "test")
        for example in stored_examples(built.folder, split)
    }


@pytest.fixture
def reads(monkeypatch):
    keys, original = [], earlier_splits._content_hash
    monkeypatch.setattr(
        earlier_splits, "_content_hash", lambda e, item: keys.append(item[0]) or original(e, item)
    )
    return keys


def test_renamed_folders_keep_their_splits_for_good(tmp_path, reads):
    photos = tmp_path / "photos"
    files = {f"{'ab'[n % 2]}/{n}.jpg": jpeg(n) for n in range(20)} | {"a/bad.jpg": b"x"}
    pack(photos, files | {f"b/{n}.bmp": bitmap(n) for n in range(20, 30)}, "folder")
    _, first = build(photos, tmp_path)
    (photos / "b").rename(photos / "c")
    _, second = build(photos, tmp_path)
    assert second == first
    assert {key for key in reads if not key.startswith("c/")} == {"a/bad.jpg"}
    reads.clear()
    assert build(photos, tmp_path)[0].outcome == "reused"
    put(photos / "a/new.jpg", jpeg(40))
    assert build(photos, tmp_path)[1].items() > first.items()
    assert not reads
    assert build(photos, tmp_path, "train:0.3,test:0.7")[1].items() - first.items()


@pytest.mark.parametrize("kind", ["folder", "zip"])
def test_files_that_are_numbered_anew_keep_their_splits(tmp_path, kind):
    found = []
    for start in (1, 0):
        shutil.rmtree(tmp_path / "photos", ignore_errors=True)
        files = {f"{start + n}.jpg": jpeg(n) for n in range(20)}
        found.append(build(pack(tmp_path / "photos", files, kind), tmp_path)[1])
    assert found[0] == found[1]
