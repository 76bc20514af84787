"""`as_dataframe`: the first examples of a split as rows, within a bound on their memory."""

import copy
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from html import escape
from itertools import islice
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from shardwright import resources
from shardwright.errors import UsageError, brief
from shardwright.features.base import Feature, Leaf
from shardwright.loader import load
from shardwright.notebook import cells
from shardwright.read.config import whole_number
from shardwright.read.info import DatasetInfo
from shardwright.read.iterator import IterableSplit
from shardwright.sizes import format_size

_DEFAULT_ROWS, _DEFAULT_BYTES, _ALL = 100, 256 << 20, -1


class ExampleFrame(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame of values as `load` gives them, which shows pictures and class names."""

    #: Pandas hands these on to a selection of rows or columns.
    _metadata: ClassVar = ["_leaves", "_remark"]
    _leaves: Mapping[str, Leaf] = {}
    _remark = ""

    @property
    def _constructor(self) -> type["ExampleFrame"]:
        return ExampleFrame

    def __repr__(self) -> str:
        return "\n".join([repr(self._shown(cells.as_text)), *self._footer()])

    def _repr_html_(self) -> str:
        shown = self._shown(cells.as_html).rename(index=_escaped, columns=_escaped)
        for axis in (shown.index, shown.columns):
            axis.names = list(map(_escaped, axis.names))
        with pd.option_context("display.max_colwidth", None):
            table = shown.to_html(
                escape=False, max_cols=pd.get_option("display.max_columns") or None
            )
        return "".join([table, *(f"<p>{escape(line)}</p>" for line in self._footer())])

    def _shown(self, write: Any) -> pd.DataFrame:
        """Write the cells of as many rows as pandas shows."""
        head = self.iloc[: self._rows_shown()]
        leaves = [self._leaves.get(name) for name in head.columns]
        rows = [list(map(write, row, leaves)) for row in head.itertuples(index=False)]
        return pd.DataFrame(rows, head.index, head.columns)

    def _rows_shown(self) -> int:
        most, fewest = pd.get_option("display.max_rows"), pd.get_option("display.min_rows")
        return len(self) if not most or len(self) <= most else fewest or most

    def _footer(self) -> list[str]:
        shown = f"{self._rows_shown():,} of {len(self):,} rows are shown."
        return [line for line in (shown * (self._rows_shown() < len(self)), self._remark) if line]


def make_dataframe(
    ds: Any, info: Any, limit: int | None, load_arguments: dict[str, Any]
) -> ExampleFrame:
    """Do the work of `as_dataframe`."""
    limit = limit if limit is None else whole_number("limit", limit, _ALL)
    if isinstance(ds, str | os.PathLike):
        ds = _load_one_split(ds, load_arguments)
    elif load_arguments:
        raise UsageError(f"Give {next(iter(load_arguments))} to `load`, or a name to as_dataframe.")
    if isinstance(ds, tuple) and isinstance(ds[-1], DatasetInfo):  # From with_info=True.
        ds, info = ds
    features, keys = getattr(info, "features", None), getattr(info, "supervised_keys", None)
    remark = "These are only the first examples"
    if isinstance(ds, IterableSplit):
        pipeline = ds._pipeline
        if pipeline.decoder:
            selection = pipeline.decoder.selection
            features, keys = selection.features, selection.supervised_keys
        remark += f" of the {sum(count for _, count in pipeline.parts()):,} in {pipeline.name}"
        if pipeline.batch_size:
            ds = copy.copy(ds)
            ds._pipeline = replace(pipeline, batch_size=None)
    rows, is_cut = _first((dict(_columns(example, keys)) for example in _examples(ds)), limit)
    names = dict.fromkeys(name for row in rows for name in row)
    frame = ExampleFrame({name: _series([row.get(name) for row in rows]) for name in names})
    if isinstance(features, Feature):
        frame._leaves = {slot.path: slot.leaf for slot in features.slots()}
    if is_cut:
        frame._remark = f"{remark}. `limit` reads more, and limit=-1 all."
    return frame


def _load_one_split(name: Any, arguments: dict[str, Any]) -> Any:
    loaded = load(name, **{**arguments, "with_info": False})
    if arguments.get("split") is None:
        return loaded.get("train", next(iter(loaded.values())))
    return loaded


def _examples(ds: Any) -> Iterable[Any]:
    """Iterate over one split, in any of the forms that `load` gives it."""
    if hasattr(ds, "as_numpy_iterator"):  # tf.data
        return ds.as_numpy_iterator()  # type: ignore[no-any-return]
    parts = ds.values() if isinstance(ds, Mapping) else ds if isinstance(ds, list | tuple) else ()
    if any(isinstance(part, IterableSplit) or hasattr(part, "as_numpy_iterator") for part in parts):
        first = next(iter(ds)) if isinstance(ds, Mapping) else 0
        raise UsageError(f"These are several splits. Choose one, as in ds[{first!r}].")
    if isinstance(ds, Mapping) or (isinstance(ds, tuple) and isinstance(ds[0], np.ndarray)):
        return _unbatched(ds)  # From batch_size=-1.
    if not isinstance(ds, Iterable):
        raise UsageError(f"{brief(ds)} holds no examples. Give a name, or what `load` gave.")
    return ds


def _unbatched(batch: Any) -> Iterator[Any]:
    if isinstance(batch, Mapping):
        rows = zip(*map(_unbatched, batch.values()), strict=True)
        return (dict(zip(batch, row, strict=True)) for row in rows)
    return zip(*map(_unbatched, batch), strict=True) if isinstance(batch, tuple) else iter(batch)


def _columns(value: Any, keys: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Flatten an example to columns such as `objects/bbox`. `keys` name the parts of a tuple."""
    if isinstance(value, tuple) and not path:
        is_named = keys and len(keys) == len(value) and all(isinstance(key, str) for key in keys)
        value = dict(zip(keys if is_named else range(len(value)), value, strict=True))
    if not isinstance(value, Mapping):
        yield path or "value", value
        return
    for name, inner in value.items():
        yield from _columns(inner, None, f"{path}/{name}" if path else str(name))


def _first(rows: Iterator[dict[str, Any]], limit: int | None) -> tuple[list[dict[str, Any]], bool]:
    """Take rows up to the limit, and tell whether some are left."""
    taken, size, free = [], 0, resources.free_memory()
    for row in islice(rows, {None: _DEFAULT_ROWS, _ALL: None}.get(limit, limit)):
        taken.append(row)
        size += _size(row)
        if limit is None and size > _DEFAULT_BYTES:
            break
        if limit is not None and size > free // 2:
            raise UsageError(
                f"The first {len(taken):,} examples take {format_size(size)}, over half of the "
                "free memory. Give a lower limit, or load fewer features."
            )
    return taken, next(rows, None) is not None


def _size(value: Any) -> int:
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        return value.nbytes + 128
    if isinstance(value, Mapping | list | np.ndarray):
        return sum(map(_size, value.values() if isinstance(value, Mapping) else value), 128)
    return sys.getsizeof(value)


def _series(values: list[Any]) -> "pd.Series[Any]":
    """Make a column of numbers, or else of objects: pandas would unpack arrays of one shape."""
    if all(isinstance(value, np.number | np.bool_ | int | float) for value in values):
        return pd.Series(np.array(values))
    return pd.Series(np.fromiter(values, object, len(values)), dtype=object)


def _escaped(label: Any) -> Any:
    return label if label is None else escape(str(label))
