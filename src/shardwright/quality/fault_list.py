"""quality/faults.csv: every example that has a fault. `--exclude` takes it as it is."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwright.errors import DamagedError
from shardwright.formats import names
from shardwright.quality.faults import EXAMPLE, Fault
from shardwright.quality.profile import Profile
from shardwright.stores import store_for
from shardwright.versions.version import Version

_HEAD = ("fault", "split", "key", "group", "action", "position")
#: A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_NEEDS_APOSTROPHE = tuple("=+-@\t\r\n'")


def write_list(location: str, profile: Profile, faults: Sequence[Fault]) -> None:
    """Write a line for each example of each fault, with twins next to each other."""
    with store_for(location).writer(location) as file:
        # With the byte-order mark, Excel reads it as UTF-8.
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        writer = csv.writer(text)
        writer.writerow(_HEAD)
        for fault in faults:
            for start in range(0, len(fault.examples), 1 << 18):
                writer.writerows(_lines(fault.name, fault.examples[start:][: 1 << 18], profile))
        text.detach()


def read_examples(version: Version, name: str) -> NDArray[Any]:
    """Read the examples of one fault, as `Fault.examples` holds them."""
    location, splits = f"{version.folder}/{names.FAULT_LIST}", list(version.sizes)
    with store_for(location).open(location) as file:
        lines = csv.DictReader(io.TextIOWrapper(file, "utf-8-sig", newline=""))
        found = (
            (
                splits.index(line["split"].removeprefix("'")),
                int(line["position"]),
                int(line["group"] or 0) - 1,
                line["action"] == "drop",
            )
            for line in lines
            if line["fault"] == name
        )
        try:
            examples = np.fromiter(found, EXAMPLE)
            sizes = np.array([*version.sizes.values()])[examples["split"]]
            if ((examples["row"] < 0) | (examples["row"] >= sizes)).any():
                raise ValueError
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, csv.Error):
            raise DamagedError(
                f"{location} is not as it was written. `shardwright validate` writes it again."
            ) from None
    return examples


def _lines(name: str, examples: NDArray[Any], profile: Profile) -> Iterator[tuple[Any, ...]]:
    splits, keys = list(profile.sizes), np.empty(len(examples), object)
    for number in np.unique(examples["split"]):
        for first, table in profile.batches(splits[number], ["key"]):
            rows = examples["row"] - first
            here = (examples["split"] == number) & (rows >= 0) & (rows < table.num_rows)
            keys[here] = table["key"].take(pa.array(rows[here])).to_pylist()
    for (split, row, group, drop), key in zip(examples.tolist(), keys, strict=True):
        action = "drop" if drop else "keep"
        yield name, _inert(splits[split]), _inert(key), group + 1 or "", action, row


def _inert(cell: str) -> str:
    return f"'{cell}" if cell.lstrip(" ").startswith(_NEEDS_APOSTROPHE) else cell
