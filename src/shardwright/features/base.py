"""What every feature does. A leaf holds values; dicts and sequences only arrange leaves."""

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
    """What a leaf may ask and tell while one example is encoded."""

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
        self.notes.append(("repaired", self.feature, reason))

    def flagged(self, reason: str) -> None:
        """The value is stored as it came, but someone should know."""
        self.notes.append(("flagged", self.feature, reason))


class Feature:
    #: The class's path under tensorflow_datasets.core.features, and its entry in features.json.
    tfds_class: ClassVar[str]
    json_key: ClassVar[str]
    doc: str = ""

    def to_json(self) -> Json:
        document = {
            "pythonClassName": f"tensorflow_datasets.core.features.{self.tfds_class}",
            self.json_key: self.json_content(),
        }
        return {**document, "description": self.doc} if self.doc else document

    def json_content(self) -> Json:
        raise NotImplementedError

    def slots(self, path: str = "", lengths: Shape = ()) -> Iterator["Slot"]:
        """The leaves below, in the order in which `flatten` gives their values."""
        raise NotImplementedError

    def flatten(self, value: Any, path: str) -> list[Any]:
        """One value for each leaf, nested in a list for each sequence on the way to it."""
        raise NotImplementedError

    def nest(self, leaves: Iterator[Any]) -> Any:
        """Arrange one value for each leaf as users see an example."""
        raise NotImplementedError


class Leaf(Feature):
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
        """Raises MisfitError for a fault of the definition, SetAside for one of the data."""
        raise NotImplementedError

    def encode_column(self, values: Sequence[Any]) -> EncodedColumn:
        """What `encode` makes of many examples' values. MisfitError leaves them to `encode`."""
        raise NotImplementedError

    def decode(self, *stored: Any) -> Any:
        raise NotImplementedError

    def undecoded(self, *stored: Any) -> Any:
        """A value that `encode` takes, got from the stored one as cheaply as can be."""
        return self.decode(*stored)

    def bind(self, folder: str) -> None:
        """Told the version's folder, local or gs://, before decoding: side files lie under it."""

    @property
    def sequence_measures(self) -> Mapping[str, str]:
        return {name: f"list<{kind}>" for name, kind in self.measures.items()}

    def encode_many(self, values: Sequence[Any], context: Context) -> Encoded:
        """The elements of a sequence: a list for each field, and the `sequence_measures`."""
        encoded = [self.encode(value, context) for value in values]
        stored = tuple([item[0][i] for item in encoded] for i in range(len(self.fields)))
        measured = tuple([item[1][i] for item in encoded] for i in range(len(self.measures)))
        return stored, measured

    def decode_many(self, *stored: Any) -> Any:
        """The elements of a sequence: one array, or a list when their shapes differ."""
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
    """A leaf in its place."""

    path: str
    leaf: Leaf
    #: The stated length of each sequence that holds it, outermost first.
    lengths: Shape

    def field_names(self) -> list[str]:
        return [f"{self.path}/{suffix}" if suffix else self.path for suffix in self.leaf.fields]

    def columns(self) -> dict[str, str]:
        """Its columns in the profile, named `path:measure`, with their Arrow types."""
        measures = self.leaf.measures
        if self.lengths:
            measures = {"items": "int64", **self.leaf.sequence_measures}
        return {f"{self.path}:{name}": kind for name, kind in measures.items()}


def shape_to_json(shape: Shape) -> Json:
    return {"dimensions": [str(-1 if size is None else size) for size in shape]} if shape else {}


def check_shape(actual: tuple[int | None, ...], stated: Shape) -> None:
    if actual != stated and (
        len(actual) != len(stated)
        or any(size not in (None, found) for size, found in zip(stated, actual, strict=True))
    ):
        raise MisfitError(f"its shape is {actual}, not {stated}")
