"""What the levels of a folder mean: split/label/file, label/file, split/file, or nothing."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from shardwright.errors import SourceError, brief
from shardwright.layouts import classes
from shardwright.layouts.base import some
from shardwright.layouts.listing import Listing
from shardwright.layouts.options import nfc, split_name

_SPLIT_WORD = r"train(ing)?|test(ing)?|val|valid|validation|dev|eval|holdout|unlabell?ed"
_is_split = re.compile(rf"(?i)([a-z]+_)?({_SPLIT_WORD})([_-]?(set|data|images|\d+))?").fullmatch
_is_container = re.compile(r"(?i)(image|img|photo|audio|video|file)s?|data").fullmatch

Parts = tuple[str, ...]


class Folder(NamedTuple):
    """What holds for every file of one folder."""

    split: str | None
    label: str | None
    #: The start of its files' stored names, and of their keys.
    path: str
    key: str


def read_levels(
    listing: Listing, paths: Collection[str], stated: str | None
) -> tuple[str, dict[str, Folder]]:
    """Name the levels, as in "split/label", and say what each folder of media files stands for."""
    parts_of = {path: tuple(nfc(path).split("/")) if path else () for path in sorted(paths)}
    wrapper = _find_wrapper(set(parts_of.values()), stated, listing.form != "folder")
    parts_of = {path: parts[len(wrapper) :] for path, parts in parts_of.items()}
    levels = stated or _infer(parts_of.values())
    if levels.endswith("label") and not stated:
        _refuse_wrappers_as_classes(parts_of.values(), levels, wrapper)
    try:
        return levels, {path: _folder(parts, levels) for path, parts in parts_of.items()}
    except ValueError as error:
        raise SourceError(f"In {listing.where}, {error}. Rename the folder.") from None


def _folder(parts: Parts, levels: str) -> Folder:
    split = split_name(parts[0]) if levels.startswith("split") and parts else None
    rest = parts[1:] if split else parts
    label = classes.tidy(rest[0]) if levels.endswith("label") and rest else None
    return Folder(split, label or None, "/".join((*parts, "")), "/".join((*rest, "")))


def _find_wrapper(folders: Collection[Parts], stated: str | None, is_archive: bool) -> Parts:
    """Find the folders that only wrap everything else, as the top folder of an archive does."""
    wrapper: Parts = ()
    depth = {"split/label": 2, "flat": 0}.get(stated or "", 1)
    while len({folder[:1] for folder in folders}) == 1 and all(folders):
        top = next(iter(folders))[0]
        is_last = max(map(len, folders)) <= depth
        may_wrap = is_archive and not wrapper and not stated
        holds_splits = any(_is_split(folder[1]) for folder in folders if len(folder) > 1)
        is_only_split = not stated or (stated.startswith("split") and not holds_splits)
        if (_is_split(top) and is_only_split) or (is_last and not may_wrap):
            break
        wrapper += (top,)
        folders = {folder[1:] for folder in folders}
    return wrapper


def _refuse_wrappers_as_classes(folders: Collection[Parts], levels: str, wrapper: Parts) -> None:
    """Refuse a lone class such as train/train/cat, or images/cat beside a stray picture."""
    depth = int(levels.startswith("split"))
    by_split: dict[Parts, set[Parts]] = defaultdict(set)
    for folder in folders:
        if len(folder) > depth:
            by_split[folder[:depth]].add(folder[depth : depth + 2])
    for split, inner in sorted(by_split.items()):
        label, *others = {each[0] for each in inner}
        wraps = split == (label,) or _is_container(label) or sum(len(e) > 1 for e in inner) > 1
        if wraps and not others:
            raise SourceError(
                f"The folder {brief('/'.join((*wrapper, *split, label)))} would be the only "
                "class there, and looks like a wrapper. Move what it holds up one level. Or add "
                f"--option layout={levels} if it is a class, or "
                f"--option layout={'split' if depth else 'flat'} to have no labels."
            )


def _infer(folders: Collection[Parts]) -> str:
    tops = sorted({folder[0] for folder in folders if folder})
    splits = {top for top in tops if _is_split(top)}
    deep = {folder[0] for folder in folders if len(folder) > 1}
    if not tops:
        return "flat"
    if len(splits) == len(tops):
        named = [match for top in tops if (match := _is_split(top)) and match[1]]
        # bullet_train and steam_train: nobody has two training splits and no other.
        if not deep and len(named) == len(tops) > 1 and len({m[2].lower() for m in named}) == 1:
            return "label"
        return "split/label" if deep else "split"
    if splits and deep >= set(tops) - splits and deep & splits:
        return "split/label"
    # One folder named `train` among others may well hold pictures of trains.
    if len(splits) > 1 or deep & splits:
        others = [top for top in tops if top not in splits]
        raise SourceError(
            f"Some of the folders look like splits ({some(sorted(splits))}) and some like classes "
            f"({some(others)}). Move the odd ones, or say what they all are with "
            "--option layout=split/label or --option layout=label."
        )
    return "label"
