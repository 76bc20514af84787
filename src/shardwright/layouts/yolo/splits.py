"""Find the pictures of each split that a description or a list names."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence

from shardwright.errors import SourceError, brief
from shardwright.layouts import media
from shardwright.layouts.detection import paths
from shardwright.layouts.detection.collector import Collector
from shardwright.layouts.listing import File
from shardwright.layouts.options import nfc
from shardwright.layouts.yolo.config import Config


def read(
    collector: Collector, config: Config, texts: Sequence[File]
) -> dict[str, list[str]] | None:
    """Give the splits of each picture by its name, or None where only folders can tell.

    `texts` are the text files that are no picture's labels.
    """
    files, stated = collector.files, dict(config.splits)
    if not stated:
        stated = defaultdict(list)
        for file in texts:
            if (split := paths.split_in(paths.stem_of(file.name))) and _is_list(collector, file):
                stated[split].append(file.name)
    if not stated:
        return None
    index, lists = paths.PictureIndex(files.pictures), {nfc(file.name): file for file in texts}
    by_folder = defaultdict(list)
    for file in files.pictures:
        parts = nfc(file.name).split("/")
        for depth in range(len(parts)):
            by_folder["/".join(parts[:depth]) or "."].append(file)
    splits: dict[str, list[str]] = defaultdict(list)
    used: dict[str, str] = {}
    for split in sorted(stated, key=lambda name: (name != "train", name == "test")):
        for entry in stated[split]:
            place = _find(collector, config, entry, [*lists, *by_folder])
            if place is None and split == "train":
                raise SourceError(
                    f"{config.file and config.file.name} gives {brief(entry)} for train, and "
                    f"{files.where} holds no such folder of pictures or list. Mend the entry, or "
                    "put the pictures there: nothing is downloaded."
                )
            if place is None:
                collector.notes.append(f"{split} is left out: there is no {paths.base_of(entry)}")
            elif used.setdefault(place, split) != split:
                collector.notes.append(f"{split} is left out: it is the same as {used[place]}")
            else:
                is_list = place in lists
                found = (
                    _listed(collector, lists[place], split, index) if is_list else by_folder[place]
                )
                for file in found:
                    splits[file.name].append(split)
    return splits


def _is_list(collector: Collector, file: File) -> bool:
    lines = collector.files.head(file, 4096).decode(errors="ignore").replace("\0", "").splitlines()
    return any(media.kind_of(line.strip()) == "image" for line in lines)


def _find(collector: Collector, config: Config, entry: str, places: list[str]) -> str | None:
    """Find the folder or list that an entry means, though it was written for another machine."""
    home = posixpath.dirname(config.file.name) if config.file else ""
    home = f"{home}/".removeprefix(f"{collector.files.listing.location}/").rstrip("/")
    parts = paths.clean(entry).split("/")
    # Windows and macOS find a folder in any case.
    known = {place.lower(): place for place in places} | {place: place for place in places}
    for start in range(len(parts)):
        rest = "/".join(parts[start:])
        for root in (posixpath.join(home, config.path), home, ""):
            path = posixpath.normpath(posixpath.join(root, rest))
            if place := known.get(path) or known.get(path.lower()):
                return place
        if len(ends := [place for place in places if place.endswith(f"/{rest}")]) == 1:
            return ends[0]
        if paths.split_in(parts[start]):  # The rest alone would fit another split's folder too.
            break
    return None


def _listed(
    collector: Collector, file: File, split: str, index: paths.PictureIndex
) -> Iterable[File]:
    collector.use([file])
    for line in dict.fromkeys(collector.files.lines(file, collector.options.encoding)):
        path = paths.clean(line)
        found = index.closest(paths.clean(posixpath.join(posixpath.dirname(file.name), path)))
        own_split = paths.folder_of("/".join(path.split("/")[-3:])).split
        found = [
            each
            for each in found
            if not own_split or paths.folder_of(each.name).split in (None, own_split)
        ]
        if len(found) == 1:
            yield found[0]
        else:
            reason = "several pictures have this name" if found else paths.why_missing(path)
            collector.set_aside(split, paths.base_of(path), reason)
