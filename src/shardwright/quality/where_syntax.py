"""Parses the text of a condition into a tree. It knows nothing of any dataset."""

import re
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from shardwright.errors import UsageError, brief

MAX_LENGTH, MAX_DEPTH = 20_000, 20

_TOKEN = re.compile(
    r"""(?P<quoted>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|[“„”][^“”"]*[“”"]|[‘’][^‘’']*[‘’'])
    | (?P<sign>[=!<>]=|<>|&&|\|\||[=<>≤≥≠!~&|()\[\],])
    | (?P<word>[^\s"'`“„”‘’=<>≤≥≠!~&|()\[\],][^\s"`“„”=<>≤≥≠!~&|()\[\],]*)""",  # noqa: RUF001
    re.VERBOSE | re.DOTALL,
)
_SPACE = re.compile(r"[\s\ufeff\u200b]*")
NUMBER = re.compile(r"[+-]?(?:\d{1,40}\.?\d{0,40}|\.\d{1,40})(?:[eE][+-]?\d{1,3})?", re.ASCII)
#: Other ways to write an operator: those of pandas, SQL and word processors.
_SPELLINGS = {
    "=": "==", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=",
    "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not", "[": "(", "]": ")",
}  # fmt: skip
#: Each comparison, and what it becomes when its sides are swapped.
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
TEXT_OPERATORS = ("contains", "startswith", "endswith")
_MISSING = ("missing", "null", "none")


class Token(NamedTuple):
    """A word, a sign or a quoted text, with its position in the condition."""

    kind: str
    text: str
    at: int

    @property
    def keyword(self) -> str:
        """The operator or keyword that the token would be. Quoted text is never one."""
        return "" if self.kind == "quoted" else _SPELLINGS.get(self.text, self.text.lower())


class Count(NamedTuple):
    """The number of elements in a sequence, or of those that pass a test."""

    of: "Test"


class Test(NamedTuple):
    """One comparison. The operator "in" also stands for `==`, and "" is a name by itself."""

    subject: Token | Count
    operator: str = ""
    values: tuple[Token, ...] = ()
    negated: bool = False


class Logic(NamedTuple):
    """The operator "and", "or" or "not", and what it applies to."""

    operator: str
    parts: tuple["Logic | Test", ...]


def fail(text: str, at: int, problem: str) -> NoReturn:
    """Raise UsageError, showing where in the condition the problem is."""
    before, after = text[max(0, at - 40) : at], text[at : at + 40]
    shown = "".join(letter if letter.isprintable() else " " for letter in before + after)
    raise UsageError(
        f"The condition has a mistake at character {at + 1}: {problem}\n"
        f"  {shown}\n  {' ' * len(before)}^"
    )


def parse(text: str) -> Logic | Test:
    """Parse a condition, or raise UsageError."""
    if len(text) > MAX_LENGTH:
        raise UsageError(
            f"The condition has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. "
            "To leave out many examples by key, list them in a file for --exclude."
        )
    return _Parser(text).whole()


def _tokens(text: str) -> list[Token]:
    tokens, at = [], 0
    while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        if not (found := _TOKEN.match(text, at)):
            fail(text, at, "this quote is never closed. Add the closing one.")
        kind, word = str(found.lastgroup), found[0]
        if kind == "quoted":
            word = re.sub(r"""\\(["'\\])""", r"\1", word[1:-1])
        tokens.append(Token(kind, word, at))
        at = found.end()
    return [*tokens, Token("end", "", len(text))]


class _Parser:
    def __init__(self, text: str) -> None:
        if re.search(r"[\ud800-\udfff]", text):
            raise UsageError("The condition is not valid Unicode. Type it in a UTF-8 terminal.")
        self._text, self._tokens = text, _tokens(text)[::-1]
        self._depth = 0

    @property
    def _next(self) -> Token:
        return self._tokens[-1]

    def whole(self) -> Logic | Test:
        tree = self._any()
        if self._next.kind != "end":
            self._expected("`and` or `or`", "Put quotes around a name or value that has spaces.")
        return tree

    def _any(self) -> Logic | Test:
        return self._joined("or", lambda: self._joined("and", self._factor))

    def _joined(self, operator: str, part: Callable[[], Logic | Test]) -> Logic | Test:
        parts = [part()]
        while self._take(operator):
            parts.append(part())
        return Logic(operator, tuple(parts)) if parts[1:] else parts[0]

    def _factor(self) -> Logic | Test:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            fail(self._text, self._next.at, f"it nests over {MAX_DEPTH} deep. Use fewer brackets.")
        tree: Logic | Test
        if self._take("not"):
            tree = Logic("not", (self._factor(),))
        elif self._take("("):
            tree = self._any()
            self._close()
        elif self._next.kind == "word" and NUMBER.fullmatch(self._next.text):
            tree = self._number_first()
        else:
            tree = self._test(self._subject())
        self._depth -= 1
        return tree

    def _number_first(self) -> Logic | Test:
        """Parse `100 <= width`, and `100 <= width < 200`."""
        number = self._tokens.pop()
        if not (operator := self._take(*_MIRRORED)):
            self._expected(
                "a comparison such as <=", "Put backticks around a name that is a number."
            )
        subject = self._subject()
        test = _comparison(subject, _MIRRORED[operator], number)
        return (
            Logic("and", (test, self._test(subject))) if self._next.keyword in _MIRRORED else test
        )

    def _subject(self) -> Token | Count:
        name = self._word("a name", "For example: label == cat and image.width >= 200")
        if name.kind == "quoted" or self._next.text != "(" or self._next.kind != "sign":
            return name
        if name.keyword not in ("count", "len"):
            fail(self._text, name.at, "the only function is count(). For text: key contains tmp")
        self._tokens.pop()
        count = Count(self._test(self._word("the name of a sequence")))
        self._close()
        return count

    def _test(self, subject: Token | Count) -> Test:
        if operator := self._take(*_MIRRORED):
            return _comparison(subject, operator, self._word("a value"))
        if self._take("is"):
            negated = bool(self._take("not"))
            if not self._take(*_MISSING):
                self._expected("`missing`", "To compare with a value, write ==.")
            return Test(subject, "missing", (), negated)
        negated = bool(self._take("not"))
        if operator := self._take(*TEXT_OPERATORS):
            return Test(subject, operator, (self._word("a text"),), negated)
        if self._take("in"):
            return Test(subject, "in", self._list(), negated)
        if negated or (self._next.keyword not in ("and", "or", ")") and self._next.kind != "end"):
            operators = ", ".join([*_MIRRORED, "in", *TEXT_OPERATORS, "is missing"])
            self._expected(f"one of {operators}", "Put backticks around a name that has spaces.")
        return Test(subject)

    def _list(self) -> tuple[Token, ...]:
        if not self._take("("):
            self._expected("a list in brackets", "For example: label in (cat, dog)")
        values = [self._word("a value")]
        while self._take(",") and self._next.keyword != ")":
            values.append(self._word("a value"))
        if not self._take(")"):
            self._expected("a comma or `)`", "Put quotes around a value that has spaces.")
        return tuple(values)

    def _word(self, what: str, fix: str = "") -> Token:
        if self._next.kind not in ("word", "quoted"):
            self._expected(what, fix)
        return self._tokens.pop()

    def _close(self) -> None:
        if not self._take(")"):
            self._expected("`)`")

    def _take(self, *keywords: str) -> str:
        return self._tokens.pop().keyword if self._next.keyword in keywords else ""

    def _expected(self, what: str, fix: str = "") -> NoReturn:
        found = "it ends here" if self._next.kind == "end" else f"there is {brief(self._next.text)}"
        fail(self._text, self._next.at, f"{what} is needed, but {found}. {fix}".strip())


def _comparison(subject: Token | Count, operator: str, value: Token) -> Test:
    if operator in ("==", "!="):
        return Test(subject, "in", (value,), operator == "!=")
    return Test(subject, operator, (value,))
