"""Whether a column of text holds numbers, and which decimal mark they use."""

from functools import partial

from shardwright.errors import SourceError, brief
from shardwright.features import Text
from shardwright.layouts import numbers
from shardwright.layouts.cells import Column
from shardwright.layouts.numbers import ABSENT, CODE, EMPTY, Look
from shardwright.layouts.options import Choices, how_to_state
from shardwright.layouts.shapes import number_feature
from shardwright.layouts.survey import Seen, Survey

_DTYPES = {"int": "int64", "float": "float64", "float32": "float32"}
_MARKS = {".": "point", ",": "comma"}


class NumberColumns:
    def __init__(self, survey: Survey, choices: Choices) -> None:
        self._survey, self._stated = survey, choices.decimal
        self._separator = survey.tables[0].separator
        #: The marks of the columns that can be read in one way only.
        self._evidence = {
            marks[0]
            for seen in survey.columns.values()
            if not _odd(seen) and len(marks := _possible_marks(seen)) == 1
        }

    def inferred(self, seen: Seen, *, may_be_mixed: bool) -> Column:
        found, odd = _number_looks(seen), _odd(seen)
        if found and not odd and (_possible_marks(seen) or not may_be_mixed):
            if not {"long", "float"} <= {look.with_point for look in found}:
                return self.column(seen, None)
            odd = [look for look in found if look.with_point == "long"]
        count = sum(seen.looks[look] for look in found)
        is_mostly_numbers = count >= 2 * sum(seen.looks[look] for look in odd)
        if found and odd and is_mostly_numbers and not may_be_mixed and CODE not in odd:
            place, value = seen.first_with_look[odd[0]]
            raise SourceError(
                f"{place}: the column {seen.name} holds mostly numbers, but {brief(value)} cannot "
                "be stored as one. Mend or empty it, remove its line if that holds units, or keep "
                f"the column as text with {how_to_state('columns', f'{seen.name}:text')}."
            )
        detail = ""
        if odd and (found or CODE in odd):
            value = seen.first_with_look[CODE if CODE in odd else odd[0]][1]
            detail = f"not numbers, which would not keep {brief(value)}"
        return Column(seen.name, "text", Text(), detail=detail)

    def column(self, seen: Seen, stated: str | None) -> Column:
        for look in _odd(seen):
            self._refuse(seen, look, "cannot be stored as a number")
        mark = self._mark(seen)
        kinds = {look.read_with(mark): look for look in _number_looks(seen)}
        kind = stated or ("float" if "float" in kinds else "int")
        if unfit := kinds.get("float" if kind == "int" else "long"):
            self._refuse(seen, unfit, f"cannot be stored as {kind} without loss")
        missing = seen.looks[EMPTY] + seen.looks[ABSENT] + self._survey.rows - seen.rows
        is_written_plainly = mark == "." and all(look.is_plain for look in _number_looks(seen))
        details = [] if is_written_plainly else [f"read with a decimal {_MARKS[mark]}"]
        if missing:
            written = seen.first_with_look.get(ABSENT)
            details.append(f"{missing:,} missing" + (f", as {written[1]}" if written else ""))
        is_plain = is_written_plainly and not missing
        convert = partial(numbers.read_all, int if kind == "int" else float, mark, is_plain)
        if stated:
            convert = partial(numbers.read_stated, stated, convert)
        feature = number_feature(_DTYPES[kind], optional=bool(missing))
        return Column(seen.name, kind, feature, convert, detail="; ".join(details))

    def _mark(self, seen: Seen) -> str:
        found, marks = _number_looks(seen), _possible_marks(seen)
        if self._stated or not marks:
            mark = self._stated or ("." if max(found, key=seen.looks.__getitem__)[0] else ",")
            for look in found:
                if not look.read_with(mark):
                    problem = f"is no number with a decimal {_MARKS[mark]}, as the others are"
                    self._refuse(seen, look, problem)
            return mark
        doubtful = [look for look in found if look.with_point != look.with_comma]
        if len(marks) == 1 or not doubtful:
            return marks[0]
        if self._evidence == {"."} or (self._evidence == {","} and self._separator != ","):
            return next(iter(self._evidence))
        has_only_points = all(look.with_point == "float" for look in doubtful)
        if has_only_points and self._separator != ";" and "," not in self._evidence:
            return "."
        place, value = seen.first_with_look[doubtful[0]]
        raise SourceError(
            f"{place}: {brief(value)} in the column {seen.name} may have three decimals, or a "
            f"mark between thousands. Say which mark is the decimal one, with "
            f"{how_to_state('decimal', 'point')} or {how_to_state('decimal', 'comma')}."
        )

    def _refuse(self, seen: Seen, look: Look, problem: str) -> None:
        place, value = seen.first_with_look[look]
        raise SourceError(
            f"{place}: {brief(value)} in the column {seen.name} {problem}. Mend it, or keep the "
            f"column as text with {how_to_state('columns', f'{seen.name}:text')}."
        )


def _number_looks(seen: Seen) -> list[Look]:
    return [look for look in seen.first_with_look if not look.other]


def _odd(seen: Seen) -> list[Look]:
    return [look for look in seen.first_with_look if look.other not in ("", "empty", "absent")]


def _possible_marks(seen: Seen) -> list[str]:
    return [mark for mark in _MARKS if all(look.read_with(mark) for look in _number_looks(seen))]
