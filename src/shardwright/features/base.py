"""The base classes of features. A leaf holds values; dicts and sequences only arrange leaves."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.formats.documents import Json
from shardwright.formats.example import Kind
from shardwright.stores.span import Span

Shape = tuple[int | None, ...]
#: For each field its stored value, and for each measure its value.
Encoded = tuple[tuple[Any, ...], tuple[Any, ...]]
#: Many examples' values as they are on the wire, and a column for each measure.
EncodedColumn = tuple[Sequence[bytes], list[Sequence[Any]]]


class MisfitError(Exception):
    """A value does not fit its feature. The encoder adds the key and the feature's name."""


class Field(NamedTuple):
    """One entry of a tf.train.Example.

    An empty shape is one bytes, Span, int or float; any other is an array, or a list of bytes.
    """

    kind: Kind
    shape: Shape = ()


@dataclass
class Context:
    """Carries the settings for encoding one example, and collects the notes about it."""

    #: Copies a large value to a file beside the shards, and gives its relative name.
    store_asset: Callable[[Span | bytes, str], str]
    #: Decode media fully, and do not rely on the structural check.
    decode_fully: bool = False
    #: The values come from a finished record: measure them, but repair and refuse nothing.
    as_stored: bool = False
    #: The path of the leaf being encoded.
    feature: str = ""
    notes: list[tuple[str, str, str]] = field(default_factory=list)
    #: Finite values for each feature's histogram.
    arrays: list[tuple[str, NDArray[Any]]] = field(default_factory=list)

    def repaired(self, reason: str) -> None:
        """Note that the value is stored in another form than it came in."""
        self.notes.append(("repaired", self.feature, reason))

    def flagged(self, reason: str) -> None:
        """Note a doubt about a value that is stored as it came."""
        self.notes.append(("flagged", self.feature, reason))


class Feature:
    """Describes how a value is checked, stored and read."""

    #: The class's path under tensorflow_datasets.core.features, and its entry in features.json.
    tfds_class: ClassVar[str]
    json_key: ClassVar[str]
    doc: str = ""

    def to_json(self) -> Json:
        """Describe the feature as features.json does."""
        document = {
            "pythonClassName": f"tensorflow_datasets.core.features.{self.tfds_class}",
            self.json_key: self.json_content(),
        }
        return {**document, "description": self.doc} if self.doc else document

    def json_content(self) -> Json:
        """Give the settings that go under `json_key`."""
        raise NotImplementedError

    def slots(self, path: str = "", lengths: Shape = ()) -> Iterator["Slot"]:
        """Yield the leaves below, in the order in which `flatten` gives their values."""
        raise NotImplementedError

    def flatten(self, value: Any, path: str) -> list[Any]:
        """Give one value for each leaf, nested in a list for each sequence above the leaf."""
        raise NotImplementedError

    def nest(self, leaves: Iterator[Any]) -> Any:
        """Arrange one value for each leaf as users see an example."""
        raise NotImplementedError


class Leaf(Feature):
    """A feature that holds a value, not other features."""

    shape: Shape = ()
    dtype: np.dtype[Any]
    optional: bool = False
    #: Entries of the record, by the suffix of their name; "" is the leaf's own path.
    fields: Mapping[str, Field] = {"": Field("bytes")}
    #: Columns of the profile, with their Arrow types.
    measures: Mapping[str, str] = {}
    #: Arrays and media say what an example is; labels and texts beside them only describe it.
    is_payload: bool = False
    #: The types of value that `encode_column` takes (of a leaf with one field).
    column_types: tuple[type, ...] = ()

    def encode(self, value: Any, context: Context) -> Encoded:
        """Encode a value, or raise MisfitError (wrong definition) or SetAside (bad data)."""
        raise NotImplementedError

    def encode_column(self, values: Sequence[Any]) -> EncodedColumn:
        """Encode many examples' values at once, or raise MisfitError to leave them to `encode`."""
        raise NotImplementedError

    def decode(self, *stored: Any) -> Any:
        """Turn the stored value of each field into the value that users get."""
        raise NotImplementedError

    def undecoded(self, *stored: Any) -> Any:
        """Turn the stored values, as cheaply as possible, into a value that `encode` takes."""
        return self.decode(*stored)

    def bind(self, folder: str) -> None:
        """Set the version's folder, under which side files are found."""

    @property
    def sequence_measures(self) -> Mapping[str, str]:
        return {name: f"list<{kind}>" for name, kind in self.measures.items()}

    def encode_many(self, values: Sequence[Any], context: Context) -> Encoded:
        """Encode a sequence's elements to a list for each field, and the `sequence_measures`."""
        encoded = [self.encode(value, context) for value in values]
        stored = tuple([item[0][i] for item in encoded] for i in range(len(self.fields)))
        measured = tuple([item[1][i] for item in encoded] for i in range(len(self.measures)))
        return stored, measured

    def decode_many(self, *stored: Any) -> Any:
        """Decode a sequence's elements to one array, or to a list if their shapes differ."""
        items = [self.decode(*element) for element in zip(*stored, strict=True)]
        if not items:
            return np.empty((0, *(size or 0 for size in self.shape)), self.dtype)
        if all(isinstance(item, np.ndarray) and item.shape == items[0].shape for item in items):
            return np.stack(items)
        return items

    def slots(self, path: str = "", lengths: Shape = ()) -> Iterator["Slot"]:
        yield Slot(path, self, lengths)

    def flatten(self, value: Any, path: str) -> list[Any]:
        return [value]

    def nest(self, leaves: Iterator[Any]) -> Any:
        return next(leaves)


class Slot(NamedTuple):
    """A leaf, with its place in the tree of features."""

    path: str
    leaf: Leaf
    #: The stated length of each sequence that holds it, outermost first.
    lengths: Shape

    def field_names(self) -> list[str]:
        """List the names of the leaf's entries in a record."""
        return [f"{self.path}/{suffix}" if suffix else self.path for suffix in self.leaf.fields]

    def columns(self) -> dict[str, str]:
        """Give the leaf's profile columns, named `path:measure`, with their Arrow types."""
        measures = self.leaf.measures
        if self.lengths:
            measures = {"items": "int64", **self.leaf.sequence_measures}
        return {f"{self.path}:{name}": kind for name, kind in measures.items()}


def shape_to_json(shape: Shape) -> Json:
    """Write a shape as TFDS does, with -1 for an unknown size."""
    return {"dimensions": [str(-1 if size is None else size) for size in shape]} if shape else {}


def check_shape(actual: tuple[int | None, ...], stated: Shape) -> None:
    """Raise MisfitError unless a shape fits the stated one, in which None is any size."""
    if actual != stated and (
        len(actual) != len(stated)
        or any(size not in (None, found) for size, found in zip(stated, actual, strict=True))
    ):
        raise MisfitError(f"its shape is {actual}, not {stated}")
