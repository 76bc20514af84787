"""What passes between a build and the builder's process."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from shardwright.errors import UsageError, brief
from shardwright.formats.names import Reference
from shardwright.formats.sharding import Key

Batch = list[tuple[Key, bytes]]

_FILE = re.compile(r"(.+\.py)((?:/[^/:]+)?(?::[^/:]+)?)", re.DOTALL)
_SET_BY_FLAGS = ("config", "version", "data_dir", "file_format")


class Reply(Enum):
    """The kinds of reply. A request gets any number of the first two, then DONE or FAILED."""

    EXAMPLES = auto()
    #: Answered with the downloads' locations, or with None if they cannot be had.
    FETCH = auto()
    DONE = auto()
    FAILED = auto()


@dataclass(frozen=True)
class BuilderSpec:
    """Which builder to run, by file or by name, and with which arguments."""

    file: str | None
    name: str
    config: str | None
    version: str | None
    #: Modules that register builders.
    imports: tuple[str, ...]
    #: For the builder's constructor.
    arguments: dict[str, Any]

    @classmethod
    def parse(cls, given_name: str, options: Mapping[str, Any]) -> "BuilderSpec":
        """Parse a dataset argument and its options."""
        text = given_name.removeprefix("tfds:")
        if text == given_name and (match := _FILE.fullmatch(given_name)):
            file, reference = match[1], Reference.parse(f"builder{match[2]}")
        else:
            file, reference = None, Reference.parse(text)
        arguments = {name: _typed(value) for name, value in options.items() if name != "imports"}
        if taken := [name for name in _SET_BY_FLAGS if name in arguments]:
            raise UsageError(
                f"{taken[0]} is not an option. Write name/config:version, and use --data-dir and "
                "--file-format."
            )
        given = options.get("imports") or ()
        listed = given.split(",") if isinstance(given, str) else given
        imports = tuple(filter(None, map(str.strip, listed)))
        for module in imports:
            if module.endswith(".py") or not re.fullmatch(r"[\w-]+(\.[\w-]+)*", module):
                raise UsageError(
                    f"{brief(module)} is not the name of a module, such as my_project.datasets. "
                    "To build from a file, give the file as the dataset."
                )
        return cls(file, reference.name, reference.config, reference.version, imports, arguments)

    @property
    def runs_own_code(self) -> bool:
        return bool(self.file or self.imports)


@dataclass(frozen=True)
class Description:
    """What a builder states without downloading, as values that JSON can hold."""

    #: dataset_info.json, without splits.
    info: str
    #: features.json and the files beside it, in base64.
    files: dict[str, str]
    #: Descriptions by name, the default first.
    configs: dict[str, str]
    manual_instructions: str
    #: The user's own modules, the builder's first.
    code_files: list[str]
    #: Features of unknown classes, which features.json describes as plain tensors.
    simplified: list[str]
    writes_own_shards: bool = False


def _typed(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value
