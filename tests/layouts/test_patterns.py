"""Input that is named by a pattern, a brace range, a list or a bucket's address."""

import os

import pytest

import shardwright
from shardwright import catalog
from shardwright.errors import NotFoundError, SourceError, UsageError
from shardwright.layouts import definition_for, patterns
from shardwright.layouts.listing import list_input
from shardwright.stores import store_for
from support.own_data import jpeg
from support.packing import pack, put

NAMES = ["a-08.csv", "a-09.csv", "a-10.csv", "b.csv", ".c.csv", "in/a-11.csv", "x [1]/d.csv"]


@pytest.fixture(params=["disk", "bucket"])
def root(request, tmp_path):
    root = request.getfixturevalue("gcs").root if request.param == "bucket" else str(tmp_path)
    for name in NAMES:
        store_for(root).write(f"{root}/{name}", b"n\n1\n")
    return root


def test_patterns_name_the_same_files_on_a_disk_and_in_a_bucket(root):
    for pattern, names in {
        "*.csv": NAMES[:4],
        "a-{08..10}.csv": NAMES[:3],
        "{b,a-0?}.csv": ["b.csv", *NAMES[:2]],
        "**/a-1[01].csv": ["a-10.csv", "in/a-11.csv"],
        "x [1]/*.csv": ["x [1]/d.csv"],
        "x [1]/d.csv": ["x [1]/d.csv"],
    }.items():
        listing = list_input({None: f"{root}/{pattern}"})
        assert listing.form == "files"
        assert [file.name for file in listing.by_split[None]] == [f"{root}/{n}" for n in names]
    for pattern, message in [("a-{08..11}.csv", "no file .*a-11.csv"), ("*.tar", "No file match")]:
        with pytest.raises(NotFoundError, match=message):
            list_input({None: f"{root}/{pattern}"})
    with pytest.raises(UsageError, match="more than 1,000,000"):
        list_input({None: f"{root}/{{0..99999}}{{0..99999}}.csv"})


def test_a_definition_takes_lists_and_patterns_for_each_split(tmp_path):
    pack(tmp_path, dict.fromkeys(NAMES, b"n\n1\n"), "folder")
    put(tmp_path / "mine.yaml", b"data:\n  train: [b.csv, 'a-0*.csv', b.csv]\n  test: in/*.csv\n")
    listing = list_input(definition_for(tmp_path / "mine.yaml").paths)
    found = {s: [os.path.basename(f.name) for f in files] for s, files in listing.by_split.items()}
    assert found == {"train": ["b.csv", "a-08.csv", "a-09.csv"], "test": ["a-11.csv"]}


def test_a_pattern_is_named_by_what_does_not_vary(tmp_path):
    assert patterns.stem(f"{tmp_path}/reviews-{{00..09}}.csv") == "reviews"
    put(tmp_path / "sales/train-0.csv", b"n\n1\n")
    assert catalog.resolve(f"{tmp_path}/sales/train-*.csv").name == "sales"


@pytest.mark.slow
def test_load_builds_from_a_bucket(gcs, tmp_path):
    for number, name in enumerate(["cat/1.jpg", "dog/2.jpg"]):
        store_for(gcs.root).write(f"{gcs.root}/pets/{name}", jpeg(number))
    for download in (True, False):
        loaded = shardwright.load(f"{gcs.root}/pets/", data_dir=tmp_path, download=download)
        assert sorted(example["label"] for example in loaded["train"]) == [0, 1]


@pytest.mark.parametrize("name", ["rows.csv", "mine.yaml", "mine.py"])
def test_a_pipe_is_refused_without_being_opened(tmp_path, name):
    os.mkfifo(tmp_path / name)
    put(tmp_path / "other.yaml", f"data: {name}\n".encode())
    for given in (name, "other.yaml"):
        with pytest.raises(SourceError, match="is a pipe or a device"):
            catalog.resolve(str(tmp_path / given))
