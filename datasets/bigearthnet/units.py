"""Find the patches in an archive or a folder, and cut them into units."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from shardwright.datasets.bigearthnet import patches
from shardwright.definition import Unit
from shardwright.errors import SetAside, Skip
from shardwright.sources.archives import all_members, folders, is_random_access, members, stream
from shardwright.sources.archives.batches import batches
from shardwright.sources.archives.groups import grouped
from shardwright.stores.span import Span, keeping_files_open

PATCHES_PER_UNIT = 250

_PARTS = (*patches.SIDES, patches.METADATA)
_FILE = re.compile(rf"([^/]+)_(?:({'|'.join(patches.SIDES)})\.tif|{patches.METADATA}\.json)")
_PATCH_FOLDER = re.compile(r"S2[A-Z]_MSI\w+/")
_Items = Iterator[tuple[str, Any]]


def list_units(source: str, *, rgb: bool) -> Iterator[Unit]:
    """Give one sequential unit for a compressed archive, or else one for each batch of patches."""
    example = patches.rgb_example if rgb else patches.bands_example
    if not is_random_access(source):
        yield Unit("archive", partial(_streamed, source, rgb), example, sequential=True)
        return
    listings: list[Callable[[], Iterable[tuple[str, Any]]]]
    if folders.is_folder(source) and (found := _patch_folders(source)):
        parent, children = found
        listings = [
            partial(_in_folders, parent, batch, rgb)
            for batch in batches(children, PATCHES_PER_UNIT)
        ]
    else:
        with keeping_files_open():
            listings = list(batches(_items(all_members(source), rgb), PATCHES_PER_UNIT))
    for number, items in enumerate(listings):
        yield Unit(f"patches {number}", items, example)


def _patch_folders(folder: str) -> tuple[str, list[str]] | None:
    """Find the level that has a folder for each patch, which workers can list themselves."""
    for _ in range(4):
        children = folders.children(folder)
        others = [child for child in children if not _PATCH_FOLDER.fullmatch(child)]
        if len(others) < len(children):
            elsewhere = any(child.endswith("/") or _FILE.fullmatch(child) for child in others)
            return None if elsewhere else (folder, children)
        if len(children) != 1 or not children[0].endswith("/"):
            break
        folder = f"{folder}/{children[0][:-1]}"
    return None


def _streamed(source: str, rgb: bool) -> _Items:
    return _items(stream(source), rgb)


def _in_folders(parent: str, batch: Callable[[], list[str]], rgb: bool) -> _Items:
    for child in batch():
        if not child.endswith("/"):
            yield child, _stray()
        elif files := [(child + name, span) for name, span in members(f"{parent}/{child}")]:
            yield from _items(files, rgb)
        else:
            yield child[:-1], SetAside("its folder is empty")


def _items(files: Iterable[tuple[str, bytes | Span]], rgb: bool) -> _Items:
    """Group files into patches. As in TFDS, both configs need all thirteen files."""
    used = {*patches.RGB, patches.METADATA} if rgb else set(_PARTS)
    strays: list[str] = []

    def parts() -> Iterator[tuple[str, str, bytes | Span]]:
        for path, data in files:
            if match := _FILE.fullmatch(path, path.rfind("/") + 1):
                part = match[2] or patches.METADATA
                yield match[1], part, data if part in used else b""
            else:
                strays.append(path)

    complete = (_patch(name, found) for name, found in grouped(parts(), len(_PARTS)))
    return chain(complete, ((path, _stray()) for path in strays))


def _patch(name: str, found: dict[str, bytes | Span]) -> tuple[str, Any]:
    if len(found) < len(_PARTS):
        return name, SetAside(f"it lacks {', '.join(p for p in _PARTS if p not in found)}")
    return name, (name, found)


def _stray() -> Skip:
    return Skip("it is not named like a band or the labels of a patch")
