"""Real builds for the publishing tests, and what a reader finds of them."""

from typing import ClassVar

import numpy as np

from shardwright import features
from shardwright.api import build
from shardwright.definition import Dataset, Split
from shardwright.formats.names import Reference
from shardwright.options import Options
from shardwright.stores import store_for
from shardwright.versions.finder import find_version
from shardwright.versions.verdict import write_verdict

REFERENCE = Reference("words", "plain", "1.0.0")
SIZES = {"train": 24, "test": 6}


class Words(Dataset):
    name = "words"
    description = "Words with <b>markup</b> | and [a link](https://example.com)."
    homepage = "https://example.com/words"
    license = "CC0-1.0"
    citation = "@misc{words, note={```}}"
    configs: ClassVar = {"plain": "The default.", "other": "Another."}
    splits: ClassVar = {"train": Split(), "test": Split()}
    default_options: ClassVar = {"salt": "a"}

    def features(self):
        return {
            "word": features.Text(),
            "label": features.ClassLabel(names=["even", "odd"]),
            "nested": {"codes": features.Sequence(np.int64)},
        }

    def examples(self, split, files):
        for index in range(SIZES[split]):
            word = f"{self.options['salt']}-{split}-{index}-" * 200
            yield index, {"word": word, "label": index % 2, "nested": {"codes": [index] * 3}}


def built(data_dir, *, salt="a", config="plain", splits=None, **options):
    """The folder of a build that has passed the gate."""
    options = Options(data_dir=str(data_dir), workers=1, **options)
    definition = Words(config, salt=salt)
    definition.splits = {name: Split() for name in splits or SIZES}
    result = build(definition, options)
    write_verdict(result.folder, True)
    return result.folder


def words(salt="a", splits=SIZES):
    examples = (Words(salt=salt).examples(split, {}) for split in splits)
    return sorted(example["word"].encode() for split in examples for _, example in split)


def visible(parent):
    """The folder of the version that Shardwright's readers would take, if any."""
    found = find_version(parent, Reference("words"))
    return found and found.folder


def contents(folder):
    store = store_for(folder)
    return {name: store.read(f"{folder}/{name}") for name, _ in store.walk(folder)}


def spoil(location):
    store = store_for(location)
    data = bytearray(store.read(location))
    data[len(data) // 2] ^= 1
    store.write(location, bytes(data))
