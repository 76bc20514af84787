"""Text files in whatever encoding they were saved, cut at line ends."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64_intdigest, xxh3_128

from shardwright.errors import SourceError, brief
from shardwright.layouts.options import how_to_state

CHUNK = 1 << 20

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_UTF8_LETTER = rb"[\xc2-\xdf][\x80-\xbf](?![\x80-\xbf])|[\xe1-\xef][\x80-\xbf]{2}"
# Signs of another code page: runs of accented letters, or symbols inside words.
_NOT_WESTERN = (
    rb"[\xc0-\xff]{3}|[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]|[a-z][\x8a\x8c\x8e\x9f]"
    rb"|[A-Za-z][\x82-\x84\x86-\x89\x8b\x98\x9b\xa1-\xac\xaf-\xb3\xb6\xb8-\xbf][a-z]"
)
_STATE_IT = f"Save it as UTF-8, or state its encoding, as in {how_to_state('encoding', 'cp1251')}"


class Chunk(NamedTuple):
    """Whole lines of a file."""

    path: str
    encoding: str
    start: int
    length: int
    first_line: int
    digest: int

    def read(self) -> str:
        with open(self.path, "rb") as file:
            file.seek(self.start)
            data = file.read(self.length)
        if xxh3_64_intdigest(data) != self.digest:
            raise SourceError(f"{self.path} changed during the build. Run again.")
        return _decode(data, self.encoding)


class TextFile:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        with path.open("rb") as file:
            head = file.read(4096)
        mark = next((mark for mark in _MARKS if head.startswith(mark)), b"")
        self._start = len(mark)
        if encoding in ("utf-16", "utf-8-sig"):
            encoding = None
        self.encoding = _MARKS.get(mark) or encoding or _wide_encoding(head) or self._narrow()
        self.is_guessed = self.encoding == "cp1252" and not encoding
        if b"\0" in head and not self.encoding.startswith(("utf-16", "utf-32")):
            raise self._not_text()

    def stamp(self) -> str:
        digest = xxh3_128()
        for data in self._raw_chunks():
            digest.update(data)
        return digest.hexdigest()

    def chunk(self, after: Chunk | None, first_line: int, size: int) -> tuple[Chunk, str, bool]:
        """About `size` bytes, their text with plain line ends, and whether the file ends there."""
        start = after.start + after.length if after else self._start
        with self.path.open("rb") as file:
            file.seek(start)
            data = file.read(size)
            while not (is_last := not file.peek(1)) and not (end := self._last_line_end(data)):
                data += file.read(len(data))
        data = data if is_last else data[:end]
        digest = xxh3_64_intdigest(data)
        chunk = Chunk(str(self.path), self.encoding, start, len(data), first_line, digest)
        try:
            return chunk, _decode(data, self.encoding), is_last
        except UnicodeDecodeError as error:
            line = first_line + _decode(data[: error.start], self.encoding).count("\n")
            raise SourceError(
                f"{self.path}, line {line}, is not {self.encoding} text. {_STATE_IT}."
            ) from None

    def _last_line_end(self, data: bytes) -> int:
        for character in "\n\r":
            ending = character.encode(self.encoding)
            # The last character is left out: it may be the first half of a CR LF.
            at = data.rfind(ending, 0, len(data) - len(ending))
            while at > 0 and at % len(ending):
                at = data.rfind(ending, 0, at + len(ending) - 1)
            if at >= 0 and not data.startswith("\r\n".encode(self.encoding), at):
                return at + len(ending)
        return 0

    def _raw_chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            while data := file.read(CHUNK) + file.readline():
                yield data

    def _narrow(self) -> str:
        if all(data.isascii() or _is_utf8(data) for data in self._raw_chunks()):
            return "utf-8"
        line = 1
        for data in self._raw_chunks():
            if b"\0" in data:
                raise self._not_text()
            if odd := re.search(_UTF8_LETTER + b"|" + _NOT_WESTERN, data):
                line += data.count(b"\n", 0, odd.start())
                near = data[max(odd.start() - 10, 0) : odd.end() + 10]
                raise SourceError(
                    f"{self.path} is neither all UTF-8 nor all Western European text: see line "
                    f"{line}, near {brief(near)}. {_STATE_IT}."
                )
            line += data.count(b"\n")
        return "cp1252"

    def _not_text(self) -> SourceError:
        return SourceError(
            f"{self.path} is not a text file: it holds NUL bytes. If it is a workbook, save the "
            "sheet as CSV; if it is compressed, unpack it."
        )


def read_text(path: Path) -> str:
    return TextFile(path).chunk(None, 1, path.stat().st_size + 1)[1]


def _decode(data: bytes, encoding: str) -> str:
    text = data.decode(encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():  # Files that were joined keep their byte-order marks.
        text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
    return text.removesuffix("\x1a")


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _wide_encoding(head: bytes) -> str | None:
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) <= len(head) / 100:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None
