"""Read the lists of one large JSON object, an element at a time.

ijson needs a pass for each of COCO's three lists, which takes nearly four times as long.
"""

import io
import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from shardwright.errors import SourceError
from shardwright.formats.text import codec_name

_WINDOW = 1 << 20
_LONGEST_VALUE = 64 << 20
_skip_space = re.compile(r"[ \t\r\n\ufeff]*").match
_skip_comma = re.compile(r"[ \t\r\n]*,[ \t\r\n]*").match
# Numbers stay the bytes that were written: most are outlines, which are stored so.
_decode = json.JSONDecoder(parse_float=str.encode, parse_int=str.encode, strict=False).raw_decode


def elements(file: BinaryIO, name: str, encoding: str | None) -> Iterator[tuple[str, Any]]:
    """Yield each element of the object's lists, with the list's name. Numbers come as bytes."""
    codec = codec_name(file.read(4), encoding)
    file.seek(0)
    try:
        yield from _Reader(io.TextIOWrapper(file, codec, newline=""), name).elements()
    except UnicodeError:
        raise SourceError(
            f"{name} is not {codec} text. Save it as UTF-8, or state its encoding, as in "
            "--option encoding=cp1252."
        ) from None
    except RecursionError:
        raise SourceError(f"{name} is nested too deeply to be COCO's. Check the file.") from None


class _Reader:
    def __init__(self, file: io.TextIOWrapper, name: str) -> None:
        self._file, self._name = file, name
        self._text, self._at, self._lines_before = "", 0, 0

    def elements(self) -> Iterator[tuple[str, Any]]:
        self._expect("{")
        while self._peek() != "}":
            key = self._value()
            self._expect(":")
            if self._peek() == "[":
                yield from self._list(key)
            else:
                self._value()
            if self._peek() != "}":
                self._expect(",")
        self._at += 1
        if self._peek():
            raise self._error("more follows the closing brace", self._at)

    def _list(self, key: str) -> Iterator[tuple[str, Any]]:
        self._at += 1
        while self._peek() != "]":
            yield key, self._value()
            while (comma := _skip_comma(self._text, self._at)) and self._text.startswith(
                "{", comma.end()
            ):
                self._at = comma.end()
                yield key, self._value()
            if self._peek() != "]":
                self._expect(",")
        self._at += 1

    def _value(self) -> Any:
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not self._read_more():
                    raise self._error(error.msg.lower(), error.pos) from None
                continue
            # A number near the window's end may go on after it.
            if end + 2 < len(self._text) or not self._read_more():
                self._at = end
                return value

    def _peek(self) -> str:
        while True:
            self._at = _skip_space(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _expect(self, mark: str) -> None:
        if (found := self._peek()) != mark:
            raise self._error(f"expecting {mark!r}" if found else "it is cut short", self._at)
        self._at += 1

    def _read_more(self) -> bool:
        rest = len(self._text) - self._at
        if rest > _LONGEST_VALUE or not (more := self._file.read(max(_WINDOW, rest))):
            return False
        self._lines_before += self._text.count("\n", 0, self._at)
        self._text, self._at = self._text[self._at :] + more, 0
        return True

    def _error(self, problem: str, at: int) -> SourceError:
        line = self._lines_before + self._text.count("\n", 0, at) + 1
        if len(self._text) - self._at > _LONGEST_VALUE:
            problem += f", or one entry is longer than the {_LONGEST_VALUE:,} characters allowed"
        return SourceError(
            f"{self._name}, line {line:,}, is not valid JSON: {problem}. Export the file again."
        )
