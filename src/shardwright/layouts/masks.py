"""The layout of pictures and masks that are paired by name. A mask's class numbers are kept."""

import re
from collections.abc import Sequence

from shardwright.errors import SourceError
from shardwright.layouts import detection
from shardwright.layouts.base import Contents
from shardwright.layouts.detection import mask_files, paths
from shardwright.layouts.detection.collector import Collector, Picture
from shardwright.layouts.detection.contents import read_with
from shardwright.layouts.detection.files import Input, forget_input, input_of
from shardwright.layouts.detection.mask_files import CLASS_MASK
from shardwright.layouts.listing import File, Listing
from shardwright.layouts.options import Options
from shardwright.layouts.voc import image_sets

INPUT = "pictures with masks"
NAMES: tuple[str, ...] = ("masks",)
OPTIONS: tuple[str, ...] = detection.OPTIONS

#: Cityscapes has these beside the class numbers, which are in `labelIds`.
_OTHER_RENDERING = re.compile(r"_gt(Fine|Coarse)_(color|instanceIds|labelTrainIds)\.")


def claims(listing: Listing, options: Options) -> bool:
    """Claim a folder or archive in which most files that are named as masks have a picture."""
    if listing.form == "files" or not listing.files:
        return False
    if options.layout is not None:
        return options.layout in NAMES
    if not (is_claimed := _holds_masks(input_of(listing))):
        forget_input()  # This is the last layout to ask for it.
    return is_claimed


def read(listing: Listing, options: Options) -> Contents:
    """Make an example of each picture and its mask."""
    return read_with(_collect, "masks", input_of(listing), options)


def _holds_masks(files: Input) -> bool:
    if not paths.may_hold_masks(file.name for file in files.listing.files):
        return False
    pictures, masks = _sort(files)
    if not masks:
        return False
    # Photos in the class folders `mask` and `face` may share their names too.
    are_photos = masks[0].name.lower().endswith((".jpg", ".jpeg"))
    pairs = _pair(pictures, masks, loosely=not are_photos)
    found = len(pairs.annotations) + len(pairs.problems)
    return found > len(pairs.orphans) or (found > 0 and found >= len(pictures) / 2)


def _sort(files: Input) -> tuple[list[File], list[File]]:
    pictures, masks = [], []
    for file in files.pictures:
        if not paths.is_mask(files.inner(file)):
            pictures.append(file)
        elif not _OTHER_RENDERING.search(file.name):
            masks.append(file)
    return pictures, masks


def _pair(pictures: Sequence[File], masks: Sequence[File], *, loosely: bool = True) -> paths.Pairs:
    return paths.pair(pictures, masks, paths.stem_without_role, loosely=loosely)


def _collect(collector: Collector) -> None:
    files, options = collector.files, collector.options
    pictures, masks = _sort(files)
    pairs = _pair(pictures, masks)
    if not (pairs.annotations or pairs.problems):
        raise SourceError(
            f"No picture in {files.where} has a mask of its name. Name the folders images and "
            "masks, or the files as in 7.jpg and 7_mask.png."
        )
    kind, table_files = mask_files.read_table(files, options.encoding)
    collector.use([*table_files, *pairs.contested])
    kind = kind._replace(names=list(options.classes or kind.names))
    collector.masks[CLASS_MASK] = mask_files.survey(files, masks, kind)
    listed = image_sets.read(collector, pictures, pairs)
    splits = {file.name: paths.folder_of(files.inner(file)).split for file in pictures}
    with_masks = {splits[name] for name in pairs.annotations}
    folders = {name.rpartition("/")[0] for name in pairs.annotations}
    for file in pictures:
        name, mask = paths.short_name(files.inner(file)), pairs.annotations.get(file.name)
        if listed is not None and file.name not in listed:
            collector.skip([file, mask or file], "no split lists it")
            continue
        split = splits[file.name] or (mask and paths.folder_of(files.inner(mask)).split)
        if file.name in pairs.problems:
            collector.set_aside(split, name, pairs.problems[file.name], file)
        elif mask or (split == "test" and split not in with_masks):
            for each in dict.fromkeys(listed[file.name]) if listed else [split]:
                collector.add(Picture(file, each, name, masks={CLASS_MASK: mask} if mask else {}))
        elif split or file.name.rpartition("/")[0] in folders:
            collector.set_aside(split, name, "it has no mask", file)
        else:
            collector.skip([file], "no picture in its folder has a mask")
    for file in pairs.orphans:
        name = files.inner(file)
        collector.set_aside(paths.folder_of(name).split, name, "the mask has no picture", file)
