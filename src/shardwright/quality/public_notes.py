"""What may be published of a build's notes."""

import re

from shardwright.formats.profile import Note

#: The kinds that are about an example in the dataset.
_STORED = ("repaired", "flagged", "outside")
#: A path or a URL, and all that follows: it may hold spaces, so its end cannot be told.
_FROM_A_LOCATION = re.compile(
    r"""(?:(?<![\w)\]%])(?:~|\.\.?)?/[^\s/]|\w+://|\b\w:\\|\\\\\w).*""", re.S
)


def public_note(note: Note) -> Note | None:
    """Give a note without local paths, or None if it is about something that was left out."""
    if note.kind not in _STORED:
        return None
    reason = "it came from outside the folder" if note.kind == "outside" else note.reason
    return note._replace(reason=_FROM_A_LOCATION.sub("…", reason))
