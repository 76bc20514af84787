"""The layout of COCO: JSON files that list pictures, with objects, keypoints or captions."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from shardwright.errors import SourceError, UsageError, brief
from shardwright.layouts import detection
from shardwright.layouts.base import Contents, some
from shardwright.layouts.coco import document
from shardwright.layouts.coco.document import Document
from shardwright.layouts.coco.entries import Id
from shardwright.layouts.coco.locate import locate
from shardwright.layouts.detection import paths, recognise
from shardwright.layouts.detection.collector import Collector, Picture
from shardwright.layouts.detection.contents import read_with
from shardwright.layouts.detection.files import Input, input_of
from shardwright.layouts.detection.spool import Groups, Spool, values_in
from shardwright.layouts.listing import File, Listing, list_input
from shardwright.layouts.options import Options

INPUT = "a COCO dataset"
NAMES: tuple[str, ...] = ("coco",)
OPTIONS: tuple[str, ...] = (*detection.OPTIONS, "annotations", "root")

Located = dict[Document, dict[Id, File]]


def claims(listing: Listing, options: Options) -> bool:
    """Claim a folder or archive that holds pictures and a COCO file, or such a file by itself."""
    if listing.form != "files":
        return recognise.claims("coco", listing, options)
    if list(listing.paths) != [None] or options.layout not in (None, "coco"):
        return False
    if not all(file.name.lower().endswith(".json") for file in listing.files):
        return False
    start = recognise.start_of(files := Input(listing), listing.files[0])
    has_ids = options.layout or any(f'"{key}"' in start for key in ("images", "image_id"))
    return bool(has_ids) and recognise.is_coco(files, listing.files[0])


def read(listing: Listing, options: Options) -> Contents:
    """Make an example of each picture that a COCO file lists."""
    if listing.form == "files":
        folder = posixpath.dirname(listing.location)
        if posixpath.basename(folder).lower() == "annotations":
            folder = posixpath.dirname(folder)
        options = replace(options, annotations=tuple(file.name for file in listing.files))
        listing = list_input({None: options.root or folder})
        if listing.form == "files" or not listing.files:
            raise SourceError(
                f"{listing.where} holds no pictures. Give their folder with --option root=FOLDER."
            )
    elif options.root:
        raise UsageError("The option root needs the COCO file itself as the dataset. Give that.")
    return read_with(_collect, "coco", input_of(listing), options)


def _collect(collector: Collector) -> None:
    files, options = collector.files, collector.options
    chosen = files.chosen(options.annotations) if options.annotations else files.ending_in("json")
    # A long `info` can hide the lists from a look at the file's start.
    chosen = [file for file in chosen if recognise.is_coco(files, file)] or chosen
    if not chosen:
        raise SourceError(
            f"{files.where} holds no COCO file: a .json with `images` and `annotations`. Give the "
            "folder that holds both it and the pictures."
        )
    groups = Groups(spool := Spool())
    documents = [document.read(files, f, n, groups, options.encoding) for n, f in enumerate(chosen)]
    located = _in_use(collector, dict(zip(documents, locate(files, documents), strict=True)))
    _refuse_rivals(files, located)
    _describe(collector, located)
    images: dict[int, list[tuple[Document, Id]]] = defaultdict(list)
    for each in located:
        for key in each.images:
            images[document.part_of(key)].append((each, key))
    places = groups.finish()
    for part in sorted({*images, *places}):
        annotations: dict[tuple[Document, Id], list[Any]] = defaultdict(list)
        for number, key, annotation in values_in(map(spool.read, places.get(part, ()))):
            annotations[documents[number], key].append(annotation)
        _add_part(collector, located, images[part], annotations)


def _in_use(collector: Collector, located: Located) -> Located:
    """Leave out the files that add nothing, and put training and whole objects first."""
    in_splits = {f.name for each, found in located.items() if each.split for f in found.values()}
    used = {}
    for each, found in located.items():
        if each.kinds["panoptic"]:
            reason = "panoptic annotations are not read"
        elif not found:
            reason = "none of the pictures that it names is there"
        elif not each.split and _leave_to_splits(collector.files, each, located, in_splits):
            reason = "the files of the splits list all its pictures"
        else:
            used[each] = found
            continue
        collector.skip([each.file], reason)
    if not used:
        first = next(iter(located))
        named = "".join(f", such as {brief(i.path)}" for i in list(first.images.values())[:1])
        problem = f"names no picture that {collector.files.where} holds{named}"
        if first.kinds["panoptic"]:
            problem = "is panoptic, which is not read"
        raise SourceError(
            f"{first.name} {problem}. Give a folder with a file of instances and its pictures. "
            "If the input is not COCO, state its layout, as in --option layout=label."
        )
    order = sorted(used, key=lambda each: (not each.kinds["objects"], each.split != "train"))
    return {each: used[each] for each in order}


def _leave_to_splits(files: Input, whole: Document, located: Located, in_splits: set[str]) -> bool:
    """Take from a file such as `trainval.json` the pictures of the splits, and say if all are."""
    found = located[whole]
    shared = {key for key, file in found.items() if file.name in in_splits}
    has_news = whole.kinds.keys() - {kind for each in located if each.split for kind in each.kinds}
    if shared and (has_news or not (_is_union(whole) or len(shared) == len(found))):
        raise _ambiguous(files, f"{whole.name} names no split, and shares pictures with one")
    whole.left_to_splits = shared
    for key in shared:
        del found[key], whole.images[key]
    return not found


def _split_of(files: Input, each: Document, picture: File) -> str | None:
    """Give the split that the input states. What only `trainval.json` lists is for training."""
    stated = each.split or paths.folder_of(files.inner(picture)).split
    return stated or ("train" if _is_union(each) else None)


def _is_union(each: Document) -> bool:
    return not {"trainval", "all", "full"}.isdisjoint(paths.words(paths.base_of(each.name)))


def _refuse_rivals(files: Input, located: Located) -> None:
    """Refuse two files that describe one picture in the same way, or under different ids."""
    seen: dict[tuple[str, str], list[tuple[Document, Id]]] = {}
    for each, found in located.items() if len(located) > 1 else ():
        for key, file in found.items():
            earlier = seen.setdefault((_split_of(files, each, file) or "train", file.name), [])
            for other, other_key in earlier:
                agree = other_key == key and not other.kinds.keys() & each.kinds.keys()
                if other is not each and not agree:
                    problem = f"{other.name} and {each.name} both describe {file.name}"
                    raise _ambiguous(files, problem)
            earlier.append((each, key))


def _ambiguous(files: Input, problem: str) -> SourceError:
    return SourceError(
        f"In {files.where}, {problem}. Choose the files to read, as in "
        "--option annotations='instances_*.json'."
    )


def _describe(collector: Collector, located: Located) -> None:
    collector.use(each.file for each in located)
    for each in located:
        if each.kinds["objects"] or each.kinds["keypoints"] or not each.kinds:
            collector.classes += each.class_names()
    collector.present |= {f"objects/{name}" for name in ("id", "category_id", "area", "is_crowd")}
    if unread := sorted({key for each in located for key in each.unread_keys}):
        collector.notes.append(f"these entries of the annotations are not stored: {some(unread)}")


def _add_part(
    collector: Collector,
    located: Located,
    images: Iterable[tuple[Document, Id]],
    annotations: dict[tuple[Document, Id], list[Any]],
) -> None:
    """Add the pictures of one part of the spool, each with what all files say of it."""
    pictures: dict[tuple[str, Id, str], Picture] = {}
    missing: dict[tuple[str | None, str], None] = {}
    for each, key in images:
        image, found = each.images[key], annotations.pop((each, key), ())
        if (file := located[each].get(key)) is None:
            missing[each.split, image.path] = None
            continue
        split = _split_of(collector.files, each, file)
        identity = split or "train", key, file.name
        if (picture := pictures.get(identity)) is None:
            is_exact = f"/{file.name}".endswith(f"/{image.path}")
            name = image.path if is_exact else paths.short_name(collector.files.inner(file))
            picture = pictures[identity] = Picture(file, split, name, size=image.size, id=key)
        picture.annotation_files.append(each.file)
        _annotate(picture, found, each.categories)
    for picture in pictures.values():
        picture.objects.sort(key=lambda each: (type(each["id"]) is str, each["id"]))
        picture.captions.sort(key=lambda caption: (type(caption[0]) is str, caption[0]))
        collector.add(picture)
    for stated, path in missing:
        collector.set_aside(stated, paths.base_of(path), paths.why_missing(path))
    for (each, key), found in annotations.items():
        if each in located and key not in each.left_to_splits:
            reason = f"no image has the id {brief(key)}, which {len(found):,} annotations give"
            collector.set_aside(each.split, f"{paths.base_of(each.name)}, image {key}", reason)


def _annotate(picture: Picture, annotations: Sequence[Any], categories: Mapping[Id, str]) -> None:
    # A file of keypoints repeats the people of the file of instances.
    earlier = {(each["id"], each.get("bbox"), each["label"]): each for each in picture.objects}
    for each in annotations:
        if type(each) is tuple:
            picture.captions.append(each)
            continue
        if "faults" in each:
            picture.notes += [("repaired", "objects", fault) for fault in each.pop("faults")]
        each["label"] = label = categories.get(each["category_id"])
        if label is None:
            each["problem"] = "its category_id is none of the categories"
        if earlier and (same := earlier.get((each["id"], each.get("bbox"), label))):
            same.update(each | same)
        else:
            picture.objects.append(each)
