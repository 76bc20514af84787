"""Cut a text file at line ends, into chunks that a worker can read by itself."""

from typing import NamedTuple

from xxhash import xxh3_64_intdigest, xxh3_128

from shardwright.errors import SourceError
from shardwright.formats import text as text_format
from shardwright.stores import store_for

CHUNK_BYTES = 1 << 20


class Chunk(NamedTuple):
    """Whole lines of a file. `start_of` gives the empty one that comes before the first."""

    location: str
    codec: str
    start: int = 0
    length: int = 0
    first_line: int = 1
    line_count: int = 0
    digest: int = 0
    is_last: bool = False

    def read(self) -> str:
        """Read the chunk's text again."""
        data = store_for(self.location).read(self.location, self.start, self.length)
        if xxh3_64_intdigest(data) != self.digest:
            raise SourceError(f"{self.location} changed during the build. Run again.")
        return self._text(data, self.first_line)

    def next(self, size: int | None = None) -> tuple["Chunk", str]:
        """Read the following chunk, of about `size` bytes, and give its text too."""
        start, size = self.start + self.length, size or CHUNK_BYTES
        data = store_for(self.location).read(self.location, start, size + 1)
        if not (is_last := len(data) <= size):
            data = data[: self._last_line_end(data[:size])]
            if not data:
                return self.next(2 * size)
        line = self.first_line + self.line_count
        text = self._text(data, line)
        place = (start, len(data), line, text.count("\n"))
        return Chunk(self.location, self.codec, *place, xxh3_64_intdigest(data), is_last), text

    def _text(self, data: bytes, line: int) -> str:
        text = text_format.decode(data, self.location, self.codec, first_line=line, has_option=True)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        # Files that were joined keep their byte-order marks, and DOS ended a file with Ctrl-Z.
        return text.replace("\n\ufeff", "\n").removesuffix("\x1a")

    def _last_line_end(self, data: bytes) -> int:
        for character in "\n\r":
            ending = character.encode(self.codec)
            # The last character is left out: it may be the first half of a CR LF.
            at = data.rfind(ending, 0, len(data) - len(ending))
            while at > 0 and at % len(ending):
                at = data.rfind(ending, 0, at + len(ending) - 1)
            if at >= 0 and not data.startswith("\r\n".encode(self.codec), at):
                return at + len(ending)
        return 0


def start_of(location: str, encoding: str | None) -> Chunk:
    """Give the empty chunk at the start of a file."""
    head = store_for(location).read(location, 0, 4)
    return Chunk(location, text_format.codec_name(head, encoding))


def content_hash(location: str) -> str:
    """Hash the bytes of a file."""
    digest = xxh3_128()
    with store_for(location).open(location) as file:
        while data := file.read(1 << 20):
            digest.update(data)
    return digest.hexdigest()
