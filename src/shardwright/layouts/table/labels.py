"""Columns of classes, with one or several in a cell."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from itertools import chain
from typing import Any

from shardwright.errors import SourceError, brief
from shardwright.features import ClassLabel, Sequence
from shardwright.layouts import classes
from shardwright.layouts.base import some
from shardwright.layouts.options import Options
from shardwright.layouts.table.blocks import Block, Column, without_zero_fraction
from shardwright.layouts.table.lists import MARKS, bracketed_items, is_bracketed, marked_items
from shardwright.layouts.table.stats import ColumnStats, TableStats

#: The labels in each cell.
Items = dict[str, list[str]]

_is_decimal = re.compile(r"\s*-?\d+(,\d+)?\s*").fullmatch
_is_amount = re.compile(r"\s*-?\d{1,3}((,\d{3})+(\.\d+)?|(\.\d{3})+,\d+)\s*").fullmatch
_MOST_WORDS = 100


def holds_classes(column: ColumnStats, kind: str) -> bool:
    """Say whether a column that is named as a label holds one class in each cell."""
    found = set(filter(None, _class_names(column.distinct or {}).values()))
    if kind in ("int", "float"):
        return len(found) > 1 and found == set(map(str, range(len(found))))
    # A `target` is as often a sentence or a quantity as it is a class.
    is_repeated = column.name != "target" or 2 * len(found) <= column.rows
    return kind == "text" and bool(found) and is_repeated


def several_labels(
    column: ColumnStats, stats: TableStats, options: Options, stated: Collection[str] | None
) -> Items | None:
    """Give the labels of each cell if cells hold several, or refuse if that is not plain."""
    cells = [cell for cell in column.distinct or {} if cell.strip()]
    kind = options.columns.get(column.name)
    if kind == "label" or not cells or dict in column.types.found:
        return None
    if list in column.types.found or all(map(is_bracketed, cells)):
        items = {cell: bracketed_items(cell) for cell in cells}
        names = list(chain(*items.values()))
        # Lists of numbers are as often quantities, or one-hot rows; long ones are sentences.
        are_words = any(re.search(r"[^\W\deE]", name) for name in names)
        are_names = are_words and all(len(n) < 100 and n[0] not in "[{" for n in names)
        is_plain = are_names and not _repeat(items) and column.name != "target"
        is_list = list in column.types.found or any(len(each) > 1 for each in items.values())
        return items if kind == "labels" or (is_list and (is_plain or column.stated)) else None
    if stated and None not in classes.numbers_of(cells, list(stated)).values():
        return None
    marks = [mark for mark in (*MARKS, " ") if any(mark in cell.strip() for cell in cells)]
    for mark in marks[:1] or ",":
        items = {cell: marked_items(cell, mark) for cell in cells}
        if stated and " " in marks[:1]:
            known = classes.numbers_of(cells, list(stated))
            items |= {cell: [cell] for cell in cells if known[cell] is not None}
        if kind == "labels":
            return items
        if marks and (stated or _are_combined(items, mark, column, stats, options)):
            return items
    return None


def _repeat(items: Items) -> bool:
    """Say whether items often come twice in a cell, as in a one-hot row or a sequence of tags."""
    return 10 * sum(len(set(each)) < len(each) for each in items.values()) > len(items)


def _are_combined(
    items: Items, mark: str, column: ColumnStats, stats: TableStats, options: Options
) -> bool:
    """Tell "cat,dog" from "tench, Tinca tinca": the parts of the first come in other cells too."""
    combined = {cell: each for cell, each in items.items() if len(each) > 1}
    alone = {each[0] for each in items.values() if len(each) == 1}
    names = set(chain(*items.values()))
    if not combined or (column.name == "target" and 2 * len(items) > column.rows):
        return False
    if all(map(_is_amount, combined)) or _repeat(items):
        return False
    all_alone = 2 * sum(alone.issuperset(each) for each in combined.values()) >= len(combined)
    any_alone = 2 * sum(not alone.isdisjoint(each) for each in combined.values()) >= len(combined)
    if mark == "," and all(map(_is_decimal, combined)):
        is_plain = False
        is_likely = all_alone and not options.decimal and stats.tables[0].separator != ";"
    elif mark == " ":
        is_uneven = len(set(map(len, items.values()))) > 1
        is_plain = False
        is_likely = all_alone or (is_uneven and 2 * len(names) < min(len(items), 2 * _MOST_WORDS))
    else:
        is_plain = all_alone or len(names) < len(items)
        shared = Counter(chain(*combined.values()))
        is_likely = any_alone or 2 * len(shared) <= shared.total()
    if is_likely and not is_plain:
        cell, name = next(iter(combined)), column.name
        raise SourceError(
            f"{(column.distinct or {})[cell]}: {brief(cell)} in the column {name} may be one "
            f"value, or combine several labels. State --option columns={name}:labels for several, "
            f"or {name}:{'float' if _is_decimal(cell) else 'label'} for one."
        )
    return is_plain


def label_column(
    column: ColumnStats, stats: TableStats, stated: list[str] | None, items: Items | None
) -> Column:
    """Store a column as a class, or as a list of classes if the `items` of its cells are given."""
    places = {value: at for value, at in (column.distinct or {}).items() if value.strip()}
    is_nested = items is None and column.types.found & {list, dict}
    if column.distinct is None or is_nested or not (places or stated):
        raise SourceError(
            f"The column {column.name} of {stats.where} cannot be a label: it is empty, or holds "
            "objects or too many different values. State another type for it."
        )
    blanks = [value for value in ("", *column.distinct) if not value.strip()]
    if items is None:
        names, numbers = _number(column, stats, stated, places)
        has_blanks = len(places) < len(column.distinct) or column.rows < stats.rows
        detail = f"{len(names):,}: {some(names)}" + "; -1 where it is empty" * has_blanks
        convert = partial(_read_labels, numbers | dict.fromkeys(blanks, -1))
        return Column(column.name, "label", ClassLabel(names=names), convert, detail)
    first: dict[str, str] = {}
    for cell, each in items.items():
        for item in each:
            first.setdefault(item, places[cell])
    names, numbers = _number(column, stats, stated, first)
    lists = {cell: [numbers[item] for item in items.get(cell, ())] for cell in (*items, *blanks)}
    feature, detail = Sequence(ClassLabel(names=names)), f"{len(names):,}: {some(names)}"
    return Column(column.name, "labels", feature, partial(_read_labels, lists), detail)


def _number(
    column: ColumnStats, stats: TableStats, stated: list[str] | None, places: Mapping[str, str]
) -> tuple[list[str], dict[str, int]]:
    """Give the names of the classes, and the number of each spelling."""
    meant = _class_names(places)
    names = stated or classes.in_order(meant.values())
    known = classes.numbers_of({*places, *meant.values()}, names)
    found = {v: known[v] if known[v] is not None else known[meant[v]] for v in places}
    if stated and set(found.values()) == {None}:
        found = _by_position(meant, stated, column.declared)
    place_of = {meant[value]: at for value, at in reversed(list(places.items()))}
    for one, other in classes.look_alikes(() if stated else names):
        fix = "classes" if column.name == stats.label else "its classes in a YAML definition"
        raise SourceError(
            f"The labels {brief(one)} ({place_of[one]}) and {brief(other)} ({place_of[other]}) "
            f"may be one class. Mend one, or state {fix}, as in --option classes=cat,dog: other "
            "spellings then count as those."
        )
    numbers = {}
    for value, number in found.items():
        if number is None:
            raise SourceError(
                f"{places[value]}: {brief(value)} is none of the classes of {column.name} "
                f"({some(names)}). Mend it, or add it to the classes."
            )
        numbers[value] = number
    return names, numbers


def _by_position(
    meant: Mapping[str, str], stated: list[str], declared: object
) -> dict[str, int | None]:
    """Read cells as the numbers of the stated classes, where they are sure to count from 0."""
    numbers: list[int | None] = list(range(len(stated)))
    if isinstance(declared, tuple):  # The file names its classes, perhaps in another order.
        by_name = list(classes.numbers_of(declared, stated).values())
        numbers = numbers if set(by_name) == {None} else by_name
    elif "0" not in meant.values() or any(name.isdecimal() for name in stated):
        numbers = []
    by_text = {str(position): number for position, number in enumerate(numbers)}
    return {value: -1 if name == "-1" else by_text.get(name) for value, name in meant.items()}


def _class_names(values: Collection[str]) -> dict[str, str]:
    names = list(map(classes.tidy, values))
    if all(re.fullmatch(r"(-?\d+([.,]0)?)?", name) for name in names):
        names = list(map(without_zero_fraction, names))
    return dict(zip(values, names, strict=True))


def _read_labels(numbers: Mapping[str, Any], block: Block, name: str) -> list[Any]:
    return list(map(numbers.__getitem__, block.texts(name)))
