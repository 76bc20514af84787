"""Tell which kind of annotation files an input holds, from their names and first bytes."""

import re
from collections.abc import Sequence

from shardwright.errors import SourceError
from shardwright.formats.text import codec_name
from shardwright.layouts.detection import paths
from shardwright.layouts.detection.files import Input, input_of
from shardwright.layouts.listing import File, Listing
from shardwright.layouts.options import Options

_HEAD_BYTES = 1 << 16
#: How many files of a kind are looked into.
_SAMPLE = 24
_LAYOUT_OF_SUFFIX = {"json": "coco", "txt": "voc", "yaml": "yolo", "yml": "yolo", "data": "yolo"}
_COCO_LIST = re.compile(
    r'"(images|annotations|categories)"\s*:\s*\[\s*\{.{0,2000}?'
    r'"(file_name|coco_url|image_id|category_id|segmentation|bbox|supercategory|id)"\s*:',
    re.DOTALL,
)
_VOC_ROOT = re.compile(r"<annotation[\s>]|<!DOCTYPE\s+annotation\b")
_YOLO_LINE = re.compile(r"\s*\d+(\.0*)?([ \t,]+[-+]?[\d.][\d.eE+-]*){4,}\s*")


def claims(name: str, listing: Listing, options: Options) -> bool:
    """Say whether the layout `name` reads a listing. Raises if another one could, too."""
    if listing.form == "files" or not listing.files:
        return False
    if options.layout is not None:
        return options.layout == name
    files = input_of(listing)
    if options.annotations:
        suffix = files.chosen(options.annotations)[0].name.rpartition(".")[2].lower()
        return _LAYOUT_OF_SUFFIX.get(suffix) == name
    if not _HOLDS[name](files):
        return False
    if others := [other for other, holds in _HOLDS.items() if other != name and holds(files)]:
        raise SourceError(
            f"{listing.where} holds annotations in the layouts {' and '.join([name, *others])}. "
            f"Choose one, as in --option layout={name}."
        )
    return True


def start_of(files: Input, file: File) -> str:
    """Read the start of a text file, well enough to tell its kind."""
    head = files.head(file, _HEAD_BYTES)
    return head.decode(codec_name(head), "ignore").lstrip("\ufeff")


def is_coco(files: Input, file: File) -> bool:
    """Tell whether a JSON file starts as COCO's do."""
    start = start_of(files, file)
    return start.lstrip().startswith("{") and bool(_COCO_LIST.search(start))


def is_yolo(files: Input, file: File) -> bool:
    """Tell whether a text file has a line of YOLO's near its start."""
    return any(map(_YOLO_LINE.fullmatch, start_of(files, file).splitlines()[:5]))


def voc_masks(files: Input, folder: str) -> list[File]:
    """List the masks in VOC's folder `SegmentationClass` or `SegmentationObject`."""
    return [file for file in files.pictures if f"/{folder}/" in f"/{file.name}"]


def sample(files: Sequence[File], count: int = _SAMPLE) -> Sequence[File]:
    """Choose a few files from all over a list."""
    return files[:: len(files) // count + 1]


def _holds_coco(files: Input) -> bool:
    documents = files.ending_in("json")
    if not documents or not files.pictures:
        return False
    if len(documents) > _SAMPLE or len(documents) >= len(files.pictures):
        # One that is named after a picture describes only that one.
        stems = {paths.stem_of(file.name) for file in files.pictures}
        documents = [file for file in documents if paths.stem_of(file.name) not in stems]
    return any(is_coco(files, file) for file in sample(documents))


def _holds_voc(files: Input) -> bool:
    documents = sample(files.ending_in("xml")) if files.pictures else ()
    if any(_VOC_ROOT.search(start_of(files, file)) for file in documents):
        return True
    has_sets = any("ImageSets/" in file.name for file in files.ending_in("txt"))
    return has_sets and bool(voc_masks(files, "SegmentationClass"))


def _holds_yolo(files: Input) -> bool:
    texts = [file for file in files.ending_in("txt") if file.size]
    if not texts:
        return False
    stems = {paths.stem_of(file.name) for file in files.pictures}
    labels = [file for file in texts if paths.stem_of(file.name) in stems]
    return any(is_yolo(files, file) for file in sample(labels))


_HOLDS = {"coco": _holds_coco, "voc": _holds_voc, "yolo": _holds_yolo}
