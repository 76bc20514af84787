"""shardwright.json: what a version was made from, and the hash of each of its files.

It holds no time and no local path, so equal builds write equal bytes.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from shardwright.formats import documents, names
from shardwright.formats.dataset_info import StoredInfo
from shardwright.formats.documents import typed
from shardwright.options import is_free_text
from shardwright.sources.source import SourceRecord
from shardwright.stores.hashing import FileRecord

#: Format 2 adds what was dropped. It is written only then: other manifests keep their bytes.
FORMAT_VERSION = 2
#: The reason for dropping an example that `--exclude` names. The other reasons are faults.
EXCLUDED = "excluded"


class ParentRecord(NamedTuple):
    """A version that a derived dataset was made from."""

    #: As `name[/config]:version`.
    dataset: str
    fingerprint: str


@dataclass(frozen=True)
class SplitRecord:
    """The files of one split, and what it was made from."""

    #: Shards, offset indexes, assets and the split's files under quality/, by relative name.
    files: dict[str, FileRecord]
    sources: list[SourceRecord] = field(default_factory=list)
    #: How many notes there are of each kind; quality/notes-<split>.jsonl names the examples.
    notes: dict[str, int] = field(default_factory=dict)
    #: How many examples were dropped for each reason that was asked for, even if none was.
    dropped: dict[str, int] = field(default_factory=dict)
    #: How many of those set aside were found only by decoding every example.
    undecodable: int = 0

    @property
    def content(self) -> dict[str, FileRecord]:
        """The files that hold the examples."""
        return {n: r for n, r in self.files.items() if not n.startswith(f"{names.QUALITY}/")}


def describe_notes(notes: Mapping[str, int], dropped: Mapping[str, int]) -> str:
    """Word a split's counts, as in `repaired: 1, dropped: 5 (excluded: 2, leaks: 3)`."""
    return ", ".join(
        f"{kind}: {count:,}" + f" ({describe_dropped(dropped)})" * (kind == "dropped")
        for kind, count in sorted(notes.items())
        if count
    )


def describe_dropped(dropped: Mapping[str, int]) -> str:
    """Word the reasons for which examples were dropped, as in `excluded: 2, leaks: 3`."""
    return ", ".join(f"{reason}: {count:,}" for reason, count in dropped.items() if count)


@dataclass(frozen=True)
class Manifest:
    """The content of shardwright.json."""

    name: str
    config: str | None
    version: str
    #: The definition's own name, which differs from `name` under `--as`.
    definition: str
    #: Whether these are the definition's own sources, of which its stated counts are expected.
    official: bool
    required_splits: list[str]
    splits: dict[str, SplitRecord]
    #: features.json, label files and the licence. dataset_info.json gains statistics later.
    files: dict[str, FileRecord]
    settings: dict[str, Any] = field(default_factory=dict)
    #: Only in a sliced or capped build: each split string asked for, and the one that reads it.
    partial: dict[str, str] | None = None
    #: Who wrote the shards. A version from TFDS gets its manifest when it is first validated.
    origin: Literal["shardwright", "tfds"] = "shardwright"

    @property
    def reference(self) -> names.Reference:
        return names.Reference(self.name, self.config, self.version)

    @property
    def dropped(self) -> dict[str, int]:
        """How many examples were dropped for each reason that was asked for, in all splits."""
        reasons = sorted({reason for split in self.splits.values() for reason in split.dropped})
        return {r: sum(split.dropped.get(r, 0) for split in self.splits.values()) for r in reasons}

    @property
    def dropped_faults(self) -> list[str]:
        """What `--drop` named."""
        return [reason for reason in self.dropped if reason != EXCLUDED]

    @property
    def parents(self) -> list[ParentRecord]:
        """The versions that this one was derived from. Other datasets have none."""
        return [ParentRecord(**each) for each in self.settings.get("parents", ())]

    def all_files(self) -> dict[str, FileRecord]:
        """Give the size and hash of every file of the version, by relative name."""
        files = dict(self.files)
        for split in self.splits.values():
            files.update(split.files)
        return files

    def fingerprint(self) -> str:
        """Compute the content fingerprint: of records, indexes, assets, features and licence."""
        return content_fingerprint(self.all_files())

    def disagreement(self, info: StoredInfo) -> str | None:
        """Say how dataset_info.json, which has no hash of its own, contradicts this manifest."""
        both = f"{names.DATASET_INFO} and {names.MANIFEST}"
        if info.reference != self.reference:
            return f"{both} name different datasets: {info.reference} and {self.reference}"
        if differing := sorted(info.splits.keys() ^ self.splits.keys()):
            return f"{both} disagree on whether there is a split {differing[0]}"
        for split, record in self.splits.items():
            shards = info.shard_names(split)
            if not shards or not record.files.keys() >= set(shards):
                return f"{both} list different shards for the split {split}"
        return None

    def dump(self) -> bytes:
        """Serialize it. The origin has no entry of its own: only our builds store options."""
        document = {"format_version": FORMAT_VERSION, **asdict(self)}
        del document["origin"]
        if not any(split.dropped or split.undecodable for split in self.splits.values()):
            document["format_version"] = 1
            for split in document["splits"].values():
                del split["dropped"], split["undecodable"]
        return documents.dump(document)

    @classmethod
    def parse(cls, data: bytes, where: str) -> "Manifest":
        """Parse shardwright.json, or raise DamagedError naming `where`."""
        with documents.parsing(data, where, newest_format=FORMAT_VERSION) as document:
            del document["format_version"]
            document["files"] = _files(document["files"])
            document["splits"] = {
                name: SplitRecord(
                    _files(split["files"]),
                    [SourceRecord(**source) for source in split["sources"]],
                    {kind: int(count) for kind, count in split["notes"].items()},
                    {why: int(count) for why, count in split.get("dropped", {}).items()},
                    int(split.get("undecodable", 0)),
                )
                for name, split in document["splits"].items()
            }
            has_options = "options" in typed(document.get("settings", {}), dict)
            manifest = cls(**document, origin="shardwright" if has_options else "tfds")
            aliases = {} if manifest.partial is None else manifest.partial
            config = "" if manifest.config is None else manifest.config
            texts = (manifest.name, config, manifest.version, manifest.definition)
            for text in (*texts, *typed(manifest.required_splits, list), *aliases.values()):
                typed(text, str)
            for parent in manifest.parents:
                names.Reference.parse(parent.dataset)
                typed(parent.fingerprint, str)
            return manifest


def option_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """Give the settings that record a definition's options, from `conceal_options`.

    They name the texts that are meant to be public, since release 0.1.0 stored every text.
    """
    public = sorted(name for name, value in stored.items() if is_free_text(value))
    return {"options": stored} | ({"public_options": public} if public else {})


def parent_settings(parents: Sequence[ParentRecord]) -> dict[str, Any]:
    """Give the settings that name a derived dataset's parents."""
    return {"parents": [parent._asdict() for parent in parents]} if parents else {}


def content_fingerprint(files: Mapping[str, FileRecord]) -> str:
    """Hash the names, sizes and hashes of a version's files, but for those under quality/."""
    lines = sorted(
        f"{name} {record.size} {record.xxh128}"
        for name, record in files.items()
        if not name.startswith(f"{names.QUALITY}/")
    )
    return hashlib.sha256("\n".join(lines).encode(errors="surrogatepass")).hexdigest()


def _files(entries: dict[str, Any]) -> dict[str, FileRecord]:
    for name in entries:
        if "\\" in name or {"", ".", ".."} & set(name.split("/")):
            raise ValueError(f"the file name {name!r} leaves the dataset's folder")
    return {name: FileRecord(int(e["size"]), str(e["xxh128"])) for name, e in entries.items()}
