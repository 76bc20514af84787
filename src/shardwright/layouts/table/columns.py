"""Choose the feature of each column, from what was stated and what it holds."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from shardwright.errors import SourceError, brief
from shardwright.features import ClassLabel, Scalar, Tensor, Text
from shardwright.layouts import classes, media
from shardwright.layouts.base import some
from shardwright.layouts.options import MEDIA, Options
from shardwright.layouts.table.blocks import Block, Column, json_of, without_zero_fraction
from shardwright.layouts.table.nested import IrregularError
from shardwright.layouts.table.number_columns import number_column, numbers_or_text
from shardwright.layouts.table.numbers import ABSENT, ABSENT_WORDS, BOOL, EMPTY, WORD
from shardwright.layouts.table.stats import ColumnStats, TableStats

_TRUTH = dict.fromkeys(("true", "yes", "y", "t", "1"), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "f", "0"), False)
_MAGIC = re.compile(
    rb"(?P<image>\xff\xd8\xff|\x89PNG|GIF8|RIFF....WEBP)|(?P<audio>RIFF....WAVE|fLaC|OggS|ID3)",
    re.DOTALL,
)


def infer_column(column: ColumnStats, stats: TableStats, options: Options) -> Column:
    """Decide how a column is stored, or refuse it if that is ambiguous."""
    name, stated = column.name, column.stated
    if name == stats.label and options.classes:
        stated = options.classes
    if isinstance(stated, tuple) or stated == "label":
        return _label(column, stats, list(stated) if isinstance(stated, tuple) else None)
    if stated in MEDIA or (stated is None and (stated := _media_kind(column))):
        convert = _read_contents if _holds_contents(column) else None
        return Column(name, stated, media.feature_for(stated), convert)
    if stated == "json" and stats.is_typed:
        return Column(name, "json", Text(), _read_json)
    if stated in ("text", "json"):
        return Column(name, "text", Text(), Block.texts)
    if stated == "bool":
        return _bool(column, stats)
    if stated:
        return number_column(column, stats, options)
    inferred = _typed(column, stats) if stats.is_typed else _untyped(column, stats, options)
    is_label = name == stats.label and _holds_classes(column, inferred.kind)
    return _label(column, stats, None) if is_label else inferred


def _holds_classes(column: ColumnStats, kind: str) -> bool:
    found = set(filter(None, _class_names(column.distinct or {}).values()))
    if kind in ("int", "float"):
        return len(found) > 1 and found == set(map(str, range(len(found))))
    # A `target` is as often a sentence or a quantity as it is a class.
    is_repeated = column.name != "target" or 2 * len(found) <= column.rows
    return kind == "text" and bool(found) and is_repeated


def _untyped(column: ColumnStats, stats: TableStats, options: Options) -> Column:
    formats = column.formats.keys() - {EMPTY, ABSENT}
    if formats == {BOOL}:
        return _bool(column, stats)
    if formats == {BOOL, WORD} and 2 * column.formats[WORD] <= column.formats[BOOL]:
        place, value = column.examples[WORD]
        raise SourceError(
            f"{place}: the column {column.name} holds mostly true and false, but also "
            f"{brief(value)}. Mend it, or keep the column as text with "
            f"--option columns={column.name}:text."
        )
    return numbers_or_text(column, stats, options)


def _typed(column: ColumnStats, stats: TableStats) -> Column:
    name = column.name
    dtypes = {table.dtypes.get(name) for table in stats.tables}
    try:
        feature = column.types.feature(stats.rows, dtypes.pop() if len(dtypes) == 1 else None)
    except IrregularError:
        examples = {int if kind is float else kind: at for kind, at in column.examples.items()}
        if len(examples) > 1:
            (here, one), (there, other), *_ = examples.values()
            raise SourceError(
                f"The column {name} has values of different types: {brief(one)} in {here}, and "
                f"{brief(other)} in {there}. Mend one, or state the type (int, float, text or "
                f"json), as in --option columns={name}:text."
            ) from None
        detail = "JSON text, since no one feature holds all its values"
        return Column(name, "json", Text(), _read_json, detail)
    if not isinstance(feature, Tensor) or feature.shape:
        return Column(name, "nested", feature, Block.values, repr(feature))
    kind = {"b": "bool", "f": "float", "O": "text"}.get(feature.dtype.kind, "int")
    missing = stats.rows - column.types.present
    detail = f"{missing:,} missing" if missing else ""
    quoted = column.sample if column.types.found == {str} else []
    if quoted and all(re.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+)*", value) for value in quoted):
        detail = f"numbers in quotes; --option columns={name}:float reads them"
    convert = _read_with_nan if missing and kind == "float" else Block.values
    return Column(name, kind, feature, convert, detail)


def _bool(column: ColumnStats, stats: TableStats) -> Column:
    optional = column.rows < stats.rows or bool(column.formats.keys() & {EMPTY, ABSENT})
    for value, place in (column.distinct or {}).items():
        if (word := value.strip().lower()) in ("", *ABSENT_WORDS):
            optional = True
        elif word not in _TRUTH:
            raise SourceError(
                f"{place}: {brief(value)} in the column {column.name} is neither true nor false. "
                "Mend it, or state another type."
            )
    return Column(column.name, "bool", Scalar(bool, optional=optional), _read_bools)


def _label(column: ColumnStats, stats: TableStats, stated: list[str] | None) -> Column:
    places = {value: at for value, at in (column.distinct or {}).items() if value.strip()}
    if column.distinct is None or column.types.found & {list, dict} or not (places or stated):
        raise SourceError(
            f"The column {column.name} of {stats.where} cannot be a label: it is empty, or holds "
            "lists or too many different values. State another type for it."
        )
    meant = _class_names(places)
    names = stated or classes.in_order(meant.values())
    known = classes.numbers_of({*places, *meant.values()}, names)
    numbers = {v: known[v] if known[v] is not None else known[meant[v]] for v in places}
    place_of = {meant[value]: at for value, at in reversed(places.items())}
    for one, other in classes.look_alikes(() if stated else names):
        fix = "classes" if column.name == stats.label else "its classes in a YAML definition"
        raise SourceError(
            f"The labels {brief(one)} ({place_of[one]}) and {brief(other)} ({place_of[other]}) "
            f"may be one class. Mend one, or state {fix}, as in --option classes=cat,dog: other "
            "spellings then count as those."
        )
    for value, number in numbers.items():
        if number is None:
            raise SourceError(
                f"{places[value]}: {brief(value)} is none of the classes of {column.name} "
                f"({some(names)}). Mend it, or add it to the classes."
            )
    blanks = {value: -1 for value in ("", *column.distinct) if not value.strip()}
    has_blanks = len(places) < len(column.distinct) or column.rows < stats.rows
    detail = f"{len(names):,}: {some(names)}" + "; -1 where it is empty" * has_blanks
    convert = partial(_read_labels, numbers | blanks)
    return Column(column.name, "label", ClassLabel(names=names), convert, detail)


def _class_names(values: Collection[str]) -> dict[str, str]:
    names = list(map(classes.tidy, values))
    if all(re.fullmatch(r"(-?\d+([.,]0)?)?", name) for name in names):
        names = list(map(without_zero_fraction, names))
    return dict(zip(values, names, strict=True))


def _holds_contents(column: ColumnStats) -> bool:
    return column.types.found == {bytes} or column.types.fields.keys() == {"bytes", "path"}


def _content(cell: Any) -> bytes:
    """Give a file's bytes. Hugging Face's Parquet files hold a dict of them and its path."""
    return (cell["bytes"] if isinstance(cell, dict) else cell) or b""


def _media_kind(column: ColumnStats) -> str | None:
    if _holds_contents(column):
        found = [_MAGIC.match(_content(cell)) for cell in column.sample]
        kinds = Counter(match and match.lastgroup for match in found)
    else:
        paths = [value if isinstance(value, str) else "" for value in column.sample]
        kinds = Counter(None if "://" in path else media.kind_of(path.strip()) for path in paths)
    return kinds.most_common(1)[0][0] if kinds else None


def _read_contents(block: Block, name: str) -> list[bytes]:
    return list(map(_content, block.values(name)))


def _read_json(block: Block, name: str) -> list[str]:
    return list(map(json_of, block.values(name)))


def _read_with_nan(block: Block, name: str) -> list[float]:
    return [math.nan if cell is None else cell for cell in block.values(name)]


def _read_bools(block: Block, name: str) -> list[bool | None]:
    return [_TRUTH.get(cell.strip().lower()) for cell in block.texts(name)]


def _read_labels(numbers: Mapping[str, Any], block: Block, name: str) -> list[int]:
    return list(map(numbers.__getitem__, block.texts(name)))
