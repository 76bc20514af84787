"""The layout of Pascal VOC: an XML file for each picture, and perhaps masks and lists of splits."""

from contextlib import suppress
from functools import partial

from shardwright.errors import SetAside, SourceError
from shardwright.layouts import detection
from shardwright.layouts.base import Contents
from shardwright.layouts.detection import mask_files, paths, recognise
from shardwright.layouts.detection.collector import Collector, Picture
from shardwright.layouts.detection.contents import read_with
from shardwright.layouts.detection.files import input_of
from shardwright.layouts.detection.mask_files import CLASS_MASK, INSTANCE_MASK, MaskKind
from shardwright.layouts.detection.one_file_each import add_pictures
from shardwright.layouts.listing import File, Listing
from shardwright.layouts.options import Options
from shardwright.layouts.voc import annotation, image_sets

INPUT = "a Pascal VOC dataset"
NAMES: tuple[str, ...] = ("voc",)
OPTIONS: tuple[str, ...] = (*detection.OPTIONS, "annotations")

_MASK_FOLDERS = {CLASS_MASK: "SegmentationClass", INSTANCE_MASK: "SegmentationObject"}


def claims(listing: Listing, options: Options) -> bool:
    """Claim a folder or archive that holds pictures with VOC's XML files or mask folders."""
    return recognise.claims("voc", listing, options)


def read(listing: Listing, options: Options) -> Contents:
    """Make an example of each picture that the image sets list, or of all if there are none."""
    return read_with(_collect, "voc", input_of(listing), options)


def _collect(collector: Collector) -> None:
    files = collector.files
    masks = {name: recognise.voc_masks(files, folder) for name, folder in _MASK_FOLDERS.items()}
    mask_names = {file.name for found in masks.values() for file in found}
    pictures = [file for file in files.pictures if file.name not in mask_names]
    pairs = _pair(collector, pictures)
    if not (pairs.annotations or pairs.problems or mask_names):
        raise SourceError(
            f"No picture in {files.where} has a VOC annotation of its name, as 7.jpg has 7.xml. "
            "Give the folder that holds both. If the input is not VOC, state its layout, as in "
            "--option layout=label."
        )
    paired_masks = _pair_masks(collector, pictures, masks, pairs)
    by_mask = pairs._replace(annotations=paired_masks.get(CLASS_MASK, {}))
    collector.present |= {"objects/is_truncated", "objects/is_difficult"}
    listed = image_sets.read(collector, pictures, pairs if pairs.annotations else by_mask)
    if listed is None and paired_masks and not pairs.annotations:
        listed = {name: ["train"] for found in paired_masks.values() for name in found}
    add_pictures(collector, "voc", pictures, pairs, listed, partial(_fill, collector, paired_masks))


def _pair(collector: Collector, pictures: list[File]) -> paths.Pairs:
    """Pair by the files' names, and then by the name that an annotation states."""
    files = collector.files
    pairs = paths.pair(pictures, files.ending_in("xml"))
    free = paths.PictureIndex([file for file in pictures if file.name not in pairs.annotations])
    orphans = []
    for file, data in zip(pairs.orphans, files.read_each(pairs.orphans), strict=True):
        with suppress(SetAside):  # Any other XML file is skipped.
            root = annotation.parse(data, file.name, collector.options.encoding)
            found = free.closest(paths.clean(root.findtext("filename") or ""))
            if len(found) == 1 and found[0].name not in pairs.annotations:
                pairs.annotations[found[0].name] = file
            else:
                orphans.append(file)
    return pairs._replace(orphans=orphans)


def _pair_masks(
    collector: Collector, pictures: list[File], masks: dict[str, list[File]], pairs: paths.Pairs
) -> dict[str, dict[str, File]]:
    """Give the masks by feature and picture. Those that fit no picture join the orphans."""
    table, table_files = mask_files.read_table(collector.files, collector.options.encoding)
    if not table.colours and not any(map(_is_background, table.names[:1])):
        table, table_files = MaskKind([], {}), []  # LabelImg's list of classes on offer.
    collector.use(table_files)
    if pairs.annotations:
        collector.classes = [name for name in table.names if not _is_background(name)]
    paired = {}
    for name, found in masks.items():
        if found:
            kind = table if name == CLASS_MASK else MaskKind([], {})
            kind = kind._replace(colours=kind.colours or mask_files.voc_colours())
            collector.masks[name] = mask_files.survey(collector.files, found, kind)
            collector.skip(found, "no split lists its picture")
            own = paths.pair(pictures, found)
            paired[name] = own.annotations
            pairs.problems.update(own.problems)
            pairs.orphans.extend(own.orphans)
            pairs.contested.extend(own.contested)
    return paired


def _is_background(name: str) -> bool:
    return name.strip("_").lower() == "background"


def _fill(
    collector: Collector,
    masks: dict[str, dict[str, File]],
    picture: Picture,
    file: File | None,
    data: bytes,
) -> None:
    name = picture.file.name
    picture.key = picture.name.rpartition(".")[0]
    picture.masks = {feature: found[name] for feature, found in masks.items() if name in found}
    collector.use(picture.masks.values())
    if file:
        root = annotation.parse(data, file.name, collector.options.encoding)
        picture.size = annotation.size_of(root)
        picture.objects = [annotation.object_of(element) for element in root.findall("object")]
        if root.find("object/part") is not None:
            picture.notes.append(("flagged", "objects", "the parts of an object are not stored"))
