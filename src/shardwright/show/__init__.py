"""`show_examples`: a page of examples, for a notebook or a file. The work loads on first use."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from shardwright import installed, settings
from shardwright.errors import UsageError
from shardwright.read.config import whole_number

if TYPE_CHECKING:
    from shardwright.quality.report.page import ExamplePage

MAX_EXAMPLES = 1000


def show_examples(
    ds: Any,
    ds_info: Any = None,
    is_batched: bool = False,
    *,
    rows: int = 2,
    cols: int = 6,
    image_key: str | None = None,
    split: str | None = None,
    classes: str | Sequence[str] = (),
    keys: str | Sequence[str] = (),
    finding: str | None = None,
    where: str | None = None,
    data_dir: settings.Pathish | None = None,
    try_gcs: bool = False,
) -> "ExamplePage":
    """Show `rows` * `cols` examples of each split, with their boxes and masks drawn.

    `ds` is a dataset's name or folder, or what `load` or `data_source` gives. `split`, `classes`,
    `keys`, `finding` and `where` choose among its examples. Nothing is built. Any other iterable of
    examples is shown as it is, with the features of `ds_info`.
    """
    limit = whole_number("rows", rows, 1) * whole_number("cols", cols, 1)
    if limit > MAX_EXAMPLES:
        raise UsageError(f"A page holds at most {MAX_EXAMPLES:,} examples, not {limit:,}.")
    installed.require_full("show_examples")
    from shardwright.show import pages

    choice = pages.Choice(limit, image_key, split, classes, keys, finding, where)
    if isinstance(ds, str | os.PathLike):
        return pages.of_name(os.fspath(ds), choice, settings.data_dir(data_dir), try_gcs=try_gcs)
    return pages.of_loaded(ds, ds_info, choice, is_batched=is_batched)
