"""The feature of each column, from what was stated and what was seen."""

import re
from collections import Counter
from collections.abc import Collection
from functools import partial

from shardwright.errors import SourceError, brief
from shardwright.features import ClassLabel, Scalar, Tensor, Text
from shardwright.layouts import cells, classes, media
from shardwright.layouts.base import some
from shardwright.layouts.cells import Column
from shardwright.layouts.number_columns import NumberColumns
from shardwright.layouts.numbers import BOOL, TRUTH, WORD, look_of
from shardwright.layouts.options import MEDIA, Choices, how_to_state
from shardwright.layouts.shapes import IrregularError
from shardwright.layouts.survey import KEY_NAMES, LABEL_NAMES, Seen, Survey

_MAGIC = re.compile(
    rb"(?P<image>\xff\xd8\xff|\x89PNG|GIF8|RIFF....WEBP)|(?P<audio>RIFF....WAVE|fLaC|OggS|ID3)",
    re.DOTALL,
)


class Inference:
    def __init__(self, survey: Survey, choices: Choices) -> None:
        self._survey, self._choices = survey, choices
        self._numbers = NumberColumns(survey, choices)
        self.label = choices.label or next((n for n in LABEL_NAMES if n in survey.columns), None)

    def column(self, seen: Seen) -> Column:
        name, stated = seen.name, seen.stated
        if name == self.label and self._choices.classes:
            stated = self._choices.classes
        if isinstance(stated, tuple):
            return self._label(seen, list(stated))
        if stated == "label":
            return self._label(seen, None)
        if stated in MEDIA or (stated is None and (stated := _media_kind(seen))):
            feature = media.feature_for(stated)
            if _holds_contents(seen):
                return Column(name, stated, feature, cells.file_contents, from_text=False)
            return Column(name, stated, feature, names_files=True)
        if stated == "json" and self._survey.is_typed:
            return Column(name, "json", Text(), cells.as_json, from_text=False)
        if stated in ("text", "json"):
            return Column(name, "text", Text())
        if stated == "bool":
            return self._truths(seen)
        if stated:
            return self._numbers.column(seen, stated)
        column = self._typed(seen) if self._survey.is_typed else self._untyped(seen)
        return self._label(seen, None) if self._is_label(seen, column) else column

    def _is_label(self, seen: Seen, column: Column) -> bool:
        if seen.name != self.label or not seen.distinct:
            return False
        found = set(filter(None, _class_names(seen.distinct).values()))
        if column.kind in ("int", "float"):
            return len(found) > 1 and found == set(map(str, range(len(found))))
        # A `target` is as often a sentence or a quantity as it is a class.
        is_repeated = seen.name != "target" or 2 * len(found) <= seen.rows
        return column.kind == "text" and bool(found) and is_repeated

    def _untyped(self, seen: Seen) -> Column:
        others = {look.other for look in seen.first_with_look} - {"empty", "absent"}
        if others == {"bool"}:
            return self._truths(seen)
        if 2 * seen.looks[WORD] <= seen.looks[BOOL] and others == {"bool", "word"}:
            place, value = seen.first_with_look[WORD]
            raise SourceError(
                f"{place}: the column {seen.name} holds mostly true and false, but also "
                f"{brief(value)}. Mend it, or keep the column as text with "
                f"{how_to_state('columns', f'{seen.name}:text')}."
            )
        is_key = seen.name in (self._choices.key, self._choices.group, *KEY_NAMES)
        column = self._numbers.inferred(seen, may_be_mixed=is_key or seen.name == self.label)
        if is_key and column.kind == "float":
            return Column(seen.name, "text", Text(), detail="as numbers, 1.1 and 1.10 would be one")
        return column

    def _typed(self, seen: Seen) -> Column:
        dtypes = {table.dtypes.get(seen.name) for table in self._survey.tables}
        try:
            feature = seen.shape.feature(
                self._survey.rows, dtypes.pop() if len(dtypes) == 1 else None
            )
        except IrregularError:
            self._refuse_mixed(seen)
            detail = "JSON text, since no one feature holds all its values"
            return Column(seen.name, "json", Text(), cells.as_json, False, detail=detail)
        if not isinstance(feature, Tensor) or feature.shape:
            return Column(seen.name, "nested", feature, from_text=False, detail=repr(feature))
        kind = {"b": "bool", "f": "float", "O": "text"}.get(feature.dtype.kind, "int")
        missing = self._survey.rows - seen.shape.present
        detail = f"{missing:,} missing" if missing else ""
        quoted = seen.sample if seen.shape.types == {str} else []
        if quoted and not any(look_of(value).other for value in quoted):
            detail = (
                f"numbers in quotes; {how_to_state('columns', f'{seen.name}:float')} reads them"
            )
        convert = cells.with_nan if missing and kind == "float" else None
        return Column(seen.name, kind, feature, convert, from_text=False, detail=detail)

    def _refuse_mixed(self, seen: Seen) -> None:
        firsts = {int if t is float else t: first for t, first in seen.first_of_type.items()}
        if len(firsts) > 1:
            (here, one), (there, other), *_ = firsts.values()
            raise SourceError(
                f"The column {seen.name} has values of different types: {brief(one)} in {here}, "
                f"and {brief(other)} in {there}. Mend one, or state the type (int, float, text "
                f"or json), as in {how_to_state('columns', f'{seen.name}:text')}."
            )

    def _truths(self, seen: Seen) -> Column:
        optional = seen.rows < self._survey.rows
        optional |= any(look.other in ("empty", "absent") for look in seen.first_with_look)
        for value, place in (seen.distinct or {}).items():
            word = value.strip().lower()
            if word not in TRUTH and look_of(word).other not in ("empty", "absent"):
                raise SourceError(
                    f"{place}: {brief(value)} in the column {seen.name} is neither true nor "
                    "false. Mend it, or state another type."
                )
        return Column(seen.name, "bool", Scalar(bool, optional=optional), cells.truths)

    def _label(self, seen: Seen, stated: list[str] | None) -> Column:
        places = {value: at for value, at in (seen.distinct or {}).items() if value.strip()}
        if seen.distinct is None or seen.shape.types & {list, dict} or not (places or stated):
            raise SourceError(
                f"The column {seen.name} of {self._survey.where} cannot be a label: it is empty, "
                "or holds lists or too many different values. State another type for it."
            )
        meant = _class_names(places)
        names = stated or classes.in_order(meant.values())
        known = classes.numbers_of({*places, *meant.values()}, names)
        numbers = {v: known[v] if known[v] is not None else known[meant[v]] for v in places}
        place_of = {meant[value]: at for value, at in reversed(places.items())}
        for one, other in classes.look_alikes(() if stated else names):
            fix = "classes" if seen.name == self.label else "its classes in a YAML definition"
            raise SourceError(
                f"The labels {brief(one)} ({place_of[one]}) and {brief(other)} "
                f"({place_of[other]}) may be one class. Mend one, or state {fix}, as "
                f"in {how_to_state('classes', 'cat,dog')}: other spellings then count as those."
            )
        for value, number in numbers.items():
            if number is None:
                raise SourceError(
                    f"{places[value]}: {brief(value)} is none of the classes of {seen.name} "
                    f"({some(names)}). Mend it, or add it to the classes."
                )
        blanks = {value: -1 for value in ("", *seen.distinct) if not value.strip()}
        has_blanks = len(places) < len(seen.distinct) or seen.rows < self._survey.rows
        detail = f"{len(names):,}: {some(names)}" + "; -1 where it is empty" * has_blanks
        convert = partial(cells.looked_up, numbers | blanks)
        return Column(seen.name, "label", ClassLabel(names=names), convert, detail=detail)


def _class_names(values: Collection[str]) -> dict[str, str]:
    tidied = list(map(classes.tidy, values))
    are_whole = all(re.fullmatch(r"(-?\d+([.,]0)?)?", name) for name in tidied)
    return dict(zip(values, map(cells.whole, tidied) if are_whole else tidied, strict=True))


def _holds_contents(seen: Seen) -> bool:
    return seen.shape.types == {bytes} or seen.shape.fields.keys() == {"bytes", "path"}


def _media_kind(seen: Seen) -> str | None:
    if _holds_contents(seen):
        found = [_MAGIC.match(data) for data in cells.file_contents(seen.sample)]
        kinds = Counter(match and match.lastgroup for match in found)
    else:
        paths = [value if isinstance(value, str) else "" for value in seen.sample]
        kinds = Counter(None if "://" in path else media.kind_of(path.strip()) for path in paths)
    return kinds.most_common(1)[0][0] if kinds else None
