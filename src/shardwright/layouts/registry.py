"""The layouts that Shardwright knows, and the choice among them."""

from pathlib import PurePosixPath

from shardwright.errors import SourceError, brief
from shardwright.layouts import class_folders, table
from shardwright.layouts.base import Layout, some
from shardwright.layouts.listing import WORKBOOKS, Listing
from shardwright.layouts.options import Options

#: The first that claims an input reads it, so the more particular ones come first.
LAYOUTS: tuple[Layout, ...] = (
    table,
    class_folders,
)
#: The values of the `layout` option.
NAMES = tuple(name for layout in LAYOUTS for name in layout.NAMES)


def find_layout(listing: Listing, options: Options) -> Layout:
    """Choose the layout that reads a listing, or say why none does."""
    for layout in sorted(LAYOUTS, key=lambda each: options.layout not in each.NAMES):
        if layout.claims(listing, options):
            return layout
    if listing.form == "files":
        suffix = PurePosixPath(listing.location).suffix.lower()
        fix = "Save the sheet as CSV. " * (suffix in WORKBOOKS)
        fix += "Unpack it. " * (suffix in (".gz", ".bz2", ".xz", ".zst", ".zip"))
        raise SourceError(
            f"{listing.where} cannot be read as a dataset. {fix}Give a folder, a tar or zip "
            "archive, a manifest (.csv, .tsv, .jsonl, .parquet) or a definition (.yaml, .py)."
        )
    names = [brief(file.name) for file in listing.files[:4]]
    raise SourceError(
        f"{listing.where} holds no image, audio or video files, but "
        f"{f'only {some(names, 3)}' if names else 'nothing'}. Give the folder that holds the "
        "class folders, or the path of a manifest or definition file."
    )
