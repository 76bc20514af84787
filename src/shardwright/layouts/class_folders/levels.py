"""What the levels of a folder mean: split/label/file, label/file, split/file, or nothing."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from shardwright.errors import SourceError, brief
from shardwright.layouts import classes, split_words
from shardwright.layouts.base import UnexplainedError, quoted, some
from shardwright.layouts.listing import Listing
from shardwright.layouts.options import nfc, split_name

_is_container = re.compile(r"(?i)(image|img|photo|audio|video|file)s?|data").fullmatch
# Such as seg_train. By itself, the name of any other two words may well be a class.
_has_prefix = re.compile(r"(?i)[a-z]+_[a-z]+([_-]?(set|data|images|\d+))?").fullmatch
_ADVICE_ON_DEPTH = {
    "label": "If the deeper folders are the classes, add --option layout=label/label. If the top "
    "ones are splits, add --option layout=split/label.",
    "split/label": "If those are the classes, add --option layout=split/label/label.",
    "label/split": "If each top folder is a dataset of its own, give one of them.",
}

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


def refuse_deeper_folders(levels: str, sizes: Mapping[Folder, int]) -> None:
    """Raise if the folders inside the classes may be the true classes, or splits."""
    inside: dict[tuple[str | None, str], dict[Parts, int]] = defaultdict(dict)
    for folder, size in sizes.items():
        if folder.label:
            parts = folder.key.split("/")[1:-1]
            # The inner folders of cat/images and cat/cat mean nothing.
            if parts and (_is_container(parts[0]) or parts[0] == folder.label):
                parts = parts[1:]
            inside[folder.split, folder.label][tuple(parts)] = size
    deeper = [folder.path for folder in sizes if folder.key.count("/") > 1]
    below = {part for each in inside.values() for parts in each for part in parts}
    if splits := sorted(name for name in below if _is_split(name)):
        raise UnexplainedError(
            f"its class folders hold folders that look like splits ({some(splits)}), as in "
            f"{quoted([path for path in deeper if f'/{splits[0]}/' in path], 2)}",
            "Give every class the same split folders, or move the split folders to the top.",
        )
    num_deeper = sum(size for each in inside.values() for parts, size in each.items() if parts)
    only_groups = any(() not in each and len(each) > 1 for each in inside.values())
    if only_groups or 2 * num_deeper > sum(sizes.values()):
        advice = _ADVICE_ON_DEPTH[levels]
        raise UnexplainedError(f"its class folders hold deeper folders: {quoted(deeper)}", advice)


def _folder(parts: Parts, levels: str) -> Folder:
    at = levels.split("/").index("split") if "split" in levels else len(parts)
    split = split_name(split_words.split_for(parts[at])) if at < len(parts) else None
    rest = parts[:at] + parts[at + 1 :]
    named = rest if levels.endswith("label/label") else rest[: "label" in levels]
    label = "/".join(map(classes.tidy, named))
    if any("\udc80" <= character <= "\udcff" for character in label):
        raw = label.encode(errors="surrogateescape")
        raise ValueError(f"the class name {brief(raw)} is not UTF-8 (`convmv` converts names)")
    return Folder(split, label or None, "/".join((*parts, "")), "/".join((*rest, "")))


def _is_split(name: str) -> bool:
    """Tell whether a name by itself looks like that of a split."""
    found = split_words.find(name)
    if found is None or found.is_short:
        return False
    return not found.rest or (found.is_last and bool(_has_prefix(name)))


def _splits_among(names: Collection[str], deep: Collection[str]) -> set[str]:
    """Find the splits among folders that lie side by side. The `deep` ones hold folders."""
    words = {name: found for name in names if (found := split_words.find(name))}
    roles = defaultdict(set)
    for found in words.values():
        roles[found.rest].add(found.role)
    are_all = len(words) == len(names)
    return {
        name
        for name, found in words.items()
        if _is_split(name)
        # cats-train beside cats-test; tr beside te, unless they are two of many languages.
        or (len(roles[found.rest]) > 1 and (are_all or found.rest))
        or (are_all and name in deep and len(names) > 1)
    }


def _find_wrapper(folders: Collection[Parts], stated: str | None, is_archive: bool) -> Parts:
    """Find the folders that only wrap everything else, as the top folder of an archive does."""
    wrapper: Parts = ()
    depth = 0 if stated == "flat" else (stated or "").count("/") + 1
    while len({folder[:1] for folder in folders}) == 1 and all(folders):
        top = next(iter(folders))[0]
        is_last = max(map(len, folders)) <= depth
        may_wrap = is_archive and not wrapper and not stated
        below = {folder[1] for folder in folders if len(folder) > 1}
        holds_splits = bool(_splits_among(below, ()))
        is_only_split = not stated or (stated.startswith("split") and not holds_splits)
        # Such as pets_train_test/train and pets_train_test/test.
        is_only_split &= not (len(below) > 1 and _splits_among(below, ()) == below)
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
    deep = {folder[0] for folder in folders if len(folder) > 1}
    if not tops:
        return "flat"
    if _has_splits_in_classes(folders):
        return "label/split"
    splits = _splits_among(tops, deep)
    words = [found for top in tops if (found := split_words.find(top))]
    roles, rests = {found.role for found in words}, {found.rest for found in words}
    if len(words) == len(tops) > 1 and not deep and all(rests):
        # bullet_train and steam_train: nobody has two training splits and no other.
        if len(roles) == 1:
            return "label"
        if len(rests) > 1:
            raise SourceError(
                f"The folders {some(tops)} may each name both a split and a class. Arrange them "
                "as train/cat, or say what they are with --option layout=split or "
                "--option layout=label."
            )
    if len(splits) == len(tops):
        return "split/label" if deep else "split"
    if splits and deep >= set(tops) - splits and deep & splits:
        return "split/label"
    # One folder named `train` among others may well hold pictures of trains.
    if len(splits) > 1 or deep & splits or (splits and len(words) == len(tops) and len(roles) > 1):
        others = [top for top in tops if top not in splits]
        raise SourceError(
            f"Some of the folders look like splits ({some(sorted(splits))}) and some like classes "
            f"({some(others)}). Move the odd ones, or say what they all are with "
            f"--option layout={'split/label' if deep else 'split'} or --option layout=label."
        )
    return "label"


def _has_splits_in_classes(folders: Collection[Parts]) -> bool:
    """Recognise chair/train, chair/test, desk/train and desk/test."""
    if not all(len(folder) > 1 for folder in folders if folder):
        return False
    tops, seconds = ({folder[level] for folder in folders if folder} for level in (0, 1))
    words = [found for name in seconds if (found := split_words.find(name))]
    # Not train/train with test/test, and not cat/cat_train with dog/dog_train.
    are_alike = len({found.rest for found in words}) == 1
    return are_alike and _splits_among(seconds, ()) == seconds and _splits_among(tops, ()) != tops
