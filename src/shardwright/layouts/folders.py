"""A folder or archive of images, audio or video, with a folder for each class."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import compress, islice
from typing import Any, ClassVar, NamedTuple

from shardwright.definition import Files, Split, Unit
from shardwright.engine.split_config import digest
from shardwright.errors import SourceError, UsageError, brief
from shardwright.features import ClassLabel, Text
from shardwright.layouts import classes, listing, media, splitting
from shardwright.layouts.base import OwnData, some
from shardwright.layouts.folder_items import Entries, example, listed, streamed
from shardwright.layouts.layouts import Parts, find_layout
from shardwright.layouts.options import FOLDER_CHOICES, how_to_state, nfc, split_name


class _Place(NamedTuple):
    """What holds for every file of one folder."""

    split: str | None
    label: str | None
    #: The start of its files' names, and of their keys.
    path: str
    key: str


class Folder(OwnData):
    name = "folder"
    default_options: ClassVar[Mapping[str, Any]] = dict.fromkeys(FOLDER_CHOICES)

    def __init__(self, config: str | None = None, **options: Any) -> None:
        super().__init__(config, **options)
        (self._path,) = self.data.values()
        self._form = listing.form_of(self._path)
        self._notes: list[str] = []
        files = sorted(listing.files_of(self._path, self._form))
        kinds = [media.kind_of(file.name) for file in files]
        self._kind = self._commonest_kind(files, kinds)
        wanted = [kind == self._kind for kind in kinds]
        folders = {file.name.rpartition("/")[0] for file in compress(files, wanted)}
        self._layout = find_layout(
            set(map(_parts, folders)), self.choices.layout, self._form != "folder"
        )
        places = {folder: self._place(_parts(folder)) for folder in sorted(folders)}
        self._classes, labels = self._number_classes(list(places.values()))
        self._entries: dict[str, dict[int, Entries]] = defaultdict(lambda: defaultdict(Entries))
        counts, sizes = self._sort_into_units(files, wanted, places, labels)
        self.splits = {
            split: Split(counts[split], None if self._form == "stream" else sizes[split])
            for split in splitting.in_usual_order(counts)
        }
        self.uses_spans = self._form != "stream"
        self.supervised_keys = (self._kind, "label") if self._classes else None
        self._show(counts)

    def features(self) -> Mapping[str, Any]:
        label = {"label": ClassLabel(names=self._classes)} if self._classes else {}
        return {self._kind: media.feature_for(self._kind), "file_name": Text(), **label}

    def stamp(self) -> str:
        units = [(split, unit.stamp) for split in self.splits for unit in self.units(split, {})]
        return digest(self._classes, units)

    def units(self, split: str, files: Files) -> Iterator[Unit]:
        path, make = str(self._path), partial(example, self._kind)
        for bucket, entries in sorted(self._entries[split].items()):
            stamp = digest(path, self._kind, entries.digest())
            if self._form == "stream":
                items = partial(streamed, path, entries)
                yield Unit(self._path.name, items, make, sequential=True, stamp=stamp)
            else:
                items = partial(listed, path, self._form == "tar", entries)
                yield Unit(f"files-{bucket:02d}", items, make, stamp=stamp, reusable=True)

    def listed_files(self) -> Iterator[tuple[str, int]]:
        every = (entries for split in self._entries.values() for entries in split.values())
        files = ((name, mtime) for entries in every for name, mtime in entries.times())
        if self._form == "folder":
            return ((f"{self._path}/{name}", mtime) for name, mtime in files)
        return ((str(self._path), mtime) for _, mtime in islice(files, 1))

    def _commonest_kind(self, files: list[listing.File], kinds: list[str | None]) -> str:
        if counts := Counter(filter(None, kinds)):
            return counts.most_common(1)[0][0]
        held = f"only {some([brief(file.name) for file in files[:4]], 3)}" if files else "nothing"
        raise SourceError(
            f"{self._path} holds no image, audio or video files, but {held}. Give the folder "
            "that holds the class folders, or the path of a manifest or definition file."
        )

    def _place(self, folder: Parts) -> _Place:
        parts = rest = self._layout.inside(folder)
        split = None
        if self._layout.has_splits and parts:
            try:
                split, rest = split_name(parts[0]), parts[1:]
            except ValueError as error:
                raise SourceError(f"In {self._path}, {error}. Rename the folder.") from None
        label = classes.tidy(rest[0]) if self._layout.has_labels and rest else None
        return _Place(split, label, "/".join((*parts, "")), "/".join((*rest, "")))

    def _number_classes(self, places: list[_Place]) -> tuple[list[str], dict[str, int | None]]:
        found = classes.in_order(place.label for place in places if place.label)
        names = list(self.choices.classes or found)
        fix = f"list the classes, as in {how_to_state('classes', 'cat,dog')}"
        for one, other in classes.look_alikes(() if self.choices.classes else found):
            homes = [{p.split for p in places if p.label == name} for name in (one, other)]
            if not homes[0] & homes[1]:
                raise SourceError(
                    f"The class folders {brief(one)} and {brief(other)} in {self._path} may "
                    f"be one class. Rename one, or {fix}."
                )
            self._notes.append(f"{one} and {other} are taken as two classes; to join them, {fix}")
        numbers = classes.numbers_of(found, names)
        if unknown := [brief(name) for name, number in numbers.items() if number is None]:
            raise SourceError(
                f"{self._path} has class folders that are not among the stated classes: "
                f"{some(unknown)}. Add them to `classes`, or move them away."
            )
        return names, numbers

    def _sort_into_units(
        self,
        files: list[listing.File],
        wanted: list[bool],
        places: Mapping[str, _Place],
        labels: Mapping[str, int | None],
    ) -> tuple[Counter[str], Counter[str]]:
        kept, skipped = [], []
        for file, is_wanted in zip(files, wanted, strict=True):
            folder, _, base = file.name.rpartition("/")
            if not is_wanted:
                skipped.append((file, f"its name is not that of {self._kind} files"))
            elif not (place := places[folder]).path and self._layout.name != "flat":
                skipped.append((file, f"it lies in no {self._layout.name.split('/')[0]} folder"))
            else:
                base = nfc(base)
                kept.append((file, place, place.key + base, place.path + base))
        if not kept:
            raise SourceError(f"{self._path} has no folders for the layout {self._layout.name}.")
        keys = [row[2] for row in kept]
        splits = self._splits_of(keys) or [row[1].split or "train" for row in kept]
        buckets = [0] * len(keys) if self._form == "stream" else splitting.buckets(keys)
        no_label = -1 if self._classes else None
        sizes: Counter[str] = Counter()
        for (file, place, key, name), split, bucket in zip(kept, splits, buckets, strict=True):
            label = labels[place.label] if place.label else no_label
            self._entries[split][bucket].add(file, key, name, label)
            sizes[split] += file.size
        first = splitting.in_usual_order(sizes)[0]
        for file, reason in skipped:
            self._entries[first][0].skip(file, reason)
        if skipped:
            names = some([os.path.basename(file.name) for file, _ in skipped[:4]], 3)
            self._notes.append(f"other files are skipped ({len(skipped):,}): {names}")
        if self._classes and (unlabelled := sum(not row[1].label for row in kept)):
            self._notes.append(f"files in no class folder get the label -1 ({unlabelled:,})")
        return Counter(splits), sizes

    def _splits_of(self, keys: list[str]) -> list[str] | None:
        fractions = self.choices.splits
        if fractions is None:
            return None
        if isinstance(fractions, str) or self._layout.has_splits:
            raise UsageError(
                f"`splits` does not suit {self._path}. It takes fractions, such as "
                "train:0.8,test:0.2, for a folder that has no split folders."
            )
        splits = splitting.split_names(keys, fractions)
        splitting.refuse_empty(Counter(splits), fractions)
        return splits

    def _show(self, counts: Mapping[str, int]) -> None:
        rows = [(self._kind, self._kind, ""), ("file_name", "text", "")]
        if self._classes:
            rows.append(("label", "label", f"{len(self._classes):,}: {some(self._classes)}"))
        sizes = ", ".join(f"{split} {counts[split]:,}" for split in self.splits)
        rows += [("(layout)", "", self._layout.name), ("(splits)", "", sizes)]
        self.show(rows, self._notes)


def _parts(folder: str) -> Parts:
    return tuple(nfc(folder).split("/")) if folder else ()
