"""The page of `show`: examples chosen by split, class, finding, key or condition."""

import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwright.errors import NotFoundError, UsageError, brief
from shardwright.formats import names
from shardwright.formats.splits import Range
from shardwright.progress import Progress
from shardwright.quality import fault_list
from shardwright.quality.adoption import open_profile
from shardwright.quality.findings.registry import FINDINGS
from shardwright.quality.preview import galleries
from shardwright.quality.preview.cards import Style
from shardwright.quality.preview.class_names import word_for
from shardwright.quality.preview.stored import StoredCards
from shardwright.quality.profile import Profile, flatten
from shardwright.quality.report.blocks import Gallery, Group, Section, Text, plural
from shardwright.quality.report.page import ExamplePage
from shardwright.quality.where import Condition
from shardwright.stores import store_for
from shardwright.versions.verdict import current_verdict
from shardwright.versions.version import Version

#: By split, whether each example is chosen.
_Chosen = dict[str, NDArray[np.bool_]]
_MAX_TWINS = 4


@dataclass(frozen=True)
class Selection:
    """Which examples to show. One must meet all that is given."""

    ranges: Sequence[Range]
    classes: Sequence[str] = ()
    keys: Sequence[str] = ()
    where: str | None = None
    finding: str | None = None

    def __str__(self) -> str:
        parts = {
            "of the class": " or ".join(self.classes),
            "with the key": " or ".join(self.keys),
            "with the finding": self.finding,
            "where": self.where,
        }
        return ", ".join(f"{words} {given}" for words, given in parts.items() if given)


def make_page(
    version: Version, selection: Selection, limit: int, style: Style, progress: Progress
) -> ExamplePage:
    """Show up to `limit` of the chosen examples of each split, or of the finding."""
    condition = None if selection.where is None else Condition.parse(selection.where)
    faulty = None if selection.finding is None else _faulty(version, selection.finding)
    chosen = {r.split: np.zeros(version.sizes[r.split], bool) for r in selection.ranges}
    for part in selection.ranges:
        chosen[part.split][part.start : part.stop] = True
    with tempfile.TemporaryDirectory(prefix="shardwright-") as scratch:
        # What TFDS built has no profile, and measuring it reads every record.
        profile = None
        if version.manifest or condition or selection.classes:
            profile = open_profile(version, progress, scratch)
        if profile and selection.classes:
            _keep_classes(chosen, profile, selection.classes)
        if selection.keys:
            _keep_keys(chosen, profile, selection.keys)
        if profile and condition:
            chosen = {s: rows & condition.rows(profile, s) for s, rows in chosen.items()}
        cards = StoredCards(version, profile, style)
        if faulty is None:
            sections = [_of_split(cards, s, np.flatnonzero(r), limit) for s, r in chosen.items()]
        else:
            splits = list(version.sizes)
            faulty = _with_twins(faulty, [chosen.get(split) for split in splits])
            gallery = galleries.of_fault(cards, splits, faulty, limit, _MAX_TWINS)
            sections = [_section(str(selection.finding), gallery, len(faulty))]
    return ExamplePage(str(version.reference), str(selection), sections)


def _of_split(cards: StoredCards, split: str, rows: NDArray[Any], limit: int) -> Section:
    made = cards.at((split, row) for row in rows[:limit].tolist())
    return _section(split, Gallery([Group([card]) for card in made.values()]), len(rows))


def _section(title: str, gallery: Gallery, total: int) -> Section:
    if not total:
        return Section(title, [Text("No example matches.")])
    shown = len(gallery.cards)
    text = f"{shown:,} of " * (shown < total) + f"{plural(total, 'example')}."
    return Section(title, [Text(text), gallery])


def _keep_classes(chosen: _Chosen, profile: Profile, wanted: Sequence[str]) -> None:
    labels = {f"{path}:label": label.names for path, label in profile.labels.items()}
    known = {each for names in labels.values() for name in names for each in (name, word_for(name))}
    if not labels:
        raise UsageError(f"{profile.version.reference} has no classes. Choose with `where`.")
    for name in wanted:
        if name not in known:
            raise UsageError(f"There is no class {brief(name)}. {_hint(name, sorted(known))}")
    numbers = {
        column: [n for n, name in enumerate(names) if name in wanted or word_for(name) in wanted]
        for column, names in labels.items()
    }
    for split, kept in chosen.items():
        has_class = np.zeros(len(kept), bool)
        for first, table in profile.batches(split, list(labels)):
            for column in labels:
                values, rows = flatten(table[column])
                has_class[first + rows[np.isin(values.to_numpy(), numbers[column])]] = True
        kept &= has_class


def _keep_keys(chosen: _Chosen, profile: Profile | None, wanted: Sequence[str]) -> None:
    keys, found = [key.encode(errors="backslashreplace").decode() for key in wanted], set()
    for split, kept in chosen.items():
        rows = {int(k): k for k in keys if k.isdecimal() and len(k) < 20 and int(k) < len(kept)}
        if profile:
            rows = {}
            for first, table in profile.batches(split, ["key"]):
                hits = np.flatnonzero(pc.is_in(table["key"], pa.array(keys)).to_numpy()).tolist()
                rows |= {first + hit: table["key"][hit].as_py() for hit in hits}
        found |= set(rows.values())
        kept &= np.isin(np.arange(len(kept)), list(rows))
    for key in keys:
        if key not in found:
            raise UsageError(
                f"No example of {', '.join(chosen)} has the key {brief(key)}. Give it as the "
                "report does, or a part of it with the condition `key contains ...`."
            )


def _faulty(version: Version, name: str) -> NDArray[Any]:
    known = sorted({each for finding in FINDINGS for each in finding.FAULTS})
    if name not in known:
        raise UsageError(f"There is no finding {brief(name)}. Choose from: {', '.join(known)}.")
    location = f"{version.folder}/{names.FAULT_LIST}"
    if not current_verdict(version) or not store_for(location).stat(location):
        raise NotFoundError(
            f"{version.reference} has no list of its faults. Write it with `shardwright validate "
            f"{shlex.quote(version.folder)}`, on a copy in a data dir if it is published."
        )
    return fault_list.read_examples(version, name)


def _with_twins(faulty: NDArray[Any], chosen: Sequence[NDArray[np.bool_] | None]) -> NDArray[Any]:
    """Keep the faulty examples that are chosen, and their twins wherever those are."""
    is_chosen = np.zeros(len(faulty), bool)
    for number, rows in enumerate(chosen):
        if rows is not None:
            here = faulty["split"] == number
            is_chosen[here] = rows[faulty["row"][here]]
    groups = faulty["group"]
    return np.asarray(faulty[is_chosen | ((groups >= 0) & np.isin(groups, groups[is_chosen]))])


def _hint(name: str, known: Sequence[str]) -> str:
    if close := get_close_matches(name, known, 3):
        return f"Did you mean {' or '.join(map(brief, close))}?"
    return f"Choose from: {', '.join(map(brief, known[:10]))}{', …' * (len(known) > 10)}"
