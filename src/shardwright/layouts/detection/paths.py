"""What the names of folders and files say: a split, a role, and which files belong together."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from shardwright.layouts import media, split_words
from shardwright.layouts.listing import File
from shardwright.layouts.options import nfc

_SPLITS = (
    dict.fromkeys(("train", "training"), "train")
    | dict.fromkeys(("val", "valid", "validation", "validate", "eval", "dev"), "validation")
    | dict.fromkeys(("test", "testing"), "test")
)
#: These name pictures that other splits have too, or that have no annotations.
_NO_SPLITS = ("trainval", "traindev", "minival", "unlabeled", "unlabelled")
_MASK_WORDS = re.compile(
    r"(mask|label|annotation|annot|ann|seg|segmentation|gt|groundtruth|truth|trimap|target)s?"
)
#: Words that say what kind of file a folder holds, and so differ between the two of a pair.
_ROLE_WORDS = re.compile(
    rf"{_MASK_WORDS.pattern}|(image|img|picture|photo|frame|input|xml|txt|map|set)s?|jpe?g|png|rgb"
    r"|data|obj|dir|class|object|semantic|binary|ground|fine|left|yolo|voc|pascal"
)
_WORD_BREAK = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?i:(?=(?:annot|image|label|mask)s?\b))"
)
_MASK_ENDING = re.compile(
    r"(?i)[_-](masks?|seg|segmentation|gt|label|gt(Fine|Coarse)_(labelIds|labelTrainIds"
    r"|instanceIds|color))$"
)
_PICTURE_ENDING = re.compile(r"(?i)[_-](image|img|sat|leftImg8bit)$")


def words(name: str) -> list[str]:
    """Cut a name such as `JPEGImages` or `instances_val2017` into lower-case words and numbers."""
    spaced = _WORD_BREAK.sub(" ", nfc(name).replace("Img8bit", "Img"))
    return re.findall(r"[^\W\d_]+|\d+", spaced.lower())


def split_in(name: str) -> str | None:
    """Find the one split that a file's name speaks of, under TFDS's name if it has one."""
    given = words(name.replace("test-dev", "test"))
    found = {_SPLITS[word] for word in given if word in _SPLITS}
    if not found:
        rarer = filter(None, map(split_words.find, [name, *given]))
        found = {each.word for each in rarer if not (each.is_short or each.word in _NO_SPLITS)}
    return found.pop() if len(found) == 1 else None


def is_split_word(name: str) -> bool:
    """Tell whether a name is nothing but that of a split."""
    return name.lower() in _SPLITS


def _other_words(part: str) -> list[str]:
    return [w for w in words(part) if not (w in _SPLITS or w.isdigit() or _ROLE_WORDS.fullmatch(w))]


class Folder(NamedTuple):
    """What a folder's path says."""

    split: str | None
    #: Its words without those for a role, so equal for `images/train` and `train/labels`.
    identity: tuple[str, ...]
    holds_masks: bool
    #: The part below the last folder that stands for a role or a split, with a final slash.
    rest: str


@lru_cache(maxsize=4096)
def _read_folder(path: str) -> Folder:
    split, holds_masks, rest = None, False, ""
    for part in filter(None, path.split("/")):
        found, others = words(part), _other_words(part)
        own_split = split_in(part) if len(others) <= 1 else None
        is_role = not others and any(map(_ROLE_WORDS.fullmatch, found))
        split = own_split or split
        if is_role:
            holds_masks = any(map(_MASK_WORDS.fullmatch, found))
        rest = "" if own_split or is_role else f"{rest}{part}/"
    identity = (_SPLITS.get(word, word) for word in words(path) if not _ROLE_WORDS.fullmatch(word))
    return Folder(split, tuple(identity), holds_masks, rest)


def folder_of(name: str) -> Folder:
    """Read the path of the folder that holds a file."""
    return _read_folder(name.rpartition("/")[0])


def base_of(name: str) -> str:
    """Give the last part of a path that any system wrote."""
    return nfc(name.replace("\\", "/").rpartition("/")[2])


def short_name(name: str) -> str:
    """Give a picture's path without the folders for its role and its split."""
    return nfc(folder_of(name).rest + name.rpartition("/")[2])


def stem_of(name: str) -> str:
    """Give a file's name without its suffix, or without both of those in `a.jpg.xml`."""
    stem = base_of(name).rpartition(".")[0]
    return stem.rpartition(".")[0] if media.kind_of(stem) == "image" else stem


def may_hold_masks(names: Iterable[str]) -> bool:
    """Rule out, much sooner than `is_mask` can, a listing in which no name speaks of masks."""
    text = "\n".join(names).lower()
    return any(
        part in text for part in ("mask", "label", "ann", "seg", "gt", "truth", "trimap", "target")
    )


def is_mask(name: str) -> bool:
    """Tell whether a picture's folder or name marks it as a mask."""
    stem = name.rpartition(".")[0]
    return folder_of(name).holds_masks or bool(_MASK_ENDING.search(stem[-24:]))


def stem_without_role(name: str) -> str:
    """Give the stem that a picture shares with its mask, as `7` for `img_7` and `7_mask`."""
    stem = _PICTURE_ENDING.sub("", _MASK_ENDING.sub("", stem_of(name)))
    return re.sub(r"(?i)^(image|img|mask|label|seg|gt)[_-]?(?=\d)", "", stem)


class Pairs(NamedTuple):
    """Annotation files matched with pictures."""

    #: By the picture's name.
    annotations: dict[str, File]
    #: Why a picture cannot be used, by its name.
    problems: dict[str, str]
    #: Annotation files that fit no picture, and those that are part of a problem.
    orphans: list[File]
    contested: list[File]


def pair(
    pictures: Sequence[File],
    annotations: Sequence[File],
    stem: Callable[[str], str] = stem_of,
    *,
    loosely: bool = True,
) -> Pairs:
    """Match files that have the same stem, in folders that differ only in their role.

    With `loosely`, any that remain match across folders if their stem occurs once on each side.
    """
    pairs = Pairs({}, {}, [], [])
    waiting = _grouped(annotations, lambda name: (folder_of(name).identity, stem(name)))
    for key, same in _grouped(
        pictures, lambda name: (folder_of(name).identity, stem(name))
    ).items():
        found = waiting.pop(key, [])
        if len(found) == len(same) == 1:
            pairs.annotations[same[0].name] = found[0]
        elif found:
            names = ", ".join(base_of(file.name) for file in (*same, *found)[:6])
            problem = f"it is unclear which of {names} belong together; remove or rename one"
            pairs.problems.update(dict.fromkeys((file.name for file in same), problem))
            pairs.contested.extend(found)
    left = [file for same in waiting.values() for file in same]
    by_stem = _grouped(pictures if left and loosely else (), lambda name: stem(name).casefold())
    for key, found in _grouped(left, lambda name: stem(name).casefold()).items():
        same = by_stem.get(key, [])
        splits = {folder_of(file.name).split for file in (*same, *found)} - {None}
        is_free = same and not (same[0].name in pairs.annotations or same[0].name in pairs.problems)
        if len(found) == len(same) == 1 and is_free and len(splits) <= 1:
            pairs.annotations[same[0].name] = found[0]
        else:
            pairs.orphans.extend(found)
    return pairs


def _grouped(files: Iterable[File], key: Callable[[str], object]) -> dict[object, list[File]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file.name)].append(file)
    return groups


def clean(written: str) -> str:
    """Normalise a path from an annotation file."""
    return posixpath.normpath(nfc(written.strip()).replace("\\", "/"))


def why_missing(written: str) -> str:
    """Say why a path from an annotation file leads to no picture."""
    if re.match(r"\.\./|/|\w+:/", clean(written)):
        return "its path leads out of the input, and no picture inside has its name"
    return "the annotations name it, but there is no such picture"


class PictureIndex:
    """Finds listed pictures by the paths that annotation files give. It never looks outside."""

    def __init__(self, pictures: Sequence[File]) -> None:
        self._by_base = _grouped(pictures, lambda name: base_of(name).casefold())

    def named_like(self, path: str) -> list[File]:
        """List the pictures that have a path's last part as their name, in any case."""
        return self._by_base.get(path.rpartition("/")[2].casefold(), [])

    def closest(self, path: str) -> list[File]:
        """List the pictures whose paths end most like this one."""
        found = self.named_like(path)
        if len(found) <= 1:
            return found
        parts = path.split("/")[::-1]
        scores = [shared_length(parts, nfc(file.name).split("/")[::-1]) for file in found]
        best = max(scores)
        return [file for file, score in zip(found, scores, strict=True) if score == best]


def shared_length(one: Sequence[str], other: Sequence[str]) -> int:
    """Count the leading parts that two paths have in common."""
    return len(posixpath.commonprefix([list(one), list(other)]))
