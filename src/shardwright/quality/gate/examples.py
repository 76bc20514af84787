"""The `examples` table, which is checked in frames that hold only the columns needed."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shardwright.quality.gate.suites import Rule
from shardwright.quality.gate.tally import Tally, is_row_wise, tally_frame
from shardwright.quality.profile import Profile

_BYTES_PER_FRAME = 16 << 20
_ROW = " row"


class ExamplesTable:
    """The profile, and beside each `:label` column a `:name` column with the class's name."""

    def __init__(self, profile: Profile) -> None:
        self._profile, schema = profile, profile.schema()
        self._types = dict(zip(schema.names, schema.types, strict=True))
        self._class_names = {
            f"{path}:name": pa.array(label.names, pa.string())
            for path, label in profile.labels.items()
        }
        #: The column of the profile that each column is read from.
        self._stored = {name: name for name in schema.names}
        self._stored |= {f"{path}:name": f"{path}:label" for path in profile.labels}
        self.columns = list(self._stored)

    def is_text(self, column: str) -> bool:
        """Tell whether a column holds text, or lists of it."""
        return column in self._class_names or "string" in str(self._types[column])

    def tally(self, tallies: list[Tally], split: str) -> None:
        """Evaluate rules on one split. One that needs a whole column gets that column alone."""
        groups: dict[tuple[bool, tuple[str, ...]], list[Tally]] = defaultdict(list)
        for tally in tallies:
            if tally.rule.type.startswith(("expect_table_column", "expect_column_to_exist")):
                tally_frame([tally], pd.DataFrame(columns=self.columns))
                continue
            whole, used = not is_row_wise(tally.rule), self._columns_used([tally.rule])
            lists = [c for c in used if pa.types.is_list(self._types[self._stored[c]])]
            groups[whole, tuple(used if whole else lists)].append(tally)
        for (whole, _), group in groups.items():
            for frame in self._frames(split, [tally.rule for tally in group], whole):
                tally_frame(group, frame)

    def _columns_used(self, rules: list[Rule]) -> list[str]:
        named = {column for rule in rules for column in rule.columns}
        conditions = " ".join(str(rule.kwargs.get("row_condition") or "") for rule in rules)
        return [column for column in self.columns if column in named or column in conditions]

    def _frames(self, split: str, rules: list[Rule], whole: bool) -> Iterator[Any]:
        columns = self._columns_used(rules) or ["record_bytes"]
        stored = list(dict.fromkeys(self._stored[column] for column in columns))
        waiting: list[Any] = []
        for first, table in self._profile.batches(split, stored):
            waiting.append(self._flatten(table, columns, first, rules[0]))
            if not whole and sum(table.nbytes for table in waiting) >= _BYTES_PER_FRAME:
                yield _drain(waiting)
        if waiting:
            yield _drain(waiting)

    def _flatten(self, table: Any, columns: list[str], first: int, rule: Rule) -> Any:
        """Give each element of a list a line of its own, under its example's row."""
        arrays = {name: table[self._stored[name]].combine_chunks() for name in columns}
        arrays[_ROW] = pa.array(np.arange(first, first + table.num_rows))
        while lists := [name for name, array in arrays.items() if pa.types.is_list(array.type)]:
            parents = [pc.list_parent_indices(arrays[name]) for name in lists]
            if not all(found.equals(parents[0]) for found in parents):
                both = " and ".join(lists)
                raise rule.error(f"the lists in {both} differ in length. Check them one at a time.")
            arrays = {
                name: array.flatten() if name in lists else array.take(parents[0])
                for name, array in arrays.items()
            }
        for name in arrays.keys() & self._class_names.keys():
            numbers, names = arrays[name], self._class_names[name]
            known = pc.and_(pc.greater_equal(numbers, 0), pc.less(numbers, len(names)))
            arrays[name] = names.take(pc.if_else(known, numbers, None))
        return pa.table(arrays)


def _drain(tables: list[Any]) -> Any:
    """Join the tables into a frame indexed by row, and free them."""
    frame = pa.concat_tables(tables).to_pandas(use_threads=False).set_index(_ROW)
    tables.clear()
    return frame.rename_axis(None)
