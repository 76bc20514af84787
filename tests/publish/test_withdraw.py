"""Taking a version back, and freeing the local copies of old ones."""

import json
import os
import shutil

import pytest

import shardwright
from shardwright.api import publish
from shardwright.builds.gc import old_versions
from shardwright.errors import NotFoundError, UsageError, WithdrawnError
from shardwright.formats.names import Reference
from shardwright.progress import silent
from shardwright.publisher.withdraw import withdraw
from shardwright.stores import store_for
from shardwright.versions.bucket import Bucket
from shardwright.versions.finder import set_default_config
from support.commands import shardwright as command
from support.packing import put
from support.pets import Pets
from support.toys import tree


@pytest.fixture(params=["folder", "gcs"])
def pets(request, tmp_path, monkeypatch):
    """1.0.0 and 1.1.0 are published; the second has one more photo."""
    pets = Pets(tmp_path, request.getfixturevalue("gcs").root if request.param == "gcs" else None)
    monkeypatch.setenv("SHARDWRIGHT_BUCKET", pets.root)
    pets.publish()
    pets.add("train/cat/private.jpg")
    pets.publish()
    return pets


def take_back(pets, name="pets:1.1.0", **more):
    return withdraw(Reference.parse(name), "no consent", Bucket(pets.root), str(pets.data), **more)


@pytest.mark.slow
def test_a_withdrawn_version_is_only_read_by_its_number_and_with_a_warning(pets, tmp_path, caplog):
    before = tree(pets.root)
    take_back(pets)
    assert before.items() <= tree(pets.root).items()  # So a publisher's role may do it.
    elsewhere = {"data_dir": tmp_path / "empty", "try_gcs": True}
    for how in ({}, elsewhere, {"data_dir": f"{pets.root}/datasets"}):
        assert [pets.newest(name, **how) for name in ("pets", "pets:1.*.*")] == ["1.0.0"] * 2
        assert "withdrawn" not in caplog.text
        assert pets.newest("pets:1.1.0", **how) == "1.1.0"
        assert "no consent" in caplog.text
        caplog.clear()
    assert shardwright.dataset_info("pets", **elsewhere).version == "1.0.0"
    assert pets.listed("withdrawn") == {"pets:1.0.0": None, "pets:1.1.0": "no consent"}


@pytest.mark.slow
@pytest.mark.parametrize("erase", [False, True])
def test_neither_its_number_nor_its_content_is_published_again(pets, erase):
    other = pets.on_another_machine()
    copy = other.passed()
    take_back(pets, erase=erase)
    with pytest.raises(WithdrawnError):
        publish(copy.folder, pets.root, silent)
    os.utime(pets.photos / "train/cat/0.jpg", (1, 1))
    with pytest.raises(WithdrawnError, match="still gives the same content"):
        pets.build()
    with pytest.raises(WithdrawnError):
        pets.publish(as_name="pets:5.0.0")
    shutil.rmtree(pets.data)
    (pets.photos / "train/cat/private.jpg").unlink()
    assert pets.publish().info.version == "1.0.0"
    pets.add("train/cat/fine.jpg")
    assert pets.publish().info.version == "1.2.0"


@pytest.mark.slow
def test_a_local_copy_does_not_stand_in_for_a_withdrawn_version(pets):
    other = pets.on_another_machine()
    other.build()
    take_back(pets), take_back(pets, "pets:1.0.0")
    with pytest.raises(WithdrawnError):
        other.newest(try_gcs=True)


@pytest.mark.slow
def test_erasing_leaves_no_byte_and_names_who_else_has_the_examples(pets, tmp_path):
    secret = (pets.photos / "train/cat/private.jpg").read_bytes()
    twin = pets.publish(as_name="twin")
    put(mine := pets.data / "pets/1.1.0/mine.txt", b"mine")
    done = take_back(pets, erase=True)
    assert done.also_in == {
        f"{pets.root}/datasets/pets/1.0.0": 16,
        f"{pets.root}/datasets/twin/1.0.0": 17,
        f"{pets.data}/pets/1.0.0": 16,
        twin.folder: 17,
    }
    take_back(pets, "twin:1.0.0", erase=True)
    left = tree(pets.root) | tree(pets.data)
    assert [name for name, data in left.items() if secret in data or b"private" in data] == []
    assert mine.exists()
    assert take_back(pets, erase=True).erased == [str(mine.parent)]
    with pytest.raises(WithdrawnError, match="erased"):
        pets.newest("pets:1.1.0", data_dir=tmp_path / "empty", try_gcs=True)
    with pytest.raises(WithdrawnError, match="never used again"):
        pets.plan(as_name="pets:1.1.0")


@pytest.mark.slow
def test_what_stock_tfds_sees(tmp_path):
    import tensorflow_datasets as tfds

    pets = Pets(tmp_path)
    pets.publish(), pets.add("train/cat/private.jpg"), pets.publish()
    for erase, seen in ((False, "1.1.0"), (True, "1.0.0")):
        flags = ["--bucket", pets.root, "--data-dir", pets.data, "--json"] + ["--erase"] * erase
        done = json.loads(command("withdraw", "pets:1.1.0", "--reason", "why", *flags).stdout)
        assert bool(done["erased"]) == erase
        assert str(tfds.builder("pets", data_dir=f"{pets.root}/datasets").version) == seen


def test_only_an_exact_version_that_exists_is_withdrawn(tmp_path):
    pets = Pets(tmp_path)
    pets.publish()
    for name, error in (
        ("pets", UsageError),
        ("pets:1.*.*", UsageError),
        ("pets:2.0.0", NotFoundError),
    ):
        with pytest.raises(error):
            take_back(pets, name, erase=True)
    assert pets.newest() == "1.0.0"


@pytest.mark.slow
def test_gc_frees_only_old_versions_that_the_bucket_holds_whole(pets):
    for name in ("unpublished", "newest"):
        pets.add(f"train/cat/{name}.jpg")
        pets.build()
    store_for(pets.root).delete(
        f"{pets.root}/datasets/pets/1.1.0/pets-test.tfrecord-00000-of-00001"
    )
    found = old_versions(str(pets.data), Bucket(pets.root), keep=1, free=True)
    assert {each.name[5:]: each.unneeded for each in found} == {
        "1.2.0": False,
        "1.1.0": False,
        "1.0.0": True,
    }
    assert pets.numbers() == ["1.1.0", "1.2.0", "1.3.0"]


@pytest.fixture
def local(tmp_path):
    """Nothing is built yet, and the bucket is a folder."""
    return Pets(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("erase", [False, True])
def test_a_number_that_was_withdrawn_unpublished_is_not_built_again(local, erase):
    local.build()
    take_back(local, "pets:1.0.0", erase=erase)
    local.add("train/cat/new.jpg")
    for more in ({"overwrite": True}, {}, {"split": ["train[:2]"]}):
        with pytest.raises(WithdrawnError, match="never used again"):
            local.build(as_name="pets:1.0.0", **more)


def test_a_build_that_finds_a_withdrawn_version_says_so(local, caplog):
    local.build()
    take_back(local, "pets:1.0.0")
    assert local.outcome() == ("1.0.0", "reused")
    assert "no consent" in caplog.text


@pytest.mark.slow
def test_a_withdrawn_version_that_lacks_a_split_is_passed_over_too(local):
    local.build(split=["train"])
    take_back(local, "pets:1.0.0")
    with pytest.raises(WithdrawnError, match="no consent"):
        local.newest(split="train")
    assert local.listed("withdrawn") == {"pets:1.0.0": "no consent"}


@pytest.mark.slow
@pytest.mark.parametrize("download", [False, True])
def test_a_reader_is_told_why_there_is_no_version(local, download):
    local.publish()
    for name, erase in (("pets", False), ("pets:1.0.0", True)):
        take_back(local, "pets:1.0.0", erase=erase)
        for data_dir in (local.data, f"{local.root}/datasets"):
            with pytest.raises(WithdrawnError, match="no consent"):
                local.newest(name, data_dir=data_dir, download=download)


def test_loading_a_folder_heeds_a_withdrawal_from_another_machine(local, monkeypatch):
    monkeypatch.setenv("SHARDWRIGHT_BUCKET", local.root)
    local.publish(as_name=None)
    take_back(local.on_another_machine(), "photos:1.0.0")
    with pytest.raises(WithdrawnError, match="no consent"):
        local.newest(local.photos)


@pytest.mark.slow
def test_a_copy_of_a_withdrawn_version_is_withdrawn_too(local, monkeypatch, caplog):
    monkeypatch.setenv("SHARDWRIGHT_BUCKET", local.root)
    local.publish()
    local.add("train/cat/private.jpg")
    local.publish()
    take_back(local)
    other = local.on_another_machine()
    assert other.newest("pets:1.1.0") == "1.1.0"
    assert "no consent" in caplog.text
    assert other.newest() == "1.0.0"


@pytest.mark.slow
def test_a_damaged_version_can_be_erased(local, tmp_path):
    local.publish()
    damaged = tmp_path / "bucket/datasets/pets/1.0.0/shardwright.json"
    damaged.unlink()
    damaged.write_text("{")
    take_back(local, "pets:1.0.0", erase=True)
    assert not damaged.parent.exists()
    with pytest.raises(WithdrawnError, match="still gives the same content"):
        local.build()


def test_a_buckets_folder_is_not_taken_for_a_data_dir(local, tmp_path):
    local.publish()
    before, wanted = tree(local.root), Reference.parse("pets:1.0.0")
    with pytest.raises(UsageError, match=f"--bucket {local.root}"):
        withdraw(wanted, "why", Bucket(str(tmp_path / "other")), f"{local.root}/datasets")
    assert tree(local.root) == before


def test_the_version_that_a_name_reads_is_the_one_erased(local):
    plain, small = local.build().folder, local.data / "pets/small/1.0.0"
    shutil.copytree(plain, small)
    set_default_config(str(local.data), "pets", "small")
    for _ in range(2):
        take_back(local, "pets:1.0.0", erase=True)
        assert [os.path.exists(each) for each in (plain, small)] == [False, True]


@pytest.mark.slow
def test_erasing_names_a_version_that_lacks_a_split(local):
    local.build()
    other = local.build(as_name="others", split=["train"])
    assert take_back(local, "pets:1.0.0", erase=True).also_in == {other.folder: 8}


@pytest.mark.slow
def test_other_classes_than_a_withdrawn_versions_take_a_major_number(local):
    local.publish()
    take_back(local, "pets:1.0.0")
    local.add("train/ant/0.jpg")
    assert local.publish().info.version == "2.0.0"
    local.add("train/bee/0.jpg")
    assert local.publish().info.version == "3.0.0"
    take_back(local, "pets:3.0.0")
    (local.photos / "train/bee/0.jpg").rename(local.photos / "train/ant/1.jpg")
    (local.photos / "train/bee").rmdir()
    assert local.publish().info.version == "4.0.0"


@pytest.mark.slow
def test_gc_does_not_take_a_link_to_the_data_dir_for_a_second_copy(local, tmp_path):
    local.build()
    local.add("train/cat/new.jpg")
    local.build()
    (tmp_path / "bucket").mkdir(exist_ok=True)
    (tmp_path / "bucket/datasets").symlink_to(local.data)
    old_versions(str(local.data), Bucket(local.root), 1, free=True)
    assert local.numbers() == ["1.0.0", "1.1.0"]


@pytest.mark.slow
def test_gc_keeps_a_version_whose_published_copy_is_damaged(local, tmp_path):
    local.publish()
    local.add("train/cat/new.jpg")
    local.publish()
    damaged = tmp_path / "bucket/datasets/pets/1.0.0/shardwright.json"
    damaged.unlink()
    damaged.write_text("{")
    old_versions(str(local.data), Bucket(local.root), 1, free=True)
    assert local.numbers() == ["1.0.0", "1.1.0"]
