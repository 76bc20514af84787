"""Keeping, merging and renaming classes, in labels, lists of objects and masks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright import features as kinds
from shardwright.errors import UsageError, brief
from shardwright.features.base import Feature, Slot
from shardwright.features.media.content import read_all
from shardwright.layouts import classes
from shardwright.layouts.base import some
from shardwright.layouts.derived import pictures, tree
from shardwright.layouts.derived.joining import Numbers, label_of
from shardwright.layouts.derived.options import ClassEntry
from shardwright.layouts.derived.parent import Parent

#: By a label's path: the new number of each class that is kept, and of -1 if that is.
Choice = dict[str, dict[int, int]]
_BACKGROUND = re.compile(r"(?i)_*(background|bg)_*")


def choose(features: Feature, entries: Sequence[ClassEntry], supervised: Any) -> Choice:
    """Give the labels that have the named classes their new names, and say where each goes."""
    labels = {s.path: label for s in features.slots() if (label := label_of(s.leaf))}
    if not labels:
        raise UsageError("The option classes does not apply: the parent has no named classes.")
    known = [name for label in labels.values() for name in label.names]
    groups = _groups(entries, known)
    wanted = [name for group in groups.values() for name in group]
    found = {path: classes.numbers_of(wanted, label.names) for path, label in labels.items()}
    # Boxes have no background, and are still the classes of the masks beside them.
    needed = [name for name in wanted if not _BACKGROUND.fullmatch(name)] or wanted
    lacking = {path: [n for n in needed if found[path][n] is None] for path in labels}
    slots = [slot for slot in features.slots() if lacking.get(slot.path) == []]
    if not slots:
        path = min(lacking, key=lambda path: len(lacking[path]))
        near = get_close_matches(lacking[path][0], labels[path].names, 1)
        hint = f"Did you mean {brief(near[0])}?" if near else f"It has {some(labels[path].names)}."
        raise UsageError(f"{path} has no class {brief(lacking[path][0])}. {hint}")
    target = supervised[1] if isinstance(supervised, tuple | list) else None
    if any(slot.path == target and _is_single(slot) for slot in slots):
        slots = [slot for slot in slots if slot.path == target or not _is_single(slot)]
    return {slot.path: _rename(slot, groups, found[slot.path]) for slot in slots}


def _groups(entries: Sequence[ClassEntry], known: list[str]) -> dict[str, list[str]]:
    """Read `pet=cat+dog`. Text that is a class's name is never taken apart."""

    def is_class(text: str) -> bool:
        return classes.numbers_of([text], known)[text] is not None

    groups: dict[str, list[str]] = {}
    for name, made_of in entries:
        if not made_of and not is_class(name) and (pair := re.fullmatch("(.+?)[=:](.+)", name)):
            name, made_of = pair[1], (pair[2],)
        parts = [[t] if is_class(t) else re.split("[+,]", t) for t in made_of or (name,)]
        if not made_of and len(parts[0]) > 1:
            raise UsageError(f"The classes {brief(name)} need one name, as in NAME={name}.")
        members = [part.strip() for some_parts in parts for part in some_parts]
        groups.setdefault(classes.tidy(name), []).extend(members)
    return groups


def _rename(
    slot: Slot, groups: Mapping[str, list[str]], found: Mapping[str, int | None]
) -> dict[int, int]:
    label = label_of(slot.leaf)
    assert label
    old, names, numbers = label.names, list[str](), dict[int, int]()
    is_mask = isinstance(slot.leaf, kinds.LabeledImage)
    has_background = is_mask and bool(_BACKGROUND.fullmatch(old[0]))
    if has_background and 0 not in found.values() and old[0] not in groups:
        names, numbers = [old[0]], {0: 0}
    for name, group in groups.items():
        members = [number for member in group if (number := found[member]) is not None]
        for number in members:
            if number in numbers:
                raise UsageError(f"The option classes names {brief(old[number])} twice. Keep one.")
            numbers[number] = len(names)
        names += [name] if members else []
    if has_background and 0 in numbers:
        numbers = dict.fromkeys(range(len(old)), numbers[0]) | numbers
    label.set_names(names)
    # An example with no label may be of any class, so it stays only if all do.
    return numbers | ({-1: -1} if len(numbers) == len(old) else {})


def _is_single(slot: Slot) -> bool:
    return isinstance(slot.leaf, kinds.ClassLabel) and not slot.lengths


def tables_for(joined: Numbers, choice: Choice) -> Choice:
    """Give the new number of each of one parent's classes, for the labels in which any changes."""
    tables = {}
    for path, numbers in joined.items():
        same = {number: number for number in range(-1, len(numbers))}
        table = {-1: -1, **dict(enumerate(numbers))}
        if path in choice:
            table = {own: choice[path][n] for own, n in table.items() if n in choice[path]}
        if table != same:
            tables[path] = table
    return tables


def has_kept_class(parent: Parent, split: str, tables: Choice) -> NDArray[np.bool_]:
    """Tell for each example whether its single labels are all of kept classes."""
    kept = np.ones(parent.version.sizes[split], bool)
    for slot in parent.version.features.slots():
        if slot.path in tables and _is_single(slot):
            kept &= np.isin(parent.column(split, f"{slot.path}:label"), list(tables[slot.path]))
    return kept


@dataclass(frozen=True)
class Relabel:
    """Gives one label of an example its new numbers."""

    slot: Slot
    table: Mapping[int, int]
    #: The paths of the lists that lose an element along with the label. Without any, it becomes -1.
    parallel: Sequence[str] = ()
    #: The label is a set of classes, in which two that are merged count once.
    is_set: bool = False

    def __call__(self, values: tree.Values) -> None:
        path, leaf, lengths = self.slot
        depth = len(lengths)
        if isinstance(leaf, kinds.LabeledImage):
            values[path] = tree.each(partial(self._mask, leaf), values[path], depth)
            return
        labels = values[path]
        for other in self.parallel:
            values[other] = self._kept(values[other], labels, depth)
        values[path] = tree.each(lambda n: self.table.get(int(n), -1), values[path], depth)
        if self.is_set:
            values[path] = list(dict.fromkeys(values[path]))

    def _kept(self, value: Any, labels: Any, depth: int) -> list[Any]:
        pairs = zip(value, labels, strict=True)
        if depth > 1:
            return [self._kept(inner, own, depth - 1) for inner, own in pairs]
        return [element for element, label in pairs if int(label) in self.table]

    def _mask(self, leaf: kinds.LabeledImage, content: Any) -> Any:
        numbers = pictures.decoded(leaf, read_all(content))
        changed = numbers.copy()
        # By custom the largest value marks pixels that have no class.
        no_class = np.iinfo(leaf.dtype).max if leaf.dtype.kind == "u" else -1
        for number in np.unique(numbers).tolist():
            if number != no_class or number < (leaf.num_classes or 0):
                changed[numbers == number] = self.table.get(number, no_class)
        return content if np.array_equal(changed, numbers) else pictures.as_png(changed)


def relabelling(parents: Sequence[Parent], parent: Parent, tables: Choice) -> list[Relabel]:
    """Make the steps that change one parent's labels."""
    features = parent.version.features
    objects = _objects(features)
    filtered = {path for label in tables for path in objects.get(label, ())}
    steps = []
    for slot in (slot for slot in features.slots() if slot.path in tables):
        if slot.path in objects:
            steps.append(Relabel(slot, tables[slot.path], objects[slot.path]))
        elif _is_bare_list(features, slot) and all(
            _is_set(each, slot.path, {*filtered, *tables}) for each in parents
        ):
            steps.append(Relabel(slot, tables[slot.path], [slot.path], is_set=True))
        else:
            steps.append(Relabel(slot, tables[slot.path]))
    return steps


def _objects(features: Feature) -> dict[str, list[str]]:
    """List, for each label of an object, the paths of all that the object has."""
    found: dict[str, list[str]] = {}
    for path, sequence in tree.sequences(features):
        slots = list(sequence.feature.slots(path))
        has_boxes = any(
            isinstance(leaf, kinds.BBoxFeature) or re.search(r"(?i)box(es)?$", name)
            for name, leaf, _ in slots
        )
        is_table = isinstance(sequence.feature, kinds.FeaturesDict) and sequence.length is None
        has_pictures = any(type(slot.leaf) is kinds.Image for slot in slots)
        if is_table and (path.endswith("objects") or (has_boxes and not has_pictures)):
            found |= {s.path: [slot.path for slot in slots] for s in slots if _is_single(s)}
    return found


def _is_bare_list(features: Feature, slot: Slot) -> bool:
    is_bare = any(each.feature is slot.leaf for _, each in tree.sequences(features))
    return is_bare and slot.lengths == (None,) and isinstance(slot.leaf, kinds.ClassLabel)


def _is_set(parent: Parent, path: str, changing: set[str]) -> bool:
    """Tell an example's set of classes from labels that go by position, such as a text's tags."""
    from shardwright.quality.profile import flatten

    slots = parent.version.features.slots()
    aligned = {slot.path for slot in slots if slot.lengths and slot.path not in changing}
    for split in parent.version.sizes:
        counts = parent.column(split, f"{path}:items")
        aligned = {p for p in aligned if (parent.column(split, f"{p}:items") == counts).all()}
        for _, table in parent.profile.batches(split, [f"{path}:label"]):
            labels, rows = flatten(table[0])
            if len(np.unique((rows << 32) + labels.to_numpy())) < len(rows):
                return False
    return not aligned
