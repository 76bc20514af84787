"""Cut ImageNet into units, from a tar of tars, a tar of images, or folders of either."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from shardwright.datasets.imagenet2012.image import Verbatim
from shardwright.datasets.imagenet2012.labels import label_of
from shardwright.definition import Unit
from shardwright.errors import SourceError
from shardwright.sources.archives import Member, all_members, members
from shardwright.sources.archives.batches import batches
from shardwright.sources.archives.folders import children, is_folder
from shardwright.stores.span import Span, keeping_files_open

IMAGES_PER_UNIT = 1000

_Items = Iterator[tuple[str, Any]]


def list_units(split: str, source: str) -> Iterator[Unit]:
    """Give a unit for each inner tar or class folder, and one for each batch of other files."""
    containers: list[tuple[str, str | Span]] = []
    in_folder = is_folder(source)
    with keeping_files_open():
        files = _top_of_folder(source, containers) if in_folder else all_members(source)
        loose = list(batches(_without_tars(files, containers), IMAGES_PER_UNIT))
    for name, container in containers:
        yield Unit(name, partial(_contained, split, name, container))
    # TFDS keeps a member's folder in the name, and the official test tar may have one.
    whole_names = split == "test" and not in_folder
    for number, batch in enumerate(loose):
        yield Unit(f"images {number}", partial(_listed, split, batch, whole_names))


def _top_of_folder(folder: str, containers: list[tuple[str, str | Span]]) -> Iterator[Member]:
    names = children(folder)
    subfolders = [name[:-1] for name in names if name.endswith("/")]
    if len(subfolders) < 2:
        return members(folder)
    containers += [(name, f"{folder}/{name}") for name in subfolders]
    return (Member(name, Span.of(f"{folder}/{name}")) for name in names if name[-1] != "/")


def _without_tars(
    files: Iterable[Member], containers: list[tuple[str, str | Span]]
) -> Iterator[Member]:
    for member in files:
        if member.name.endswith(".tar"):
            containers.append(member)
        else:
            yield member


def _contained(split: str, name: str, container: str | Span) -> _Items:
    try:
        for inner, span in members(container):
            if inner.endswith(".tar") and isinstance(container, str):
                yield from _contained(split, f"{name}/{inner}", span)
            else:
                yield _item(split, f"{name}/{inner}", span)
    except SourceError as error:
        raise SourceError(f"Cannot read {name}: {error}") from None


def _listed(split: str, batch: Callable[[], list[Member]], whole_names: bool) -> _Items:
    return (_item(split, path, span, whole_names) for path, span in batch())


def _item(split: str, path: str, image: Span, whole_name: bool = False) -> tuple[str, Any]:
    label = label_of(split, path)
    if not isinstance(label, int):
        return path, label
    name = path if whole_name else path.rpartition("/")[2]
    image = image if split == "train" else Verbatim(*image)
    return name, {"image": image, "label": label, "file_name": name}
