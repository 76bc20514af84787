"""Small datasets in each layout, in which one file is replaced by the fuzzer's bytes."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

from shardwright.errors import SetAside
from shardwright.layouts import definition_for
from support import detection, robots
from support.packing import put, tar_bytes

SCRATCH = tempfile.TemporaryDirectory()
_OBJECTS = detection.SCENES["a"]


def _coco():
    document = detection.coco()
    first, second, third = document["annotations"]
    first |= {"segmentation": [[1, 2, 9, 2, 9, 8.5]], "keypoints": [1, 2, 2], "area": 7.5}
    second |= {"segmentation": {"counts": "0a0b1", "size": [20, 40]}, "iscrowd": 1}
    third |= {"segmentation": {"counts": [7, 3, 790], "size": [20, 40]}, "bbox": []}
    return {**detection.photos("{}.jpg"), "instances.json": json.dumps(document).encode()}


def _lerobot():
    folder = robots.write_v2(Path(SCRATCH.name, "robot"), [robots.episode(0, 2)])
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


_VOC = {**detection.photos("JPEGImages/{}.jpg", "a"), "Annotations/a.xml": detection.xml(_OBJECTS)}
_YOLO = {
    **detection.photos("images/train/{}.jpg", "a"),
    "labels/train/a.txt": detection.txt(_OBJECTS),
    "data.yaml": b"train: images/train\nnames:\n  0: &a cat\n  1: dog\nother: [*a, {b: 1}]\n",
}
_SHARD = tar_bytes({"a.cls": b"1", "a.json": b'{"b": [1.5]}', "a.txt": b"c"})[:3584]
_ROBOT = _lerobot()

#: By target: the files of a dataset, and the name of the one that is replaced.
DATASETS = {
    "coco": (_coco(), "instances.json"),
    "voc": (_VOC, "Annotations/a.xml"),
    "yolo_labels": (_YOLO, "labels/train/a.txt"),
    "yolo_yaml": (_YOLO, "data.yaml"),
    "webdataset": ({"shard-0.tar": _SHARD}, "shard-0.tar"),
    "lerobot_info": (_ROBOT, "meta/info.json"),
    "lerobot_episodes": (_ROBOT, "meta/episodes.jsonl"),
}


def reader_of(target):
    """Give a function that makes every example of the target's dataset."""
    files, replaced = DATASETS[target]
    folder = Path(SCRATCH.name, target)
    for name, content in files.items():
        put(folder / name, content)

    def parse(data):
        (folder / replaced).unlink()
        (folder / replaced).write_bytes(data)
        dataset = definition_for(folder)()
        for unit in (unit for split in dataset.splits for unit in dataset.units(split, {})):
            for _, item in unit.items():
                with suppress(SetAside):
                    isinstance(item, Exception) or not unit.example or unit.example(item)

    return parse
