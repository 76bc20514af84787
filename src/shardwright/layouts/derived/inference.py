"""The features of what a user's function returns, worked out from its first results."""

import copy
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import redirect_stdout, suppress
from itertools import islice
from types import ModuleType
from typing import Any

import numpy as np

from shardwright import features as kinds
from shardwright.engine.assets import Assets
from shardwright.engine.user_errors import wrap_user_errors
from shardwright.errors import DefinitionError, SetAside, Skip, brief
from shardwright.features.base import Context, Feature, MisfitError
from shardwright.features.containers import as_feature, elements_of
from shardwright.features.encoder import Encoder
from shardwright.formats.sharding import Key
from shardwright.layouts.derived.mapping import HOW_TO_STATE, Mapper, digest_of
from shardwright.layouts.derived.options import Function
from shardwright.layouts.derived.parent import Parent
from shardwright.layouts.derived.tree import Values, elements

#: For each split: how many of a function's results give the features, and the most calls for that.
_SAMPLES, _MOST_TRIES = 16, 1000


class Inference:
    """Collects results. A value keeps the feature that it came with, as long as it fits."""

    def __init__(self, module: ModuleType, function: Function, before: Feature) -> None:
        self._before, self._title = before, str(function)
        self.call: Any = getattr(module, function.name, None)
        self._stated = getattr(module, "FEATURES", {})
        if not callable(self.call):
            raise DefinitionError(f"{function.file} has no function {function.name}. Name one.")
        if not isinstance(self._stated, Mapping):
            raise DefinitionError(f"FEATURES in {function.file} must be a dict of features.")
        #: By the id of each value that the function was given: it, kept alive, and its feature.
        self._given: dict[int, tuple[Any, Feature]] = {}
        #: The digests of the sounds that were decoded from files.
        self._sounds: set[Any] = set()
        self._results: list[Any] = []

    def sample(self, examples: Iterable[tuple[Key, Parent, Callable[[], Values]]]) -> None:
        """Call the function on the first examples of a split."""
        enough = len(self._results) + _SAMPLES
        decode = Mapper(self.call, self._title, self._before, self._before).decode
        for key, parent, read in islice(examples, _MOST_TRIES):
            parent.bind(self._before)
            doing = f"calling {self._title} on the example {brief(key)}"
            # What it prints must not get into --json output.
            with wrap_user_errors(doing), redirect_stdout(sys.stderr), suppress(SetAside, Skip):
                example = decode(read())
                leaves = zip(self._before.slots(), self._before.flatten(example, ""), strict=True)
                for (_, leaf, lengths), value in leaves:
                    if _is_sound_file(leaf):
                        self._sounds.update(map(digest_of, elements(value, len(lengths))))
                given = {id(pair[0]): pair for pair in _named_values(example, self._before)}
                if (result := self.call(example)) is not None:
                    self._given |= given
                    self._results.append(result)
            if len(self._results) >= enough:
                return

    def features(self) -> Feature:
        """Give the features of the results. Those that the user has stated are not inferred."""
        before, stated = self._before, self._stated
        for result in self._results:
            if isinstance(before, kinds.FeaturesDict) and not isinstance(result, Mapping):
                raise DefinitionError(
                    f"{self._title} returned {brief(result)}. Return the example, or None."
                )
        if not isinstance(before, kinds.FeaturesDict):
            return self._infer(self._results, before, "") if self._results else before
        found = self._by_name(self._results, before, "", stated) if self._results else dict(before)
        if (
            not stated
            and found.keys() == before.keys()
            and all(found[n] is before[n] for n in found)
        ):
            return before
        return as_feature(found | dict(stated))

    def _by_name(
        self, rows: list[Any], earlier: Any, path: str, stated: Mapping[str, Any] | None = None
    ) -> dict[str, Feature]:
        known = earlier if isinstance(earlier, kinds.FeaturesDict) else {}
        names = dict.fromkeys(name for row in rows for name in row if name not in (stated or ()))
        return {
            name: self._infer([row.get(name) for row in rows], known.get(name), f"{path}{name}")
            for name in names
        }

    def _infer(self, values: list[Any], earlier: Feature | None, path: str) -> Feature:
        origins = [self._given.get(id(value), (None, None))[1] for value in values]
        if origins[0] is not None and all(origin is origins[0] for origin in origins):
            earlier = origins[0]
        if isinstance(earlier, kinds.Audio) and _is_sound_file(earlier):
            if self._sounds.issuperset(map(digest_of, values)):
                return earlier
            shape, rate = (None, *earlier.shape[1:]), earlier.sample_rate
            earlier = kinds.Audio(shape=shape, dtype=earlier.dtype, sample_rate=rate)
        if earlier is not None:
            fits = [_fits(earlier, value) for value in values]
            if all(fits):
                return earlier
            if isinstance(earlier, kinds.ClassLabel) and any(fits):
                raise self._unknown(path, values[fits.index(False)], "is none of its classes")
        present = [value for value in values if value is not None]
        if not present:
            raise self._unknown(path, None, "has no type")
        feature = self._fresh(present, earlier, path)
        if len(present) < len(values):
            if not isinstance(feature, kinds.Tensor) or feature.encoding != "none":
                raise self._unknown(path, None, "cannot be stored beside its other values")
            feature.optional = True
        return feature

    def _fresh(self, values: list[Any], earlier: Feature | None, path: str) -> Feature:
        def all_are(kind: Any) -> bool:
            return all(isinstance(value, kind) for value in values)

        if all_are(kinds.BBox):
            return kinds.BBoxFeature()
        if all_are(Mapping) and not isinstance(earlier, kinds.Sequence):
            return kinds.FeaturesDict(self._by_name(values, earlier, f"{path}/"))
        if all_are(str | bytes):
            return kinds.Text()
        if all_are(os.PathLike):
            return kinds.File()
        is_texts = all_are(np.ndarray) and values[0].dtype.kind in "OSU"
        if is_texts or all_are(list | tuple) or isinstance(earlier, kinds.Sequence):
            return self._sequence(values, earlier, path)
        arrays = [np.asarray(value) for value in values]
        if any(a.dtype.kind not in "biuf" or a.ndim != arrays[0].ndim for a in arrays):
            raise self._unknown(path, values[0], "is of no type that is stored, or its type varies")
        dtype = np.result_type(*arrays)
        sizes = zip(*(array.shape for array in arrays), strict=True)
        shape = tuple(each[0] if len(set(each)) == 1 else None for each in sizes)
        is_pillow = all(hasattr(value, "getbands") for value in values)
        if picture := _picture(shape, dtype, earlier, is_pillow):
            return picture
        is_packed = dtype == np.float64 or None in shape  # A record's own floats have 32 bits.
        return kinds.Tensor(shape=shape, dtype=dtype, encoding="bytes" if is_packed else "none")

    def _sequence(self, values: list[Any], earlier: Feature | None, path: str) -> Feature:
        inner = earlier.feature if isinstance(earlier, kinds.Sequence) else None
        try:
            items = [element for value in values for element in elements_of(value, path)]
        except MisfitError as error:
            if inner is None or isinstance(values[0], Mapping):
                raise DefinitionError(f"In what {self._title} returned, {error}.") from None
            return self._fresh(values, None, path)
        if not items:
            raise self._unknown(path, values[0], "is empty, so its type is not known")
        kind = kinds.Dataset if isinstance(earlier, kinds.Dataset) else kinds.Sequence
        return kind(self._infer(items, inner, path))

    def _unknown(self, path: str, value: Any, problem: str) -> DefinitionError:
        return DefinitionError(
            f"{self._title} returned {brief(value)} for {brief(path)}, which {problem}. Mend the "
            f"function, or the feature. {HOW_TO_STATE}"
        )


def _is_sound_file(feature: Feature) -> bool:
    """Tell a sound that is read as samples, but can only be stored from a file."""
    return isinstance(feature, kinds.Audio) and feature.lazy_decode


def _named_values(value: Any, feature: Feature) -> Iterator[tuple[Any, Feature]]:
    # Python shares these between unrelated values.
    if value is not None and not isinstance(value, bytes | np.bool_):
        yield value, feature
    if isinstance(feature, kinds.FeaturesDict):
        for name, inner in feature.items():
            yield from _named_values(value[name], inner)


def _fits(feature: Feature, value: Any) -> bool:
    if isinstance(feature, kinds.ClassLabel) and isinstance(value, bool):
        return False
    is_whole = isinstance(feature, kinds.Tensor) and feature.dtype.kind in "biu"
    if is_whole and (
        isinstance(value, float) or getattr(value, "dtype", np.dtype(int)).kind == "f"
    ):
        return False  # Later results need not be whole numbers, as these happen to be.
    try:
        Encoder(feature).encode(value, Context(Assets(None).store))
    except (MisfitError, OSError):
        return False
    except SetAside:  # The value is bad, but of the right kind.
        pass
    return True


def _picture(
    shape: tuple[Any, ...], dtype: np.dtype[Any], earlier: Feature | None, is_pillow: bool
) -> kinds.Image | None:
    """Give the feature for arrays that are pictures, or None if they are not."""
    was_picture = isinstance(earlier, kinds.Image)
    channels = shape[2] if len(shape) == 3 else 1 if was_picture or is_pillow else 0
    dtypes = ("uint8", "uint16") if was_picture or is_pillow else ("uint8",)
    if len(shape) not in (2, 3) or dtype.name not in dtypes or channels not in (1, 2, 3, 4, None):
        return None
    was_fixed = isinstance(earlier, kinds.Image) and all(earlier.shape[:2])
    shape = (*(shape[:2] if was_fixed else (None, None)), channels)
    if isinstance(earlier, kinds.Image) and (earlier.dtype, earlier.shape[2]) == (dtype, channels):
        picture = copy.deepcopy(earlier)
        picture.shape = shape
        return picture
    return kinds.Image(shape=shape, dtype=dtype)
