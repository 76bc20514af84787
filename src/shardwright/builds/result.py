"""What a build made, for people and for programs."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from shardwright.errors import brief
from shardwright.formats import names, profile
from shardwright.sizes import format_size
from shardwright.stores import store_for
from shardwright.versions.manifest import describe_dropped
from shardwright.versions.version import Version

_MOST_NOTES_SHOWN = 5
OUTCOME_WORDS = {"built": "Built", "reused": "Already built:", "pulled": "Took from the bucket:"}


Outcome = Literal["built", "reused", "pulled"]


@dataclass(frozen=True)
class BuildResult(Version):
    """The version that a build ended with, and how it came by it."""

    outcome: Outcome

    @classmethod
    def of(cls, folder: str, outcome: Outcome) -> "BuildResult":
        """Read the metadata at once, before another build can change it."""
        result = cls(folder, outcome)
        _ = result.info, result.manifest
        return result

    def split_for(self, spec: str) -> str:
        # A partial build holds only what was asked for, under other split strings.
        partial = self.manifest.partial if self.manifest else None
        return partial.get(spec, spec) if partial else spec


def to_json(built: BuildResult) -> dict[str, Any]:
    """Give what `build --json` prints."""
    return {
        "dataset": str(built.info.reference),
        "location": built.folder,
        "outcome": built.outcome,
        "partial": built.manifest.partial if built.manifest else None,
        "splits": {
            name: {
                "num_examples": split.num_examples,
                "num_shards": split.num_shards,
                "num_bytes": split.num_bytes,
                "notes": _counts(built, name),
                "dropped": _dropped(built, name),
            }
            for name, split in built.info.splits.items()
        },
    }


def describe(built: BuildResult) -> str:
    """Give what `build` prints: each split's size, and its first notes."""
    part = "part of " if built.manifest and built.manifest.partial is not None else ""
    lines = [f"{OUTCOME_WORDS[built.outcome]} {part}{built.info.reference} in {built.folder}"]
    for name, split in built.info.splits.items():
        counts = _counts(built, name)
        why = {"dropped": f" ({describe_dropped(_dropped(built, name))})"}
        notes = "".join(f", {n:,} {_words(kind)}{why.get(kind, '')}" for kind, n in counts.items())
        shards = f"{split.num_shards:,} shard{'s' * (split.num_shards != 1)}"
        size = format_size(split.num_bytes)
        lines.append(f"  {name}: {split.num_examples:,} examples, {size} in {shards}{notes}")
        if counts and built.outcome == "built":
            lines += _first_notes(f"{built.folder}/{names.notes_name(name)}", sum(counts.values()))
    return "\n".join(lines)


def _counts(built: BuildResult, split: str) -> dict[str, int]:
    return built.manifest.splits[split].notes if built.manifest else {}


def _dropped(built: BuildResult, split: str) -> dict[str, int]:
    return built.manifest.splits[split].dropped if built.manifest else {}


def _words(kind: str) -> str:
    return kind.replace("_", " ")


def _first_notes(location: str, total: int) -> list[str]:
    with store_for(location).open(location) as file:
        notes = [profile.parse_note(line, location) for line in islice(file, _MOST_NOTES_SHOWN)]
    lines = [f"    {_words(note.kind)} {brief(note.key)}: {note.reason}" for note in notes]
    return lines + [f"    All {total:,} are named in {location}"] * (total > len(notes))
