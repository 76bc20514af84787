"""Checking that datasets mean the same by their features, before they are mixed."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from shardwright.errors import UsageError, brief
from shardwright.features.base import Leaf, Shape, Slot
from shardwright.features.class_label import ClassLabel
from shardwright.features.labeled_image import LabeledImage
from shardwright.read.decoding.crops import Crop
from shardwright.read.pipeline import Pipeline
from shardwright.read.selection import SKIP

#: Settings of a feature that change what its numbers mean.
_MEANINGS = ("sample_rate", "bbox_format")
_LEAVE_OUT = "Leave it out with features=[...], or give it a decoder in decoders={...}."

#: What differs, its value in each dataset, and the fix.
_Difference = tuple[str, Any, Any, str]


def check_agreement(pipelines: Sequence[Pipeline]) -> None:
    """Raise UsageError, saying what differs, unless all examples fit in one batch."""
    for one, other in combinations(pipelines, 2):
        for what, ours, theirs, fix in _differences(one, other):
            if ours != theirs:
                raise UsageError(
                    f"These cannot be mixed: {what} {ours} in {one.name.dataset} and {theirs} in "
                    f"{other.name.dataset}. {fix}"
                )


def _differences(one: Pipeline, other: Pipeline) -> Iterator[_Difference]:
    assert one.decoder
    assert other.decoder
    ours, theirs, alike = one.decoder.selection, other.decoder.selection, "Load them alike."
    yield "batch_size is", one.batch_size, other.batch_size, alike
    yield "the examples are", _unit(one), _unit(other), "Give them all windows of one size."
    yield "add_tfds_id is", ours.add_id, theirs.add_id, alike
    yield "the supervised keys are", ours.supervised_keys, theirs.supervised_keys, alike
    paths = [{slot.path for slot in side.slots} for side in (one.decoder, other.decoder)]
    shared = sorted(paths[0] & paths[1])
    fix = f"Load both with features={shared}." if shared else "They have no feature in common."
    for path in sorted(paths[0] ^ paths[1]):
        present = ["there" if path in side else "absent" for side in paths]
        yield f"the feature {path!r} is", present[0], present[1], fix
    for slots in zip(one.decoder.slots, other.decoder.slots, strict=True):
        decoders = [side.decoders.get(slots[0].path) for side in (ours, theirs)]
        yield from _slot_differences(*slots, decoders)


def _slot_differences(one: Slot, other: Slot, decoders: list[Any]) -> Iterator[_Difference]:
    name, leaves = repr(one.path), (one.leaf, other.leaf)
    depths = len(one.lengths), len(other.lengths)
    yield f"the depth of sequences around {name} is", *depths, "Leave it out with features=[...]."
    has_function = any(map(callable, decoders))
    # A function may number labels anew. One that only resizes a mask does not.
    if not has_function or all(isinstance(leaf, LabeledImage) for leaf in leaves):
        yield f"{name} is", _kind(one.leaf), _kind(other.leaf), _LEAVE_OUT
        yield from _class_differences(name, *leaves)
    if has_function:
        return
    yield f"{name} is", _treatment(decoders[0]), _treatment(decoders[1]), "Load them alike."
    for setting in _MEANINGS:
        ours, theirs = (getattr(leaf, setting, None) for leaf in leaves)
        yield f"the {setting} of {name} is", ours, theirs, _LEAVE_OUT
    if SKIP not in decoders:
        yield f"the dtype of {name} is", one.leaf.dtype, other.leaf.dtype, _LEAVE_OUT
        shapes = [
            (*decoder.size, *leaf.shape[2:]) if isinstance(decoder, Crop) else leaf.shape
            for leaf, decoder in zip(leaves, decoders, strict=True)
        ]
        if not _may_be_equal(*shapes):
            yield f"the shape of {name} is", shapes[0], shapes[1], _LEAVE_OUT


def _class_differences(name: str, one: Leaf, other: Leaf) -> Iterator[_Difference]:
    """Compare the classes of two leaves of one kind. One may have more, at the end."""
    ours, theirs = (leaf.label if isinstance(leaf, LabeledImage) else leaf for leaf in (one, other))
    if not (isinstance(ours, ClassLabel) and isinstance(theirs, ClassLabel)):
        return
    fix = "Build them with one list of classes."
    if ours is one:
        fix = f"Number them alike with decoders={{{name}: function}}, or build them so."
    if not (ours.has_names and theirs.has_names):
        yield f"the number of classes of {name} is", ours.num_classes, theirs.num_classes, fix
    if ours.has_names or theirs.has_names:
        for number, names in enumerate(zip(ours.names, theirs.names, strict=False)):
            if names[0] != names[1]:
                shown = [brief(text) for text in names]
                shown = shown if shown[0] != shown[1] else [repr(text) for text in names]
                yield f"class {number} of {name} is", shown[0], shown[1], fix


def _unit(pipeline: Pipeline) -> str:
    if not pipeline.windows:
        return "whole records"
    size, _, history = pipeline.windows.shape
    return f"windows of size {size} with history {history}"


def _treatment(decoder: Any) -> str:
    if isinstance(decoder, Crop):
        return f"scaled to {decoder.size}"
    return "undecoded" if decoder == SKIP else "decoded"


def _kind(leaf: Leaf) -> str:
    kind = type(leaf).__name__
    return "Tensor" if kind in ("Scalar", "PackedTensor", "Text") else kind


def _may_be_equal(one: Shape, other: Shape) -> bool:
    return len(one) == len(other) and all(
        None in sizes or sizes[0] == sizes[1] for sizes in zip(one, other, strict=True)
    )
