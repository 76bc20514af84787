"""The features of annotated pictures, and the making of one example in a worker."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shardwright.definition import Example
from shardwright.features import ClassLabel, Sequence, Tensor, Text
from shardwright.features.encoder import Noted
from shardwright.features.images import header
from shardwright.layouts import links
from shardwright.layouts.detection import geometry, mask_files
from shardwright.layouts.detection.boxes import Note, Object, check_boxes
from shardwright.layouts.detection.columns import CheckedBoxes, Integers, Table
from shardwright.layouts.detection.mask_files import MaskKind

POSES = ("frontal", "rear", "left", "right", "unspecified")
#: What an object may have besides its label and box: the type, and the value where it has none.
_COLUMNS: dict[str, tuple[Any, Any]] = {
    "id": (np.int64, -1),
    "category_id": (np.int64, -1),
    "track_id": (np.int64, -1),
    "area": (np.int64, -1),
    "score": (np.float32, -1.0),
    "is_crowd": (np.bool_, False),
    "is_truncated": (np.bool_, False),
    "is_difficult": (np.bool_, False),
    "is_occluded": (np.bool_, False),
    "segmentation": (str, b"[]"),
    "attributes": (str, b"{}"),
}


@dataclass(frozen=True)
class Schema:
    """What every example of a dataset has."""

    layout: str
    #: The paths of the features that the input has values for, and of the ids that are text.
    present: list[str]
    text_ids: list[str]
    classes: list[str]
    #: The number of each class, by each of its spellings.
    numbers: dict[str, int]
    keypoints: int
    masks: dict[str, MaskKind]
    drawn_on: str | None

    @property
    def _name_feature(self) -> str:
        # Everything under `image/` would count as the input that `supervised_keys` names.
        return "file_name" if self.layout == "masks" else "image/filename"

    @cached_property
    def _columns(self) -> list[tuple[str, str, Any]]:
        every = ((name, f"objects/{name}", absent) for name, (_, absent) in _COLUMNS.items())
        return [column for column in every if column[1] in self.present]

    def features(self, image: Any) -> dict[str, Any]:
        """Give the features, with `image` for the picture."""
        features = {"image": image, self._name_feature: Text()}
        features |= {name: kind.feature() for name, kind in self.masks.items()}
        if "has_mask" in self.present:
            features["has_mask"] = np.bool_
        if "image/id" in self.present:
            features["image/id"] = self._type("image/id", np.int64)
        if "captions" in self.present:
            features["captions"] = Table(
                {"id": self._type("captions/id", np.int64), "text": Text()}
            )
        if not self.classes:
            return features
        label = ClassLabel(names=self.classes)
        columns = {"label": label, "bbox": CheckedBoxes()}
        columns |= {name: self._type(path, _COLUMNS[name][0]) for name, path, _ in self._columns}
        if self.keypoints:
            columns["keypoints"] = points = Tensor(shape=(self.keypoints, 3), dtype=np.float32)
            points.is_payload = False  # Equal pictures are duplicates, whatever their points.
        if self.layout == "voc":
            columns["pose"] = ClassLabel(names=POSES)
            features |= {"labels": Sequence(label), "labels_no_difficult": Sequence(label)}
        return features | {"objects": Table(columns)}

    def _type(self, path: str, dtype: Any) -> Any:
        if dtype is str or path in self.text_ids:
            return Text()
        return dtype if dtype is np.float32 else Integers(dtype)

    def example(self, item: tuple[Any, Mapping[str, Any], dict[str, Any]]) -> Example:
        """Make an example from a picture's content, that of its masks, and its annotation."""
        content, masks, annotation = item
        notes, objects = list(annotation["notes"]), annotation["objects"]
        example = {"image": content}
        if objects or self.masks:
            picture = header.geometry(content)
            objects = objects and self._placed(objects, annotation["size"], picture, notes)
            for name, kind in self.masks.items():
                example[name] = mask_files.fitted(
                    masks.get(name), kind, picture, self.drawn_on, notes
                )
        if "has_mask" in self.present:
            example["has_mask"] = mask_files.CLASS_MASK in masks
        if "image/id" in self.present:
            example["image/id"] = self._values("image/id", [annotation["id"]])[0]
        if "captions" in self.present:
            ids, texts = ([pair[at] for pair in annotation["captions"]] for at in (0, 1))
            example["captions"] = {"id": self._values("captions/id", ids), "text": texts}
        if self.classes:
            example |= self._object_features(objects)
        example[self._name_feature] = annotation["name"].encode(errors="surrogateescape")
        example = Noted(example, notes) if notes else example
        return links.noted_as_outside(example) if annotation["is_outside"] else example

    def _placed(
        self, objects: list[Object], size: Any, picture: header.Geometry, notes: list[Note]
    ) -> list[Object]:
        """Give the objects as they lie on the stored picture."""
        if size == picture[:2] and picture.orientation == 1:
            return objects
        objects = [dict(each) for each in objects]
        is_yolo = self.layout == "yolo"
        # Ultralytics turns a photo before it lays boxes on it; the readers of the others do not.
        default = "upright" if is_yolo else "stored"
        turn = geometry.turn_needed(
            picture, None if is_yolo else size, self.drawn_on, default, notes
        )
        if size is None:
            size = picture.upright_size if turn == 1 else picture[:2]
            objects = check_boxes(objects, size[0], size[1], notes)
        elif not is_yolo and size not in (picture[:2], picture.upright_size):
            reason = f"it was annotated at {size[1]:g} x {size[0]:g}, so its objects were scaled"
            notes.append(("repaired", "objects/bbox", reason))
        has_pixels = self.keypoints or {"objects/segmentation", "objects/area"} & {*self.present}
        if turn != 1 or (has_pixels and size != picture.upright_size):
            geometry.move(objects, size, turn, picture.upright_size)
        return objects

    def _object_features(self, objects: list[Object]) -> dict[str, Any]:
        labels = [self.numbers[each["label"]] for each in objects]
        boxes = np.array([each["bbox"] for each in objects], np.float32)
        columns: dict[str, Any] = {"label": labels, "bbox": boxes}
        for name, path, absent in self._columns:
            columns[name] = self._values(path, [each.get(name, absent) for each in objects])
        if self.keypoints:
            points = np.zeros((len(objects), 3 * self.keypoints), np.float32)
            for row, each in zip(points, objects, strict=True):
                row[: len(each.get("keypoints", ()))] = each.get("keypoints", ())
            columns["keypoints"] = points.reshape(-1, self.keypoints, 3)
        if self.layout != "voc":
            return {"objects": columns}
        columns["pose"] = [each["pose"] for each in objects]
        easy = (n for n, each in zip(labels, objects, strict=True) if not each["is_difficult"])
        return {
            "objects": columns,
            "labels": sorted(set(labels), key=self.classes.__getitem__),
            "labels_no_difficult": sorted(set(easy), key=self.classes.__getitem__),
        }

    def _values(self, path: str, values: list[Any]) -> list[Any]:
        return list(map(str, values)) if path in self.text_ids else values
