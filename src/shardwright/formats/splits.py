"""Split strings, such as `train[:10%]+test`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from shardwright.errors import UsageError, brief

ALL = "all"
SPLIT_NAME = re.compile(r"[\w-]+")

_TERM = re.compile(r"([\w-]+)(?:\[([^\]]*)\])?")
_BOUND = re.compile(r"(?:(-?[\d_.]{1,30})(%|shard)?)?")
_FORMS = "Write it like train, train[:100], train[10%:20%], train[3shard] or train+test."


@dataclass(frozen=True)
class Range:
    """Examples `start` to `stop` of a split, in stored order. It may be empty."""

    split: str
    start: int
    stop: int

    def __len__(self) -> int:
        return max(self.stop - self.start, 0)


@dataclass(frozen=True)
class Term:
    """One split with an optional slice, such as `train[:10%]`."""

    split: str
    start: float | None = None
    stop: float | None = None
    unit: str = ""

    @property
    def is_whole(self) -> bool:
        return self.start is None and self.stop is None

    def resolve(self, shard_lengths: Sequence[int]) -> Range:
        """Find the examples that the slice selects."""
        size = sum(shard_lengths)
        start = 0 if self.start is None else self._position(self.start, shard_lengths)
        stop = size if self.stop is None else self._position(self.stop, shard_lengths)
        if max(abs(start), abs(stop)) > size:
            raise UsageError(
                f"The slice [{start}:{stop}] reaches past the {size:,} examples of "
                f"{self.split!r}. Use smaller bounds, or percentages."
            )
        return Range(self.split, start + size * (start < 0), stop + size * (stop < 0))

    def _position(self, bound: float, shard_lengths: Sequence[int]) -> int:
        if self.unit == "%":
            return round(bound * sum(shard_lengths) / 100)
        return sum(shard_lengths[: int(bound)]) if self.unit == "shard" else int(bound)


@dataclass(frozen=True)
class EvenSplit:
    """Part `index` of `count` near-equal parts of a split."""

    split: "str | EvenSplit"
    index: int
    count: int
    drop_remainder: bool = False

    def part_of(self, whole: Range) -> Range:
        """Cut this part out of a range."""
        size, spare = divmod(len(whole), self.count)
        spare *= not self.drop_remainder
        start, stop = (whole.start + i * size + min(i, spare) for i in (self.index, self.index + 1))
        return Range(whole.split, start, stop)


def even_splits(split: str | EvenSplit, n: int, *, drop_remainder: bool = False) -> list[EvenSplit]:
    """Cut a split into `n` parts that share no example; each is a `split=` argument."""
    if n < 1:
        raise UsageError(f"even_splits needs at least one part, not {n}.")
    return [EvenSplit(split, index, n, drop_remainder) for index in range(n)]


def parse(spec: str) -> list[Term]:
    """Read the terms of a split string, or raise UsageError."""
    try:
        return [_parse_term(text.strip()) for text in spec.split("+")]
    except ValueError as error:
        raise UsageError(f"Cannot read the split {spec!r}: {error}. {_FORMS}") from None


def resolve(spec: str | EvenSplit, shard_lengths: Mapping[str, Sequence[int]]) -> list[Range]:
    """Find the ranges of examples that a `split=` argument selects."""
    if isinstance(spec, EvenSplit):
        return [spec.part_of(whole) for whole in resolve(spec.split, shard_lengths)]
    terms = expand(spec, list(shard_lengths))
    return [term.resolve(shard_lengths[term.split]) for term in terms]


def expand(spec: str, known: Sequence[str]) -> list[Term]:
    """Read the terms of a split string, with `all` spelled out and every name checked."""
    terms = []
    for term in parse(spec):
        if term.split == ALL:
            terms += [Term(name) for name in known]
        elif term.split in known:
            terms.append(term)
        else:
            raise UsageError(f"There is no split {term.split!r}. Choose from: {', '.join(known)}.")
    return terms


def _parse_term(text: str) -> Term:
    match = _TERM.fullmatch(text)
    if not match:
        raise ValueError(f"{text!r} is not a name with an optional [slice]")
    name, selector = match.groups()
    if selector is None:
        return Term(name)
    if name == ALL:
        raise ValueError("`all` cannot be sliced")
    matches = [_BOUND.fullmatch(part) for part in selector.split(":")]
    bounds = [bound for bound in matches if bound]
    if len(bounds) != len(matches) or len(bounds) > 2 or not any(bound[1] for bound in bounds):
        raise ValueError(f"[{selector}] is not a slice")
    # As in TFDS, a unit on either bound holds for both.
    unit = bounds[0][2] or bounds[-1][2] or ""
    if unit != "%" and "." in selector:
        raise ValueError("a position is a whole number, and a share is written as in [:80%]")
    number = float if unit == "%" else int
    values = [number(bound[1]) if bound[1] else None for bound in bounds]
    if unit == "%" and any(abs(value or 0) > 100 for value in values):
        raise ValueError("a percentage lies between -100 and 100")
    if len(values) == 2:
        return Term(name, values[0], values[1], unit)
    if unit != "shard" or values[0] is None:
        raise ValueError("only a shard can be picked without a colon")
    return Term(name, values[0], values[0] + 1 or None, unit)


def split_name_problem(name: object) -> str | None:
    """Say why `name` cannot name a split, if it cannot."""
    if not isinstance(name, str) or not SPLIT_NAME.fullmatch(name):
        return f"{brief(name)} cannot name a split: use letters, digits, _ and -"
    if name.lower() == "all":
        return f"{name!r} cannot name a split, since it stands for all splits together"
    return None
