"""Walk a large JSON text while holding only a window of it.

The outer levels are walked here, and each small value is left to the standard C decoder. With
ijson, which gives an event for each number, a build of OpenPose poses takes half as long again.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

_WINDOW = 1 << 20
_LARGEST_VALUE = 16 << 20
_NOT_SPACE = re.compile(r"\S")
_DECODER = json.JSONDecoder()


class JsonStream:
    """A cursor in a JSON text. Malformed text raises ValueError."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._position = 0

    def value(self) -> Any:
        """Read the next value whole."""
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                if len(self._text) > _LARGEST_VALUE or not self._read_on():
                    raise ValueError(error.msg) from None
                continue
            # A number at the window's edge may go on: "12" of "12.5e3".
            if end < len(self._text) - 2 or not self._read_on():
                self._position = end
                return value

    def elements(self) -> Iterator[None]:
        """Stop at each element of an array, which the caller must then read."""
        return self._members("[", "]")

    def keys(self) -> Iterator[Any]:
        """Give each key of an object. The caller must then read its value."""
        for _ in self._members("{", "}"):
            key = self.value()
            self._take(":")
            yield key

    def peek(self) -> str:
        """Give the next character that is not white space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._position)):
            self._position = len(self._text)
            if not self._read_on():
                return ""
        self._position = found.start()
        return found[0]

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self._position += 1
                yield
        self._take(closing)

    def _take(self, expected: str) -> None:
        if (found := self.peek()) != expected:
            raise ValueError(f"{expected!r} is expected, not {repr(found) if found else 'the end'}")
        self._position += 1

    def _read_on(self) -> bool:
        more = self._file.read(_WINDOW)
        if more:
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)
