"""Readable names for ImageNet's classes, which are stored as WordNet's numbers."""

import re
from functools import cache
from pathlib import Path


def word_for(name: str) -> str:
    """Give "goldfish" for "n01443537", and any other class name as it is."""
    return _words().get(name, name) if re.fullmatch(r"n\d{8}", name) else name


def readable(name: str) -> str:
    """Give "goldfish (n01443537)" for "n01443537", and any other class name as it is."""
    return name if (word := word_for(name)) == name else f"{word} ({name})"


@cache
def _words() -> dict[str, str]:
    lines = Path(__file__).with_name("imagenet_names.txt").read_text("utf-8").splitlines()
    return {line[:9]: line[10:] for line in lines if not line.startswith("#")}
