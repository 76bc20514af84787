"""Take the pictures that a layout finds, check and count them, and account for all other files."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shardwright.errors import SourceError, UsageError, brief
from shardwright.features.bounding_box import DROPPED
from shardwright.layouts import classes, image_features, media, splitting
from shardwright.layouts.base import some
from shardwright.layouts.detection import paths
from shardwright.layouts.detection.boxes import Note, Object, check_boxes
from shardwright.layouts.detection.files import Input
from shardwright.layouts.detection.mask_files import CLASS_MASK, MaskKind
from shardwright.layouts.detection.spool import Groups, Place, Spool
from shardwright.layouts.listing import File
from shardwright.layouts.options import Options, nfc
from shardwright.layouts.skips import with_doubt

_NOT_ANNOTATED = ("no annotation names", "no picture in its folder")
#: Past this share and this count, bad objects are no slips but another convention.
_MOST_DROPPED_SHARE, _MOST_DROPPED = 0.1, 20


@dataclass(slots=True)
class Picture:
    """A picture and what its annotations say."""

    file: File
    #: None if the input does not say.
    split: str | None
    #: The name that is stored, and the example's key if that differs.
    name: str
    key: str = ""
    #: The height and width that the objects were drawn on, if stated. (1, 1) is for fractions.
    size: tuple[float, float] | None = None
    objects: list[Object] = field(default_factory=list)
    id: int | str | None = None
    captions: list[tuple[int | str, str]] = field(default_factory=list)
    masks: dict[str, File] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    #: The files that its objects and captions were read from.
    annotation_files: list[File] = field(default_factory=list)


class Index(NamedTuple):
    """All that was found, in plain values."""

    #: The arguments of a `Schema`.
    schema: dict[str, Any]
    #: For each split, the number of its pictures and their size.
    splits: dict[str, tuple[int, int]]
    #: The blocks in the spool, by split and unit.
    places: dict[tuple[str, int], list[Place]]
    #: The shape and the dtype of the pictures.
    image: tuple[tuple[int | None, ...], str]
    skipped: set[str]
    objects: int
    notes: list[str]


class Collector:
    """Collects one input's pictures into a spool."""

    def __init__(self, layout: str, files: Input, options: Options, spool: Spool) -> None:
        self.files, self.options, self._layout = files, options, layout
        if not isinstance(options.splits, Mapping | None):
            raise self._splits_do_not_suit()
        #: For the layout to fill: the classes that the input lists, in its order; the kinds of
        #: mask; features that are there even if no picture has a value; notes for the user.
        self.classes: list[str] = []
        self.masks: dict[str, MaskKind] = {}
        self.present: set[str] = set()
        self.notes: list[str] = []
        self._folder = f"{files.listing.location}/"
        self._groups = Groups(spool)
        self._keys: dict[str, set[str]] = {}
        self._sizes: Counter[str] = Counter()
        #: A file of each split that the input states. None stands for those that are in none.
        self._stated_splits: dict[str | None, File] = {}
        self._accounted: set[str] = set()
        self._pictures: list[File] = []
        self._skipped: dict[str, str] = {}
        self._set_aside: list[tuple[str | None, str, str]] = []
        self._labels: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._columns: set[str] = set()
        self._text_ids: set[str] = set()
        self._keypoints = 0

    def add(self, picture: Picture) -> None:
        """Add an example."""
        file, notes, objects = picture.file, picture.notes, picture.objects
        self.use([file, *picture.masks.values()])
        if not all(each.size for each in (file, *picture.masks.values())):
            what = "its mask" if file.size else "the file"
            self.set_aside(picture.split, picture.name, f"{what} is empty, or a link to nothing")
            return
        if picture.size:
            objects = check_boxes(objects, *picture.size, notes)
        else:  # The boxes are checked once the picture's size has been read.
            problems = [each["problem"] for each in objects if "problem" in each]
            notes += [("repaired", "objects/bbox", f"{DROPPED}: {each}") for each in problems]
            objects = [each for each in objects if "problem" not in each]
        self._observe(picture, objects)
        key = picture.key or picture.name
        self._stated_splits.setdefault(picture.split, [*picture.annotation_files, file][0])
        split = self._split_of(key, picture.split or "train")
        keys = self._keys.setdefault(split, set())
        if key in keys:
            key = picture.name = nfc(self.files.inner(file))
        while key in keys:
            key = f"./{key}"
        keys.add(key)
        self._pictures.append(file)
        self._sizes[split] += file.size
        sources = (file, *picture.masks.values(), *picture.annotation_files)
        annotation = {
            "name": picture.name,
            "size": picture.size,
            "objects": objects,
            "id": picture.id,
            "captions": picture.captions,
            "notes": notes,
            "is_outside": any(each.name in self.files.listing.outside for each in sources),
        }
        masks = {name: tuple(mask)[:4] for name, mask in picture.masks.items()}
        unit = 0 if self.files.listing.form == "stream" else splitting.buckets([key])[0]
        self._groups.add((split, unit), (key, tuple(file)[:4], masks, annotation))

    def use(self, files: Iterable[File]) -> None:
        """Account for files that have been read into examples, or set aside with them."""
        # A file that was named by its location may lie in the folder too.
        self._accounted.update(file.name.removeprefix(self._folder) for file in files)

    def set_aside(self, split: str | None, name: str, reason: str, *files: File) -> None:
        """Account for what should have been an example, and for its files."""
        self._set_aside.append((split, name, reason))
        self.use(files)

    def skip(self, files: Iterable[File], reason: str) -> None:
        """Say why files are no examples. It holds for those that nothing else accounts for."""
        for file in files:
            self._skipped.setdefault(file.name, reason)

    def finish(self) -> Index:
        """Check the whole, and give what was found."""
        counts = {split: len(self._keys[split]) for split in splitting.in_usual_order(self._keys)}
        if not counts:
            first = "".join(f" {brief(name)}: {why}." for _, name, why in self._set_aside[:1])
            raise SourceError(
                f"{self.files.where} holds no picture that the layout {self._layout} can use."
                f"{first} Give the folder that holds both the pictures and their annotations."
            )
        if isinstance(self.options.splits, Mapping):
            if len({split or "train" for split in self._stated_splits}) > 1:
                raise self._splits_do_not_suit()
            splitting.refuse_empty(counts, self.options.splits)
        else:
            self._refuse_unclear_split()
        self._note_objects()
        names, numbers = self._number_classes()
        skipped = self._leave_out(counts)
        schema = {
            "layout": self._layout,
            "present": sorted(self.present | {f"objects/{name}" for name in self._columns}),
            "text_ids": sorted(self._text_ids),
            "classes": names,
            "numbers": numbers,
            "keypoints": self._keypoints,
            "masks": {name: tuple(kind) for name, kind in self.masks.items()},
            "drawn_on": self.options.drawn_on,
        }
        splits = {split: (count, self._sizes[split]) for split, count in counts.items()}
        places, objects = self._groups.finish(), self._labels.total()
        image = image_features.for_listing(self.files.listing, sorted(self._pictures))
        kind = image.shape, image.dtype.name
        return Index(schema, splits, places, kind, skipped, objects, self.notes)

    def _observe(self, picture: Picture, objects: Sequence[Object]) -> None:
        """Learn which features and classes the input has."""
        labels, columns = self._labels, self._columns
        for each in objects:
            labels[each["label"]] += 1
            columns.update(each)
            if "keypoints" in each:
                self._keypoints = max(self._keypoints, len(each["keypoints"]) // 3)
            if type(each.get("id")) is str:
                self._text_ids.add("objects/id")
            if type(each.get("category_id")) is str:
                self._text_ids.add("objects/category_id")
        for _, _, reason in picture.notes:
            self._reasons[reason] += 1
        if picture.id is not None:
            self.present.add("image/id")
        if isinstance(picture.id, str):
            self._text_ids.add("image/id")
        if picture.captions:
            self.present.add("captions")
        if any(isinstance(number, str) for number, _ in picture.captions):
            self._text_ids.add("captions/id")
        if CLASS_MASK in self.masks and CLASS_MASK not in picture.masks:
            self.present.add("has_mask")

    def _split_of(self, key: str, stated: str) -> str:
        fractions = self.options.splits
        return (
            splitting.split_names([key], fractions)[0] if isinstance(fractions, Mapping) else stated
        )

    def _splits_do_not_suit(self) -> UsageError:
        return UsageError(
            f"`splits` does not suit {self.files.where}. It takes fractions, such as "
            "train:0.8,test:0.2, for pictures that are not already in several splits."
        )

    def _refuse_unclear_split(self) -> None:
        """Refuse pictures of no split beside a training split: they may be held out from it."""
        if {None, "train"} <= self._stated_splits.keys() and not self.options.layout:
            raise SourceError(
                f"{self.files.where} has a train split, and "
                f"{self.files.inner(self._stated_splits[None])} is in no split. Name its folder or "
                "file for one, such as val or test. To add all such pictures to train, give "
                f"--option layout={self._layout}."
            )

    def _note_objects(self) -> None:
        drops = Counter({why: n for why, n in self._reasons.items() if why.startswith(DROPPED)})
        dropped, kept = drops.total(), self._labels.total()
        is_many = dropped > max(_MOST_DROPPED, _MOST_DROPPED_SHARE * (dropped + kept))
        if dropped and (is_many or not kept) and not self.options.layout:
            raise SourceError(
                f"{dropped:,} of the {dropped + kept:,} objects in {self.files.where} cannot be "
                f"used; most often, {drops.most_common(1)[0][0].partition(': ')[2]}. They may "
                f"follow another convention than that of {self._layout}. Mend them, or build "
                f"without them with --option layout={self._layout}."
            )
        for reason, count in self._reasons.most_common():
            self.notes.append(f"{reason} ({count:,} time{'s' * (count > 1)})")

    def _number_classes(self) -> tuple[list[str], dict[str, int]]:
        if not (self.classes or self._labels):
            return [], {}
        found = list(dict.fromkeys([*self.classes, *classes.in_order(self._labels)]))
        names = list(self.options.classes or found)
        for one, other in classes.look_alikes(names):
            self.notes.append(
                f"{one} and {other} are taken as two classes; to join them, list the classes, as "
                "in --option classes=cat,dog"
            )
        numbers = classes.numbers_of(self._labels, names)
        if unknown := [brief(name) for name, number in numbers.items() if number is None]:
            raise SourceError(
                f"{self.files.where} has objects that are not among the stated classes: "
                f"{some(unknown)}. Add them to `classes`."
            )
        return names, {name: number for name, number in numbers.items() if number is not None}

    def _leave_out(self, counts: Mapping[str, int]) -> set[str]:
        """Write what is set aside or skipped, and give the names of the skipped files."""
        first = next(iter(counts))
        for stated, name, reason in self._set_aside:
            split = self._split_of(name, stated or first)
            self._groups.add((split if split in counts else first, 0), (name, "set aside", reason))
        if self._set_aside:
            _, name, reason = self._set_aside[0]
            self.notes.append(f"{len(self._set_aside):,} set aside, such as {name}: {reason}")
        by_reason: dict[str, list[str]] = {}
        folders = {name.rpartition("/")[0] for name in self._accounted}
        for file in self.files.listing.files:
            if file.name not in self._accounted:
                is_picture = media.kind_of(file.name) == "image"
                usual = "no annotation names it" if is_picture else "it is no annotation in use"
                reason = self._skipped.get(file.name, usual)
                by_reason.setdefault(reason, []).append(file.name)
                name = nfc(self.files.inner(file))
                # Lists of splits, and the option that chooses among them, leave out on purpose.
                if (
                    is_picture
                    and reason.startswith(_NOT_ANNOTATED)
                    and not self.options.annotations
                ):
                    reason = with_doubt(file.name, reason, folders)
                self._groups.add((first, 0), (name, "skipped", reason))
        for reason, names in by_reason.items():
            shown = some([paths.base_of(name) for name in names[:4]], 3)
            self.notes.append(f"{len(names):,} skipped, since {reason}: {shown}")
        return {name for names in by_reason.values() for name in names}
