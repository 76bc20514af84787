"""Which features are read, and which of them are decoded."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from shardwright.errors import UsageError, brief
from shardwright.features.base import Feature
from shardwright.features.containers import Dataset, FeaturesDict, Sequence
from shardwright.features.image import Image
from shardwright.read.decoding import alignment
from shardwright.read.decoding.crops import Crop

SKIP = "skip"


@dataclass(frozen=True)
class Selection:
    """The features to read, how to decode them, and the shape of an example."""

    features: Feature
    #: By the path of a leaf: SKIP, a function of the stored value, a Crop or a decoder of TFDS's.
    decoders: Mapping[str, Any] = field(default_factory=dict)
    supervised_keys: Any = None
    add_id: bool = False
    #: All the features, also those that are not read.
    stored: Feature | None = None
    #: The paths at which `decoders` has SKIP, also of dicts and sequences.
    skipped: Collection[str] = ()

    def is_skipped(self, path: str) -> bool:
        """Tell whether a feature is left undecoded as a whole, and not just leaf by leaf."""
        return any(_is_under(path, outer) for outer in self.skipped)

    def arrange(self, leaves: Iterator[Any], *, as_columns: bool = False) -> Any:
        """Build an example from one value for each leaf, followed by the id if wanted.

        Use `as_columns` for batches and tensors, whose Dataset features stay dicts of arrays.
        """
        example = columns_of(self.features, leaves) if as_columns else self.features.nest(leaves)
        return self.finish(example, leaves)

    def finish(self, example: Any, ids: Iterator[Any]) -> Any:
        """Make a supervised tuple of an example, or add its id, if either is wanted."""
        if self.supervised_keys:
            return map_nested(example.__getitem__, self.supervised_keys)
        if self.add_id:
            example["tfds_id"] = next(ids)
        return example


def select(
    stored: Feature, wanted: Any, decoders: Any, supervised_keys: Any = None, add_id: bool = False
) -> Selection:
    """Check the `features` and `decoders` arguments against the stored features."""
    if is_tfds(decoders, "PartialDecoding"):
        if wanted is not None:
            raise UsageError("Choose features with `features` or with PartialDecoding, not both.")
        wanted, decoders = decoders._feature_specs, decoders.decoders
    features = stored if wanted is None else _keep_paths(stored, set(_paths(wanted, "")))
    by_leaf = _decoders_by_leaf(features, decoders)
    if supervised_keys:
        keys: set[str] = set()
        map_nested(keys.add, supervised_keys)
        if absent := sorted(keys - set(features if isinstance(features, FeaturesDict) else ())):
            raise UsageError(f"as_supervised=True needs {absent[0]!r}. Add it to the features.")
        features = _keep_paths(features, keys)
    if add_id and not isinstance(features, FeaturesDict):
        raise UsageError(f"add_tfds_id needs a dict of features, and this dataset has {features}.")
    alignment.check(features, by_leaf)
    by_leaf = {path: given for path, given in by_leaf.items() if given is not None}
    return Selection(features, by_leaf, supervised_keys, add_id, stored, set(_skipped(decoders)))


def is_tfds(value: Any, class_name: str) -> bool:
    """Test for an instance of a TFDS class by name, since importing TFDS takes seconds."""
    return any(
        cls.__name__ == class_name and cls.__module__.startswith("tensorflow_datasets")
        for cls in type(value).__mro__
    )


def map_nested(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply a function to each leaf of nested dicts, lists and tuples."""
    if isinstance(tree, Mapping):
        return {key: map_nested(function, item) for key, item in tree.items()}
    if isinstance(tree, list):
        return [map_nested(function, item) for item in tree]
    if isinstance(tree, tuple):
        items = [map_nested(function, item) for item in tree]
        return type(tree)(*items) if hasattr(tree, "_fields") else tuple(items)
    return function(tree)


def columns_of(feature: Feature, leaves: Iterator[Any]) -> Any:
    """Arrange one value for each leaf, with each sequence of dicts as a dict of sequences."""
    if isinstance(feature, FeaturesDict):
        return {name: columns_of(child, leaves) for name, child in feature.items()}
    return columns_of(feature.feature, leaves) if isinstance(feature, Sequence) else next(leaves)


def _join(path: str, name: Any) -> str:
    return f"{path}/{name}" if path else str(name)


def _is_under(path: str, outer: str) -> bool:
    return not outer or f"{path}/".startswith(f"{outer}/")


def _paths(wanted: Any, path: str) -> Iterator[str]:
    """Yield the feature paths in a list of names, or in any spec that PartialDecoding takes."""
    if is_tfds(wanted, "Sequence"):
        yield from _paths(wanted.feature, path)
    elif isinstance(wanted, Mapping) or is_tfds(wanted, "FeaturesDict"):
        for name, inner in wanted.items():
            if inner is not False:
                yield from _paths(inner, _join(path, name))
    elif isinstance(wanted, list | tuple | set | frozenset):
        yield from (_join(path, name) for name in wanted)
    else:
        yield _join(path, wanted) if isinstance(wanted, str) else path


def _leaves_in(features: Feature, outer: str) -> list[str]:
    paths = [slot.path for slot in features.slots()]
    if found := [path for path in paths if _is_under(path, outer)]:
        return found
    raise UsageError(f"There is no feature {brief(outer)}. Choose from: {', '.join(paths)}.")


def _keep_paths(features: Feature, paths: Collection[str]) -> Feature:
    if not paths:
        raise UsageError("No feature is chosen. Name at least one.")
    return _pruned(features, {leaf for path in paths for leaf in _leaves_in(features, path)}, "")


def _pruned(feature: Feature, leaves: set[str], path: str) -> Feature:
    if all(slot.path in leaves for slot in feature.slots(path)):
        return feature
    if isinstance(feature, Sequence):
        kind = Dataset if isinstance(feature, Dataset) else Sequence
        return kind(_pruned(feature.feature, leaves, path), feature.length)
    assert isinstance(feature, FeaturesDict)
    return FeaturesDict(
        {
            name: _pruned(child, leaves, _join(path, name))
            for name, child in feature.items()
            if any(slot.path in leaves for slot in child.slots(_join(path, name)))
        }
    )


def _is_skip(decoder: Any) -> bool:
    return is_tfds(decoder, "SkipDecoding") or (isinstance(decoder, str) and decoder == SKIP)


def _skipped(decoders: Any, path: str = "") -> Iterator[str]:
    if isinstance(decoders, Mapping):
        for name, item in decoders.items():
            yield from _skipped(item, _join(path, name))
    elif _is_skip(decoders):
        yield path


def _decoders_by_leaf(features: Feature, decoders: Any, path: str = "") -> dict[str, Any]:
    if decoders is None:  # The default. Naming a feature so tells `alignment` that it is meant.
        return {s.path: None for s in features.slots() if path and _is_under(s.path, path)}
    if isinstance(decoders, Mapping):
        found: dict[str, Any] = {}
        for name, item in decoders.items():
            found |= _decoders_by_leaf(features, item, _join(path, name))
        return found
    leaves = _leaves_in(features, path)
    if _is_skip(decoders):
        # Only values that are stored as bytes have a decoding step to skip.
        packed = {
            s.path for s in features.slots() for f in s.leaf.fields.values() if f.kind == "bytes"
        }
        return {leaf: SKIP for leaf in leaves if leaf in packed}
    if isinstance(decoders, Crop):
        images = [s.path for s in features.slots() if isinstance(s.leaf, Image)]
        if not (chosen := [leaf for leaf in leaves if leaf in images]):
            raise UsageError(
                f"{type(decoders).__name__} is for pictures, and {brief(path or 'the dataset')} "
                f"holds none. The features that do: {', '.join(images) or 'none'}."
            )
        return dict.fromkeys(chosen, decoders)
    if isinstance(decoders, type) or not (callable(decoders) or is_tfds(decoders, "Decoder")):
        raise UsageError(
            f"{brief(decoders)} is not a decoder. Use 'skip', a function of the stored value, or "
            "an object from shardwright.decode or tfds.decode, as in "
            "decoders={'image': shardwright.decode.Resize(224)}."
        )
    if leaves != [path]:
        raise UsageError(
            f"A decoding function takes one feature. Name one of: {', '.join(leaves)}."
        )
    return {path: decoders}
