"""A definition over the rows of a .npy file of token ids or of texts: `--option file=FILE`."""

from functools import partial
from typing import ClassVar

import numpy as np

import shardwright

_PER_UNIT = 10_000


def _items(file, start):
    rows = np.load(file, mmap_mode="r")[start : start + _PER_UNIT].tolist()
    return ((number, {"id": number, "tokens": row}) for number, row in enumerate(rows, start))


class Tokens(shardwright.Dataset):
    name = "tokens"
    default_options: ClassVar = {"file": ""}

    def features(self):
        is_text = self.options["file"].endswith("text.npy")
        return {
            "id": np.int64,
            "tokens": str if is_text else shardwright.features.Sequence(np.int64),
        }

    def units(self, split, files):
        file = self.options["file"]
        for start in range(0, len(np.load(file, mmap_mode="r")), _PER_UNIT):
            yield shardwright.Unit(str(start), partial(_items, file, start))
