"""Find an image's label from its name alone."""

import lzma
import re
from functools import cache
from pathlib import Path

from shardwright.errors import SetAside, Skip

_SYNSET = re.compile(r"(?:^|/)(n\d{8})(?=[/_]|\.tar/)")
_NUMBERED = {
    split: re.compile(rf"(?:^|/)ILSVRC2012_{word}_(\d{{8}})\.\w+$", re.IGNORECASE)
    for split, word in (("validation", "val"), ("test", "test"))
}


@cache
def synsets() -> dict[str, int]:
    """Give the label of each WordNet synset."""
    names = _words(Path(__file__).with_name("synsets.txt").read_text("utf-8"))
    return {name: label for label, name in enumerate(names)}


def label_of(split: str, path: str) -> int | SetAside | Skip:
    """Label an image by its path below the split's source, through folders and inner tars."""
    if not path.lower().endswith((".jpeg", ".jpg", ".png")):
        return Skip("it is not named like an image")
    if split == "train":
        # The class folder or inner tar comes first, and so it outranks the file's own name.
        if not (match := _SYNSET.search(path)):
            return Skip("neither its folder nor its name is a class, such as n01440764")
        label = synsets().get(match[1])
        return SetAside(f"{match[1]} is none of the 1,000 classes") if label is None else label
    if not (match := _NUMBERED[split].search(path)):
        return Skip(f"it is not named like an image of the {split} split")
    if split == "test":
        return -1
    number, table = int(match[1]), _validation_labels()
    if not 1 <= number <= len(table):
        return SetAside(f"validation images are numbered from 1 to {len(table):,}")
    return table[number - 1]


@cache
def _validation_labels() -> list[int]:
    packed = Path(__file__).with_name("validation_labels.txt.xz").read_bytes()
    return list(map(int, _words(lzma.decompress(packed).decode())))


def _words(table: str) -> list[str]:
    return re.sub("#.*", "", table).split()
