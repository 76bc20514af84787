"""On a cold disk, each layout asks for its pictures before it reads them."""

import os
from itertools import count

import pytest

from shardwright.stores import read_ahead
from support.detection import SCENES, coco_json, photos
from support.own_data import resolve
from support.packing import pack

ROWS = "image,label\n" + "".join(f"{name}.jpg,{name}\n" for name in SCENES)
BESIDE = {"folder": {}, "coco": {"labels.json": coco_json()}, "table": {"rows.csv": ROWS.encode()}}


@pytest.mark.parametrize("layout", BESIDE)
def test_each_picture_is_asked_for_by_the_time_its_item_is_given(tmp_path, monkeypatch, layout):
    folder = pack(tmp_path / "input", photos("{}.jpg") | BESIDE[layout], "folder")
    dataset = resolve(f"{folder}/rows.csv" if layout == "table" else folder)
    asked = []
    monkeypatch.setattr(read_ahead, "_sectors_read", count().__next__)
    monkeypatch.setattr(os, "posix_fadvise", lambda file, *_: asked.append(os.fstat(file).st_ino))

    for unit in dataset.units("train", {}):
        next(iter(unit.items()))

    assert set(asked) == {file.stat().st_ino for file in (tmp_path / "input").rglob("*.jpg")}
