import logging
import os
import unicodedata

import pytest

import shardwright
from shardwright import catalog
from shardwright.errors import SetAside, Skip, SourceError, StorageError, UsageError
from shardwright.layouts import listing
from support.own_data import examples, jpeg, resolve, wav
from support.packing import pack, put
from support.toys import make, stored_examples, tree

PETS = {
    f"{split}/{label}/é{n}.jpg": jpeg(20 * s + 10 * c + n)
    for s, split in enumerate(("train", "test"))
    for c, label in enumerate(("cat", "chèvre"))
    for n in range(2)
}


def folder(path, names):
    return pack(path, {name: jpeg(n) for n, name in enumerate(names)}, "folder")


@pytest.mark.parametrize("kind", ["tar", "gz", "zip", "folder"])
def test_packing_order_and_unicode_form_change_nothing(tmp_path, kind):
    clean = resolve(pack(tmp_path / "clean", PETS, "folder"))
    moved = {unicodedata.normalize("NFD", f"top/{n}"): d for n, d in reversed(PETS.items())}
    litter = {"top/.DS_Store": b"x", "__MACOSX/._top": b"x", "top/.git/a.png": b"x"}
    other = resolve(pack(tmp_path / "other", moved | litter, kind))
    assert examples(other) == examples(clean)
    assert examples(clean)["test"]["chèvre/é1.jpg"] == {
        "image": PETS["test/chèvre/é1.jpg"],
        "label": 1,
        "file_name": "test/chèvre/é1.jpg".encode(),
    }


@pytest.mark.slow
def test_a_zip_builds_the_bytes_of_its_folder(tmp_path):
    built = [
        make(resolve(pack(tmp_path / kind, PETS, kind)), tmp_path / f"{kind}-data")
        for kind in ("zip", "folder")
    ]
    assert tree(built[0].folder) == tree(built[1].folder)
    assert sorted(e["label"] for e in stored_examples(built[0].folder, "train")) == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("names", "splits", "classes"),
    [
        (["cat/1.jpg", "dog/more/2.JPG"], ["train"], ["cat", "dog"]),
        (["cat/1.jpg"], ["train"], ["cat"]),
        (["train/1.jpg", "bus/2.jpg"], ["train"], ["bus", "train"]),
        (["a_train/1.jpg", "b_train/2.jpg"], ["train"], ["a_train", "b_train"]),
        (["Train/1.jpg", "Val/2.jpg"], ["train", "val"], None),
        (["train/a/1.jpg", "extra/b/1.jpg", "test/2.jpg"], ["train", "extra", "test"], ["a", "b"]),
        (["10/1.jpg", "9/1.jpg"], ["train"], ["9", "10"]),
        (["1.jpg", "2.jpg"], ["train"], None),
    ],
)
def test_layouts(tmp_path, names, splits, classes):
    dataset = resolve(folder(tmp_path, names))
    assert list(dataset.splits) == splits
    assert getattr(dataset.features().get("label"), "names", None) == classes
    assert sum(map(len, examples(dataset).values())) == len(names)


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["train/cat/1.jpg", "dog/1.jpg"], {}, "look like splits"),
        (["train/cat/1.jpg", "test/Cat/1.jpg"], {}, "may be one class"),
        (["cat/1.jpg", "dog/1.jpg"], {"classes": "cat"}, "not among the stated classes: 'dog'"),
        (["train/a/1.jpg", "all/a/1.jpg"], {}, "stands for all splits"),
        (["train/train/1.jpg", "test/test/2.jpg"], {}, "'test/test' .* looks like a wrapper"),
        (["images/cat/1.jpg", "images/dog/1.jpg", "cover.jpg"], {}, "'images' .* a wrapper"),
        (["train/a/1.jpg", "train/b/1.jpg", "val/images/1.jpg"], {}, "layout=split to have no"),
        (["notes.txt"], {}, "holds no image"),
        (["a/1.jpg"], {"splits": "train:0.5,test:0.5"}, "None of the 1 examples"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, names, options, message):
    with pytest.raises(SourceError, match=message):
        resolve(folder(tmp_path, names), **options)


def test_a_stated_layout_keeps_a_lone_class(tmp_path):
    dataset = resolve(
        folder(tmp_path, ["train/a/x/1.jpg", "train/a/y/1.jpg"]), layout="split/label"
    )
    assert (list(dataset.splits), dataset.features()["label"].names) == (["train"], ["a"])


def test_stated_classes_keep_their_order_and_join_spellings(tmp_path):
    dataset = resolve(folder(tmp_path, ["train/cat/1.jpg", "test/Cat/1.jpg"]), classes="dog,cat")
    assert [e["label"] for split in examples(dataset).values() for e in split.values()] == [1, 1]


def test_every_other_file_is_accounted_for(tmp_path, caplog):
    folder(tmp_path, ["train/a/1.jpg", "test/2.jpg", "cover.jpg", "train/a/notes.txt"])
    put(tmp_path / "train/a/empty.jpg", b"")
    with caplog.at_level(logging.INFO, "shardwright"):
        found = examples(resolve(tmp_path))
    assert {key: type(e) for key, e in found["train"].items()} == {
        "a/1.jpg": dict,
        "a/empty.jpg": SetAside,
        "cover.jpg": Skip,
        "train/a/notes.txt": Skip,
    }
    assert found["test"]["2.jpg"]["label"] == -1
    assert "skipped (2)" in caplog.text
    assert "label -1 (1)" in caplog.text


def test_adding_files_moves_no_example(tmp_path):
    def placed(count):
        pack(tmp_path, {f"{'ab'[n % 2]}/{n}.jpg": b"x" for n in range(count)}, "folder")
        dataset = resolve(tmp_path, splits="train:80%,test:20%")
        units = [(split, unit) for split in dataset.splits for unit in dataset.units(split, {})]
        return {key: (split, unit.name) for split, unit in units for key, _ in unit.items()}

    before, after = placed(300), placed(600)
    assert before.items() <= after.items()
    assert 90 < sum(split == "test" for split, _ in after.values()) < 150


@pytest.mark.slow
def test_changed_files_ask_for_a_version_and_only_they_are_checked(tmp_path, caplog):
    photos, data = pack(tmp_path / "photos", PETS, "folder"), tmp_path / "data"
    assert make(photos, data, as_name="pets").outcome == "built"
    os.utime(tmp_path / "photos/test/cat/é0.jpg", (1, 1))
    assert make(photos, data, as_name="pets").outcome == "reused"
    put(tmp_path / "photos/train/cat/é0.jpg", jpeg(99))
    with caplog.at_level(logging.INFO, "shardwright"):
        second = make(photos, data, as_name="pets:1.1.0")
    assert "train: 3 unchanged examples" in caplog.text
    assert tree(second.folder) == tree(make(photos, tmp_path / "new", as_name="pets:1.1.0").folder)
    with pytest.raises(StorageError, match=r"--as pets:1\.\d\.0"):
        make(photos, data, as_name="pets:1.0.0")


def test_a_large_compressed_tar_is_listed_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(listing, "_WORTH_KEEPING", 0)
    archive = pack(tmp_path / "pets.tar.gz", PETS, "gz")
    stamp = resolve(archive).stamp()
    listing._members.cache_clear()
    with monkeypatch.context() as patch:
        patch.delattr(listing.archives, "stream")
        assert resolve(archive).stamp() == stamp
    pack(tmp_path / "pets.tar.gz", {"a/1.jpg": jpeg(0), "b/2.jpg": jpeg(1)}, "gz")
    assert resolve(archive).features()["label"].names == ["a", "b"]


def test_a_folder_of_sounds(tmp_path):
    sounds = pack(tmp_path / "sounds", {"hum/1.wav": wav(800), "hiss/2.wav": wav(1600)}, "folder")
    built = make(sounds, tmp_path / "data")
    loaded = shardwright.load(built.folder, split="train", as_supervised=True)
    assert sorted((label, audio.duration) for audio, label in loaded) == [(0, 0.2), (1, 0.1)]


def test_names(tmp_path):
    assert catalog.resolve(folder(tmp_path / "2024 Café", ["1.jpg"])).name == "data_2024_cafe"
    with pytest.raises(UsageError, match="as a built-in dataset is"):
        catalog.resolve(folder(tmp_path / "mnist", ["1.jpg"]))
