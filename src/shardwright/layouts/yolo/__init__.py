"""The layout of YOLO: a text file for each picture, with a line for each object."""

from functools import partial

from shardwright.errors import SetAside, SourceError
from shardwright.formats.text import decode
from shardwright.layouts import classes, detection
from shardwright.layouts.base import Contents
from shardwright.layouts.detection import paths, recognise
from shardwright.layouts.detection.collector import Collector, Picture
from shardwright.layouts.detection.contents import read_with
from shardwright.layouts.detection.files import input_of
from shardwright.layouts.detection.one_file_each import add_pictures
from shardwright.layouts.listing import File, Listing
from shardwright.layouts.options import Options
from shardwright.layouts.yolo import config, labels, splits
from shardwright.layouts.yolo.config import Config, dataset_folder

__all__ = ["INPUT", "NAMES", "OPTIONS", "claims", "dataset_folder", "read"]

INPUT = "a YOLO dataset"
NAMES: tuple[str, ...] = ("yolo",)
OPTIONS: tuple[str, ...] = (*detection.OPTIONS, "annotations")

_NAME_FILES = ("classes.txt", "labels.txt", "class_names.txt", "names.txt")
#: Class names by number, for each folder that has its own.
Names = dict[str, dict[int, str]]


def claims(listing: Listing, options: Options) -> bool:
    """Claim a folder or archive in which pictures have text files of YOLO's lines."""
    return recognise.claims("yolo", listing, options)


def read(listing: Listing, options: Options) -> Contents:
    """Make an example of each picture of the splits, or of all if none are described."""
    return read_with(_collect, "yolo", input_of(listing), options)


def _collect(collector: Collector) -> None:
    files = collector.files
    described = config.find(files, collector.options)
    collector.use([described.file] if described.file else [])
    pairs = paths.pair(files.pictures, files.ending_in("txt"))
    listed = splits.read(collector, described, pairs.orphans)
    if not (pairs.annotations or pairs.problems):
        raise SourceError(
            f"No picture in {files.where} has a label file of its name, as images/7.jpg has "
            "labels/7.txt. Give the folder that holds both."
        )
    names = _names(collector, described, pairs.orphans)
    orphans = [file for file in pairs.orphans if recognise.is_yolo(files, file)]
    numbers: set[str] = set()
    fill = partial(_fill, collector, described, names, numbers)
    add_pictures(collector, "yolo", files.pictures, pairs._replace(orphans=orphans), listed, fill)
    for each in names.values():
        collector.classes += [each.get(n, str(n)) for n in range(max(each, default=-1) + 1)]
    if not names:
        collector.classes = [str(n) for n in range(max(map(int, numbers), default=-1) + 1)]
        collector.notes.append("no file names the classes; --option classes=cat,dog does")


def _names(collector: Collector, described: Config, texts: list[File]) -> Names:
    """Read the class names from the description, else from files, else from the option."""
    files, options = collector.files, collector.options
    are_named = any(name != str(number) for number, name in described.names.items())
    if are_named:
        return {"": described.names}
    found = [file for file in texts if paths.base_of(file.name).lower() in _NAME_FILES]
    names: Names = {}
    for file in [*files.ending_in("names", "labels"), *found]:
        listed = dict(enumerate(map(classes.tidy, files.lines(file, options.encoding))))
        if listed and names.setdefault(file.name.rpartition("/")[0], listed) != listed:
            raise SourceError(
                f"{file.name} in {files.where} names other classes than a file beside it. "
                "Remove one of them."
            )
        collector.use([file])
    stated = dict(enumerate(options.classes or ())) or described.names
    return names or ({"": stated} if stated else {})


def _fill(
    collector: Collector,
    described: Config,
    names: Names,
    numbers: set[str],
    picture: Picture,
    file: File | None,
    data: bytes,
) -> None:
    picture.size = (1, 1)
    if file is None:
        return
    try:
        lines = decode(data, "its label file").splitlines()
    except SourceError as error:
        raise SetAside(str(error)) from None
    # LabelImg writes the names into each folder of labels, in the order of that session.
    parts = file.name.split("/")[:-1]
    nearest = max(names, key=lambda each: paths.shared_length(each.split("/"), parts), default="")
    for line in filter(None, (line.partition("#")[0].strip() for line in lines)):
        picture.objects.append(labels.object_of(line, names.get(nearest, {}), described.keypoints))
    if not names:
        numbers.update(each["label"] for each in picture.objects if "label" in each)
