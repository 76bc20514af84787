"""A list of keys as people save one: a key on each line, or a table with a column `key`."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from shardwright.errors import SourceError
from shardwright.formats import text

_LINE_END = re.compile(r"\r\n|\r|\n")
_AFTER_SPLIT = re.compile(r"(.+?)\s*(?::\s|[:\t,;/])\s*(.+)")
_QUOTES = ('""', "''", "``", "“”", "\u2018\u2019")


class Entry(NamedTuple):
    """A key as it was written, and its split, or "" for whichever has it."""

    split: str
    key: str

    def __str__(self) -> str:
        return f"{self.split}: {self.key}" if self.split else self.key

    @property
    def may_be_remark(self) -> bool:
        """Whether it is a comment or a heading, unless an example has this very key."""
        bare = self.key.strip().lower()
        return not self.split and (bare.startswith("#") or bare in ("key", "keys", "[", "]"))


def parse(data: bytes, where: str) -> list[Entry]:
    """Read the entries. Of a table with an `action` column, the rows that say `keep` give none."""
    content = text.decode(data, where)
    lines = [line for line in _LINE_END.split(content) if line.strip(" \t,;")]
    for separator in ",;\t" if lines else ():
        head = [_unquoted(cell.strip()).lower() for cell in lines[0].split(separator)]
        if len(head) > 1 and "key" in head:
            try:
                return list(_table_entries(content, separator, head))
            except csv.Error as error:
                raise SourceError(f"{where} is no table: {error}. Check its quotes.") from None
    return [Entry("", line) for line in lines]


def _table_entries(content: str, separator: str, head: list[str]) -> Iterator[Entry]:
    rows = csv.reader(io.StringIO(content, newline=""), delimiter=separator, strict=True)
    filled = (dict(zip(head, row, strict=False)) for row in rows if "".join(row).strip())
    next(filled)
    # The report's list puts an apostrophe before what a spreadsheet would run.
    guard = "'" if "fault" in head else ""
    for row in filled:
        if row.get("key") and row.get("action", "").strip().lower() != "keep":
            split = row.get("split", "").strip()
            yield Entry(split.removeprefix(guard), row["key"].removeprefix(guard))


def readings(entry: Entry, splits: Collection[str], roots: Sequence[str]) -> list[Entry]:
    """List what an entry may mean, the most literal first. `roots` are the input's folders."""
    tidy = _unquoted(entry.key.strip().removeprefix("- ").rstrip("\t,; ")).replace("\\", "/")
    keys = [entry.key, tidy, tidy.removeprefix("./"), *_below(tidy, roots)]
    found = [Entry(entry.split, key) for key in keys]
    for key in () if entry.split else keys[1:]:
        if (match := _AFTER_SPLIT.fullmatch(key)) and (split := _unquoted(match[1])) in splits:
            found.append(Entry(split, _unquoted(match[2])))
    # An accent can be stored in two ways, and an editor may not have used the disk's.
    accented = [each for each in found if not each.key.isascii()]
    found += [Entry(s, unicodedata.normalize(f, k)) for f in ("NFC", "NFD") for s, k in accented]
    return list(dict.fromkeys(found))


def _below(path: str, roots: Sequence[str]) -> Iterator[str]:
    """Give the rest of a path that leads through one of the folders."""
    for root in roots:
        name = root.rstrip("/").rpartition("/")[2]
        if path.startswith(f"{root}/"):
            yield path.removeprefix(f"{root}/")
        elif rest := f"/{path}".partition(f"/{name}/")[2]:
            yield rest


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] + cell[-1] not in _QUOTES:
        return cell
    return cell[1:-1].replace('""', '"') if cell[0] == '"' else cell[1:-1]
