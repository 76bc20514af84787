"""A table with a row for each example, whose columns may name media files."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from shardwright.definition import Files, Split, Unit
from shardwright.engine.split_config import digest
from shardwright.errors import UsageError, brief
from shardwright.features import Text
from shardwright.layouts import splitting, tables
from shardwright.layouts.base import OwnData, some
from shardwright.layouts.file_rows import FileRows, feature_names
from shardwright.layouts.inference import Inference
from shardwright.layouts.locating import Locator
from shardwright.layouts.options import MANIFEST_CHOICES, MEDIA, Choices
from shardwright.layouts.split_assignment import count_rows, find_placing, rows_of
from shardwright.layouts.survey import Survey

# Each step of a flow looks the dataset up again; the manifest is read once.
_last_survey: dict[str, Survey] = {}


class Manifest(OwnData):
    name = "manifest"
    default_options: ClassVar[Mapping[str, Any]] = dict.fromkeys(MANIFEST_CHOICES)

    def __init__(self, config: str | None = None, **options: Any) -> None:
        super().__init__(config, **options)
        self._times = [(str(path), path.stat().st_mtime_ns) for path in self.data.values()]
        self._survey = survey = _survey_of(self.data, self.choices)
        self._check_stated_columns()
        self._placing = find_placing(survey, self.choices)
        inference = Inference(survey, self.choices)
        self._columns = [
            inference.column(seen)
            for name, seen in survey.columns.items()
            if seen.stated != "ignore" and name != self._placing.split_column
        ]
        self._file_features: dict[str, tuple[str, str]] = {}
        for column in self._columns:
            if column.names_files:
                taken = {*survey.columns, *sum(self._file_features.values(), ())}
                self._file_features[column.name] = feature_names(column, taken)
        self._files = files = self._find_files() if self._file_features else None
        counts = files.counts if files else count_rows(survey, self._placing, self._columns)
        self.splits = {
            split: Split(counts[split], files.sizes[split] if files else None)
            for split in splitting.in_usual_order(counts)
        }
        self.uses_spans = files is not None
        self.supervised_keys = self._supervised_keys(inference.label)
        self._show()

    def features(self) -> Mapping[str, Any]:
        features: dict[str, Any] = {}
        for column in self._columns:
            if column.names_files:
                content, path = self._file_features[column.name]
                features |= {content: column.feature, path: Text()}
            else:
                features[column.name] = column.feature
        return features

    def stamp(self) -> str:
        units = [(split, unit.stamp) for split in self.splits for unit in self.units(split, {})]
        return digest(self.choices, units)

    def units(self, split: str, files: Files) -> Iterator[Unit]:
        if self._files:
            yield from self._files.units(split)
            return
        placing = self._placing
        stamp = digest(self.choices, [table.stamp for table in self._survey.tables])
        for part in self._survey.parts:
            is_in_column = split in map(placing.spellings.get, part.spellings)
            if is_in_column if placing.split_column else part.split in (split, None):
                items = partial(rows_of, part.piece, part.start, split, placing, self._columns)
                yield Unit(f"rows-from-{part.start}", items, stamp=stamp)

    def listed_files(self) -> Iterator[tuple[str, int]]:
        yield from self._times
        yield from self._files.times() if self._files else ()

    def _check_stated_columns(self) -> None:
        choices, known = self.choices, list(self._survey.columns)
        by_column = choices.splits if isinstance(choices.splits, str) else None
        for name in (choices.key, choices.group, choices.label, by_column, *choices.columns):
            if name is not None and name not in known:
                near = "".join(f" Did you mean {n}?" for n in get_close_matches(name, known, 1))
                raise UsageError(
                    f"{self._survey.where} has no column {brief(name)}.{near} Its columns: "
                    f"{some(known, 30)}."
                )
        if choices.classes and Inference(self._survey, choices).label is None:
            raise UsageError(
                f"`classes` is stated, but {self._survey.where} has no column named label. Say "
                "which column holds the classes with `label`."
            )

    def _find_files(self) -> FileRows:
        locators = {
            split: Locator(self.choices.root or str(path.parent))
            for split, path in self.data.items()
        }
        for name in self._file_features:
            sample = self._survey.columns[name].sample
            locators[self._survey.parts[0].split].check_root(name, list(map(str, sample)))
        files = FileRows(
            self._columns, self._file_features, self._placing, locators, self._survey.parts
        )
        splitting.refuse_empty(files.counts, self._placing.fractions)
        return files

    def _supervised_keys(self, label: str | None) -> tuple[str, str] | None:
        """Only where it is plain which feature is the input."""
        named = (label, self._placing.key, self._placing.hashed)
        others = [column for column in self._columns if column.name not in named]
        inputs = [column for column in self._columns if column.kind in MEDIA] or others
        if label is None or len(inputs) != 1 or label not in self.features():
            return None
        return self._file_features.get(inputs[0].name, (inputs[0].name,))[0], label

    def _show(self) -> None:
        rows = []
        for column in self._columns:
            if column.names_files:
                content, path = self._file_features[column.name]
                rows += [(content, column.kind, f"the files of {column.name}"), (path, "text", "")]
            else:
                rows.append((column.name, column.kind, column.detail))
        placing, path_column = self._placing, next(iter(self._file_features), None)
        rows.append(("(key)", "", placing.key or path_column or "the row's number"))
        sizes = ", ".join(
            f"{name} {100 * placing.fractions[name]:g}%"
            if split.num_examples is None
            else f"{name} {split.num_examples:,}"
            for name, split in self.splits.items()
        )
        if placing.fractions:
            sizes += f", by a hash of {placing.hashed or path_column or 'all values'}"
        rows.append(("(splits)", "", sizes))
        notes = [note for table in self._survey.tables for note in table.notes]
        if self._files and self._files.missing:
            notes.append(f"rows whose file is missing are set aside ({self._files.missing:,})")
        self.show(rows, notes)


def _survey_of(data: Mapping[str | None, Path], choices: Choices) -> Survey:
    opened = {split: tables.open_table(path, choices) for split, path in data.items()}
    stamp = digest(data, choices, [table.stamp for table in opened.values()])
    if (survey := _last_survey.get(stamp)) is None:
        survey = Survey(opened, choices)
        _last_survey.clear()
        _last_survey[stamp] = survey
    return survey
