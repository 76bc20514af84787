"""The reading half of `load`: from a version to NumPy examples or tf.data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shardwright.errors import UsageError, brief
from shardwright.read import memory
from shardwright.read.config import ReadConfig, whole_number
from shardwright.read.decoding.columns import ColumnDecoder
from shardwright.read.info import DatasetInfo
from shardwright.read.numpy import Examples
from shardwright.read.pipeline import Pipeline, SplitName
from shardwright.read.records.cache import BlockCache
from shardwright.read.records.pieces import Piece
from shardwright.read.records.pin import BuildPin
from shardwright.read.records.reader import Records
from shardwright.read.selection import SKIP, Selection, map_nested, select
from shardwright.read.splits import describe, for_each_split
from shardwright.versions.version import Version

WHOLE = -1


@dataclass(frozen=True)
class LoadArguments:
    """The arguments of `load` that `as_dataset_kwargs` may override."""

    split: Any
    batch_size: int | None
    shuffle_files: bool
    as_supervised: bool
    decoders: Any
    read_config: Any

    def checked(self, given: Mapping[str, Any], framework: str) -> "LoadArguments":
        """Apply `as_dataset_kwargs` and check every argument, before anything is built."""
        if framework not in ("numpy", "tf"):
            raise UsageError(f"framework is 'numpy' or 'tf', not {brief(framework)}.")
        if unknown := given.keys() - vars(self).keys():
            raise UsageError(
                f"as_dataset_kwargs cannot hold {brief(unknown.pop())}. "
                f"It takes {', '.join(vars(self))}."
            )
        arguments = replace(self, **given)
        size = arguments.batch_size
        if size is not None:
            size = whole_number("batch_size", size, WHOLE) or None
        return replace(arguments, batch_size=size, read_config=ReadConfig.of(arguments.read_config))


def open_examples(
    version: Version,
    file_format: str | None,
    arguments: LoadArguments,
    features: Sequence[str] | None,
    framework: str,
    cache: BlockCache | None,
    tried_bucket: bool = False,
) -> tuple[Any, DatasetInfo]:
    """Open the splits that `how` asks for, and give them with the version's info."""
    stored, info = describe(version, file_format)
    config = arguments.read_config.for_dataset(
        ordered=info.disable_shuffling, shuffle_files=arguments.shuffle_files
    )
    keys = _supervised_keys(info) if arguments.as_supervised else None
    selection = select(info.features, features, arguments.decoders, keys, config.add_tfds_id)
    decoder = ColumnDecoder(selection if framework == "numpy" else _for_estimates(selection))
    whole_sizes = []

    def dataset(
        pieces: list[Piece], pin: BuildPin | None, record_bytes: int, name: SplitName
    ) -> Any:
        records = Records(_pieces_of_worker(pieces, config.input_context), cache, pin)
        size = len(records) if arguments.batch_size == WHOLE else arguments.batch_size
        pipeline = Pipeline(name, records, decoder, record_bytes, config, size, tried_bucket)
        if arguments.batch_size == WHOLE:
            whole_sizes.append(pipeline.whole_size())
        if framework == "numpy":
            return Examples(pipeline, shuffle_files=arguments.shuffle_files)
        from shardwright.read.tf_data.pipeline import as_tf_data

        return as_tf_data(pipeline, selection, shuffle_files=arguments.shuffle_files)

    result = for_each_split(version, stored, arguments.split, dataset)
    if arguments.batch_size == WHOLE:
        memory.check_fits(sum(whole_sizes), f"Loading {info.full_name} with batch_size=-1")
        result = map_nested(lambda one: next(iter(one)), result)
    return result, info


def _supervised_keys(info: DatasetInfo) -> Any:
    if not info.supervised_keys:
        raise UsageError(
            f"{info.full_name} names no input and target, which as_supervised=True needs. Leave it "
            "out, and choose with features=[...]."
        )
    return info.supervised_keys


def _for_estimates(selection: Selection) -> Selection:
    """Skip TensorFlow decoders, so that sizes can be estimated from the stored values."""
    return replace(selection, decoders=dict.fromkeys(selection.decoders, SKIP))


def _pieces_of_worker(pieces: list[Piece], context: Any) -> list[Piece]:
    if context is None:
        return pieces
    if len(pieces) < context.num_input_pipelines:
        raise UsageError(
            f"input_context asks for {context.num_input_pipelines} pipelines, and the split has "
            f"{len(pieces)} shards. Give each host a part from even_splits instead."
        )
    return pieces[context.input_pipeline_id :: context.num_input_pipelines]
