"""Keeping the class numbers of an earlier version, so that a trained model still fits."""

import copy
import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from shardwright.errors import brief
from shardwright.features import ClassLabel, LabeledImage
from shardwright.features.base import Feature
from shardwright.features.containers import as_feature
from shardwright.layouts import classes

_Features = TypeVar("_Features", bound=Mapping[str, Any] | Feature)

_log = logging.getLogger("shardwright")


def keep_class_numbers(
    features: _Features, earlier: Feature, stated: Collection[Sequence[str]]
) -> _Features:
    """Give features whose classes are the earlier ones in their order, and then the new ones.

    A list of classes that the user has `stated` stays as it is.
    """
    features = copy.deepcopy(features)
    slots = list(as_feature(features).slots())
    if any(isinstance(slot.leaf, LabeledImage) for slot in slots):
        return features  # Masks hold the source's numbers, and the labels must agree with them.
    before = {slot.path: slot.leaf for slot in earlier.slots()}
    done: set[int] = set()  # Two features may share one ClassLabel.
    for slot in slots:
        new, old = slot.leaf, before.get(slot.path)
        if not (isinstance(new, ClassLabel) and isinstance(old, ClassLabel)) or id(new) in done:
            continue
        if new.has_names and old.has_names and new.names not in map(list, stated):
            new.renumber(*appended(old.names, new.names))
            done.add(id(new))
            if new.renumbering:
                _log.info("%s keeps its earlier numbers: %s", slot.path, brief(new.names))
    return features


def appended(old: list[str], new: list[str]) -> tuple[list[str], list[int]]:
    """Give the joined names, and the number of each of `new` among them."""
    names, found, present = list(old), classes.numbers_of(new, old), set(new)
    numbers, used = [], set()
    for name in new:
        number = found[name]
        # Another spelling of an old class is that class, unless both spellings are in use.
        if number is None or number in used or (old[number] != name and old[number] in present):
            number = len(names)
            names.append(name)
        numbers.append(number)
        used.add(number)
    return names, [] if numbers == list(range(len(names))) else numbers
