import json

import numpy as np
import pytest

from shardwright import catalog
from shardwright.errors import SourceError
from shardwright.layouts import yolo
from shardwright.layouts.listing import list_input
from shardwright.layouts.options import Options
from support.detection import BOXES, Found, each, found, photos, txt
from support.packing import pack

NAMES = b"cat\ndog\n"
PLAIN = photos("images/{}.jpg") | each("labels/{}.txt", txt)
TWO_SPLITS = (
    photos("images/train/{}.jpg")
    | each("labels/train/{}.txt", txt)
    | photos("images/val/{}.jpg", "a")
    | {"labels/val/a.txt": b"1 .5 .5 1 1"}
)


def listed(pattern):
    return "\n".join(map(pattern.format, "abc")).encode()


EXPORTS = {
    "Ultralytics": (
        "images/train/{}.jpg",
        "labels/train/{}.txt",
        {
            "pets.yaml": b"path: ../datasets/pets\ntrain: images/train\nval: images/train\n"
            b"test:\nnames:\n  0: cat\n  1: dog\n"
        },
    ),
    "Roboflow": (
        "train/images/{}.jpg",
        "train/labels/{}.txt",
        {"data.yaml": b"train: ../train/images\ntest: ../test/images\nnc: 2\nnames: [cat, dog]"},
    ),
    "Roboflow for Darknet": ("train/{}.jpg", "train/{}.txt", {"train/_darknet.labels": NAMES}),
    "CVAT": (
        "obj_train_data/{}.jpg",
        "obj_train_data/{}.txt",
        {
            "obj.data": b"classes = 2\ntrain = data/train.txt\nnames = data/obj.names\n",
            "obj.names": NAMES,
            "train.txt": listed("data/obj_train_data/{}.jpg"),
        },
    ),
    "Darknet": (
        "obj/{}.jpg",
        "obj/{}.txt",
        {"pets.names": NAMES, "train.txt": listed("C:\\darknet\\obj\\{}.jpg")},
    ),
    "LabelImg": ("{}.jpg", "{}.txt", {"classes.txt": b"\xef\xbb\xbfcat\r\ndog\r\n"}),
    "names alone": ("images/{}.jpg", "labels/{}.txt", {"data.yaml": b"names: [cat, dog]"}),
    "Label Studio": ("images/{}.jpg", "labels/{}.txt", {"classes.txt": NAMES}),
    "FiftyOne": (
        "images/train/{}.jpg",
        "labels/train/{}.txt",
        {"dataset.yaml": b"names: [cat, dog]\npath: /tmp/export\ntrain: ./images/train/\n"},
    ),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_the_usual_exports_are_recognised(tmp_path, tool):
    pictures, labels, others = EXPORTS[tool]
    result = found(tmp_path, photos(pictures) | each(labels, txt) | others)
    assert (list(result.splits), result.boxes()) == (["train"], BOXES)
    assert (result.set_aside, result.skipped) == ({}, {})


@pytest.mark.parametrize(
    ("place", "entries"),
    [
        ("pets/data.yaml", "train: images/train\nval: [Images/Val]"),
        ("pets/data.yaml", "path: /gone\ntrain: ../images/train\nval: /content/pets/images/val"),
        ("configs/mine.yaml", "path: ../pets\ntrain: images/train\nval: images/val"),
        ("configs/mine.yaml", "train: ../pets/images/train\nval: ../pets/images/val"),
    ],
)
def test_the_yaml_can_be_the_dataset_and_its_download_is_not_run(tmp_path, place, entries):
    pack(tmp_path / "pets", TWO_SPLITS, "folder")
    text = f"{entries}\nnames: [cat, dog]\ndownload: |\n  open('{tmp_path}/ran', 'w')\n"
    pack(tmp_path, {place: text.encode()}, "folder")
    result = Found(tmp_path / place)
    assert (result.boxes(), result.boxes("validation")) == (
        BOXES,
        {"a.jpg": [("dog", [0, 0, 1, 1])]},
    )
    assert catalog.resolve(str(tmp_path / place)).name == "pets"
    assert (result.skipped, (tmp_path / "ran").exists()) == ({}, False)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("train: nowhere\nnames: [cat, dog]", "nothing is downloaded"),
        ("train: images\nnc: 3\nnames: [cat, dog]", "line 2.*not the number"),
        ("train: images\nnames: cat", "list of names"),
        ("train: images\nnames: [cat, dog]\nkpt_shape: 4", "two numbers"),
    ],
)
def test_a_wrong_yaml_is_refused(tmp_path, text, problem):
    with pytest.raises(SourceError, match=problem):
        found(tmp_path, PLAIN | {"data.yaml": text.encode()})


def test_classes_are_numbers_until_something_names_them(tmp_path):
    assert found(tmp_path, PLAIN).features["objects"]["label"].names == ["0", "1"]
    assert found(tmp_path, PLAIN, classes="cat,dog").boxes() == BOXES


def test_each_folder_may_number_its_classes_in_its_own_way(tmp_path):
    names = {"labels/train/classes.txt": NAMES, "labels/val/classes.txt": b"dog\ncat"}
    assert found(tmp_path, TWO_SPLITS | names).boxes("validation")["a.jpg"][0][0] == "cat"


def test_polygons_scores_and_bad_lines(tmp_path):
    lines = b"0 .1 .1 .5 .1 .5 .5\n1 0,625 0,625 0,75 0,75 0,9\n7 .5 .5 .1 .1\n0 .5\ncat 1 1 1 1"
    result = found(tmp_path, PLAIN | {"labels/a.txt": lines, "classes.txt": NAMES})
    objects = result.splits["train"]["a.jpg"]["objects"]
    assert (result.boxes(), objects["score"], len(result.notes)) == (BOXES, [-1, 0.9], 3)
    assert list(map(json.loads, objects["segmentation"])) == [[[4, 2, 20, 2, 20, 10]], []]


def test_keypoints_are_stored_in_pixels(tmp_path):
    files = {
        "data.yaml": b"train: images\nnames: [cat, dog]\nkpt_shape: [2, 2]",
        "labels/a.txt": b"0 .3 .3 .4 .4 .25 .5 -1 -1",
    }
    points = found(tmp_path, PLAIN | files).splits["train"]["a.jpg"]["objects"]["keypoints"]
    assert np.array_equal(points, [[[10, 10, 2], [0, 0, 0]]])


def test_boxes_in_pixels_are_refused(tmp_path):
    with pytest.raises(SourceError, match=r"3 of the 3 objects.*far outside"):
        found(tmp_path, PLAIN | each("labels/{}.txt", lambda objects: txt(objects, (1, 1))))


def test_captions_beside_class_folders_are_not_labels(tmp_path):
    files = photos("cat/{}.jpg") | photos("dog/{}.jpg") | {"cat/a.txt": b"2 cats on a mat"}
    assert not yolo.claims(list_input({None: pack(tmp_path, files, "folder")}), Options())
