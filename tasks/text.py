"""Escapes users' text on its way to the Prefect server."""

import re

_MARKUP = re.compile(r"[\\`*_{}\[\]<>()#+!|~&:@$]|(?<=www)\.")


def storable(text: str) -> str:
    """Escape what the server cannot store: NUL, and the bytes of a file name that is not UTF-8."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def escape_markdown(text: str) -> str:
    """Make text show in Markdown as it is written, on one line and with no links."""
    line = " ".join(storable(text).split())
    return _MARKUP.sub(lambda match: "\\" + match[0], line)
