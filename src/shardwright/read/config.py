"""The `read_config` argument of `load`."""

import dataclasses
import logging
import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from shardwright.errors import UsageError, brief
from shardwright.read.selection import is_tfds

log = logging.getLogger("shardwright")


@dataclass(frozen=True)
class ReadConfig:
    """The fields of `tfds.ReadConfig`. Those from `options` on apply only to tf.data."""

    shuffle_seed: int | None = None
    shuffle_reshuffle_each_iteration: bool = True
    #: 0 until `for_dataset` has chosen.
    interleave_cycle_length: int = 0
    interleave_block_length: int = 16
    add_tfds_id: bool = False
    repeat_filenames: bool = False
    input_context: Any = None
    enable_ordering_guard: bool = True
    num_parallel_calls_for_decode: int | None = None
    skip_prefetch: bool = False
    file_format: Any = None
    options: Any = None
    try_autocache: bool = True
    assert_cardinality: bool = True
    num_parallel_calls_for_interleave_files: int | None = None
    override_buffer_size: int | None = None

    @classmethod
    def of(cls, given: Any) -> "ReadConfig":
        """Check and convert a dict, a `tfds.ReadConfig` or None."""
        if is_tfds(given, "ReadConfig"):
            given = {
                name: value
                for name, value in vars(given).items()
                if not (name == "interleave_cycle_length" and value == "missing")
            }
        if not isinstance(given, Mapping | None):
            raise UsageError(f"read_config is a dict or a tfds.ReadConfig, not {brief(given)}.")
        stated = {name: value for name, value in (given or {}).items() if value is not None}
        if "experimental_interleave_sort_fn" in stated:
            raise UsageError(
                "experimental_interleave_sort_fn is not supported. Order shards in the split "
                "string instead, as in train[2shard]+train[0shard]."
            )
        known = [field.name for field in dataclasses.fields(cls)]
        for name, value in stated.items():
            if name not in known:
                raise UsageError(f"read_config has no {brief(name)}. It has: {', '.join(known)}.")
            if name.startswith(("interleave_", "num_parallel_")):
                autotune = name != "interleave_block_length" and value == -1
                stated[name] = getattr(cls, name) if autotune else whole_number(name, value, 1)
            elif name == "shuffle_seed":
                stated[name] = whole_number(name, value)
        return cls(**stated)

    def for_dataset(self, *, ordered: bool, shuffle_files: bool) -> "ReadConfig":
        """Choose the cycle length, and refuse to shuffle an ordered dataset."""
        cycle = self.interleave_cycle_length or (1 if ordered else 16)
        if ordered and (shuffle_files or cycle != 1):
            cause = "shuffle_files=True" if shuffle_files else f"interleave_cycle_length={cycle}"
            problem = f"This dataset is ordered (disable_shuffling), and {cause} loses its order."
            if self.enable_ordering_guard:
                raise UsageError(
                    f"{problem} Leave it out, or set read_config's enable_ordering_guard to False."
                )
            log.warning(problem)
        return replace(self, interleave_cycle_length=cycle)


def whole_number(name: str, value: Any, least: int | None = None) -> int:
    """Check that an argument is an integer of at least `least`, and give it as an int."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or (least is not None and number < least):
        bound = "" if least is None else f" of at least {least}"
        raise UsageError(f"{name} is a whole number{bound}, not {brief(value)}.")
    return number
