"""One small dataset of boxes, written as COCO, VOC and YOLO, and what a build makes of it."""

import io
import json

import numpy as np
from PIL import Image

from shardwright.errors import SetAside, Skip
from support.own_data import resolve
from support.packing import pack

WIDTH, HEIGHT = 40, 20
CLASSES = ["cat", "dog"]
#: By picture: each object's class, left, top, right and bottom.
SCENES = {"a": [("cat", 4, 2, 20, 10), ("dog", 10, 5, 40, 20)], "b": [("dog", 0, 0, 8, 4)], "c": []}
BOXES = {
    "a.jpg": [("cat", [0.1, 0.1, 0.5, 0.5]), ("dog", [0.25, 0.25, 1, 1])],
    "b.jpg": [("dog", [0, 0, 0.2, 0.2])],
    "c.jpg": [],
}


def encoded(pixels, kind="PNG", orientation=1):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    image.save(buffer, kind, **({"exif": exif} if orientation != 1 else {}))
    return buffer.getvalue()


def photo(seed="", size=(HEIGHT, WIDTH), kind="JPEG"):
    random = np.random.default_rng(list(str(seed).encode()))
    return encoded(random.integers(256, size=(*size, 3), dtype=np.uint8), kind)


def photos(pattern, names=SCENES):
    return {pattern.format(name): photo(pattern.format(name)) for name in names}


def coco(scenes=SCENES, pattern="{}.jpg", size=(HEIGHT, WIDTH)):
    images, annotations = [], []
    for number, (name, objects) in enumerate(scenes.items()):
        file_name = pattern.format(name)
        images.append({"id": number, "file_name": file_name, "height": size[0], "width": size[1]})
        for label, left, top, right, bottom in objects:
            entry = {"id": len(annotations), "image_id": number}
            box = [left, top, right - left, bottom - top]
            annotations.append(entry | {"category_id": 3 + 4 * CLASSES.index(label), "bbox": box})
    categories = [{"id": 3 + 4 * number, "name": name} for number, name in enumerate(CLASSES)]
    return {"images": images, "annotations": annotations, "categories": categories}


def coco_json(*arguments, **named):
    return json.dumps(coco(*arguments, **named)).encode()


def xml(objects, size=(HEIGHT, WIDTH), more=""):
    parts = [f"<annotation>{more}<size><width>{size[1]}</width><height>{size[0]}</height></size>"]
    for label, *edges in objects:
        named = zip(("xmin", "ymin", "xmax", "ymax"), edges, strict=True)
        box = "".join(f"<{name}>{edge}</{name}>" for name, edge in named)
        parts.append(f"<object><name>{label}</name><bndbox>{box}</bndbox></object>")
    return "\n".join([*parts, "</annotation>"]).encode()


def txt(objects, size=(HEIGHT, WIDTH)):
    height, width = size
    return "".join(
        f"{CLASSES.index(label)} {(left + right) / 2 / width:.6f} {(top + bottom) / 2 / height:.6f}"
        f" {(right - left) / width:.6f} {(bottom - top) / height:.6f}\n"
        for label, left, top, right, bottom in objects
    ).encode()


def each(pattern, write, scenes=SCENES):
    return {pattern.format(name): write(objects) for name, objects in scenes.items()}


class Found:
    """The examples of an input without a build, and what is set aside or skipped."""

    def __init__(self, path, **options):
        self.dataset = resolve(path, **options)
        self.features = self.dataset.features()
        self.splits, self.set_aside, self.skipped, self.notes = {}, {}, {}, []
        for split in self.dataset.splits:
            self.splits[split] = {}
            for unit in self.dataset.units(split, {}):
                for key, item in unit.items():
                    self._add(split, key, item, unit.example)

    def _add(self, split, key, item, make):
        try:
            if isinstance(item, Exception):
                raise item
            assert key not in self.splits[split]
            self.splits[split][key] = example = make(item)
            self.notes += [reason for _, _, reason in getattr(example, "notes", ())]
        except SetAside as reason:
            self.set_aside[key] = str(reason)
        except Skip as reason:
            self.skipped[key] = str(reason)

    def keys(self):
        return {split: sorted(examples) for split, examples in self.splits.items()}

    def boxes(self, split="train"):
        names = self.features["objects"]["label"].names
        return {
            example["image/filename"].decode(): [
                (names[label], np.float64(box).round(5).tolist())
                for label, box in zip(*map(example["objects"].get, ("label", "bbox")), strict=True)
            ]
            for example in self.splits[split].values()
        }


def found(tmp_path, files, kind="folder", **options):
    return Found(pack(tmp_path / "input", files, kind), **options)
