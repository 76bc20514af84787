"""Read VOC's lists of pictures as splits, so that a list that joins others leaks nothing."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence

from shardwright.errors import SourceError
from shardwright.layouts import media, options
from shardwright.layouts.detection import paths
from shardwright.layouts.detection.collector import Collector
from shardwright.layouts.listing import File

_IN_IMAGE_SETS = re.compile(r"(?i)(|.*/)ImageSets/(?:([^/]+)/)?[^/]+")
#: A line of a class's own list, such as `cat_train.txt`: a picture, and whether it shows the class.
_WITH_VERDICT = re.compile(r".+\s(-1|0|1)")


def read(
    collector: Collector, pictures: Sequence[File], pairs: paths.Pairs
) -> dict[str, list[str]] | None:
    """Give the splits of each listed picture by its name, or None if there are no lists."""
    files = collector.files
    homes = {name.rpartition("/")[0] for name in (*pairs.annotations, *pairs.problems)}
    by_stem = defaultdict(list)
    for file in pictures:
        by_stem[paths.stem_of(file.name)].append(file)
    splits: dict[str, list[str]] = defaultdict(list)
    for top, lists in _lists(collector).items():
        by_name = {}
        for file in lists:
            lines = files.lines(file, collector.options.encoding)
            name = paths.stem_of(file.name)
            if lines and "_" in name and all(map(_WITH_VERDICT.fullmatch, lines)):
                collector.use([file])  # The objects say the same.
            elif lines:
                by_name[name] = list(dict.fromkeys(_id_of(line, by_stem) for line in lines))
                collector.use([file])
        for split, key in _assign(by_name):
            found = [file for file in by_stem[paths.base_of(key)] if file.name.startswith(top)]
            # Other folders may hold renderings under the same names.
            found = [file for file in found if file.name.rpartition("/")[0] in homes] or found
            if len(found) > 1 and "/" in key:
                found = [file for file in found if f"/{key}." in f"/{options.nfc(file.name)}"]
            if len(found) > 1:
                found = [f for f in found if paths.folder_of(f.name).split == split] or found
            for file in found:
                splits[file.name].append(split)
            if not found:
                collector.set_aside(split, paths.base_of(key), paths.why_missing(key))
    return splits or None


def _id_of(line: str, stems: Container[str]) -> str:
    """Read a line, which may give a whole path, and go on with the annotation's or with numbers."""
    paths_meant = [paths.clean(text) for text in (line, line.split()[0])]
    ids = [p.rpartition(".")[0] if media.kind_of(p) == "image" else p for p in paths_meant]
    is_second = media.kind_of(paths_meant[1]) or paths.base_of(ids[0]) not in stems
    return ids[1] if is_second and paths.base_of(ids[1]) in stems else ids[0]


def _lists(collector: Collector) -> dict[str, list[File]]:
    """Choose the lists to follow, by the folder whose pictures they name."""
    files, stated = collector.files, collector.options.annotations
    by_task: dict[str, dict[str, list[File]]] = defaultdict(lambda: defaultdict(list))
    for file in files.chosen(stated) if stated else files.ending_in("txt"):
        stem = paths.stem_of(file.name)
        if match := _IN_IMAGE_SETS.fullmatch(file.name):
            by_task[match[1]]["" if stated else (match[2] or "").lower()].append(file)
        elif stated or paths.is_split_word(stem) or stem == "trainval":
            by_task[""]["other"].append(file)
    chosen = {}
    for top, tasks in by_task.items():
        task = next((name for name in ("main", "", "segmentation", "other") if name in tasks), None)
        if task is not None:
            chosen[top] = tasks.pop(task)
        for others in tasks.values():
            collector.skip(others, "the splits follow other lists; `annotations` chooses them")
    return chosen


def _assign(lists: dict[str, list[str]]) -> list[tuple[str, str]]:
    """Give the split and the id of each picture.

    Lists such as `trainval` and `all` only add the pictures that the plain ones leave over.
    """
    plain = {name: paths.split_in(name) for name in lists if paths.is_split_word(name)}
    pairs = {(str(split), key): None for name, split in plain.items() for key in lists[name]}
    taken = {key for _, key in pairs}
    for name in sorted(lists.keys() - plain.keys(), key=lambda name: (len(lists[name]), name)):
        joined = "".join(paths.words(name))
        split = paths.split_in(name)
        if joined.startswith("trainval") or joined in ("all", "default") or len(lists) == 1:
            lacks_validation = "train" in plain.values() and "validation" not in plain.values()
            is_rest = lacks_validation and joined.startswith("trainval")
            split = split or ("validation" if is_rest else "train")
        left = [key for key in lists[name] if key not in taken]
        try:
            pairs |= {(split or options.split_name(name), key): None for key in left}
        except ValueError as error:
            raise SourceError(f"In ImageSets, {error}. Rename the list.") from None
        taken.update(left)
    return list(pairs)
