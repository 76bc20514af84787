"""Names of datasets, and of the files in a version's folder."""

import re
from dataclasses import dataclass

from shardwright.errors import UsageError

DATASET_INFO = "dataset_info.json"
FEATURES = "features.json"
MANIFEST = "shardwright.json"
CONFIG_METADATA = ".config/metadata.json"
ASSETS = "assets"
QUALITY = "quality"
FAULT_LIST = f"{QUALITY}/faults.csv"
FILE_FORMATS = ("tfrecord", "array_record", "parquet")
SHARD_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"

_NAME = r"[A-Za-z][A-Za-z0-9_]*"
_CONFIG = r"[A-Za-z0-9_][A-Za-z0-9_.+=-]*"
_NUMBER = r"(?:0|[1-9][0-9]*)"
_PART = rf"(?:{_NUMBER}|\*)"
_REFERENCE = re.compile(rf"({_NAME})(?:/({_CONFIG}))?(?::({_PART}\.{_PART}\.{_PART}))?")
_VERSION = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}")


@dataclass(frozen=True)
class Reference:
    """A dataset's `name[/config][:version]`. The version may hold wildcards, as in `3.*.*`."""

    name: str
    config: str | None = None
    version: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Reference":
        """Read a reference as a user types it, or raise UsageError."""
        match = _REFERENCE.fullmatch(text)
        if not match:
            raise UsageError(
                f"{text!r} is not a dataset name. Write name[/config][:version], as in "
                "bigearthnet/rgb:1.0.0; a name starts with a letter and holds letters, digits "
                "and underscores."
            )
        return cls(*match.groups())

    @property
    def path(self) -> str:
        """The folder under a data dir."""
        return "/".join(part for part in (self.name, self.config, self.version) if part)

    @property
    def is_exact(self) -> bool:
        """Whether it names one version, with no wildcard."""
        return is_version(self.version or "")

    def renamed(self, as_name: str | None) -> "Reference":
        """Give the reference that `--as NAME[:VERSION]` stores this dataset under."""
        other = Reference.parse(as_name) if as_name else self
        return Reference(other.name, other.config or self.config, other.version or self.version)

    def accepts(self, version: str) -> bool:
        """Tell whether a version fits this one's numbers and wildcards."""
        wanted = (self.version or "*.*.*").split(".")
        return all(w in ("*", v) for w, v in zip(wanted, version.split("."), strict=True))

    def __str__(self) -> str:
        config = f"/{self.config}" if self.config else ""
        return self.name + config + (f":{self.version}" if self.version else "")


def is_definition_file(dataset: str) -> bool:
    """Tell whether a name is a Python or YAML file's, with or without `/config:version`."""
    return bool(re.search(r"(?i)\.(py|ya?ml)(/[^/:]+)?(:[^/:]+)?$", dataset))


def is_version(text: str) -> bool:
    """Tell whether a text is a version number, without wildcards."""
    return bool(_VERSION.fullmatch(text))


def version_order(version: str) -> tuple[int, ...]:
    """Give the key by which versions sort."""
    return tuple(map(int, version.split(".")))


def shard_name(dataset: str, split: str, suffix: str, index: int, count: int) -> str:
    """Name shard `index` of `count` as TFDS does."""
    width = max(5, len(str(count)))
    return f"{dataset}-{split}.{suffix}-{index:0{width}d}-of-{count:0{width}d}"


def offsets_name(dataset: str, split: str, index: int, count: int) -> str:
    """Name a shard's index, so that the usual `*.tfrecord*` pattern does not match it."""
    return shard_name(dataset, split, "offsets", index, count)


def profile_name(split: str) -> str:
    """Name the table with a row of measures for each example of a split."""
    return f"{QUALITY}/profile-{split}.parquet"


def histograms_name(split: str) -> str:
    """Name the file with the histograms of a split's arrays."""
    return f"{QUALITY}/histograms-{split}.json"


def notes_name(split: str) -> str:
    """Name the file with the notes on a split's examples."""
    return f"{QUALITY}/notes-{split}.jsonl"
