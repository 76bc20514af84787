"""What a table's versions keep, and what they never publish."""

import json
import logging
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from shardwright.errors import SourceError
from shardwright.layouts import splitting
from support.own_data import jpeg, manifest
from support.packing import pack
from support.toys import make, stored_examples

HALVES = {"train": 0.5, "test": 0.5}


def table(count, *names):
    cells = {"id": "CARD-{}".format, "file": "{}.jpg".format, "scan": "{}.jpg".format}
    rows = ([cells.get(name, str)(n) for name in names] for n in range(1, count))
    return "".join(",".join(row) + "\n" for row in [names, *rows])


def stored_splits(built):
    return {int(e["n"]): split for split in HALVES for e in stored_examples(built.folder, split)}


def all_text(built):
    files = [path for path in Path(built.folder).rglob("*") if path.is_file()]
    profiles = [pq.read_table(path).to_pydict() for path in files if path.suffix == ".parquet"]
    return f"{[path.read_bytes() for path in files]}{profiles}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "versions",
    [
        ["n", "n,age", "n,age,size,more"],
        ["n", "id,n", "id,n,age"],
        ["n", "file,n", "file,n,age"],
        ["file,n", "scan,file,n", "id,scan,file,n"],
    ],
    ids="+".join,
)
def test_rows_keep_their_splits_when_columns_are_added(tmp_path, versions):
    pack(tmp_path, {f"{n}.jpg": jpeg(n) for n in range(40)}, "folder")
    before = {}
    for number, names in enumerate(versions):
        content = table(30 + number, *names.split(","))
        built = make(manifest(tmp_path, content, splits=HALVES), tmp_path / "data")
        assert before.items() < stored_splits(built).items()
        before = stored_splits(built)
        # The first version records nothing, like those of release 0.1.0.
        assert ("splits_by" in built.manifest.settings["options"]) == bool(number)
    again = make(manifest(tmp_path, content, splits=HALVES), tmp_path / "data")
    assert again.folder == built.folder


@pytest.mark.slow
@pytest.mark.parametrize("names", [("id", "n"), ("id", "n", "file")])
def test_an_ignored_id_places_rows_and_is_published_nowhere(tmp_path, caplog, names):
    pack(tmp_path, {f"{n}.jpg": jpeg(n) for n in range(19)}, "folder")
    with caplog.at_level(logging.INFO, "shardwright"):
        dataset = manifest(tmp_path, table(20, *names), splits=HALVES, columns="id:ignore")
        built = make(dataset, tmp_path / "data")
    assert "CARD" not in all_text(built) + caplog.text
    for number, split in stored_splits(built).items():
        assert [split] == splitting.split_names([f"CARD-{number}"], HALVES)
    assert [source.sha256 for source in built.manifest.splits["test"].sources] == [None]


@pytest.mark.parametrize("content", ["id,n\nCARD,1\nCARD,2\n", "id,n\na,1\nb,2\nCARD,1,2\n"])
def test_no_message_shows_an_ignored_value(tmp_path, content):
    with pytest.raises(SourceError, match=r"line \d has") as error:
        manifest(tmp_path, content, key="id", columns="id:ignore")
    assert "CARD" not in str(error.value).replace(str(tmp_path), "")


@pytest.mark.slow
@pytest.mark.parametrize("key", [None, "file"])
def test_absolute_paths_place_rows_and_are_published_nowhere(tmp_path, key):
    files = {f"{kind}/{n}.jpg": jpeg(n) for kind in ("cat", "dog") for n in range(6)}
    pack(tmp_path / "PRIVATE", files | {"bad.jpg": b"\xff\xd8\xff"}, "folder")
    paths = [f"{tmp_path}/PRIVATE/{name}" for name in (*files, "bad.jpg", "gone.jpg")]
    paths.append("C:\\Users\\PRIVATE\\1.jpg")
    rows = "".join(json.dumps({"file": path, "n": n}) + "\n" for n, path in enumerate(paths))
    (tmp_path / "tables").mkdir()
    dataset = manifest(tmp_path / "tables", rows, "rows.jsonl", splits=HALVES, key=key)
    built = make(dataset, tmp_path / "data")
    assert "PRIVATE" not in all_text(built)
    assert str(tmp_path) not in all_text(built)
    assert stored_splits(built) == dict(enumerate(splitting.split_names(paths[:12], HALVES)))


def test_a_file_behind_a_link_that_leaves_the_folder_is_noted(tmp_path):
    pack(tmp_path, {"far/1.jpg": jpeg(1), "pets/2.jpg": jpeg(2), "far/3.jpg": jpeg(3)}, "folder")
    (tmp_path / "pets/out").symlink_to(tmp_path / "far")
    (tmp_path / "pets/out.jpg").symlink_to(tmp_path / "far/1.jpg")
    (tmp_path / "pets/in.jpg").symlink_to(tmp_path / "pets/2.jpg")
    dataset = manifest(tmp_path / "pets", "file\nout/1.jpg\nout.jpg\nin.jpg\n../far/3.jpg\n")
    assert make(dataset, tmp_path / "data").manifest.splits["train"].notes == {"outside": 2}
