"""Cells that name files, or hold their bytes."""

import re
from collections import Counter
from itertools import chain
from typing import Any

from shardwright.layouts import media
from shardwright.layouts.table.blocks import Meaning
from shardwright.layouts.table.lists import MARKS, bracketed_items, is_bracketed, marked_items

_MAGIC = re.compile(
    rb"(?P<image>\xff\xd8\xff|\x89PNG|GIF8|RIFF....WEBP|II[*+]\0|MM\0[*+]|BM....\0\0\0\0"
    rb"|....ftyp(?:avi[fs]|hei[cx]|mif1))"
    rb"|(?P<audio>RIFF....WAVE|fLaC|OggS|ID3|FORM....AIF|\xff[\xf2\xf3\xfa\xfb]|....ftypM4A)"
    rb"|(?P<video>....ftyp|\x1aE\xdf\xa3|RIFF....AVI )",
    re.DOTALL,
)


def content_of(cell: Any) -> bytes:
    """Give a file's bytes. Hugging Face's Parquet files hold a dict of them and its path."""
    return (cell["bytes"] if isinstance(cell, dict) else cell) or b""


def path_of(cell: Any) -> str:
    """Give the path in a cell, which may be such a dict too."""
    path = cell["path"] if _is_file(cell) else cell
    return str(path) if isinstance(path, str | int) else ""


def paths_in(cell: Any) -> list[str]:
    """Give the paths in a list, or in a text that names one file or several."""
    if isinstance(cell, list):
        return list(map(path_of, cell))
    if is_bracketed(text := path_of(cell)):
        return bracketed_items(text)
    for mark in MARKS:
        if mark in text and all(map(media.kind_of, items := marked_items(text, mark))):
            return items
    return [text] if text.strip() else []


def kind_named(sample: list[Any]) -> str | None:
    """Say which kind of media most cells name, going by the paths' endings."""
    paths = chain.from_iterable(paths_in(cell) or [""] for cell in sample if cell != "[]")
    kinds = Counter(None if "://" in path else media.kind_of(path.strip()) for path in paths)
    return kinds.most_common(1)[0][0] if kinds else None


def kinds_held(sample: list[Any]) -> Meaning:
    """Find the media whose bytes cells hold, also inside lists and objects."""
    while sample and all(isinstance(cell, list) for cell in sample):
        sample = list(filter(None, chain(*sample)))
    if not sample:
        return None
    if all(isinstance(cell, bytes) or _is_file(cell) for cell in sample):
        kind = Counter(map(_kind_of_content, sample)).most_common(1)[0][0]
        is_sound = kind == "video" and media.hold_only_sound(map(content_of, sample))
        return "audio" if is_sound else kind
    if not all(isinstance(cell, dict) for cell in sample):
        return None
    names = dict.fromkeys(chain(*sample))
    fields = {n: kinds_held([cell[n] for cell in sample if cell.get(n)]) for n in names}
    return {name: kinds for name, kinds in fields.items() if kinds} or None


def _is_file(cell: Any) -> bool:
    is_shaped = isinstance(cell, dict) and cell.keys() == {"bytes", "path"}
    return is_shaped and isinstance(cell["bytes"], bytes | None)


def _kind_of_content(cell: Any) -> str | None:
    match = _MAGIC.match(content := content_of(cell))
    named = media.kind_of(path_of(cell)) if content and isinstance(cell, dict) else None
    # Sound comes in the containers of video too.
    return match.lastgroup if match and not (named and match["video"]) else named


def contents_at(sample: list[Any], fields: list[str]) -> list[bytes]:
    """Give the bytes that cells hold in a field of a field, through any lists."""
    found = []
    for cell in filter(None, sample):
        if isinstance(cell, list):
            found += contents_at(cell, fields)
        elif fields:
            found += contents_at([cell.get(fields[0])], fields[1:])
        else:
            found.append(content_of(cell))
    return found


def lists_files(cells: list[Any]) -> bool:
    """Say whether any text among some cells names a list of files."""
    texts = [cell for cell in cells if type(cell) is str]
    if not re.search(r"[\[|;,]", "".join(texts)):
        return False
    return any(is_bracketed(text) or len(paths_in(text)) > 1 for text in texts)


def paths_in_field(cell: Any, field: str) -> list[str]:
    """Give the paths that a list of objects has in one field."""
    objects = (each for each in cell if type(each) is dict) if type(cell) is list else ()
    return [path for each in objects for path in paths_in(each.get(field))]
