"""The layouts that Shardwright knows, and the choice among them."""

from pathlib import PurePosixPath

from shardwright.errors import SourceError
from shardwright.layouts import class_folders, coco, masks, table, voc, webdataset, yolo
from shardwright.layouts.base import Contents, Layout
from shardwright.layouts.listing import WORKBOOKS, Listing, describe
from shardwright.layouts.options import Options

#: The first that claims an input reads it, so the more particular ones come first.
LAYOUTS: tuple[Layout, ...] = (
    coco,
    table,
    voc,
    yolo,
    masks,
    webdataset,
    class_folders,
)
#: The values of the `layout` option.
NAMES = tuple(name for layout in LAYOUTS for name in layout.NAMES)


def find_layout(listing: Listing, options: Options) -> Layout:
    """Choose the layout that reads a listing, or say why none does."""
    stated = [layout for layout in LAYOUTS if options.layout in layout.NAMES]
    for layout in stated or LAYOUTS:
        if layout.claims(listing, options):
            return layout
    if stated:
        raise SourceError(
            f"{listing.where} does not have the layout {options.layout}, which is for "
            f"{stated[0].INPUT}.\n{describe(listing)}\nLeave `layout` out, or state another: "
            f"{', '.join(NAMES)}."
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
