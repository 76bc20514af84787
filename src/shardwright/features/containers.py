"""Features that arrange other features."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from shardwright.errors import DefinitionError, brief
from shardwright.features.base import Feature, Leaf, MisfitError, Shape, Slot
from shardwright.features.tensor import Tensor
from shardwright.formats.documents import Json


def as_feature(stated: Any) -> Feature:
    """Make a feature of what a definition states: a feature, a dict of features or a dtype."""
    feature = _part(stated)
    if next(feature.slots(), None) is None:
        raise DefinitionError(f"There must be at least one feature; got {brief(stated)}.")
    return feature


def _part(stated: Any) -> Feature:
    """Make a feature inside another, where a dict may be empty."""
    if isinstance(stated, Feature):
        return stated
    if isinstance(stated, Mapping):
        return FeaturesDict(stated)
    if isinstance(stated, type) and issubclass(stated, Feature):
        raise DefinitionError(f"{stated.__name__} is a class: write {stated.__name__}(...).")
    return Tensor(shape=(), dtype=stated)


def _at(path: str, problem: str) -> MisfitError:
    return MisfitError(f"in {path!r}, {problem}" if path else problem)


def _below(path: str, name: str) -> str:
    return f"{path}/{name}" if path else name


class FeaturesDict(Feature, Mapping[str, Feature]):
    """Features by name, kept in the order of their names."""

    tfds_class = "features_dict.FeaturesDict"
    json_key = "featuresDict"

    def __init__(self, feature_dict: Mapping[str, Any], *, doc: str = "") -> None:
        if not all(name and isinstance(name, str) for name in feature_dict):
            raise DefinitionError(f"Features need names; got {brief(feature_dict)}.")
        self._features = {name: _part(feature_dict[name]) for name in sorted(feature_dict)}
        self._is_flat = all(isinstance(feature, Leaf) for feature in self._features.values())
        self.doc = doc

    def __getitem__(self, name: str) -> Feature:
        return self._features[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._features)

    def __len__(self) -> int:
        return len(self._features)

    def __repr__(self) -> str:
        return f"FeaturesDict({self._features!r})"

    def json_content(self) -> Json:
        return {"features": {name: feature.to_json() for name, feature in self.items()}}

    def slots(self, path: str = "", lengths: Shape = ()) -> Iterator[Slot]:
        for name, feature in self._features.items():
            yield from feature.slots(_below(path, name), lengths)

    def flatten(self, value: Any, path: str) -> list[Any]:
        features = self._features
        if type(value) is not dict or value.keys() != features.keys():
            value = self._completed(value, path)
        if self._is_flat:
            return [value[name] for name in features]
        leaves = []
        for name, feature in features.items():
            leaves += feature.flatten(value[name], _below(path, name))
        return leaves

    def nest(self, leaves: Iterator[Any]) -> Any:
        return {name: feature.nest(leaves) for name, feature in self._features.items()}

    def _completed(self, value: Any, path: str) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise _at(path, f"a dict of {', '.join(self)} is needed, not {brief(value)}")
        for name in value:
            if name not in self._features:
                raise _at(path, f"{brief(name)} is not among the features ({', '.join(self)})")
        for name, feature in self._features.items():
            if name not in value and not (isinstance(feature, Leaf) and feature.optional):
                raise _at(path, f"the feature {name!r} is missing")
        return {name: value.get(name) for name in self._features}


class Sequence(Feature):
    """A list of values. A list of dicts may also be given as a dict of lists, and is read so."""

    tfds_class = "sequence_feature.Sequence"
    json_key = "sequence"

    def __init__(self, feature: Any, length: int | None = None, *, doc: str = "") -> None:
        self.feature = _part(feature)
        self.length = length
        self.doc = doc
        self._leaf_count = len(list(self.feature.slots()))

    def __getitem__(self, name: str) -> Feature:
        return self.feature[name]  # type: ignore[index,no-any-return]

    def __getattr__(self, name: str) -> Any:
        """Pass on the element's attributes, such as `names`, as TFDS does."""
        if name.startswith("_") or name == "feature":
            raise AttributeError(name)
        return getattr(self.feature, name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.feature!r})"

    def json_content(self) -> Json:
        length = -1 if self.length is None else self.length
        return {"feature": self.feature.to_json(), "length": str(length)}

    def slots(self, path: str = "", lengths: Shape = ()) -> Iterator[Slot]:
        return self.feature.slots(path, (*lengths, self.length))

    def flatten(self, value: Any, path: str) -> list[Any]:
        elements = elements_of(value, path)
        if self.length not in (None, len(elements)):
            raise _at(path, f"there are {len(elements)} elements, not {self.length}")
        if isinstance(self.feature, Leaf):
            return [elements]
        rows = [self.feature.flatten(element, path) for element in elements]
        return [[row[index] for row in rows] for index in range(self._leaf_count)]

    def nest(self, leaves: Iterator[Any]) -> Any:
        return self.feature.nest(leaves)


class Dataset(Sequence):
    """A `Sequence` that is read as a list of its elements."""

    tfds_class = "dataset_feature.Dataset"

    def nest(self, leaves: Iterator[Any]) -> Any:
        columns = list(islice(leaves, self._leaf_count))
        if not all(isinstance(column, list | np.ndarray) for column in columns):
            return self.feature.nest(iter(columns))  # Symbolic tensors have no rows to list.
        return [self.feature.nest(iter(row)) for row in zip(*columns, strict=True)]


def elements_of(value: Any, path: str) -> Any:
    """List the elements of a sequence that is given as a list, or as a dict of lists."""
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return value
    if isinstance(value, Iterator | range):
        return list(value)
    if not isinstance(value, Mapping):
        raise _at(path, f"a list is needed, not {brief(value)}")
    # An empty dict has no list to tell the length.
    empty = {name: item for name, item in value.items() if isinstance(item, Mapping) and not item}
    columns = {k: elements_of(item, _below(path, k)) for k, item in value.items() if k not in empty}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise _at(path, f"the lists differ in length: {lengths}")
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, row, strict=True), **empty) for row in rows]
