"""Reading a suite's YAML, as people type it."""

import re
from collections.abc import Hashable
from typing import Any

import yaml

from shardwright.errors import NotFoundError, UsageError, brief
from shardwright.stores import store_for

FORMAT_VERSION = 1

#: Those of a suite that Great Expectations exported are allowed, and ignored.
_TOP_KEYS = ("expectations", "format_version", "name", "description", "notes", "meta", "id")
_TAG = "tag:yaml.org,2002:"
_PLAIN = {
    "bool": r"true|True|TRUE|false|False|FALSE",
    "null": r"~|null|Null|NULL|",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?((0|[1-9][0-9_]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)",
    "merge": r"<<",
}


class Located(dict[Any, Any]):
    """A mapping that knows its line."""

    line = 0


class _Loader(yaml.SafeLoader):
    """`no`, `010` and `1:30` stay text, `1e-3` is a number, and a key may not come twice."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [(_TAG + tag, re.compile(f"(?:{pattern})$")) for tag, pattern in _PLAIN.items()]
    }

    def located(self, node: yaml.MappingNode) -> Located:
        seen: set[Hashable] = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{key.value!r} is there twice; a new entry starts with a dash"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        mapping = Located(self.construct_mapping(node, deep=True))
        mapping.line = node.start_mark.line + 1
        return mapping


_Loader.add_constructor(f"{_TAG}map", _Loader.located)


def read_entries(location: str) -> list[Any]:
    document = _parse(_text(location), location)
    if isinstance(document, dict):
        for key in document:
            if key not in _TOP_KEYS:
                raise UsageError(
                    f"{location} has {brief(key)} at its top level. A suite is `expectations:` "
                    "and, below it, a list whose entries each start with a dash."
                )
        if document.get("format_version", FORMAT_VERSION) not in (1, "1"):
            raise UsageError(
                f"{location} has format_version {brief(document['format_version'])}, and this "
                f"release reads {FORMAT_VERSION}. Correct it, or upgrade Shardwright."
            )
        document = document.get("expectations")
    if not document or not isinstance(document, list):
        raise UsageError(
            f"{location} lists no expectations. Write `expectations:` and, below it, a list "
            "whose entries each start with a dash."
        )
    return document


def _text(location: str) -> str:
    try:
        data = store_for(location).read(location)
    except (NotFoundError, IsADirectoryError):
        raise UsageError(f"There is no suite file {location}. Check the path.") from None
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeError:
        raise UsageError(f"{location} is not UTF-8 text. Save it as UTF-8.") from None
    return re.sub(r"[ \t]+(?=\r?$)", "", text, flags=re.MULTILINE)


def _parse(text: str, location: str) -> Any:
    try:
        documents = [found for found in yaml.load_all(text, _Loader) if found is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        shown = "".join(text.splitlines()[line : line + 1])
        fix = "Check the indentation and the quotes"
        if "\t" in shown or "\xa0" in text:
            fix = "Use plain spaces, not tabs or no-break spaces"
        elif "```" in shown:
            fix = "Remove the Markdown fences"
        elif "*" in shown:
            fix = "Put a pattern that starts with * in quotes"
        raise UsageError(f"{location}, line {line + 1}: {error.problem}. {fix}.") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"{location} is not YAML: {cause}. Save it as plain text.") from None
    if len(documents) > 1:
        raise UsageError(f"{location} holds several YAML documents. Remove the `---` between them.")
    return documents[0] if documents else None
