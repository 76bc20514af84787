"""The key and the split of each row of a manifest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

from shardwright.errors import SourceError, UsageError, brief
from shardwright.features.columns import Columns
from shardwright.layouts import cells, splitting
from shardwright.layouts.cells import Column
from shardwright.layouts.options import Choices, how_to_state, split_name
from shardwright.layouts.row_content import content_of_rows
from shardwright.layouts.survey import KEY_NAMES, Survey, split_column
from shardwright.layouts.tables.blocks import Block, Piece


class Placing(NamedTuple):
    #: The column of keys. Without one, a row's key is its first file's path, else its number.
    key: str | None
    #: The column that is hashed. Without one, that path is, else all of the row's values.
    hashed: str | None
    fractions: Mapping[str, float]
    split_column: str | None
    #: The split that each spelling in that column stands for.
    spellings: Mapping[str, str]

    def splits_of(
        self, block: Block, columns: list[Column], paths: list[str] | None = None
    ) -> list[str] | None:
        """None when the whole file is one split."""
        if self.split_column:
            return cells.looked_up(self.spellings, cells.texts(block, self.split_column))
        if not self.fractions:
            return None
        if self.hashed:
            return splitting.split_names(cells.names(block, self.hashed), self.fractions)
        hashed = paths or content_of_rows(block, (column.name for column in columns))
        return splitting.split_names(hashed, self.fractions)


def find_placing(survey: Survey, choices: Choices) -> Placing:
    by_file = survey.parts[0].split is not None
    if by_file and choices.splits:
        raise UsageError("Each split has a file of its own, so `splits` has no use. Remove it.")
    fractions = choices.splits if isinstance(choices.splits, Mapping) else {}
    if choices.group:
        if not fractions:
            raise UsageError(
                "`group` keeps rows together when splits are made by fractions, and none are "
                f"given. Add {how_to_state('splits', 'train:0.8,test:0.2')}."
            )
        _refuse_blanks(survey, choices.group, "group")
    key, identity = _key_column(survey, choices)
    usual = next((name for name in KEY_NAMES if name in survey.columns), None)
    if fractions and usual and not choices.group and identity is None:
        # Hashing something else instead would move every row of an earlier version.
        _refuse_blanks(survey, usual, "key")
    column = None if by_file else split_column(choices)
    if column not in survey.columns:
        return Placing(key, choices.group or identity, fractions, None, {})
    if any(not spelling.strip() for part in survey.parts for spelling in part.spellings):
        _refuse_blanks(survey, column, "split")
    spellings = {}
    for spelling, place in (survey.columns[column].distinct or {}).items():
        try:
            spellings[spelling] = split_name(spelling)
        except ValueError as error:
            raise SourceError(f"{place}: {error}. Mend it.") from None
    return Placing(key, None, {}, column, spellings)


def rows_of(
    piece: Piece, start: int, split: str, placing: Placing, columns: list[Column]
) -> Columns:
    """A unit of a manifest that names no files: the rows of one piece that belong to a split."""
    block = piece()
    keys: Sequence[Any] = range(start, start + len(block.lines))
    if splits := placing.splits_of(block, columns):
        wanted = list(map(split.__eq__, splits))
        block, keys = block.where(wanted), list(compress(keys, wanted))
    if placing.key:
        keys = cells.names(block, placing.key)
    return Columns(keys, {column.name: column.values(block) for column in columns})


def count_rows(survey: Survey, placing: Placing, columns: list[Column]) -> dict[str, int | None]:
    """By split. Hashing the rows of a large file is left to the workers."""
    if placing.fractions and len(survey.parts) > 2:
        return dict.fromkeys(placing.fractions)
    counts: Counter[str] = Counter()
    for part in survey.parts:
        if placing.fractions:
            counts.update(placing.splits_of(part.piece(), columns))
        elif placing.split_column:
            for spelling, count in part.spellings.items():
                counts[placing.spellings[spelling]] += count
        else:
            counts[part.split or "train"] += part.rows
    splitting.refuse_empty(counts, placing.fractions)
    return dict(counts)


def _key_column(survey: Survey, choices: Choices) -> tuple[str | None, str | None]:
    """The column of keys, and the one that tells what a row is about, even if it repeats."""
    name = choices.key or next((name for name in KEY_NAMES if name in survey.columns), None)
    if name is None:
        return None, None
    is_full, is_unique = survey.columns[name].identifies(survey.rows)
    if choices.key and not is_full:
        _refuse_blanks(survey, name, "key")
    if choices.key and not is_unique:
        _refuse_repeats(survey, name)
        return name, name
    return name if is_full and is_unique else None, name if is_full else None


def _refuse_blanks(survey: Survey, name: str, role: str) -> None:
    for part, line, value in survey.rows_with_places(name):
        if not value:
            raise SourceError(
                f"{part.table.at(line)} has no {role}: its {name} is empty. Fill it in, or "
                "remove the row."
            )


def _refuse_repeats(survey: Survey, name: str) -> None:
    first: dict[tuple[str | None, str], int] = {}
    for part, line, value in survey.rows_with_places(name):
        if (earlier := first.setdefault((part.split, value), line)) != line:
            raise SourceError(
                f"{part.table.at(line)} has the key {brief(value)}, as {part.table.row_word} "
                f"{earlier} does. Remove one of the rows, or choose another column as the key."
            )
