"""Read a COCO file in one pass: its pictures and classes to memory, its annotations to a spool."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from zlib import crc32

from shardwright.errors import SourceError, brief
from shardwright.layouts import classes
from shardwright.layouts.coco import entries, json_stream
from shardwright.layouts.coco.entries import Id
from shardwright.layouts.detection import paths
from shardwright.layouts.detection.files import Input, is_outside
from shardwright.layouts.detection.spool import Groups
from shardwright.layouts.listing import File

#: The annotations of one part are in memory at a time. A prime spreads regular ids.
PARTS = 251


class Image(NamedTuple):
    """An entry of `images`."""

    path: str
    size: tuple[float, float] | None


@dataclass(eq=False)
class Document:
    """One COCO file, without its annotations."""

    file: File
    split: str | None
    images: dict[Id, Image] = field(default_factory=dict)
    #: Class names by id, in the file's order, and the names that are given as supercategories.
    categories: dict[Id, str] = field(default_factory=dict)
    parents: set[str] = field(default_factory=set)
    used_categories: set[Id] = field(default_factory=set)
    #: How many annotations are "objects", "keypoints", "captions" and "panoptic".
    kinds: Counter[str] = field(default_factory=Counter)
    unread_keys: set[str] = field(default_factory=set)
    #: Pictures that are read from the file of their split, and not from this one.
    left_to_splits: set[Id] = field(default_factory=set)

    @property
    def name(self) -> str:
        return paths.base_of(self.file.name) if is_outside(self.file.name) else self.file.name

    def class_names(self) -> list[str]:
        """List the classes, without Roboflow's first entry, which only heads the others."""
        heads = self.parents if len(self.categories) > 1 else ()
        return [
            name
            for key, name in self.categories.items()
            if key != 0 or name not in heads or key in self.used_categories
        ]


def part_of(image_id: Id) -> int:
    """Give the part of the spool that holds a picture's annotations."""
    return (image_id if isinstance(image_id, int) else crc32(image_id.encode())) % PARTS


def read(files: Input, file: File, number: int, groups: Groups, encoding: str | None) -> Document:
    """Read a file, and add each annotation to `groups` with the file's `number` and its picture."""
    name = files.inner(file)
    by_folder = paths.folder_of("/".join(name.split("/")[-2:]) if is_outside(name) else name).split
    document = Document(file, paths.split_in(paths.stem_of(name)) or by_folder)
    with files.open(file) as opened:
        for key, entry in json_stream.elements(opened, file.name, encoding):
            if key not in ("annotations", "images", "categories"):
                continue
            if type(entry) is not dict:
                raise _wrong(document, f"`{key}` holds {brief(entry)}, which is no object")
            if key == "annotations":
                image_id = entries.id_of(entry.get("image_id"))
                groups.add(part_of(image_id), (number, image_id, _annotation(document, entry)))
            elif key == "images":
                _add_image(document, entry)
            else:
                _add_category(document, entry)
    if not document.categories:
        names = {str(key): key for key in document.used_categories}
        document.categories = {names[name]: name for name in classes.in_order(names)}
    return document


def _annotation(document: Document, entry: dict[str, Any]) -> Any:
    """Give an object, or a caption's id and text."""
    if not entries.READ.issuperset(entry):
        document.unread_keys.update(entry.keys() - entries.READ)
        if "segments_info" in entry:
            document.kinds["panoptic"] += 1
            return None
    if "caption" in entry and "bbox" not in entry:
        document.kinds["captions"] += 1
        return entries.id_of(entry.get("id")), _text(entry["caption"])
    found = entries.object_of(entry)
    document.kinds["keypoints" if "keypoints" in entry else "objects"] += 1
    document.used_categories.add(found["category_id"])
    return found


def _add_image(document: Document, entry: dict[str, Any]) -> None:
    # LVIS gives only the address, which ends in the folder and the name.
    path = entry.get("file_name") or "/".join(_text(entry.get("coco_url")).split("/")[-2:])
    if not path or not isinstance(path, str) or entry.get("id") is None:
        raise _wrong(document, f"the image {brief(entry)} lacks an `id` or a `file_name`")
    image = Image(paths.clean(path), entries.size_of(entry))
    if document.images.setdefault(key := entries.id_of(entry["id"]), image) != image:
        raise _wrong(document, f"two images have the id {brief(key)}")


def _add_category(document: Document, entry: dict[str, Any]) -> None:
    key = entries.id_of(entry.get("id"))
    name = classes.tidy(_text(entry.get("name"))) or str(key)
    if document.categories.setdefault(key, name) != name:
        raise _wrong(document, f"two categories have the id {brief(key)}")
    if key != 0:
        document.parents.add(classes.tidy(_text(entry.get("supercategory"))))


def _text(value: Any) -> str:
    text = value.decode() if isinstance(value, bytes) else "" if value is None else str(value)
    return text.encode(errors="replace").decode()


def _wrong(document: Document, problem: str) -> SourceError:
    return SourceError(
        f"In {document.file.name}, {problem}. Mend the file. If the input is not COCO, state its "
        "layout, as in --option layout=label."
    )
