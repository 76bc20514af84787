"""Lists that are written as text: cat;dog, or ['cat', 'dog'] as pandas saves one."""

import json
import re
from contextlib import suppress

from shardwright.layouts.table.blocks import text_of

#: What may stand between items. The comma comes last, since an item may hold one.
MARKS = ("|", ";", ",")

_ITEM = re.compile(r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([^,\s][^,]*+)""")


def is_bracketed(text: str) -> bool:
    """Say whether a text is in square brackets."""
    return text.lstrip().startswith("[") and text.rstrip().endswith("]")


def bracketed_items(text: str) -> list[str]:
    """Give the items of a list as JSON, Python or NumPy writes it. Other text is one item."""
    if not is_bracketed(text):
        return [text] if text.strip() else []
    with suppress(ValueError, RecursionError):
        return [item for item in map(text_of, json.loads(text)) if item.strip()]
    items = ("".join(groups) for groups in _ITEM.findall(text.strip()[1:-1]))
    return [re.sub(r"""\\([\\'"])""", r"\1", item) for item in items if item.strip()]


def marked_items(text: str, mark: str) -> list[str]:
    """Give the items between marks, without their spaces."""
    return list(filter(None, map(str.strip, text.split(mark))))
