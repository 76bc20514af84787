"""What folders and manifests have in common."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from shardwright.definition import BuildHooks, Dataset
from shardwright.errors import UsageError
from shardwright.layouts.options import Choices, parse

_last_shown = [""]


class OwnData(Dataset, BuildHooks):
    #: Paths by split name, or by None when one path holds all splits.
    data: ClassVar[Mapping[str | None, Path]]
    #: The choices that a YAML definition states. Options go on top of them.
    stated: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, config: str | None = None, **options: Any) -> None:
        # Only the instance is named after a bare path, so that no stored file depends on it.
        if "name" not in vars(type(self)):
            self.name = name_from(next(iter(self.data.values())))
        super().__init__(config, **options)
        # Its counts are observed, not stated: a file that is set aside must not fail them.
        self.official = False
        given: dict[str, Any] = {}
        for name, value in options.items():
            try:
                given |= {} if value is None else {name: parse(name, value, Path.cwd())}
            except ValueError as error:
                raise UsageError(f"The option {name} is wrong: {error}.") from None
        given["columns"] = {**self.stated.get("columns", {}), **given.get("columns", {})}
        self.choices = Choices(**{**self.stated, **given})
        # Stored, so that splits built apart cannot overlap. Other choices show in the content.
        splits = self.choices.splits
        splits = dict(sorted(splits.items())) if isinstance(splits, Mapping) else splits
        self.options = {"splits": splits, "group": self.choices.group}

    def listed_files(self) -> Iterable[tuple[str, int]]:
        """Each file that examples come from, and its time when it was listed."""
        raise NotImplementedError

    def input_paths(self) -> Iterable[str]:
        return [str(path) for path in (*self.data.values(), self.choices.root) if path]

    def changed_file(self) -> str | None:
        for path, mtime in self.listed_files():
            try:
                if os.stat(path).st_mtime_ns != mtime:
                    return path
            except FileNotFoundError:
                return path
        return None

    def show(self, rows: Sequence[Sequence[str]], notes: Iterable[str]) -> None:
        """Tell what was inferred, once however often a run looks the dataset up."""
        widths = [max(len(row[index]) for row in rows) for index in range(2)]
        lines = [f"Read {', '.join(map(str, self.data.values()))} as:"]
        lines += [f"  {a:{widths[0]}}  {b:{widths[1]}}  {c}".rstrip() for a, b, c in rows]
        lines += [f"  Note: {note}." for note in dict.fromkeys(notes)]
        text = "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)
        if text != _last_shown[0]:
            _last_shown[0] = text
            logging.getLogger("shardwright").info("%s", text)


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")


def name_from(path: Path) -> str:
    letters = unicodedata.normalize("NFKD", path.name.partition(".")[0]).encode("ascii", "ignore")
    name = re.sub(r"[^a-z0-9]+", "_", letters.decode().lower()).strip("_")
    return name if name[:1].isalpha() else f"data_{name}".rstrip("_")
