"""YAML in which every value is text, so that `no` and `1.10` stay what they are."""

import re
from pathlib import Path
from typing import Any

import yaml

from shardwright.errors import UsageError
from shardwright.layouts.tables.text import read_text


class _Loader(yaml.BaseLoader):
    def construct_scalar(self, node: Any) -> Any:
        is_empty = not node.style and node.value in ("", "~", "null")
        return None if is_empty else node.value.strip()

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is repeated", key.start_mark)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    if not path.is_file():
        raise UsageError(f"There is no schedule file {path} on this machine. Check the path.")
    # Text from a web page may have no-break spaces where YAML needs plain ones.
    text = re.sub(r"(?m)(?:^|(?<=[:-]))[ \xa0]+", lambda run: " " * len(run[0]), read_text(path))
    try:
        documents = [each for each in yaml.load_all(text, _Loader) if each is not None]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise UsageError(
            f"{where} is not valid YAML: {problem}. Indent with spaces, and quote each cron."
        ) from None
    if len(documents) != 1:
        raise UsageError(f"{path} must hold one YAML document, and holds {len(documents)}.")
    return documents[0]
