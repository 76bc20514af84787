"""From a serialized record to tensors, with the dtypes and shapes that TFDS gives them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from shardwright.errors import UsageError
from shardwright.features.base import Feature, Field, Leaf, Slot
from shardwright.features.containers import Dataset, FeaturesDict
from shardwright.features.decoder import FLAT_VALUES, ROW_LENGTHS
from shardwright.features.image import Image
from shardwright.features.packed_tensor import PackedTensor
from shardwright.features.tensor import Tensor
from shardwright.features.text import Text
from shardwright.read.decoding.crops import Crop
from shardwright.read.decoding.pictures import PictureDecoder
from shardwright.read.selection import SKIP, Selection, columns_of, is_tfds

_WIRE_TYPES = {"bytes": tf.string, "float": tf.float32, "int64": tf.int64}


def record_decoder(selection: Selection, *, nests: bool) -> Callable[..., Any]:
    """Make the function that tf.data maps over records, and their ids if wanted.

    If it `nests`, a Dataset feature becomes a dataset of its own, unless it is skipped as a whole.
    """
    slots = {
        s.path: _TensorSlot(s, selection.decoders.get(s.path)) for s in selection.features.slots()
    }
    entries = {name: entry for slot in slots.values() for name, entry in slot.entries().items()}
    has_user_code = any(given != SKIP for given in selection.decoders.values())
    # Only users' decoders may need AutoGraph, which is slow to convert each function.
    traced: Any = (lambda f: f) if has_user_code else tf.autograph.experimental.do_not_convert

    def decoded(feature: Feature, path: str, parsed: dict[str, Any]) -> Any:
        if isinstance(feature, FeaturesDict):
            prefix = f"{path}/" if path else ""
            return {name: decoded(each, prefix + name, parsed) for name, each in feature.items()}
        own = [slots[slot.path] for slot in feature.slots(path)]
        stored = tuple(slot.stored(parsed) for slot in own)

        def arranged(values: Any, outer: int) -> Any:
            leaves = [slot.decode(value, outer) for slot, value in zip(own, values, strict=True)]
            return columns_of(feature, iter(leaves))

        if not (nests and own and isinstance(feature, Dataset)) or selection.is_skipped(path):
            return arranged(stored, 0)
        elements = tf.data.Dataset.from_tensor_slices(stored)
        return elements.map(traced(lambda *values: arranged(values, 1)), tf.data.AUTOTUNE)

    def decode(record: Any, *record_id: Any) -> Any:
        example = decoded(selection.features, "", tf.io.parse_single_example(record, entries))
        return selection.finish(example, iter(record_id))

    return traced(decode)  # type: ignore[no-any-return]


class _TensorSlot:
    """Parses and decodes one leaf feature."""

    def __init__(self, slot: Slot, override: Any) -> None:
        _, self._leaf, self._lengths = slot
        self._first_name = slot.field_names()[0]
        suffix = f"/{FLAT_VALUES}" if len(self._lengths) > 1 else ""
        names = [name + suffix for name in slot.field_names()]
        self._fields = dict(zip(names, self._leaf.fields.values(), strict=True))
        if isinstance(override, Crop):
            override = _crop_through_python(slot, override)
        self._decode = _decoder_for(self._leaf, override)

    def entries(self) -> dict[str, Any]:
        entries = {name: self._entry(field) for name, field in self._fields.items()}
        return entries | {name: _list_of(tf.int64) for name in self._length_names()}

    def stored(self, parsed: dict[str, Any]) -> Any:
        """Give the leaf's value undecoded."""
        values = [self._shaped(parsed[name], field) for name, field in self._fields.items()]
        if len(values) > 1:
            stored = dict(zip(self._leaf.fields, values, strict=True))
        elif values[0].dtype == tf.string:
            stored = values[0]
        else:
            stored = tf.cast(values[0], _dtype(self._leaf))
        if len(self._lengths) < 2:
            return stored
        lengths = [parsed[name] for name in self._length_names()]
        nested = partial(tf.RaggedTensor.from_nested_row_lengths, nested_row_lengths=lengths)
        return tf.nest.map_structure(nested, stored)

    def decode(self, stored: Any, outer: int) -> Any:
        """Decode a `stored` value, or one element of its `outer` sequences."""
        depth = len(self._lengths) - outer
        if not self._decode:
            return stored
        if depth < 2:
            return _map_elements(self._decode, stored) if depth else self._decode(stored)
        flat = tf.nest.map_structure(lambda ragged: ragged.flat_values, stored)
        nested = tf.nest.flatten(stored)[0].with_flat_values
        return tf.nest.map_structure(nested, _map_elements(self._decode, flat))

    def _length_names(self) -> list[str]:
        levels = range(len(self._lengths) - 1)
        return [f"{self._first_name}/{ROW_LENGTHS.format(level)}" for level in levels]

    def _entry(self, field: Field) -> Any:
        wire_type = _WIRE_TYPES[field.kind]
        if self._lengths or None in field.shape:
            return _list_of(wire_type)
        default: Any = None
        if self._leaf.optional:
            own = len(self._fields) == 1 and field.kind != "bytes"
            value = _missing_value(self._leaf.dtype if own else np.dtype(wire_type.as_numpy_dtype))
            if field.kind == "float":
                value = max(float(value), float(np.finfo(np.float32).min))
            default = np.full(_sizes(field.shape), value, wire_type.as_numpy_dtype)
        elif isinstance(self._leaf, Text):  # TFDS does not record that a Text is optional.
            default = b""
        return tf.io.FixedLenFeature(field.shape, wire_type, default)

    def _shaped(self, values: Any, field: Field) -> Any:
        if not self._lengths:
            return tf.reshape(values, _sizes(field.shape))
        count = self._lengths[0] if len(self._lengths) == 1 else None
        return tf.reshape(values, _sizes((count, *field.shape)))


def _list_of(wire_type: Any) -> Any:
    return tf.io.FixedLenSequenceFeature((), wire_type, allow_missing=True)


def _sizes(shape: tuple[int | None, ...]) -> list[int]:
    return [-1 if size is None else size for size in shape]


def _dtype(leaf: Leaf) -> Any:
    return tf.string if leaf.dtype.kind == "O" else tf.as_dtype(leaf.dtype)


def _missing_value(dtype: np.dtype[Any]) -> Any:
    """Give TFDS's stand-in for an absent optional value: the lowest of its type."""
    if dtype.kind in "iuf":
        return (np.finfo if dtype.kind == "f" else np.iinfo)(dtype).min
    return False if dtype.kind == "b" else b""


def _map_elements(decode: Callable[[Any], Any], elements: Any) -> Any:
    one = tf.nest.map_structure(lambda t: tf.TensorSpec(t.shape[1:], t.dtype), elements)
    traced = tf.function(decode, autograph=False).get_concrete_function(one)
    specs = tf.nest.map_structure(tf.TensorSpec.from_tensor, traced.structured_outputs)
    first = tf.nest.flatten(elements)[0]

    def nothing(spec: Any) -> Any:
        sizes = [0] if spec.shape.rank is None else [0, *(size or 0 for size in spec.shape)]
        return tf.zeros(sizes, spec.dtype)

    # map_fn cannot stack no elements when their shape is not known.
    decoded = tf.cond(
        tf.shape(first)[0] > 0,
        lambda: tf.map_fn(decode, elements, fn_output_signature=specs),
        lambda: tf.nest.map_structure(nothing, specs),
    )
    return tf.nest.map_structure(
        lambda t, spec: tf.ensure_shape(t, first.shape[:1].concatenate(spec.shape)), decoded, specs
    )


def _decoder_for(leaf: Leaf, override: Any) -> Callable[[Any], Any] | None:
    """Choose a leaf's decoder. Give None if the stored value is the result, as for labels."""
    if is_tfds(override, "Decoder"):
        from tensorflow_datasets.core.features.feature import FeatureConnector

        # Use our own JSON, not the file's, so that a dataset cannot choose what TFDS imports.
        override.setup(feature=FeatureConnector.from_json(leaf.to_json()))
        return override.decode_example  # type: ignore[no-any-return]
    if override is not None:
        return None if override == SKIP else override
    if isinstance(leaf, Image):
        return partial(_image, leaf)
    if not isinstance(leaf, Tensor):
        return None
    if leaf.encoding != "none":
        return partial(_packed_array, leaf)
    is_file = leaf.dtype.kind != "O" and leaf.fields[""].kind == "bytes"
    return partial(_through_python, leaf) if is_file else None


def _image(leaf: Image, data: Any) -> Any:
    if leaf.dtype == np.float32:
        pixels = tf.bitcast(tf.io.decode_png(data, 4), tf.float32)[..., None]
    else:
        pixels = tf.io.decode_image(data, leaf.shape[2], _dtype(leaf), expand_animations=False)
    pixels.set_shape([size or None for size in leaf.shape])
    return pixels


def _packed_array(leaf: Tensor, stored: Any) -> Any:
    data = stored["value"] if isinstance(stored, dict) else stored
    dtype = tf.as_dtype(leaf.tfds_dtype) if isinstance(leaf, PackedTensor) else _dtype(leaf)

    def unpacked() -> Any:
        raw = tf.io.decode_compressed(data, "ZLIB") if leaf.encoding == "zlib" else data
        signed = {tf.uint32: tf.int32, tf.uint64: tf.int64}.get(dtype)  # decode_raw lacks these.
        values = tf.io.decode_raw(raw, signed or dtype)
        shape = stored["shape"] if isinstance(stored, dict) else _sizes(leaf.shape)
        return tf.reshape(tf.bitcast(values, dtype) if signed else values, shape)

    def absent() -> Any:
        sizes = [size or 0 for size in leaf.shape]
        return tf.reshape(tf.repeat(_missing_value(leaf.dtype), math.prod(sizes)), sizes)

    array = tf.cond(tf.equal(data, b""), absent, unpacked) if leaf.optional else unpacked()
    return tf.ensure_shape(array, leaf.shape)


def _crop_through_python(slot: Slot, crop: Crop) -> Callable[[Any], Any]:
    """Run a built-in decoder's NumPy code, so that both frameworks give the same pixels."""
    decoder, dtype = PictureDecoder(slot, crop), _dtype(slot.leaf)
    if decoder.is_random:
        raise UsageError(
            "RandomResizedCrop needs each example's epoch, which tf.data does not tell. Leave out "
            "framework='tf', or crop with tf.image in a `map`."
        )
    shape = [size or None for size in decoder.shape]
    return lambda data: tf.ensure_shape(tf.numpy_function(decoder.one, [data], dtype, False), shape)


def _through_python(leaf: Leaf, data: Any) -> Any:
    """Decode with NumPy code, for audio files, which TensorFlow cannot decode."""
    return tf.ensure_shape(tf.numpy_function(leaf.decode, [data], _dtype(leaf)), leaf.shape)
