"""Conditions that choose examples, such as `label == cat`. They are never run as code."""

import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass
from difflib import get_close_matches
from functools import reduce
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwright.errors import UsageError, brief
from shardwright.features.class_label import ClassLabel
from shardwright.quality import where_syntax
from shardwright.quality.profile import Profile
from shardwright.quality.where_names import Name, lengths_of, names_of, spellings
from shardwright.quality.where_syntax import NUMBER, TEXT_OPERATORS, Count, Logic, Test, Token

#: Gives a value for each example of a split.
_PerExample = Callable[[str], NDArray[Any]]
#: Tells which values of an array pass.
_Predicate = Callable[[Any], NDArray[np.bool_]]

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARROW_FUNCTIONS = {
    "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal",
    "contains": "match_substring", "startswith": "starts_with", "endswith": "ends_with",
}  # fmt: skip
_TRUTH = {"true": 1, "false": 0}
_MAX_LISTED = 30


@dataclass(frozen=True)
class Condition:
    """A parsed condition. Its names are looked up when it meets a version."""

    text: str
    _tree: Logic | Test

    @classmethod
    def parse(cls, text: str) -> "Condition":
        """Parse a condition, or raise UsageError with the position of the mistake."""
        if not isinstance(text, str):
            raise UsageError(f"A condition is text, such as 'label == cat', not {brief(text)}.")
        return cls(text, where_syntax.parse(text))

    def check(self, profile: Profile) -> None:
        """Raise UsageError unless the condition suits a version. No example is read."""
        _Binder(self.text, profile).bind(self._tree)

    def rows(self, profile: Profile, split: str) -> NDArray[np.bool_]:
        """Tell for each example of a split, in stored order, whether it meets the condition."""
        return _Binder(self.text, profile).bind(self._tree)(split)


class _Binder:
    """Turns a tree into a function of a split, checking its names and values against a version."""

    def __init__(self, text: str, profile: Profile) -> None:
        self._text, self._profile = text, profile
        self._lengths, names = lengths_of(profile), names_of(profile)
        self._listed = [name for name in names if not name.endswith((".items", ".m2"))]
        self._listed += [f"count({path})" for path in self._lengths]
        self._names = {f"{path}.count": length for path, length in self._lengths.items()}
        self._names |= {other: each for n, each in names.items() for other in spellings(n, each)}
        self._names |= names

    def bind(self, tree: Logic | Test) -> _PerExample:
        if isinstance(tree, Logic):
            parts = [self.bind(part) for part in tree.parts]
            if tree.operator == "not":
                return lambda split: ~parts[0](split)
            join = operator.and_ if tree.operator == "and" else operator.or_
            return lambda split: reduce(join, (part(split) for part in parts))
        found = self._test(tree)
        return lambda split: found(split) != tree.negated

    def _test(self, test: Test) -> _PerExample:
        """Bind a test, leaving its negation to the caller. One element of a list is enough."""
        if isinstance(test.subject, Count):
            counts, passes = (
                self._count(test.subject.of),
                self._on_numbers(test, may_stand_alone=True),
            )
            return lambda split: passes(counts(split))
        name = self._name(test.subject, whole_feature=test.operator == "missing")
        if test.operator == "missing":
            present = self._passing(name, lambda values: _is_present(name, values))
            return lambda split: present(split) == 0
        if other := self._other_name(name, test):
            compare = _ORDER.get(test.operator, operator.eq)
            return lambda split: compare(self._single(name, split), self._single(other, split))
        passing = self._passing(name, self._predicate(name, test))
        return lambda split: passing(split) > 0

    def _count(self, test: Test) -> _PerExample:
        assert isinstance(test.subject, Token)
        if not test.operator:
            lengths = {path.replace("/", "."): name for path, name in self._lengths.items()}
            if not (length := (lengths | self._lengths).get(test.subject.text)):
                self._unknown(test.subject, "sequence", self._lengths)
            return lambda split: self._single(length, split)
        name = self._name(test.subject)
        passes = self._predicate(name, test)
        return self._passing(name, lambda values: passes(values) != test.negated)

    def _name(self, token: Token, *, whole_feature: bool = False) -> Name:
        if name := self._names.get(token.text):
            return name
        below = [name for name in self._listed if name.startswith(f"{token.text}.")]
        count = [f"count({token.text})"] if token.text in self._lengths else []
        if not below and not count:
            self._unknown(token, "name", self._listed)
        if count or not whole_feature:
            instead = ", ".join(count + below)
            self._fail(token, f"{brief(token.text)} has no one value. Use {instead}.")
        return self._names[below[0]]

    def _other_name(self, name: Name, test: Test) -> Name | None:
        """Find the name on the right of a test such as `image.width > image.height`."""
        if name.kind != "number" or len(test.values) != 1 or test.operator in TEXT_OPERATORS:
            return None
        token = test.values[0]
        if _number(token) is not None or not (other := self._names.get(token.text)):
            return None
        if name.is_list or other.is_list or other.kind != "number":
            self._fail(token, "two names can be compared only if each is a single number.")
        return other

    def _predicate(self, name: Name, test: Test) -> _Predicate:
        if test.operator == "missing":
            return lambda values: ~_is_present(name, values)
        if name.kind == "number":
            is_flag = name.leaf is not None and name.leaf.dtype == np.bool_
            passes = self._on_numbers(test, may_stand_alone=is_flag)
            return lambda values: passes(_as_numbers(name, values))
        if not test.operator:
            self._incomplete(test)
        if isinstance(name.leaf, ClassLabel):
            numbers = self._classes(name.leaf, test)
            return lambda values: np.isin(values.to_numpy(), numbers)
        if name == Name("text", "split") and test.operator == "in":
            for token in test.values:
                if token.text not in self._profile.sizes:
                    self._unknown(token, "split", self._profile.sizes)
        return lambda values: _on_texts(test, values)

    def _on_numbers(self, test: Test, *, may_stand_alone: bool) -> _Predicate:
        if test.operator in ("", "missing"):
            if test.operator or not may_stand_alone:
                self._incomplete(test)
            return lambda values: values != 0
        numbers = []
        for token in test.values:
            if test.operator in TEXT_OPERATORS:
                self._fail(token, f"`{test.operator}` is for text. Compare numbers with == or <.")
            if (number := _number(token)) is None:
                near = "".join(f" Or {n}?" for n in get_close_matches(token.text, self._listed, 1))
                self._fail(token, f"a number is needed, not {brief(token.text)}.{near}")
            numbers.append(number)
        compare = _ORDER.get(test.operator, operator.eq)

        def passes(values: NDArray[Any]) -> Any:
            # NumPy rounds a Python number to the array's type, so that 0.1 equals a stored 0.1.
            with np.errstate(over="ignore"):
                return reduce(operator.or_, (compare(values, number) for number in numbers))

        return passes

    def _classes(self, label: ClassLabel, test: Test) -> list[int]:
        """List the numbers of the classes that pass a test."""
        names = label.names
        if test.operator in TEXT_OPERATORS:
            return np.flatnonzero(_on_texts(test, pa.array(names, pa.string()))).tolist()
        if test.operator == "in":
            return [self._class_number(names, token) for token in test.values]
        (token,) = test.values
        compare = _ORDER[test.operator]
        if NUMBER.fullmatch(token.text) and all(map(NUMBER.fullmatch, names)):
            return [n for n, name in enumerate(names) if compare(float(name), float(token.text))]
        bound = self._class_number(names, token)
        return [number for number in range(len(names)) if compare(number, bound)]

    def _class_number(self, names: list[str], token: Token) -> int:
        if token.text in names:
            return names.index(token.text)
        # Where names are numbers, such as 1 to 5 stars, a class's own number would mislead.
        numbers = range(-1, 0 if any(map(NUMBER.fullmatch, names)) else len(names))
        if not NUMBER.fullmatch(token.text) or float(token.text) not in numbers:
            self._unknown(token, "class", names)
        return int(float(token.text))

    def _passing(self, name: Name, passes: _Predicate) -> _PerExample:
        """Count, for each example, the values that pass."""

        def count(split: str) -> NDArray[Any]:
            counts = np.zeros(self._profile.sizes[split], np.int32)
            for values, rows in name.read(self._profile, split):
                np.add.at(counts, rows, passes(values).astype(np.int32))
            return counts

        return count

    def _single(self, name: Name, split: str) -> NDArray[np.float64]:
        numbers = np.full(self._profile.sizes[split], np.nan)
        for values, rows in name.read(self._profile, split):
            numbers[rows] = values.to_numpy()
        return numbers

    def _incomplete(self, test: Test) -> NoReturn:
        token = test.subject if isinstance(test.subject, Token) else test.subject.of.subject
        assert isinstance(token, Token)
        self._fail(token, f"compare {brief(token.text)} with a value, as in `label in (cat, dog)`.")

    def _unknown(self, token: Token, what: str, known: Collection[str]) -> NoReturn:
        folded = {name.casefold(): name for name in known}
        near = get_close_matches(token.text.casefold()[:200], folded, 1)
        listed = ", ".join(list(known)[:_MAX_LISTED]) or "none"
        if len(known) > _MAX_LISTED:
            listed += f" and {len(known) - _MAX_LISTED:,} more"
        guess = f" Did you mean {brief(folded[near[0]])}?" if near else ""
        self._fail(token, f"there is no {what} {brief(token.text)}.{guess} There are: {listed}.")

    def _fail(self, token: Token, problem: str) -> NoReturn:
        where_syntax.fail(self._text, token.at, problem)


def _number(token: Token) -> float | None:
    if not NUMBER.fullmatch(token.text):
        return _TRUTH.get(token.text.lower())
    return int(token.text) if token.text.lstrip("+-").isdigit() else float(token.text)


def _as_numbers(name: Name, values: Any) -> NDArray[Any]:
    """Give numbers in the type that they are stored in, which the profile may have widened."""
    numbers: NDArray[Any] = values.to_numpy()
    if name.leaf is None or name.leaf.dtype.kind not in "fu":
        return numbers
    is_narrowed = name.leaf.dtype == np.float64 and name.leaf.fields[""].kind == "float"
    return numbers.astype(np.float32 if is_narrowed else name.leaf.dtype)


def _on_texts(test: Test, values: Any) -> NDArray[np.bool_]:
    texts, values = [token.text.encode() for token in test.values], values.cast(pa.large_binary())
    if test.operator == "in":
        found = pc.is_in(values, pa.array(texts, values.type))
    else:
        found = getattr(pc, _ARROW_FUNCTIONS[test.operator])(values, texts[0])
    return np.asarray(found, bool)


def _is_present(name: Name, values: Any) -> NDArray[np.bool_]:
    """Tell which values are neither NaN nor the label -1."""
    if name.kind == "text":
        return np.ones(len(values), bool)
    numbers = values.to_numpy()
    return np.asarray(numbers >= 0 if name.kind == "class" else ~np.isnan(numbers))
