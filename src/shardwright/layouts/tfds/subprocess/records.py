"""From a builder's example to the key and the record that TFDS would store."""

from typing import Any

import numpy as np
from tensorflow_datasets.core import example_serializer

from shardwright.errors import DefinitionError, brief
from shardwright.formats.sharding import Key, key_bytes
from shardwright.layouts.tfds.subprocess.failures import builder_error


class RecordEncoder:
    """Encodes a builder's examples with TFDS's own code."""

    def __init__(self, info: Any) -> None:
        self._features = info.features
        self._serializer = example_serializer.ExampleSerializer(info.features.get_serialized_info())
        self._is_ordered = info.disable_shuffling

    def record(self, pair: Any, position: int | None) -> tuple[Key, bytes]:
        """Encode a (key, example) pair. `position` is None in a Beam pipeline."""
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise DefinitionError(f"The builder gave {brief(pair)}. Yield (key, example) pairs.")
        key, example = pair
        try:
            message = self._serializer.get_tf_example(self._features.encode_example(example))
        except Exception as error:
            raise builder_error(error, f"encoding the example {brief(key)}") from None
        if self._is_ordered and position is not None and not isinstance(key, int):
            key = position
        # By default protobuf orders a record's entries anew in each process.
        return self._builtin_key(key), message.SerializeToString(deterministic=True)

    def _builtin_key(self, key: Any) -> Key:
        """Convert a key to a built-in type, which the build can unpickle."""
        if isinstance(key, np.ndarray) and key.size == 1:
            key = key.item()
        if isinstance(key, bool) and not self._is_ordered:
            return str(key)
        if isinstance(key, int | np.integer):
            return int(key)
        return bytes(key_bytes(key))
