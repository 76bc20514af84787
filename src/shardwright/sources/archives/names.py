"""Normalise the names of members, whichever system packed them."""

import posixpath
import re

from shardwright.errors import SourceError, brief

LITTER = frozenset(
    {
        "$RECYCLE.BIN",
        ".AppleDouble",
        ".DS_Store",
        ".Spotlight-V100",
        ".Trashes",
        ".fseventsd",
        "Thumbs.db",
        "__MACOSX",
        "desktop.ini",
    }
)
_PLAIN_PART = r"(?!Thumbs\.db|desktop\.ini)[^./\\_$][^/\\]*+"
_is_plain = re.compile(rf"{_PLAIN_PART}(?:/{_PLAIN_PART})*+").fullmatch


def is_litter(part: str) -> bool:
    """Tell whether a file or folder name is one that an operating system leaves behind."""
    return part in LITTER or part.startswith("._")


def clean(name: str, where: str) -> str | None:
    """Give a relative name with forward slashes, or None for litter and folders."""
    if _is_plain(name):
        return name
    path = name.replace("\\", "/")
    if path.endswith("/"):
        return None
    path = posixpath.normpath(path.lstrip("/"))
    parts = path.split("/")
    if parts[0] == "..":
        raise SourceError(
            f"{where} holds {brief(name)}, a name that leads out of the archive. "
            "Pack it again from inside its folder."
        )
    return None if path == "." or any(map(is_litter, parts)) else path
