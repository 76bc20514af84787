"""Decide whether a column of text holds numbers, and which decimal mark they use."""

from functools import partial
from typing import NoReturn

from shardwright.errors import SourceError, brief
from shardwright.features import Text
from shardwright.layouts.options import Options
from shardwright.layouts.table.blocks import Block, Column
from shardwright.layouts.table.nested import number_feature
from shardwright.layouts.table.numbers import ABSENT, CODE, EMPTY, NumberFormat, read_numbers
from shardwright.layouts.table.stats import KEY_NAMES, ColumnStats, TableStats

_DTYPES = {"int": "int64", "float": "float64", "float32": "float32"}
_MARKS = {".": "point", ",": "comma"}


def numbers_or_text(column: ColumnStats, stats: TableStats, options: Options) -> Column:
    """Store a column as numbers if all its values are. A few that are not are a mistake."""
    found, odd = _number_formats(column), _odd_formats(column)
    is_key = column.name in (options.key, options.group, *KEY_NAMES)
    may_be_mixed = is_key or column.name == stats.label
    detail = ""
    if found and not odd and (_possible_marks(column) or not may_be_mixed):
        kinds = {kind: format for format in found for _, kind in format.types[:1]}
        if {"long", "float"} <= kinds.keys():
            odd = [kinds["long"]]
        elif (numbers := number_column(column, stats, options)).kind == "float" and is_key:
            detail = "as numbers, 1.1 and 1.10 would be one"
        else:
            return numbers
    if odd and (found or CODE in odd):
        place, value = column.examples[CODE if CODE in odd else odd[0]]
        detail = f"not numbers, which would not keep {brief(value)}"
        count = column.formats.__getitem__
        is_mostly_numbers = sum(count(f) for f in found if f not in odd) >= 2 * sum(map(count, odd))
        if is_mostly_numbers and not may_be_mixed and CODE not in odd:
            raise SourceError(
                f"{place}: the column {column.name} holds mostly numbers, but {brief(value)} "
                "cannot be stored as one. Mend or empty it, remove its line if that holds units, "
                f"or keep the column as text with --option columns={column.name}:text."
            )
    return Column(column.name, "text", Text(), Block.texts, detail)


def number_column(column: ColumnStats, stats: TableStats, options: Options) -> Column:
    """Store a column as numbers, of the stated type if there is one."""
    for format in _odd_formats(column):
        _refuse_value(column, format, "cannot be stored as a number")
    mark = _decimal_mark(column, stats, options)
    kinds = {format.read_with(mark): format for format in _number_formats(column)}
    kind = column.stated or ("float" if "float" in kinds else "int")
    if unfit := kinds.get("float" if kind == "int" else "long"):
        _refuse_value(column, unfit, f"cannot be stored as {kind} without loss")
    has_commas = any("," in column.examples[format][1] for format in _number_formats(column))
    details = [f"read with a decimal {_MARKS[mark]}"] if mark == "," or has_commas else []
    missing = column.formats[EMPTY] + column.formats[ABSENT] + stats.rows - column.rows
    if missing:
        written = column.examples.get(ABSENT)
        details.append(f"{missing:,} missing" + (f", as {written[1]}" if written else ""))
    convert = partial(read_numbers, "int" if kind == "int" else "float", mark, column.stated)
    feature = number_feature(_DTYPES[kind], optional=bool(missing))
    return Column(column.name, kind, feature, convert, "; ".join(details))


def _refuse_value(column: ColumnStats, format: NumberFormat, problem: str) -> NoReturn:
    """Raise an error that shows a value of this format, and its line."""
    place, value = column.examples[format]
    raise SourceError(
        f"{place}: {brief(value)} in the column {column.name} {problem}. Mend it, or keep the "
        f"column as text with --option columns={column.name}:text."
    )


def _decimal_mark(column: ColumnStats, stats: TableStats, options: Options) -> str:
    found, marks = _number_formats(column), _possible_marks(column)
    if options.decimal or not marks:
        mark = options.decimal or max(
            _MARKS, key=lambda mark: sum(column.formats[f] for f in found if f.read_with(mark))
        )
        for format in found:
            if not format.read_with(mark):
                problem = f"is no number with a decimal {_MARKS[mark]}, as the others are"
                _refuse_value(column, format, problem)
        return mark
    doubtful = [format for format in found if format.read_with(".") != format.read_with(",")]
    if len(marks) == 1 or not doubtful:
        return marks[0]
    # 1.234 can be read in both ways, so go by the columns that can be read in only one.
    others = (_possible_marks(other) for other in stats.columns.values() if not _odd_formats(other))
    evidence = {possible[0] for possible in others if len(possible) == 1}
    separator = stats.tables[0].separator
    if evidence == {"."} or (evidence == {","} and separator != ","):
        return evidence.pop()
    has_only_points = all(format.read_with(".") == "float" for format in doubtful)
    if has_only_points and separator != ";" and "," not in evidence:
        return "."
    place, value = column.examples[doubtful[0]]
    raise SourceError(
        f"{place}: {brief(value)} in the column {column.name} may have three decimals, or a mark "
        "between thousands. Say which mark is the decimal one, with --option decimal=point or "
        "--option decimal=comma."
    )


def _number_formats(column: ColumnStats) -> list[NumberFormat]:
    return [format for format in column.formats if format.types]


def _odd_formats(column: ColumnStats) -> list[NumberFormat]:
    return [f for f in column.formats if not f.types and f not in (EMPTY, ABSENT)]


def _possible_marks(column: ColumnStats) -> list[str]:
    return [mark for mark in _MARKS if all(f.read_with(mark) for f in _number_formats(column))]
