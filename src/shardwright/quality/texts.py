"""The form in which texts are compared: without case, spacing or differences of Unicode."""

import re
import string
import unicodedata
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow.compute as pc

_LOWER = bytes(range(256)).lower()
_ASCII_SPACES = string.whitespace.encode() + b"\x1c\x1d\x1e\x1f"
#: Characters that show nothing, and the two by which Turkish `i` would differ from `I`.
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u2060\ufeff]|(?<=i)\u0307")
_DOTLESS_I = "\u0131"
_BETWEEN_DIGITS = re.compile(r"(?<=[0-9])\s+(?=[0-9])")
#: One word such as `c1ccccc1` or `aGk=`, whose case is part of its meaning.
_WORD, _SIGN_OF_CODE = re.compile(r"[!-~]+"), re.compile(r"[0-9][A-Za-z]|[=(\[]")
#: The texts for which it is not enough to map and delete bytes.
_NOT_PLAIN = (
    r"[^\x00-\x7f]|[0-9][\x00- ]+[0-9]"
    rf"|^[\x00- ]*[!-~]*(?:{_SIGN_OF_CODE.pattern})[!-~]*[\x00- ]*$"
)


def folded(text: bytes) -> bytes:
    """Give the form of a text that is compared. That of a blank one is empty."""
    try:
        words = unicodedata.normalize("NFKD", text.decode())
    except UnicodeDecodeError:
        return text  # A text feature may hold any bytes.
    if not (_WORD.fullmatch(words.strip()) and _SIGN_OF_CODE.search(words)):
        words = unicodedata.normalize("NFKD", words.casefold()).replace(_DOTLESS_I, "i")
    # `1 23` is not `12 3`.
    return "".join(_BETWEEN_DIGITS.sub("\0", _INVISIBLE.sub("", words)).split()).encode()


def fold_all(texts: Any) -> list[bytes]:
    """Give the `folded` form of each text in an Arrow array of bytes."""
    given = texts.to_numpy(zero_copy_only=False)
    forms = list(map(bytes.translate, given, repeat(_LOWER), repeat(_ASCII_SPACES)))
    others = pc.match_substring_regex(texts, _NOT_PLAIN)
    for place in np.flatnonzero(others.to_numpy(zero_copy_only=False)).tolist():
        forms[place] = folded(given[place])
    return forms
