"""The tf.data.Dataset that `load` returns for framework="tf"."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import tensorflow as tf

from shardwright.formats import damage, names
from shardwright.read.decoding.columns import record_ids
from shardwright.read.numpy import Examples
from shardwright.read.pipeline import Pipeline
from shardwright.read.records.files import ShardFile
from shardwright.read.records.pieces import Piece
from shardwright.read.selection import Selection
from shardwright.read.tf_data.decoding import record_decoder
from shardwright.read.tf_data.pin import checked, checked_end, expectations
from shardwright.versions.version import Version

_LARGEST_CACHED = 250 << 20

_no_autograph = tf.autograph.experimental.do_not_convert


def as_tf_data(pipeline: Pipeline, selection: Selection, *, shuffle_files: bool) -> Any:
    """Build a tf.data pipeline that reads, decodes, caches and batches as TFDS's does."""
    records, config = pipeline.records, pipeline.config
    is_native = not records.is_remote and records.pieces[0].shard.file_format == "tfrecord"
    data = (_from_tfrecord_dataset if is_native else _from_python_reader)(pipeline, shuffle_files)
    if config.repeat_filenames:
        data = data.repeat()
    elif config.assert_cardinality:
        data = data.apply(tf.data.experimental.assert_cardinality(len(records)))
    if config.options is not None:
        data = data.with_options(config.options)
    threads = config.num_parallel_calls_for_decode or tf.data.AUTOTUNE
    # Nested datasets cannot be padded, so in a batch their features are sequences.
    data = data.map(record_decoder(selection, nests=not pipeline.batch_size), threads)
    reshuffles = shuffle_files and config.shuffle_reshuffle_each_iteration
    if (
        config.try_autocache
        and 0 < len(records) * pipeline.record_bytes <= _LARGEST_CACHED
        and not (config.repeat_filenames or (reshuffles and len(records.pieces) > 1))
    ):
        data = data.cache()
    if pipeline.batch_size:
        specs = tf.nest.flatten(data.element_spec)
        is_ragged = any(isinstance(spec, tf.RaggedTensorSpec) for spec in specs)
        data = (data.ragged_batch if is_ragged else data.padded_batch)(pipeline.batch_size)
    return data if config.skip_prefetch else data.prefetch(tf.data.AUTOTUNE)


def _from_tfrecord_dataset(pipeline: Pipeline, shuffle_files: bool) -> Any:
    pieces, pin, config = pipeline.records.pieces, pipeline.records.pin, pipeline.config
    if pin:
        pin.check()
    if config.assert_cardinality:
        _check_sizes(pieces)

    def read(location: Any, name: Any, start: Any, count: Any, expected: Any) -> Any:
        path = checked(pin, expected, location) if pin else location
        data = tf.data.TFRecordDataset(path, buffer_size=config.override_buffer_size)
        if any(piece.size != piece.shard.length for piece in pieces):
            data = data.skip(start).take(count)
        if pin:
            # The shard is opened after the first check, so a second follows its last record.
            data = data.concatenate(checked_end(pin, expected))

        def with_id(number: Any, record: Any) -> Any:
            return record, tf.strings.join([name, tf.as_string(number)], "__")

        return data.enumerate(start).map(_no_autograph(with_id)) if config.add_tfds_id else data

    files = tf.data.Dataset.from_tensor_slices(
        (
            [piece.shard.location for piece in pieces],
            [piece.shard.location.rpartition("/")[2] for piece in pieces],
            np.array([piece.start for piece in pieces], np.int64),
            # Reading a shard to its end lets the cardinality check notice records too many.
            np.array([-1 if p.stop == p.shard.length else p.size for p in pieces], np.int64),
            expectations(pin, pieces) if pin else (),
        )
    )
    if shuffle_files:
        files = files.shuffle(
            len(pieces), config.shuffle_seed, config.shuffle_reshuffle_each_iteration
        )
    any_order = shuffle_files and config.shuffle_seed is None
    return files.interleave(
        _no_autograph(read),
        cycle_length=config.interleave_cycle_length,
        block_length=config.interleave_block_length,
        num_parallel_calls=config.num_parallel_calls_for_interleave_files or tf.data.AUTOTUNE,
        deterministic=not any_order or bool(config.options and config.options.deterministic),
    )


def _check_sizes(pieces: Sequence[Piece]) -> None:
    """Compare the shards' sizes with the manifest before reading.

    TensorFlow's error for a truncated shard names no file, and may come hours into a run. Catching
    it in the graph takes `ignore_errors`, which rules out symbolic checkpoints.
    """
    folder = pieces[0].shard.location.rpartition("/")[0]
    manifest = Version(folder).manifest
    files = manifest.all_files() if manifest else {}
    for location in dict.fromkeys(piece.shard.location for piece in pieces):
        size = ShardFile(location, None).stat.size
        if (built := files.get(location.removeprefix(f"{folder}/"))) and built.size != size:
            cause = f"it has {size:,} bytes, where {names.MANIFEST} says {built.size:,}"
            raise damage.in_shard(location, cause)


def _from_python_reader(pipeline: Pipeline, shuffle_files: bool) -> Any:
    """Feed TensorFlow with records from Shardwright's own reader.

    TensorFlow's reader of gs:// knows no offset index, cache or emulator.
    """
    raw = replace(pipeline, decoder=None, batch_size=None)
    examples = Examples(raw, shuffle_files=shuffle_files)
    with_ids = pipeline.config.add_tfds_id

    def chunks() -> Iterator[tuple[Any, ...]]:
        runs = examples.iterator().runs()
        while some := list(islice(runs, max(raw.chunk_size // 16, 1))):
            columns = [[record for run in some for record in run.records]]
            if with_ids:
                columns.append([name for run in some for name in record_ids(run)])
            yield tuple(np.array(column, object) for column in columns)

    signature = (tf.TensorSpec([None], tf.string),) * (1 + with_ids)
    return tf.data.Dataset.from_generator(chunks, output_signature=signature).unbatch()
