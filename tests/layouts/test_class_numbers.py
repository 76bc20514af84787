"""A new version keeps its predecessor's class numbers."""

import shutil

import pytest

from shardwright.versions.verdict import write_verdict
from support.own_data import jpeg
from support.packing import put
from support.pets import Pets
from support.toys import make, stored_examples

pytestmark = pytest.mark.slow


def classes_by_file(built, path="file_name"):
    names = built.features["label"].names
    examples = stored_examples(built.folder, "train")
    return names, {example[path].decode(): names[example["label"]] for example in examples}


@pytest.mark.parametrize("as_name", ["pets", "pets:3.0.0"])
def test_new_classes_are_appended_and_lost_ones_keep_their_place(tmp_path, as_name):
    pets = Pets(tmp_path)
    pets.publish()
    pets.add("train/ant/1.jpg")
    for split in ("train", "test"):
        shutil.rmtree(pets.photos / split / "cat")
        (pets.photos / split / "dog").rename(pets.photos / split / "Dog")
    other = pets.on_another_machine()
    names, by_file = classes_by_file(other.build(as_name=as_name))
    assert names == ["cat", "dog", "ant"]
    assert by_file == {name: name.split("/")[1].lower() for name in by_file}
    assert other.build(as_name=as_name).outcome == "reused"


def test_stated_classes_are_obeyed(tmp_path):
    pets = Pets(tmp_path)
    pets.build()
    assert classes_by_file(pets.build(option={"classes": "dog,cat"}))[0] == ["dog", "cat"]


def test_a_refused_version_sets_no_numbers(tmp_path):
    pets = Pets(tmp_path)
    pets.publish()
    pets.add("train/typo/1.jpg")
    write_verdict(pets.build().folder, False)
    (pets.photos / "train/typo").rename(pets.photos / "train/hen")
    built = pets.build()
    assert (built.info.version, classes_by_file(built)[0]) == ("2.0.0", ["cat", "dog", "hen"])


@pytest.mark.parametrize("with_files", [False, True])
def test_the_rows_of_a_table_get_the_kept_numbers(tmp_path, with_files):
    column, suffix = ("file", ".jpg") if with_files else ("note", "")
    for number in range(4):
        put(tmp_path / f"n{number}.jpg", jpeg(number))
    for labels, expected in (
        ("cat dog cat dog", "cat dog"),
        ("dog hen dog hen", "cat dog hen"),
        ("cat hen cat hen", "cat dog hen"),  # The same numbers as before, for other classes.
        ("ant hen dog cat", "cat dog hen ant"),
    ):
        rows = {f"n{number}{suffix}": label for number, label in enumerate(labels.split())}
        lines = [f"{column},label", *map(",".join, rows.items())]
        put(tmp_path / "rows.csv", "\n".join(lines).encode())
        built = make(str(tmp_path / "rows.csv"), tmp_path / "data")
        assert classes_by_file(built, column) == (expected.split(), rows)
