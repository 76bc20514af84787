"""Cut a text file into chunks that a worker can read by itself."""

import io
from collections.abc import Callable, Iterator
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from shardwright.errors import SourceError
from shardwright.formats import text as text_format
from shardwright.layouts.table import limits
from shardwright.layouts.table.files import TableFile
from shardwright.layouts.table.spool import Piece, Spool
from shardwright.stores import store_for
from shardwright.stores.span import Span

CHUNK_BYTES = 1 << 20


class Chunk(NamedTuple):
    """Whole rows of a file."""

    location: str
    codec: str
    #: Where its bytes are. Those of a compressed file cannot be found again, and so are kept.
    content: Span | Piece | None = None
    start: int = 0
    length: int = 0
    first_line: int = 1
    line_count: int = 0
    digest: int = 0
    is_last: bool = False

    def read(self) -> str:
        """Read the chunk's text again."""
        if isinstance(self.content, Span):
            data = store_for(self.content.location).read(*self.content)
        else:
            data = self.content.read() if self.content else b""
        if xxh3_64_intdigest(data) != self.digest:
            raise SourceError(f"{self.location} changed during the build. Run again.")
        return _text(data, self.location, self.codec, self.first_line)


class TextFile:
    """One pass over a table's text. `pieces` gives its bytes, if not the file itself."""

    def __init__(
        self,
        file: TableFile,
        encoding: str | None,
        pieces: Callable[[], Iterator[bytes]] | None = None,
    ) -> None:
        self._file = file
        self._spool = None if file.is_plain and not pieces else Spool()
        self._pieces = (pieces or file.text_bytes)()
        self._buffer, self._buffer_start = bytearray(), 0
        #: The empty chunk that comes before the first.
        self.start = Chunk(file.location, text_format.codec_name(self._read(0, 4), encoding))

    def peek(self, after: Chunk, size: int) -> bytes:
        """Give at most `size` of the bytes that follow a chunk."""
        return self._read(after.start + after.length, size)

    def lines(self, after: Chunk, size: int | None = None) -> tuple[Chunk, str]:
        """Read about `size` bytes of whole lines that follow a chunk, and give their text too."""
        size = size or CHUNK_BYTES
        while len(data := self.peek(after, size + 1)) > size:
            if end := _last_line_end(data[:size], after.codec):
                return self.cut(after, data[:end], is_last=False)
            if size >= limits.LONGEST_ROW:
                line = after.first_line + after.line_count
                raise limits.too_long(f"{after.location}, line {line},")
            size = min(2 * size, limits.LONGEST_ROW)
        return self.cut(after, data, is_last=True)

    def cut(self, after: Chunk, data: bytes, *, is_last: bool) -> tuple[Chunk, str]:
        """Make a chunk of the bytes that follow another, and give its text too."""
        start, line = after.start + after.length, after.first_line + after.line_count
        text = _text(data, after.location, after.codec, line)
        location, offset, _ = self._file.span
        content = (
            self._spool.add(data) if self._spool else Span(location, offset + start, len(data))
        )
        place = (start, len(data), line, text.count("\n"), xxh3_64_intdigest(data))
        return Chunk(after.location, after.codec, content, *place, is_last), text

    def _read(self, start: int, size: int) -> bytes:
        if self._spool is None:
            location, offset, length = self._file.span
            return store_for(location).read(location, offset + start, min(size, length - start))
        del self._buffer[: start - self._buffer_start]
        self._buffer_start = start
        while len(self._buffer) < size and (piece := next(self._pieces, None)):
            self._buffer += piece
        return bytes(memoryview(self._buffer)[:size])


def _text(data: bytes, location: str, codec: str, line: int) -> str:
    text = text_format.decode(data, location, codec, first_line=line, has_option=True)
    if "\r" in text:
        text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    # Files that were joined keep their byte-order marks, and DOS ended a file with Ctrl-Z.
    return text.replace("\n\ufeff", "\n").removesuffix("\x1a")


def _last_line_end(data: bytes, codec: str) -> int:
    for character in "\n\r":
        ending = character.encode(codec)
        # The last character is left out: it may be the first half of a CR LF.
        at = data.rfind(ending, 0, len(data) - len(ending))
        while at > 0 and at % len(ending):
            at = data.rfind(ending, 0, at + len(ending) - 1)
        if at >= 0 and not data.startswith("\r\n".encode(codec), at):
            return at + len(ending)
    return 0
