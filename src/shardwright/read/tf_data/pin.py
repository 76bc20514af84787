"""The check of a `BuildPin` in TensorFlow's own ops, so that the graph can still be serialized."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from shardwright.formats import names
from shardwright.read.records.pieces import Piece
from shardwright.read.records.pin import BuildPin


def expectations(pin: BuildPin, pieces: Sequence[Piece]) -> tuple[list[Any], list[Any]]:
    """Give, for each piece, two metadata files and a JSON string that each must go on holding.

    They are its split in dataset_info.json, and its shard's hash in the manifest. A version from
    TFDS has no hashes, so the size of the split stands in.
    """
    info, manifest = pin.parsed()
    hashed = manifest.all_files() if manifest else {}
    files, strings = [], []
    for shard in (piece.shard for piece in pieces):
        if record := hashed.get(shard.location.rpartition("/")[2]):
            file, string = names.MANIFEST, record.xxh128
        else:
            file, string = (
                names.DATASET_INFO,
                str(info.splits[shard.split].num_bytes or shard.split),
            )
        files.append([f"{pin.folder}/{name}" for name in (names.DATASET_INFO, file)])
        strings.append([f'"{shard.split}"', f'"{string}"'])
    return files, strings


def checked(pin: BuildPin, expected: Any, value: Any) -> Any:
    """Give `value` once the files have been read, and fail if they lack their strings."""
    files, strings = expected
    holds = [_holds(tf.io.read_file(files[number]), strings[number]) for number in range(2)]
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(holds), [pin.problem])]):
        return tf.identity(value)


def checked_end(pin: BuildPin, expected: Any) -> Any:
    """Give an empty dataset of records, which makes the check when it is reached."""

    def check(*expected: Any) -> Any:
        return checked(pin, expected, b"")

    as_written = tf.autograph.experimental.do_not_convert(check)
    return tf.data.Dataset.from_tensors(expected).map(as_written).skip(1)


def _holds(text: Any, string: Any) -> Any:
    return tf.size(tf.raw_ops.StringSplitV2(input=[text], sep=string, maxsplit=1).values) > 1
