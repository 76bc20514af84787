"""One of a fixed set of classes."""

import operator
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shardwright.errors import DefinitionError, brief
from shardwright.features.base import Context, Encoded, EncodedColumn, Field, Leaf, MisfitError
from shardwright.formats import varints
from shardwright.formats.documents import Json
from shardwright.formats.text import decode


def parse_names(text: str) -> list[str]:
    """Read the text of a label file, which has one class name on each line."""
    return [name for line in text.split("\n") if (name := line.strip())]


class ClassLabel(Leaf):
    """A class, given by name or number. -1 means that the example has no label."""

    tfds_class = "class_label_feature.ClassLabel"
    json_key = "classLabel"
    dtype = np.dtype(np.int64)
    fields: Mapping[str, Field] = {"": Field("int64")}
    measures: Mapping[str, str] = {"label": "int64"}
    column_types = (int, str, bytes)
    #: After `renumber`: the stored number for each number that examples give.
    renumbering: tuple[int, ...] = ()

    def __init__(
        self,
        *,
        names: Iterable[str] | None = None,
        num_classes: int | None = None,
        names_file: str | os.PathLike[str] | None = None,
        doc: str = "",
    ) -> None:
        if sum(given is not None for given in (names, num_classes, names_file)) != 1:
            raise DefinitionError("ClassLabel takes one of names, num_classes and names_file.")
        self.doc = doc
        self.num_classes = num_classes or 0
        self._numbers: dict[str, int] = {}
        if names_file is not None:
            text = decode(Path(names_file).read_bytes(), names_file)
            names = parse_names(text.replace("\r", "\n"))
        if names is not None:
            self.set_names(list(names))

    def __repr__(self) -> str:
        return f"ClassLabel(num_classes={self.num_classes})"

    @property
    def has_names(self) -> bool:
        return bool(self._numbers)

    @property
    def names(self) -> list[str]:
        return list(self._numbers or map(str, range(self.num_classes)))

    def set_names(self, names: list[str]) -> None:
        """Name the classes, refusing duplicates and names that a label file cannot hold."""
        for name, count in Counter(names).items():
            if count > 1:
                raise DefinitionError(f"The class name {brief(name)} is there twice. Drop one.")
            if not isinstance(name, str) or parse_names(name) != [name] or "\r" in name:
                raise DefinitionError(
                    f"The class name {brief(name)} would not survive the label file. Use text on "
                    "one line, with no space at either end."
                )
        self._numbers = {name: number for number, name in enumerate(names)}
        self.num_classes = len(names)

    def renumber(self, names: list[str], numbers: Sequence[int]) -> None:
        """Store the classes as `names`, while examples still give their present numbers."""
        self.set_names(names)
        self.renumbering = tuple(numbers)

    def str2int(self, name: str) -> int:
        """Look up a class's number by its name."""
        if name in self._numbers:
            return self._numbers[name]
        if not self._numbers and name.isdecimal() and int(name) < self.num_classes:
            return int(name)
        raise ValueError(f"{brief(name)} is none of the {self.num_classes} classes")

    def int2str(self, number: int) -> str:
        """Look up a class's name by its number."""
        if not 0 <= number < self.num_classes:
            raise ValueError(f"{number} is none of the {self.num_classes} classes")
        return self.names[number] if self._numbers else str(number)

    def encode(self, value: Any, context: Context) -> Encoded:
        number = self._number(value, is_checked=not context.as_stored)
        return (number,), (number,)

    def encode_column(self, values: Sequence[Any]) -> EncodedColumn:
        known = {value: self._number(value, is_checked=True) for value in dict.fromkeys(values)}
        numbers = list(map(known.__getitem__, values))
        return varints.encode_each(np.array(numbers, np.int64)), [numbers]

    def _number(self, value: Any, *, is_checked: bool) -> int:
        try:
            if isinstance(value, bytes):
                value = value.decode()
            number = self.str2int(value) if isinstance(value, str) else operator.index(value)
        except TypeError:
            raise MisfitError(f"a class name or number is needed, not {brief(value)}") from None
        except ValueError as error:
            raise MisfitError(str(error)) from None
        if not is_checked or isinstance(value, str):
            return number
        count = len(self.renumbering) or self.num_classes
        if not -1 <= number < count:
            raise MisfitError(f"{number} is none of the {count} classes")
        return self.renumbering[number] if self.renumbering and number >= 0 else number

    def decode(self, *stored: Any) -> Any:
        return stored[0]

    decode_many = decode

    def json_content(self) -> Json:
        return {"numClasses": str(self.num_classes)}
