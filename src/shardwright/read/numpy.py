"""The dataset object that `load` returns for NumPy."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from shardwright.read.config import whole_number
from shardwright.read.iterator import ExampleIterator, IterableSplit
from shardwright.read.pipeline import Pipeline
from shardwright.read.stream import Stream
from shardwright.read.windows import Windows, open_windows

_TF_DATA = ("as_numpy_iterator", "batch", "cache", "filter", "map", "prefetch", "repeat", "shuffle")


class Examples(IterableSplit):
    """The examples or batches of a split. Each `for` loop over it is a new pass."""

    def __init__(self, pipeline: Pipeline, *, shuffle_files: bool) -> None:
        super().__init__(pipeline)
        self._shuffles_files = shuffle_files
        self._own_seed = os.urandom(8).hex()
        self._passes = self._loops = 0

    def __repr__(self) -> str:
        return f"Examples({self._pipeline.name}, batch_size={self._pipeline.batch_size})"

    def __len__(self) -> int:
        if self._pipeline.config.repeat_filenames:
            raise TypeError("With repeat_filenames, the dataset has no end.")
        return -(-len(self._pipeline.records) // (self._pipeline.batch_size or 1))

    def __iter__(self) -> ExampleIterator:
        self._loops += 1
        epochs = None if self._pipeline.config.repeat_filenames else 1
        return self.iterator(epochs=epochs).as_loop(self._loops - 1)

    def take(self, count: int) -> Iterator[Any]:
        """Iterate over the first `count` elements of a new pass."""
        return islice(self, whole_number("count", count, 0))

    def windows(
        self, size: int, stride: int = 1, *, history: int = 0, seed: int | None = 0
    ) -> Windows:
        """Give a window of `size` steps for every `stride`th step of each episode.

        A window begins `history` steps before its own. Past an episode's ends the end step is
        repeated, and `mask` is false. `seed` shuffles the windows; None keeps the stored order.
        """
        return open_windows(self._pipeline, size, stride, history, seed)

    def _stream(self, seed: Any, block_shuffle: Any, transform: Any, *, is_shared: bool) -> Stream:
        stream = Stream.of(self._pipeline, seed, block_shuffle, transform)
        if not self._shuffles_files:
            return stream
        config = self._pipeline.config
        file_seed = f"{config.shuffle_seed} {self._passes}"
        if config.shuffle_seed is None and not is_shared:
            file_seed = f"{self._own_seed} {self._passes}"
        self._passes += config.shuffle_reshuffle_each_iteration
        return replace(stream, file_seed=file_seed)

    if not TYPE_CHECKING:  # These only explain mistakes, which a type checker should report.

        def __getitem__(self, index):
            raise TypeError(
                "`load` gives examples in order. For PyTorch, use shardwright.torch.DataLoader. "
                "For [i], and for PyTorch's own DataLoader or Grain, use shardwright.data_source."
            )

        def __getattr__(self, name):
            hint = (
                " It gives NumPy, not a tf.data.Dataset: load with framework='tf', or use "
                "batch_size=, decoders= and .iterator(shuffle_seed=, epochs=)."
            )
            raise AttributeError(f"Examples has no attribute {name!r}.{hint * (name in _TF_DATA)}")
