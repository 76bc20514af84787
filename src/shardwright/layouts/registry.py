"""The layouts that Shardwright knows, and the choice among them."""

import importlib
from pathlib import PurePosixPath
from typing import Any

from shardwright.errors import SourceError
from shardwright.layouts.base import Contents, Layout
from shardwright.layouts.listing import WORKBOOKS, Listing, describe
from shardwright.layouts.options import Options

#: Modules of this package. The first that claims an input reads it, so particular ones come first.
LAYOUTS = (
    "lerobot",
    "coco",
    "table",
    "voc",
    "yolo",
    "masks",
    "webdataset",
    "class_folders",
)


def load(module: str) -> Any:
    """Import a layout. That waits until there is an input to read, as most commands have none."""
    return importlib.import_module(f"{__package__}.{module}")


def all_layouts() -> list[Layout]:
    """Give every layout, in the order in which they are asked."""
    return [load(module) for module in LAYOUTS]


def names() -> tuple[str, ...]:
    """List the values of the `layout` option."""
    return tuple(name for layout in all_layouts() for name in layout.NAMES)


def find_layout(listing: Listing, options: Options) -> Layout:
    """Choose the layout that reads a listing, or say why none does."""
    stated = [layout for layout in all_layouts() if options.layout in layout.NAMES]
    for layout in stated or all_layouts():
        if layout.claims(listing, options):
            return layout
    if stated:
        raise SourceError(
            f"{listing.where} does not have the layout {options.layout}, which is for "
            f"{stated[0].INPUT}.\n{describe(listing)}\nLeave `layout` out, or state another: "
            f"{', '.join(names())}."
        )
    if listing.form == "files":
        suffix = PurePosixPath(listing.location).suffix.lower()
        fix = "Save the sheet as CSV. " * (suffix in WORKBOOKS)
        fix += "Unpack it. " * (suffix in (".gz", ".bz2", ".xz", ".zst", ".zip"))
        raise SourceError(
            f"{listing.where} cannot be read as a dataset. {fix}Give a folder, a tar or zip "
            "archive, a manifest (.csv, .tsv, .jsonl, .parquet) or a definition (.yaml, .py)."
        )
    raise SourceError(
        f"{listing.where} holds no image, audio or video files, and fits no other layout.\n"
        f"{describe(listing)}\nGive the folder that holds the class folders, or the path of a "
        "manifest or definition file. For any other format, see `shardwright new`."
    )


def name_of(layout: Layout, contents: Contents) -> str:
    """Name the layout that read some contents, as the `layout` option would."""
    shown = (detail for name, _, detail in contents.summary if name == "(layout)")
    return next(shown, layout.NAMES[0] if layout.NAMES else "table")
