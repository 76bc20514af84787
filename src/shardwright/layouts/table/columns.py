"""Choose the feature of each column, from what was stated and what it holds."""

import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from shardwright.errors import SourceError, brief
from shardwright.features import ClassLabel, Scalar, Sequence, Tensor, Text
from shardwright.layouts import image_features, media
from shardwright.layouts.base import some
from shardwright.layouts.options import MEDIA, Options, column_name
from shardwright.layouts.table import media_cells
from shardwright.layouts.table.blocks import Block, Column, Meaning, json_of
from shardwright.layouts.table.labels import holds_classes, label_column, several_labels
from shardwright.layouts.table.nested import IrregularError, conformed
from shardwright.layouts.table.number_columns import number_column, numbers_or_text
from shardwright.layouts.table.numbers import ABSENT, ABSENT_WORDS, BOOL, EMPTY, WORD
from shardwright.layouts.table.stats import ColumnStats, TableStats
from shardwright.stores.span import Span

#: Finds the file that a cell names.
Locate = Callable[[str], Span | None]

_TRUTH = dict.fromkeys(("true", "yes", "y", "t", "1"), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "f", "0"), False)


def infer_column(
    column: ColumnStats, stats: TableStats, options: Options, locate: Locate
) -> Column:
    """Decide how a column is stored, or refuse it if that is ambiguous."""
    name, stated = column.name, column.stated
    if name == stats.label and options.classes:
        stated = options.classes
    may_be_declared = stated in (None, "label", "labels", *MEDIA)
    if may_be_declared and stats.is_typed and (found := _classes_or_media(column, stats)):
        return found
    if isinstance(stated, tuple) or stated in ("label", "labels"):
        names = list(stated) if isinstance(stated, tuple) else None
        return label_column(column, stats, names, several_labels(column, stats, options, names))
    if stated in MEDIA or (stated is None and (stated := _kind_named(column.sample, locate))):
        return _paths(column, stated, locate)
    if stated == "json" and stats.is_typed:
        return Column(name, "json", Text(), _read_json)
    if stated in ("text", "json"):
        return Column(name, "text", Text(), Block.texts)
    if stated == "bool":
        return _bool(column, stats)
    if stated:
        return number_column(column, stats, options)
    if name == stats.label and (items := several_labels(column, stats, options, None)):
        return label_column(column, stats, None, items)
    inferred = _typed(column, stats) if stats.is_typed else _untyped(column, stats, options)
    # A column named `labels` often holds sentences, for a model that writes them.
    is_label = name == stats.label != "labels" and holds_classes(column, inferred.kind)
    return label_column(column, stats, None, None) if is_label else inferred


def files_in_objects(column: ColumnStats, locate: Locate) -> Iterator[Column]:
    """Give a further column for each field that names files in a list of objects."""
    lists = (cell for cell in column.sample if type(cell) is list and column.stated is None)
    objects = (each for each in chain(*lists) if type(each) is dict)
    texts = (name for each in objects for name, value in each.items() if type(value) is str)
    for field in dict.fromkeys(texts):
        paths = [path for cell in column.sample for path in media_cells.paths_in_field(cell, field)]
        # If none is there, it only tells where something came from.
        if (kind := _kind_named(paths, locate)) and any(map(locate, paths)):
            name = column_name(f"{column.name} {field}")
            feature, detail = _media_feature(kind, name, paths, locate)
            made = Column(name, kind, Sequence(feature), None, detail, names_several=True)
            yield made._replace(source=(column.name, field))


def _kind_named(sample: list[Any], locate: Locate) -> str | None:
    kind = media_cells.kind_named(sample)
    files = map(locate, chain.from_iterable(map(media_cells.paths_in, sample)))
    return "audio" if kind == "video" and media.hold_only_sound(files) else kind


def _paths(column: ColumnStats, kind: str, locate: Locate) -> Column:
    paths = list(chain.from_iterable(map(media_cells.paths_in, column.sample)))
    feature, detail = _media_feature(kind, column.name, paths, locate)
    is_list = list in column.types.found or column.may_list_files
    feature = Sequence(feature) if is_list else feature
    return Column(column.name, kind, feature, None, detail, names_several=is_list)


def _media_feature(kind: str, name: str, sample: list[Any], locate: Locate) -> tuple[Any, str]:
    if kind != "image":
        return media.feature_for(kind), ""
    feature = image_features.for_column(name, sample, locate)
    return feature, image_features.describe(feature)


def _classes_or_media(column: ColumnStats, stats: TableStats) -> Column | None:
    """Store the classes that a file names, and the media that it holds, at any depth."""
    name, details = column.name, []

    def media_at(kind: str, path: str) -> Any:
        contents = media_cells.contents_at(column.sample, path.split("/")[1:])
        feature, detail = _media_feature(kind, path, contents, lambda _: None)
        details.append(detail)
        return feature

    meaning = _merged(column.declared, media_cells.kinds_held(column.sample))
    meaning = column.stated if column.stated in MEDIA else meaning
    try:
        if not (leaves := column.types.leaves_for(meaning, name, media_at)):
            return None
        feature = column.types.feature(stats.rows, None, leaves)
    except ValueError as error:
        plain = "int" if int in column.types.found else "json"
        raise SourceError(
            f"In {stats.where}, {error}. Save it with the right features, or keep the values as "
            f"they are with --option columns={name}:{plain}."
        ) from None
    except IrregularError:
        return None
    convert = partial(_read_conformed, feature)
    if isinstance(leaves, ClassLabel):
        kind = "label" if feature is leaves else "labels"
        return Column(name, kind, feature, convert, f"{leaves.num_classes:,}: {some(leaves.names)}")
    if isinstance(meaning, str):
        return Column(
            name, meaning, feature, convert, details[0] if feature is leaves else "a list"
        )
    return Column(name, "nested", feature, convert, repr(feature))


def _merged(declared: Meaning, found: Meaning) -> Meaning:
    if isinstance(declared, dict) and isinstance(found, dict):
        return found | {name: _merged(each, found.get(name)) for name, each in declared.items()}
    return declared or found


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
        return Column(name, "nested", feature, Block.compact, repr(feature))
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


def _read_conformed(feature: Any, block: Block, name: str) -> list[Any]:
    return [conformed(feature, cell) for cell in block.values(name)]


def _read_json(block: Block, name: str) -> list[str]:
    return list(map(json_of, block.values(name)))


def _read_with_nan(block: Block, name: str) -> list[float]:
    return [math.nan if cell is None else cell for cell in block.values(name)]


def _read_bools(block: Block, name: str) -> list[bool | None]:
    return [_TRUTH.get(cell.strip().lower()) for cell in block.texts(name)]
