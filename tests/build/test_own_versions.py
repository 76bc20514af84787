"""A version of the user's own data is that data, and its input is never harmed."""

import os
import shutil
from pathlib import Path

import pytest

from shardwright.builds import generate
from shardwright.errors import SourceError, StorageError
from shardwright.progress import silent
from shardwright.versions.verdict import read_verdict, write_verdict
from shardwright.versions.verify import verify
from shardwright.versions.version import Version
from support.own_data import jpeg
from support.packing import pack, put
from support.toys import make, tree

PHOTOS = {
    f"{split}/{label}/{n}.jpg": jpeg(20 * s + 10 * c + n)
    for s, split in enumerate(("train", "val"))
    for c, label in enumerate(("cat", "dog"))
    for n in range(4)
}


@pytest.fixture
def photos(tmp_path):
    return Path(pack(tmp_path / "photos", PHOTOS, "folder"))


@pytest.fixture
def build(photos, tmp_path):
    def run(source=photos, **options):
        return make(str(source), tmp_path / "data", as_name="pets:1.0.0", **options)

    return run


@pytest.mark.slow
def test_a_version_whose_stamps_are_lost_is_compared(build, photos, tmp_path):
    build()
    shutil.rmtree(tmp_path / "data/.shardwright")
    assert build().outcome == "reused"
    shutil.rmtree(tmp_path / "data/.shardwright")
    put(photos / "train/cat/0.jpg", jpeg(99))
    with pytest.raises(StorageError, match="content of train would now differ"):
        build()


def test_a_version_that_tfds_built_is_not_taken_for_it(build):
    os.unlink(f"{build().folder}/shardwright.json")
    with pytest.raises(StorageError, match="TFDS built"):
        build()


@pytest.mark.slow
def test_a_split_that_is_gone_asks_for_a_new_version(build, photos):
    build()
    (photos / "val").rename(photos / "validation")
    with pytest.raises(StorageError, match="no longer include 'val'"):
        build()
    assert list(build(overwrite=True).info.splits) == ["train", "validation"]


@pytest.mark.slow
def test_a_lost_shard_is_only_replaced_by_its_equal(build, photos):
    whole = tree(folder := build(photos / "train").folder)
    next(Path(folder).glob("*.tfrecord-*")).unlink()
    put(photos / "train/cat/0.jpg", jpeg(99))
    with pytest.raises(StorageError, match="content of train would now differ"):
        build(photos / "train")
    put(photos / "train/cat/0.jpg", PHOTOS["train/cat/0.jpg"])
    assert tree(build(photos / "train").folder) == whole


def test_a_version_is_not_built_over_its_input(build, tmp_path):
    inside = pack(tmp_path / "data/pets/1.0.0", PHOTOS, "folder")
    with pytest.raises(StorageError, match="in place of its own input"):
        build(inside, overwrite=True)
    assert tree(inside) == PHOTOS


@pytest.mark.slow
def test_splits_built_apart_share_their_fractions_and_no_path_is_stored(build, photos, tmp_path):
    put(tmp_path / "rows.csv", "\n".join(["file", *PHOTOS]).encode())

    def with_splits(fractions, **options):
        text = f"data: rows.csv\nsplits: {{{fractions}}}\n"
        put(tmp_path / "pets.yaml", text.encode())
        return build(tmp_path / "pets.yaml", option={"root": str(photos)}, **options)

    with_splits("train: 0.5, test: 0.5", split=["train"])
    with pytest.raises(StorageError, match="options would now differ"):
        with_splits("train: 0.3, test: 0.7", split=["test"])
    stored = tree(with_splits("test: 50%, train: 50%").folder)
    assert not any(str(tmp_path).encode() in data for data in stored.values())


@pytest.mark.slow
@pytest.mark.parametrize("by_manifest", [False, True])
def test_a_photo_replaced_during_the_build_is_not_committed(
    build, photos, tmp_path, monkeypatch, by_manifest
):
    if by_manifest:
        put(photos / "rows.csv", "\n".join(["file", *PHOTOS]).encode())
    source, run = photos / "rows.csv" if by_manifest else photos, generate.SplitBuild.run

    def replace_and_run(split_build):
        put(photos / "val/dog/3.jpg", jpeg(9999))
        return run(split_build)

    with monkeypatch.context() as patch:
        patch.setattr(generate.SplitBuild, "run", replace_and_run)
        with pytest.raises(SourceError, match=r"val/dog/3\.jpg changed during the build"):
            build(source)
    assert not (tmp_path / "data/pets").exists()
    assert tree(build(source).folder) == tree(
        make(str(source), tmp_path / "other", as_name="pets").folder
    )


@pytest.mark.slow
def test_a_version_is_compared_in_the_shards_that_it_has(build, photos):
    build(num_shards=3)
    os.utime(photos / "train/cat/0.jpg", (1, 1))
    assert build().outcome == "reused"


@pytest.mark.slow
def test_new_files_that_are_set_aside_are_recorded(build, photos):
    before = (first := build()).manifest
    put(mine := Path(first.folder, "mine.txt"), b"mine")
    write_verdict(first.folder, True)
    put(photos / "train/cat/broken.jpg", b"no picture")
    after = build().manifest
    assert after.splits["train"].notes == {"set_aside": 1}
    assert (verify(first.folder, silent), read_verdict(first.folder)) == ([], None)
    assert mine.exists()
    assert (after.fingerprint(), after.splits["val"]) == (
        before.fingerprint(),
        before.splits["val"],
    )


def test_an_edited_description_and_a_new_suite_reach_the_version(build, tmp_path):
    put(definition := tmp_path / "pets.yaml", b"data: photos\ndescription: Pest.\n")
    write_verdict(folder := build(definition).folder, True)
    put(definition, b"data: photos\ndescription: Pets.\n")
    assert build(definition).info.description == Version(folder).info.description == "Pets."
    assert read_verdict(folder)

    put(tmp_path / "suite.yaml", suite := b"- {name: no_leaks, severity: critical}\n")
    put(definition, b"data: photos\nexpectations: suite.yaml\n")
    assert tree(build(definition).folder)["quality/suite/suite.yaml"] == suite
    assert read_verdict(folder) is None


def test_a_data_dir_inside_the_folder_is_no_input(photos):
    make(str(photos), photos / "out", as_name="pets")
    put(photos / "out/pets/1.0.0/assets/large.jpg", jpeg(1))
    assert make(str(photos), photos / "out", as_name="pets").outcome == "reused"
