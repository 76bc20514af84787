"""The `split` argument: strings, parts from `even_splits`, and TFDS's objects for both."""

from dataclasses import replace
from typing import Any

from shardwright.errors import UsageError, brief
from shardwright.formats import splits
from shardwright.formats.splits import EvenSplit
from shardwright.read.selection import is_tfds, map_nested

Spec = str | EvenSplit


def as_spec(given: Any) -> Spec:
    """Check one split argument, and convert TFDS's objects to a string or an EvenSplit."""
    if isinstance(given, str):
        splits.parse(given)
        return str.__str__(given)
    if isinstance(given, EvenSplit) or is_tfds(given, "_EvenSplit"):
        return EvenSplit(as_spec(given.split), given.index, given.count, given.drop_remainder)
    if is_tfds(given, "ReadInstruction") and given.rounding == "closest":
        unit = given.unit.replace("abs", "")
        bounds = ["" if bound is None else f"{bound}{unit}" for bound in (given.from_, given.to)]
        return as_spec(given.split_name + f"[{':'.join(bounds)}]" * any(bounds))
    if is_tfds(given, "_SplitAdd"):
        left, right = as_spec(given.left), as_spec(given.right)
        if isinstance(left, str) and isinstance(right, str):
            return f"{left}+{right}"
    raise UsageError(
        f"{brief(given)} cannot be used as a split. Use a string such as 'train[:10%]', a part "
        "from even_splits, or a list or dict of these."
    )


def inner_string(spec: Spec) -> str:
    """Give the split string inside any nested EvenSplits."""
    return spec if isinstance(spec, str) else inner_string(spec.split)


def with_inner_string(spec: Spec, inner: str) -> Spec:
    """Replace the split string inside any nested EvenSplits."""
    if isinstance(spec, str):
        return inner
    return replace(spec, split=with_inner_string(spec.split, inner))


def strings_in(tree: Any) -> list[str]:
    """List the distinct split strings in a `split` argument. None means all splits."""
    found: list[str] = []
    tree = splits.ALL if tree is None else tree
    map_nested(lambda one: found.append(inner_string(as_spec(one))), tree)
    return list(dict.fromkeys(found))
