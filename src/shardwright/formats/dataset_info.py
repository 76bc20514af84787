"""dataset_info.json, as TFDS writes it."""

import re
from dataclasses import dataclass, field
from typing import Any

from shardwright.formats import documents, names
from shardwright.formats.documents import Json, typed

_LONGEST_NAME = 1024


@dataclass(frozen=True)
class SplitInfo:
    """The size and the shards of one split."""

    name: str
    shard_lengths: tuple[int, ...]
    num_bytes: int
    #: A tensorflow-metadata DatasetFeatureStatistics message, in its JSON form.
    statistics: Json | None = field(default=None, repr=False)
    filepath_template: str = field(default=names.SHARD_TEMPLATE, repr=False)

    @property
    def num_examples(self) -> int:
        return sum(self.shard_lengths)

    @property
    def num_shards(self) -> int:
        return len(self.shard_lengths)


@dataclass(frozen=True)
class StoredInfo:
    """The content of a dataset_info.json."""

    name: str
    version: str
    splits: dict[str, SplitInfo]
    config_name: str | None = None
    config_description: str = ""
    description: str = ""
    homepage: str = ""
    citation: str = ""
    license: str = ""
    #: Feature names, in tuples and dicts nested to any depth.
    supervised_keys: Any = None
    disable_shuffling: bool = False
    file_format: str = "tfrecord"
    download_size: int = 0
    #: A tensorflow-metadata Schema message, in its JSON form.
    schema: Json | None = field(default=None, repr=False)
    #: Entries that only TFDS uses, kept so that writing the file again loses nothing.
    other: Json = field(default_factory=dict, repr=False)

    @property
    def reference(self) -> names.Reference:
        return names.Reference(self.name, self.config_name, self.version)

    def shard_names(self, split: str) -> list[str]:
        """List the file names of a split's shards, from its template."""
        info = self.splits[split]
        count = info.num_shards
        width = max(5, len(str(count)))
        values = {
            "{DATASET}": self.name,
            "{SPLIT}": split,
            "{FILEFORMAT}": self.file_format,
            "{SHARD_X_OF_Y}": f"{{SHARD_INDEX}}-of-{count:0{width}d}",
            "{NUM_SHARDS}": f"{count:0{width}d}",
        }
        # Measured before it is joined: a damaged template could multiply the names in it.
        parts = [values.get(part, part) for part in re.split(r"(\{\w+\})", info.filepath_template)]
        if sum(map(len, parts)) > _LONGEST_NAME:
            raise ValueError(f"a shard's name is longer than {_LONGEST_NAME} characters")
        pattern = "".join(parts)
        return [pattern.replace("{SHARD_INDEX}", f"{i:0{width}d}") for i in range(count)]

    def dump(self) -> bytes:
        """Write the file's bytes, leaving out empty entries as TFDS does."""
        document = {
            **self.other,
            "name": self.name,
            "version": self.version,
            "configName": self.config_name,
            "configDescription": self.config_description,
            "description": self.description,
            "location": self.homepage and {"urls": [self.homepage]},
            "citation": self.citation,
            "redistributionInfo": self.license and {"license": self.license},
            "supervisedKeys": self.supervised_keys and _dump_keys(self.supervised_keys),
            "disableShuffling": self.disable_shuffling,
            "fileFormat": self.file_format,
            "downloadSize": self.download_size and str(self.download_size),
            "schema": self.schema,
            "splits": [_dump_split(split) for split in self.splits.values()],
        }
        return documents.dump({key: value for key, value in document.items() if value})

    @classmethod
    def parse(cls, data: bytes, where: str) -> "StoredInfo":
        """Read the file's bytes, or raise DamagedError, naming `where`."""
        with documents.parsing(data, where) as document:
            take = document.pop
            splits = [_parse_split(split) for split in take("splits", [])]
            keys = take("supervisedKeys", None)
            info = cls(
                name=typed(take("name"), str),
                version=typed(take("version"), str),
                splits={split.name: split for split in splits},
                config_name=typed(take("configName", ""), str) or None,
                config_description=typed(take("configDescription", ""), str),
                description=typed(take("description", ""), str),
                homepage=typed((take("location", {}).get("urls") or [""])[0], str),
                citation=typed(take("citation", ""), str),
                license=typed(take("redistributionInfo", {}).get("license", ""), str),
                supervised_keys=_parse_keys(keys) if keys else None,
                disable_shuffling=bool(take("disableShuffling", False)),
                file_format=typed(take("fileFormat", "tfrecord"), str),
                download_size=int(take("downloadSize", 0)),
                schema=typed(take("schema", {}), dict) or None,
                other=document,
            )
            for split in info.splits:
                for name in info.shard_names(split)[:1]:
                    if name.startswith("/") or ".." in name.split("/"):
                        raise ValueError(f"the shard name {name!r} leaves the dataset's folder")
            return info


def _dump_split(split: SplitInfo) -> Json:
    document: Json = {
        "name": split.name,
        "filepathTemplate": split.filepath_template,
        "numBytes": str(split.num_bytes),
        "shardLengths": [str(length) for length in split.shard_lengths],
    }
    if split.statistics:
        document["statistics"] = split.statistics
    return document


def _parse_split(document: Json) -> SplitInfo:
    lengths = tuple(int(length) for length in document.get("shardLengths", []))
    if any(length < 0 for length in lengths):
        raise ValueError("a shard length is negative")
    return SplitInfo(
        name=str(document["name"]),
        shard_lengths=lengths,
        num_bytes=int(document.get("numBytes", 0)),
        statistics=typed(document.get("statistics", {}), dict) or None,
        filepath_template=typed(document.get("filepathTemplate") or names.SHARD_TEMPLATE, str),
    )


def _dump_keys(keys: Any) -> Json:
    if isinstance(keys, str):
        return {"featureKey": keys}
    if isinstance(keys, dict):
        return {"dict": {"dict": {name: _dump_keys(item) for name, item in keys.items()}}}
    return {"tuple": {"items": [_dump_keys(item) for item in keys]}}


def _parse_keys(document: Json) -> Any:
    if "featureKey" in document:
        return typed(document["featureKey"], str)
    if "dict" in document:
        return {name: _parse_keys(item) for name, item in document["dict"].get("dict", {}).items()}
    if "tuple" in document:
        return tuple(_parse_keys(item) for item in document["tuple"].get("items", []))
    if "input" in document:  # How releases before 4.5 wrote a pair.
        return (typed(document["input"], str), typed(document["output"], str))
    raise ValueError("a supervised key is no name, tuple or dict")
