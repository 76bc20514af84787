"""The layout of a folder or archive of images, audio or video, with a folder for each class."""

import os
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from itertools import compress
from operator import not_
from typing import Any

from shardwright.definition import Example
from shardwright.errors import SourceError, UsageError, brief
from shardwright.features import ClassLabel, Text
from shardwright.layouts import classes, image_features, media, splitting
from shardwright.layouts.base import Contents, UnexplainedError, some
from shardwright.layouts.class_folders import other_files
from shardwright.layouts.class_folders.levels import Folder, read_levels, refuse_deeper_folders
from shardwright.layouts.earlier_splits import with_kept_splits
from shardwright.layouts.file_units import FileUnits
from shardwright.layouts.listing import Listing, describe
from shardwright.layouts.options import Options, nfc

INPUT = "a folder"
NAMES: tuple[str, ...] = (
    *("split/label", "label", "split", "flat"),
    *("label/split", "label/label", "split/label/label"),
)
OPTIONS: tuple[str, ...] = ("splits", "classes", "layout")


def claims(listing: Listing, options: Options) -> bool:
    """Claim a folder or archive with media. `read` refuses one that it cannot fully explain."""
    return listing.form != "files" and any(media.kind_of(file.name) for file in listing.files)


def read(listing: Listing, options: Options) -> Contents:
    """Make an example of each file of the commonest kind of media, and skip the others."""
    kinds = media.kinds_in(listing)
    kind = Counter(filter(None, kinds)).most_common(1)[0][0]
    is_wanted = [each == kind for each in kinds]
    wanted = [file.name for file in compress(listing.files, is_wanted)]
    sizes = Counter(name.rpartition("/")[0] for name in wanted)
    try:
        if not options.layout:
            others = [file.name for file in compress(listing.files, map(not_, is_wanted))]
            other_files.refuse_other_files(kind, wanted, others, has_labels=len(sizes) > 1)
            other_files.refuse_masks(wanted, sizes)
        levels, folders = read_levels(listing, sizes, options.layout)
        if not options.layout:
            refuse_deeper_folders(levels, {folders[path]: n for path, n in sizes.items()})
        return _read(listing, options, kind, is_wanted, levels, folders)
    except UnexplainedError as error:
        raise _refusal(listing, sizes, *error.args) from None


def _refusal(listing: Listing, paths: Collection[str], cause: str, advice: str) -> SourceError:
    levels = "label"
    with suppress(SourceError):
        levels = read_levels(listing, paths, None)[0]
    return SourceError(
        f"{listing.where} is not read as folders of classes, since {cause}.\n{describe(listing)}\n"
        f"{advice} To read the media files by their folders all the same, and skip the rest, "
        f"add --option layout={levels}."
    )


def _read(
    listing: Listing,
    options: Options,
    kind: str,
    is_wanted: list[bool],
    levels: str,
    folders: Mapping[str, Folder],
) -> Contents:
    names, labels, notes = _number_classes(folders.values(), options, listing.where)
    rows, splits, skipped = [], [], []
    for file, wanted in zip(listing.files, is_wanted, strict=True):
        path, _, base = file.name.rpartition("/")
        if not wanted:
            skipped.append((file, f"its name is not that of {kind} files"))
        elif not (folder := folders[path]).path and levels != "flat":
            skipped.append((file, f"it lies in no {levels.split('/')[0]} folder"))
        elif folder.split is None and "split" in levels:
            skipped.append((file, "it lies in no split folder"))
        else:
            base = nfc(base)
            rows.append((file, folder.key + base, folder.path + base, labels[folder.label]))
            splits.append(folder.split or "train")
    if not rows:
        raise SourceError(f"{listing.where} has no folders for the layout {levels}.")
    if not options.layout:
        other_files.refuse_many_skipped([file.name for file, _ in skipped], len(rows))
    if fractions := _fractions(listing, options, levels):
        splits = splitting.split_names((row[1] for row in rows), fractions)
        splitting.refuse_empty(Counter(splits), fractions)
    files = FileUnits(listing)
    files.add(rows, splits)
    files.skip(other_files.with_doubts(skipped, (row[0].name for row in rows)))
    if skipped:
        first = some([os.path.basename(file.name) for file, _ in skipped[:4]], 3)
        notes.append(f"other files are skipped ({len(skipped):,}): {first}")
    if unlabelled := [row[3] for row in rows].count("-1"):
        notes.append(f"files in no class folder get the label -1 ({unlabelled:,})")
    if listing.outside:
        notes.append(f"links lead out of the folder to some files ({len(listing.outside):,})")

    features: dict[str, Any] = {kind: media.feature_for(kind), "file_name": Text()}
    summary = [(kind, kind, ""), ("file_name", "text", "")]
    if kind == "image":
        features[kind] = image_features.for_listing(listing, [row[0] for row in rows])
        summary[0] = (kind, kind, image_features.describe(features[kind]))
    if names:
        features["label"] = ClassLabel(names=names)
        summary.append(("label", "label", f"{len(names):,}: {some(names)}"))
    make = partial(_example, kind)

    def contents_of(files: FileUnits) -> Contents:
        sizes = ", ".join(f"{split} {files.counts[split]:,}" for split in files.splits())
        return Contents(
            features=features,
            splits=files.splits(),
            units={split: list(files.units(split, make, kind)) for split in files.counts},
            settings=names,
            revisions=files.revisions,
            supervised_keys=(kind, "label") if names else None,
            uses_spans=files.uses_spans,
            summary=[*summary, ("(layout)", "", levels), ("(splits)", "", sizes)],
            notes=notes,
            units_in_stored_order=partial(files.in_stored_order, make, kind)
            if listing.form == "tar"
            else None,
        )

    return with_kept_splits(files, fractions, contents_of)


def _fractions(listing: Listing, options: Options, levels: str) -> Mapping[str, float] | None:
    if isinstance(options.splits, str) or (options.splits and "split" in levels):
        raise UsageError(
            f"`splits` does not suit {listing.where}. It takes fractions, such as "
            "train:0.8,test:0.2, for a folder that has no split folders."
        )
    return options.splits


def _example(kind: str, content: Any, file_name: bytes, label: str) -> Example:
    example = {kind: content, "file_name": file_name}
    return example | {"label": int(label)} if label else example


def _number_classes(
    folders: Collection[Folder], options: Options, where: str
) -> tuple[list[str], dict[str | None, str], list[str]]:
    """Give the class names, the label of each class folder as text, and notes for the user."""
    found = classes.in_order(folder.label for folder in folders if folder.label)
    names, notes = list(options.classes or found), []
    fix = "list the classes, as in --option classes=cat,dog"
    for one, other in classes.look_alikes(() if options.classes else found):
        homes = [{f.split for f in folders if f.label == name} for name in (one, other)]
        if not homes[0] & homes[1]:
            raise SourceError(
                f"The class folders {brief(one)} and {brief(other)} in {where} may be one class. "
                f"Rename one, or {fix}."
            )
        notes.append(f"{one} and {other} are taken as two classes; to join them, {fix}")
    numbers = classes.numbers_of(found, names)
    if unknown := [brief(name) for name, number in numbers.items() if number is None]:
        raise SourceError(
            f"{where} has class folders that are not among the stated classes: {some(unknown)}. "
            "Add them to `classes`, or move them away."
        )
    labels: dict[str | None, str] = {name: str(number) for name, number in numbers.items()}
    return names, labels | {None: "-1" if names else ""}, notes
