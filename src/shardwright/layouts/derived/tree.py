"""Walking a tree of features, and the values of an example, which are held by each leaf's path."""

from collections.abc import Callable, Iterator
from typing import Any

from shardwright.features import Audio, FeaturesDict, File, Image, Sequence, VideoFrames
from shardwright.features.base import Feature, Leaf, Shape

#: Each leaf's value in its stored form, in a list for each sequence above the leaf.
Values = dict[str, Any]


def each(function: Callable[[Any], Any], value: Any, depth: int) -> Any:
    """Apply a function to what lies `depth` lists deep, and keep the lists."""
    if depth:
        return [each(function, inner, depth - 1) for inner in value]
    return None if value is None else function(value)


def elements(value: Any, depth: int) -> list[Any]:
    """List what lies `depth` lists deep."""
    if depth:
        return [element for inner in value for element in elements(inner, depth - 1)]
    return [] if value is None else [value]


def holds_files(leaf: Leaf) -> bool:
    """Tell whether a leaf stores files, which decoding and encoding would not give back."""
    return isinstance(leaf, Image | File) or (isinstance(leaf, Audio) and leaf.lazy_decode)


def sequences(feature: Feature, path: str = "") -> Iterator[tuple[str, Sequence]]:
    """Yield each sequence with its path, outer ones first."""
    if isinstance(feature, Sequence):
        yield path, feature
        yield from sequences(feature.feature, path)
    elif isinstance(feature, FeaturesDict):
        for name, inner in feature.items():
            yield from sequences(inner, f"{path}/{name}" if path else name)


def set_size(features: Feature, leaf: Leaf, size: Shape) -> None:
    """State another height and width for one of the features' leaves."""
    leaf.shape = (*size, *leaf.shape[2:])
    for _, video in sequences(features):
        if isinstance(video, VideoFrames) and video.feature is leaf:
            video.shape = (video.shape[0], *leaf.shape)
