"""Turn the bytes of a user's text file into text."""

import codecs

import webencodings  # type: ignore[import-untyped]

from shardwright.errors import SourceError

_HINT_BYTES = 1 << 16


def decode(
    data: bytes,
    where: object,
    encoding: str | None = None,
    *,
    first_line: int = 1,
    has_option: bool = False,
) -> str:
    """Decode by the byte-order mark, else by `encoding`, else as UTF-8.

    `where` and `first_line` place the bytes in a message, which offers the `encoding` option only
    if the file `has_option`.
    """
    try:
        text: str = webencodings.decode(data, _lookup(encoding), "strict")[0]
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        line = first_line + (before.count(b"\n") or before.count(b"\r"))
        problem, at = f"line {line}, is not {codec_name(data, encoding)} text", error.start
    else:
        if first_line > 1 or "\0" not in text[:4096]:
            return text
        line = 1 + text.count("\n", 0, text.index("\0"))
        problem, at = f"line {line}, holds NUL bytes", 0
    start = max(at - _HINT_BYTES, 0) // 4 * 4
    likely = _likely_encoding(data[start : at + _HINT_BYTES])
    if likely is None and (nul := data.find(b"\0")) >= 0:
        line = first_line + data.count(b"\n", 0, nul)
        raise SourceError(
            f"{where} is not a text file: line {line} holds a NUL byte. If it is a workbook, save "
            "the sheet as CSV; if it is compressed, unpack it; else remove the byte."
        )
    hint = f" It may be {likely}." if likely else ""
    option = f", or state its encoding, as in --option encoding={likely or 'cp1252'}"
    if not has_option or likely == "utf_32":  # The mark of UTF-32 is taken for that of UTF-16.
        option = ""
    raise SourceError(f"{where}, {problem}.{hint} Save it as UTF-8{option}.")


def codec_name(start: bytes, encoding: str | None = None) -> str:
    """Name the codec that `decode` uses for a file that starts with these bytes."""
    return str(webencodings.decode(start[:4], _lookup(encoding), "ignore")[1].codec_info.name)


def _lookup(encoding: str | None) -> webencodings.Encoding:
    # Python's own names, since the web's leave some out. These two would add a mark to each piece.
    name = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le"}.get(encoding or "", encoding or "utf-8")
    return webencodings.Encoding(name, codecs.lookup(name))


def _likely_encoding(data: bytes) -> str | None:
    """Guess an encoding for a message. Of equally clean readings, the commonest is named."""
    import charset_normalizer

    matches = charset_normalizer.from_bytes(data)
    if (best := matches.best()) is None or best.encoding in ("ascii", "utf_8"):
        return None
    clean = (match for match in matches if match.chaos <= best.chaos)
    is_western = any("cp1252" in match.could_be_from_charset for match in clean)
    return "cp1252" if is_western and not best.multi_byte_usage else best.encoding
