"""Links that leave a folder, and names in other encodings and locales."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.own_data import jpeg, resolve
from support.packing import pack, put
from support.toys import make, stored_examples, tree


def outside_keys(built):
    notes = Path(built.folder, "quality/notes-train.jsonl")
    lines = notes.read_text().splitlines() if notes.exists() else []
    assert "elsewhere" not in "".join(lines)
    return sorted(note["key"] for note in map(json.loads, lines) if note["kind"] == "outside")


@pytest.mark.slow
def test_files_behind_links_that_leave_the_folder_are_built_and_noted(tmp_path):
    photos = tmp_path / "photos"
    pack(photos, {"cat/1.jpg": jpeg(0), "dog/2.jpg": jpeg(1), ".store/3.jpg": jpeg(2)}, "folder")
    put(tmp_path / "photos-elsewhere/4.jpg", jpeg(3))
    put(tmp_path / "elsewhere.jpg", jpeg(4))
    (photos / "cat/3.jpg").symlink_to("../.store/3.jpg")
    (photos / "cat/more").symlink_to(tmp_path / "photos-elsewhere")
    (photos / "dog/5.jpg").symlink_to(tmp_path / "elsewhere.jpg")
    (photos / "dog/loop.jpg").symlink_to("loop.jpg")
    (tmp_path / "link").symlink_to(photos)
    for version in ("1.0.0", "1.1.0"):  # The second takes its notes from the cache of checks.
        built = make(str(tmp_path / "link"), tmp_path / "data", as_name=f"pets:{version}")
        assert len(stored_examples(built.folder, "train")) == 5
        assert outside_keys(built) == ["cat/more/4.jpg", "dog/5.jpg"]


def build_in_the_c_locale(folder, data_dir):
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "shardwright", "build", folder, "--as", "mine"]
    subprocess.run([*command, "--data-dir", data_dir], env=os.environ | plain, check=True)


@pytest.mark.slow
def test_the_locale_changes_nothing(tmp_path):
    names = ["Käse/é.jpg", "猫/1.jpg", os.fsdecode("猫/".encode() + b"caf\xe9.jpg")]
    photos = pack(tmp_path / "photos", {n: jpeg(i) for i, n in enumerate(names)}, "folder")
    build_in_the_c_locale(photos, tmp_path / "c")
    built = make(resolve(photos), tmp_path / "data")
    assert tree(built.folder) == tree(str(tmp_path / "c/mine/1.0.0"))
    stored = {example["file_name"] for example in stored_examples(built.folder, "train")}
    assert stored == set(map(os.fsencode, names))


@pytest.mark.slow
def test_a_table_is_found_in_any_locale(tmp_path):
    tables = pack(tmp_path / "tables", {"données.csv": b"id,text\n1,oui\n2,non\n"}, "folder")
    build_in_the_c_locale(tables, tmp_path / "c")
    assert len(list(stored_examples(str(tmp_path / "c/mine/1.0.0"), "train"))) == 2
