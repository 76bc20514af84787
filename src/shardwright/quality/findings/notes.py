"""The inputs that the build set aside, dropped, repaired, flagged, skipped or took from outside."""

from collections import Counter

from shardwright.formats.profile import MAY_BE_AN_EXAMPLE, OF_THE_METADATA, Note
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.profile import MAX_NAMED, Profile
from shardwright.quality.public_notes import public_note
from shardwright.quality.report.blocks import Block, Table, Text
from shardwright.versions.manifest import describe_dropped

COLUMNS = {
    "dataset": ["skipped_share", "skipped_examples_share"],
    "splits": [
        *("set_aside", "set_aside_share", "repaired", "flagged", "skipped", "outside"),
        *("dropped", "dropped_share"),
    ],
}
REMEDIES = {
    "skipped": "Check that these inputs are no examples. The report says why each was skipped.",
    "skipped_examples": "Label, convert or move away these files. The report says why.",
    "set_aside": "Mend or remove these inputs, and build again. The report says why.",
    "dropped": "Check the input, or drop fewer kinds of fault. The report says why each went.",
    "outside": "Remove the links that lead out of the folder, or copy their files into it.",
}
FAULTS: dict[str, list[str]] = {}

_KINDS = ("set_aside", "dropped", "outside", "repaired", "flagged", "skipped")
_LEFT_OUT = ("set_aside", "dropped")
_MAX_READ, _MAX_SHOWN = 200, 10


def find(inputs: Inputs) -> Result:
    """Count the build's notes of each kind, and list the first with their reasons."""
    profile = inputs.profile
    notes = [(split, note) for split in profile.sizes for note in _first_notes(profile, split)]
    result = _describe(profile, notes, "quality/notes-<split>.jsonl lists them all.")
    result.public = _describe(
        profile,
        [(split, shown) for split, note in notes if (shown := public_note(note))],
        "quality/notes-<split>.jsonl lists those that are in the dataset.",
    )
    result.local_columns = ("set_aside", "set_aside_share", "skipped", *COLUMNS["dataset"])
    result.local_columns += ("dropped", "dropped_share")
    for kind in _KINDS:
        for split in profile.sizes:
            count = profile.manifest.splits[split].notes.get(kind, 0)
            keys = [note.key for where, note in notes if (where, note.kind) == (split, kind)]
            total = _examples_given(profile, split) if kind in _LEFT_OUT else 0
            result.add((split,), kind, count, keys, of=total)
    skipped = sum(split.notes.get("skipped", 0) for split in profile.manifest.splits.values())
    keys = [note.key for _, note in notes if note.kind == "skipped"]
    given = sum(profile.sizes.values()) + sum(profile.manifest.dropped.values())
    result.add((), "skipped_share", skipped / max(1, skipped + given), keys)
    _add_skipped_examples(result, profile, given)
    return result


def _examples_given(profile: Profile, split: str) -> int:
    """Count a split's examples with those left out, so that dropping raises no other share."""
    notes = profile.manifest.splits[split].notes
    return profile.sizes[split] + sum(notes.get(kind, 0) for kind in _LEFT_OUT)


def _add_skipped_examples(result: Result, profile: Profile, given: int) -> None:
    """Count the files that a layout could not use, and that nothing says to leave out."""
    count, keys = 0, list[str]()
    for split, record in profile.manifest.splits.items():
        for note in profile.notes(split) if record.notes.get("skipped") else ():
            if note.kind == "skipped" and note.reason.endswith(MAY_BE_AN_EXAMPLE):
                count += 1
                keys += [note.key] * (len(keys) < MAX_NAMED)
    result.add((), "skipped_examples_share", count / max(count + given, 1), keys)


def _describe(profile: Profile, notes: list[tuple[str, Note]], where_more: str) -> Result:
    totals, shown = Counter[str](), []
    rows = [{"split": split, **note._asdict()} for split, note in notes]
    notes = [(split, note) for split, note in notes if note.feature != OF_THE_METADATA]
    of_metadata = len(rows) - len(notes)
    for kind in _KINDS:
        words, of_kind = kind.replace("_", " "), [pair for pair in notes if pair[1].kind == kind]
        totals[words] = sum(split.notes.get(kind, 0) for split in profile.manifest.splits.values())
        shown += [[words, split, note.key, note.reason] for split, note in of_kind[:_MAX_SHOWN]]
    counts = ", ".join(f"{count:,} {words}" for words, count in totals.items() if count)
    text = f"{counts}." if counts else "Nothing was repaired, set aside, flagged or skipped."
    if of_metadata:
        text += f" Flaws of the metadata ({of_metadata:,}) are listed under Episodes."
    if len(shown) + of_metadata < totals.total():
        text += f" Up to {_MAX_SHOWN} of each kind are shown. {where_more}"
    if totals["dropped"]:
        text += f" Dropped on request: {describe_dropped(profile.manifest.dropped)}."
    blocks: list[Block] = [Text(text), Table(("What", "Split", "Key", "Why"), shown)]
    return Result("Repaired and set aside", blocks, {"notes": rows})


def _first_notes(profile: Profile, split: str) -> list[Note]:
    counts = profile.manifest.splits[split].notes
    wanted = sum(min(count, _MAX_READ) for count in counts.values())
    notes, seen = [], Counter[str]()
    for note in profile.notes(split) if wanted else ():
        seen[note.kind] += 1
        if seen[note.kind] <= _MAX_READ:
            notes.append(note)
        if len(notes) >= wanted:
            break
    return notes
