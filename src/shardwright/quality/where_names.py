"""The names that a condition may use for a version, and the values that they stand for."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwright.features.base import Leaf, Slot
from shardwright.features.class_label import ClassLabel
from shardwright.features.dtypes import STRING
from shardwright.features.tensor import Tensor
from shardwright.quality.profile import Profile, flatten
from shardwright.quality.stored_values import stored_values


class Name(NamedTuple):
    """Something that each example has one value of, or none, or a list."""

    #: "number", "text" or "class".
    kind: str
    #: The column of the profile, or with `slot` the feature that is read from the records.
    column: str
    leaf: Leaf | None = None
    is_list: bool = False
    slot: Slot | None = None

    def read(self, profile: Profile, split: str) -> Iterator[tuple[Any, NDArray[np.int64]]]:
        """Read the values as Arrow arrays of bounded size, with the row of each value."""
        if self.slot:
            batches = stored_values(profile, split, [self.slot])
        elif self.column == "split":
            batches = (
                (first, {"split": pa.chunked_array([pa.repeat(split, table.num_rows)])})
                for first, table in profile.batches(split, ["record_bytes"])
            )
        else:
            batches = profile.batches(split, [self.column])
        for first, table in batches:
            values, rows = flatten(table[self.column])
            yield values, rows + first


def names_of(profile: Profile) -> dict[str, Name]:
    """List the names as they are documented. A feature's own name wins over `key` and `split`."""
    names = {name: Name("text", name) for name in ("key", "split")}
    names["record_bytes"] = Name("number", "record_bytes")
    for slot in profile.slots:
        path, leaf, is_list = slot.path, slot.leaf, bool(slot.lengths)
        for column, kind in slot.columns().items():
            measure = column.rpartition(":")[2]
            if measure in ("label", "value"):
                own = "class" if isinstance(leaf, ClassLabel) else "number"
                names[path] = Name(own, column, leaf, is_list)
            else:
                own = "text" if "string" in kind else "number"
                names[f"{path}.{measure}"] = Name(own, column, None, kind.startswith("list"))
        # The profile has only the lengths of texts, and a summary of a sequence of numbers.
        if isinstance(leaf, Tensor) and path not in profile.labels:
            if leaf.dtype == STRING:
                names[path] = Name("text", path, leaf, is_list or bool(leaf.shape), slot)
            elif is_list and not leaf.shape and leaf.encoding == "none":
                names[path] = Name("number", path, leaf, True, slot)
    return names


def lengths_of(profile: Profile) -> dict[str, Name]:
    """List what `count` takes: each sequence, and each feature inside one."""
    lengths: dict[str, Name] = {}
    for slot in profile.slots:
        parts = slot.path.split("/") if slot.lengths else []
        for end in range(1, len(parts) + 1):
            path = "/".join(parts[:end])
            if all(s.lengths for s in profile.slots if f"{s.path}/".startswith(f"{path}/")):
                lengths.setdefault(path, Name("number", f"{slot.path}:items"))
    return lengths


def spellings(name: str, meaning: Name) -> list[str]:
    """List the other ways to write a name: a suite's, and with dots for slashes."""
    found = [meaning.column, name.replace("/", "."), meaning.column.replace(":", ".")]
    return found + ([f"{name}:name", f"{name}.name"] if meaning.kind == "class" else [])
