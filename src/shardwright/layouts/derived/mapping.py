"""Passing examples through a user's function, and copying what it leaves as it was."""

import json
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from shardwright.engine.assets import Assets
from shardwright.errors import DamagedError, DefinitionError, SetAside, brief
from shardwright.features.base import Context, Feature, Leaf, MisfitError, Slot
from shardwright.features.decoder import Decoder
from shardwright.features.encoder import Encoder, Leaves
from shardwright.features.media.content import Content, read_all
from shardwright.layouts.derived import tree

HOW_TO_STATE = 'State it in the same file, as in FEATURES = {"score": shardwright.features.Text()}.'


class Mapped(NamedTuple):
    """What became of one example."""

    values: tree.Values
    #: The paths of the values that have yet to be checked.
    new: set[str]
    #: New side files with their suffixes, by name.
    assets: dict[str, tuple[Content, str]]
    notes: list[tuple[str, str, str]]


class Mapper:
    """Calls a function on examples that have the features `before`, and gives those of `after`."""

    def __init__(
        self, function: Callable[[Any], Any], title: str, before: Feature, after: Feature
    ) -> None:
        self._function, self._title, self._before, self._after = function, title, before, after

    def __reduce__(self) -> tuple[Any, ...]:
        return Mapper, (self._function, self._title, self._before, self._after)

    @cached_property
    def _codec(self) -> tuple[Encoder, Decoder]:
        return Encoder(self._before), Decoder(self._before)

    @cached_property
    def _slots(self) -> tuple[list[tuple[Slot, str]], ...]:
        """The slots before and after, each with a text that is equal if their leaves are."""
        return tuple(
            [(slot, json.dumps(slot.leaf.to_json())) for slot in features.slots()]
            for features in (self._before, self._after)
        )

    def decode(self, values: tree.Values) -> Any:
        """Give the example as `load` would."""
        encoder, decoder = self._codec
        leaves = Leaves([values[slot.path] for slot, _ in self._slots[0]])
        record = encoder.encode_leaves(leaves, Context(Assets(None).store))
        try:
            return decoder.decode(b"".join(map(read_all, record.parts)))
        except DamagedError as error:
            raise SetAside(str(error)) from None

    def __call__(self, values: tree.Values) -> Mapped | None:
        example = self.decode(values)
        # The function may change an array in place, so each is hashed before the call.
        given = self._before.flatten(example, "")
        unchanged, files = {}, dict[Any, Any]()
        for (slot, kind), value in zip(self._slots[0], given, strict=True):
            depth = len(slot.lengths)
            digests = tree.each(digest_of, value, depth)
            unchanged[slot.path] = kind, slot.lengths, digests
            if tree.holds_files(slot.leaf):
                pairs = tree.elements(digests, depth), tree.elements(values[slot.path], depth)
                files |= {(kind, digest): stored for digest, stored in zip(*pairs, strict=True)}
        if (result := self._function(example)) is None:
            return None
        mapped, path = Mapped({}, set(), {}, []), ""
        context = Context(partial(_keep_asset, mapped.assets), notes=mapped.notes)
        try:
            for (slot, kind), value in zip(
                self._slots[1], self._after.flatten(result, ""), strict=True
            ):
                path, leaf, depth = slot.path, slot.leaf, len(slot.lengths)
                context.feature = path
                if tree.holds_files(leaf) and (value is not None or leaf.optional):
                    stored = partial(_stored, leaf, kind, files, context)
                    mapped.values[path] = tree.each(stored, value, depth)
                elif unchanged.get(path) == (
                    kind,
                    slot.lengths,
                    tree.each(digest_of, value, depth),
                ):
                    mapped.values[path] = values[path]
                else:
                    _check(leaf, value, depth)
                    mapped.values[path] = value
                    mapped.new.add(path)
        except MisfitError as error:
            raise DefinitionError(
                f"{self._title} returned an example that does not fit the features seen in its "
                f"first ones: {f'in {brief(path)}, ' if path else ''}{error}. Mend the function, "
                f"or the feature. {HOW_TO_STATE}"
            ) from None
        return mapped


def digest_of(value: Any) -> Any:
    """Give something that is equal only for values that are stored alike."""
    if isinstance(value, np.ndarray | np.generic):
        data = repr(value.tolist()).encode() if value.dtype.hasobject else value.tobytes()
        return value.dtype.str, value.shape, xxh3_128_digest(data)
    return value if isinstance(value, bytes) else id(value)


def _stored(leaf: Leaf, kind: str, files: dict[Any, Any], context: Context, value: Any) -> Any:
    """Give the file that a value was decoded from, or else encode it."""
    if (found := files.get((kind, digest_of(value)))) is not None:
        return found
    return leaf.undecoded(*leaf.encode(value, context)[0])


def _check(leaf: Leaf, value: Any, depth: int) -> None:
    context = Context(Assets(None).store)
    if depth:
        leaf.encode_many(tree.elements(value, depth), context)
    elif value is not None:
        leaf.encode(value, context)
    elif not leaf.optional:
        raise MisfitError("the value is None, and the feature is not optional")


def _keep_asset(assets: dict[str, tuple[Content, str]], content: Content, suffix: str) -> str:
    name = Assets(None).store(content, suffix)
    assets[name] = content, suffix
    return name
