"""What VOC and YOLO share: one annotation file to a picture, and none for one with no object."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from shardwright.errors import SetAside, SourceError
from shardwright.layouts.detection import paths
from shardwright.layouts.detection.collector import Collector, Picture
from shardwright.layouts.listing import File

_NO_OBJECTS = re.compile(r"(?i)background|negative|empty")


def add_pictures(
    collector: Collector,
    layout: str,
    pictures: Sequence[File],
    pairs: paths.Pairs,
    listed: Mapping[str, Iterable[str]] | None,
    read: Callable[[Picture, File | None, bytes], None],
) -> None:
    """Add each picture, after `read` has filled it in from its annotation file, if it has one.

    `listed` gives the splits of each picture by its name. Without it, the folders do.
    """
    files = collector.files
    splits: Mapping[str, Sequence[str | None]]
    if listed is None:
        splits = _splits_by_folder(collector, layout, pictures, pairs)
    else:
        splits = {name: sorted(set(found)) for name, found in listed.items()}
        collector.skip(pictures, "no split lists it")
        collector.skip(pairs.annotations.values(), "no split lists its picture")
    wanted = [file for file in pictures if file.name in splits]
    contents = files.read_each(
        [pairs.annotations[f.name] for f in wanted if f.name in pairs.annotations]
    )
    for file in wanted:
        annotation = pairs.annotations.get(file.name)
        picture = Picture(file, None, paths.short_name(files.inner(file)))
        picture.annotation_files += [annotation] if annotation else []
        collector.use([file, *picture.annotation_files])
        try:
            read(picture, annotation, next(contents) if annotation else b"")
            if file.name in pairs.problems:
                raise SetAside(pairs.problems[file.name])
        except SetAside as error:
            collector.set_aside(splits[file.name][0], picture.name, str(error))
            continue
        for split in splits[file.name]:
            objects = [dict(each) for each in picture.objects]
            collector.add(replace(picture, split=split, objects=objects, notes=list(picture.notes)))
    collector.use(pairs.contested)
    for file in pairs.orphans:
        name = files.inner(file)
        collector.set_aside(paths.folder_of(name).split, name, "it has no picture", file)
    bare = splits.keys() - pairs.annotations.keys() - pairs.problems.keys()
    if bare and pairs.annotations:
        collector.notes.append(f"pictures with no annotation file have no objects ({len(bare):,})")


def _splits_by_folder(
    collector: Collector, layout: str, pictures: Sequence[File], pairs: paths.Pairs
) -> dict[str, list[str | None]]:
    """Choose the pictures that belong to the dataset, and give the split of each."""
    files = collector.files
    paired = {*pairs.annotations, *pairs.problems}
    annotated_folders = {name.rpartition("/")[0] for name in paired}
    splits, in_doubt = {}, 0
    for file in pictures:
        folder, path = paths.folder_of(files.inner(file)), file.name.rpartition("/")[0]
        if file.name not in paired:
            if paths.is_mask(files.inner(file)) and path not in annotated_folders:
                collector.skip([file], "it is named as a mask is")
                continue
            is_meant_empty = _NO_OBJECTS.search(folder.rest) and path not in annotated_folders
            in_doubt += not is_meant_empty and folder.split != "test"
            if not (path in annotated_folders or folder.split or is_meant_empty):
                collector.skip([file], "no picture in its folder has an annotation")
                continue
        # The annotations may be in split folders while the pictures share one.
        beside = files.inner(pairs.annotations.get(file.name, file))
        splits[file.name] = [folder.split or paths.folder_of(beside).split]
    if in_doubt > len(paired) and not collector.options.layout:
        raise SourceError(
            f"Only {len(paired):,} of the {len(pictures):,} pictures in {files.where} have a "
            f"{layout} annotation file. If the others show no object, add --option "
            f"layout={layout}. If the folders are classes, add --option layout=label."
        )
    return splits
