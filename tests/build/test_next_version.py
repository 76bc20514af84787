"""With no version stated, the user's own data takes its number from what is built and published."""

import os
import shutil
from pathlib import Path

import pytest

import shardwright
from shardwright.api import publish
from shardwright.builds.numbering import next_number
from shardwright.errors import GateError, VersionTakenError
from shardwright.progress import silent
from shardwright.versions.verdict import write_verdict
from support.own_data import jpeg
from support.packing import put
from support.pets import Pets
from support.toys import Numbers, make, tree

pytestmark = pytest.mark.slow


@pytest.fixture
def pets(tmp_path):
    return Pets(tmp_path)


@pytest.mark.parametrize(
    ("taken", "refused", "is_major", "expected"),
    [
        ([], [], False, "1.0.0"),
        ([], ["1.0.0"], True, "1.0.0"),
        (["1.0.0"], [], False, "1.1.0"),
        (["1.9.0", "1.10.3"], [], False, "1.11.0"),
        (["1.4.2"], [], True, "2.0.0"),
        (["1.0.0"], ["1.1.0"], False, "1.1.0"),
        (["1.0.0"], ["1.1.0"], True, "2.0.0"),
        (["1.0.0"], ["2.0.0"], False, "2.0.0"),
        (["1.0.0", "1.2.0"], ["1.1.0"], False, "1.3.0"),
    ],
)
def test_the_next_number(taken, refused, is_major, expected):
    assert next_number(taken, refused, is_major=is_major) == expected


def test_equal_content_keeps_its_number_and_changes_take_the_next(pets):
    first = tree(pets.build(num_shards=3).folder)
    os.utime(pets.photos / "train/cat/0.jpg", (1, 1))
    assert pets.outcome() == ("1.0.0", "reused")
    pets.add("train/cat/new.jpg")
    assert pets.outcome() == ("1.1.0", "built")
    assert pets.outcome() == ("1.1.0", "reused")
    pets.add("train/ant/new.jpg")
    assert pets.outcome() == ("2.0.0", "built")
    assert tree(pets.data / "pets/1.0.0") == first
    assert not list((pets.data / ".shardwright/work").iterdir())


def test_a_stated_version_never_moves(pets):
    pets.build(as_name="pets:1.0.0")
    pets.add("train/cat/new.jpg")
    with pytest.raises(VersionTakenError, match="content of train would now differ"):
        pets.build(as_name="pets:1.0.0")
    put(definition := pets.photos.with_name("pets.yaml"), b"data: photos\nversion: 1.0.0\n")
    with pytest.raises(VersionTakenError):
        make(str(definition), pets.data)
    assert pets.numbers() == ["1.0.0"]


@pytest.mark.parametrize("as_name", ["pets", "pets:1.1.0"])
def test_a_refused_version_is_built_again_under_its_number(pets, as_name):
    pets.publish()
    pets.add("train/cat/bad.jpg")
    write_verdict(pets.build(as_name=as_name).folder, False)
    os.utime(pets.photos / "train/cat/bad.jpg", (1, 1))
    assert pets.outcome(as_name=as_name) == ("1.1.0", "reused")
    assert pets.newest() == "1.0.0"
    (pets.photos / "train/cat/bad.jpg").unlink()
    pets.add("train/cat/good.jpg")
    assert pets.outcome(as_name=as_name) == ("1.1.0", "built")
    assert pets.numbers() == ["1.0.0", "1.1.0"]


def test_a_refused_version_goes_when_the_data_is_as_published_again(pets):
    pets.publish()
    (pets.photos / "train/dog").rename(away := pets.photos.with_name("away"))
    write_verdict(pets.build().folder, False)
    away.rename(pets.photos / "train/dog")
    assert pets.outcome() == ("1.0.0", "reused")
    assert pets.numbers() == ["1.0.0"]


def test_load_passes_over_a_refused_version_unless_it_is_named(pets):
    write_verdict(pets.build().folder, False)
    with pytest.raises(GateError, match=r"pets:1\.0\.0 failed the quality gate"):
        shardwright.load("pets", data_dir=pets.data)
    with pytest.raises(GateError):
        shardwright.load(pets.photos, data_dir=pets.data, download_and_prepare_kwargs=pets.options)
    pets.add("train/cat/new.jpg")
    pets.publish()
    pets.add("train/cat/bad.jpg")
    write_verdict(pets.build().folder, False)
    assert [pets.newest(name) for name in ("pets", "pets:1.*.*")] == ["1.0.0"] * 2
    assert pets.newest("pets:1.1.0") == "1.1.0"
    assert pets.listed("passed") == {"pets:1.0.0": True, "pets:1.1.0": False}


def test_load_holds_what_it_builds_to_the_gates_limit(pets):
    for number in range(5):
        put(pets.photos / f"train/cat/broken{number}.jpg", b"no picture")
    for _ in range(2):
        with pytest.raises(GateError, match=r"set aside|failed the quality gate"):
            shardwright.load(pets.photos, data_dir=pets.data, split="train")
    with pytest.raises(GateError):
        shardwright.load("photos", data_dir=pets.data)


def test_another_machine_goes_on_from_the_bucket(pets, tmp_path):
    pets.add("train/cat/new.jpg")
    pets.publish(as_name="pets:1.4.0")
    other = pets.on_another_machine()
    assert other.outcome() == ("1.4.0", "built")
    assert other.numbers() == ["1.4.0"]
    shutil.rmtree(other.data)
    pets.add("train/cat/newer.jpg")
    assert other.outcome() == ("1.5.0", "built")


@pytest.mark.parametrize("has_first_version", [False, True])
def test_the_loser_of_a_race_takes_the_next_number(pets, has_first_version):
    pets.publish()
    other = pets.on_another_machine()
    if has_first_version:
        other.build()
    pets.add("train/cat/first.jpg")
    first = pets.passed()
    pets.add("train/cat/second.jpg")
    second = other.passed()
    assert first.reference == second.reference
    publish(first.folder, pets.root, silent)
    with pytest.raises(VersionTakenError):
        publish(second.folder, pets.root, silent)
    assert other.publish().info.version == "1.2.0"
    assert other.numbers() == ["1.0.0"] * has_first_version + ["1.2.0"]


def test_a_published_number_is_never_built_with_other_content(pets):
    before = tree(pets.publish(as_name="pets:1.0.0").folder)
    with pytest.raises(VersionTakenError, match="Leave out --overwrite"):
        pets.plan(overwrite=True)
    other = pets.on_another_machine()
    pets.add("train/cat/new.jpg")
    with pytest.raises(VersionTakenError, match="already published, and the content of train"):
        other.build(as_name="pets:1.0.0")
    pets.add("train/ant/new.jpg")
    with pytest.raises(VersionTakenError, match="already published, and its features"):
        other.plan(as_name="pets:1.0.0")
    assert (other.numbers(), tree(pets.data / "pets/1.0.0")) == ([], before)


def test_a_published_dataset_is_built_by_its_name_alone(pets, tmp_path):
    fingerprint = pets.publish().manifest.fingerprint()
    pulled = make("pets:1.0.0", tmp_path / "other", publish=pets.root)
    assert (pulled.outcome, pulled.manifest.fingerprint()) == ("pulled", fingerprint)
    assert make("pets", pets.data, publish=pets.root).outcome == "reused"
    part = make("pets", tmp_path / "third", publish=pets.root, split=["train[:3]"])
    assert part.sizes == {"train": 3}


def test_some_splits_stay_out_of_stock_tfdss_sight_until_all_are_there(tmp_path):
    import tensorflow_datasets as tfds

    make(Numbers(), tmp_path, split=["test"])
    assert len(shardwright.load("numbers", data_dir=tmp_path, split="test", download=False)) == 20
    with pytest.raises(tfds.core.DatasetNotFoundError):
        tfds.builder("numbers", data_dir=tmp_path)
    make(Numbers(), tmp_path, split=["train"])
    assert tfds.builder("numbers", data_dir=tmp_path).info.splits.total_num_examples == 80
    assert not [path for path in (tmp_path / ".incomplete").rglob("*") if path.is_file()]


@pytest.mark.parametrize("overwrite", [False, True])
def test_building_again_deletes_nothing_of_the_users(tmp_path, overwrite):
    folder = Path(make(Numbers({"train": 5}), tmp_path).folder)
    mine = {"notes.txt": b"mine", "numbers-todo.txt": b"mine", "plots/loss.jpg": jpeg(1)}
    for name, data in mine.items():
        put(folder / name, data)
    expected = tree(folder)
    next(folder.glob("*.tfrecord-*")).unlink()
    assert tree(make(Numbers({"train": 5}), tmp_path, overwrite=overwrite).folder) == expected


def test_nothing_is_built_once_the_input_is_back_from_a_build_of_one_split(tmp_path):
    pets = Pets(tmp_path)
    pets.build()
    pets.add("train/cat/new.jpg")
    pets.build(split=["train"])
    (pets.photos / "train/cat/new.jpg").unlink()
    assert pets.outcome() == ("1.0.0", "reused")
    assert pets.plan().decision.is_done


def test_one_split_does_not_stand_in_for_a_whole_version_that_lost_its_number(tmp_path):
    pets = Pets(tmp_path)
    other = pets.on_another_machine()
    pets.build()
    pets.add("train/cat/new.jpg")
    other.publish()
    (pets.photos / "train/cat/new.jpg").unlink()
    pets.build(split=["train"])
    assert pets.numbers() == ["1.0.0"]
