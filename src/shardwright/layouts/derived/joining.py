"""The features that several parents have in common."""

import copy
from collections.abc import Sequence

from shardwright.errors import UsageError
from shardwright.features import ClassLabel, Image, LabeledImage
from shardwright.features.base import Feature, Leaf, Slot
from shardwright.formats.documents import Json
from shardwright.layouts.base import some
from shardwright.layouts.class_numbers import appended
from shardwright.layouts.derived import tree
from shardwright.layouts.derived.parent import Parent

#: By a label's path: the joined number of each of one parent's classes.
Numbers = dict[str, list[int]]
#: Entries of features.json in which parents may differ.
_FREE = ("label", "numClasses", "encodingFormat", "useColormap")


def label_of(leaf: Leaf) -> ClassLabel | None:
    """Give the classes of a label or a mask."""
    label = leaf.label if isinstance(leaf, LabeledImage) else leaf
    return label if isinstance(label, ClassLabel) and label.num_classes else None


def join(parents: Sequence[Parent]) -> tuple[Feature, list[Numbers]]:
    """Give a copy of the first parent's features that suits all, and each one's class numbers."""
    joined = copy.deepcopy(parents[0].version.features)
    slots = {slot.path: slot for slot in joined.slots()}
    labels = {path: label for path, slot in slots.items() if (label := label_of(slot.leaf))}
    numbers = [{path: list(range(label.num_classes)) for path, label in labels.items()}]
    for parent in parents[1:]:
        own = {slot.path: slot for slot in parent.version.features.slots()}
        _check_agree(parents[0], parent, own)
        numbers.append({})
        for path, (_, leaf, _) in slots.items():
            other = own[path].leaf
            if isinstance(leaf, Image) and isinstance(other, Image):
                sizes = zip(leaf.shape[:2], other.shape[:2], strict=True)
                tree.set_size(joined, leaf, tuple(a if a == b else None for a, b in sizes))
                if leaf.encoding_format != other.encoding_format:
                    leaf.encoding_format = None
            if label := label_of(other):
                names, moved = appended(labels[path].names, label.names)
                labels[path].set_names(names)
                numbers[-1][path] = moved or list(range(label.num_classes))
    return joined, numbers


def _check_agree(first: Parent, other: Parent, theirs: dict[str, Slot]) -> None:
    ours = {slot.path: slot for slot in first.version.features.slots()}
    problems = [
        f"only {first if path in ours else other} has {path}"
        for path in sorted(ours.keys() ^ theirs.keys())
    ]
    for path in sorted(ours.keys() & theirs.keys()):
        one, two = ours[path], theirs[path]
        labels = label_of(one.leaf), label_of(two.leaf)
        if _kind(one) != _kind(two):
            shown = _shown(one), _shown(two)
            a, b = shown if shown[0] != shown[1] else (one.leaf.to_json(), two.leaf.to_json())
            problems.append(f"{path} is {a} in {first}, and {b} in {other}")
        elif any(labels) and not all(label and label.has_names for label in labels):
            unnamed = other if labels[0] and labels[0].has_names else first
            problems.append(f"the classes of {path} have no names in {unnamed} to join them by")
    if problems:
        raise UsageError(
            f"The features of {first} and {other} differ: {some(problems)}. Derive from one of "
            "them with `map` so that they agree, then join that."
        )


def _kind(slot: Slot) -> tuple[object, ...]:
    leaf = slot.leaf
    content: Json = {k: v for k, v in leaf.json_content().items() if k not in _FREE}
    if isinstance(leaf, Image):
        content["shape"] = leaf.shape[2]
    # TFDS has several classes for one text or number, and Shardwright several for one file.
    is_mask = isinstance(leaf, LabeledImage)
    return slot.lengths, leaf.json_key, is_mask, content, leaf.to_json().get("valueRange")


def _shown(slot: Slot) -> str:
    opened = "".join("Sequence(" if n is None else f"Sequence({n} of " for n in slot.lengths)
    return f"{opened}{slot.leaf!r}{')' * len(slot.lengths)}"
