"""The reader of the YAML that people write: definitions, suites and schedules.

`read(path).validate(SomeModel)` gives the model, or an error that names the file, the line, the
entry and the fix. This module loads PyYAML and pydantic, so import it only where a file is read.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic
import yaml

from shardwright.errors import ShardwrightError, UsageError, brief

FORMAT_VERSION = 1
MAX_BYTES = 4_000_000
MAX_DEPTH = 32
#: These two count an alias as all that it stands for.
MAX_VALUES = 200_000
MAX_CHARACTERS = 2 * MAX_BYTES

_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep. Check the brackets and aliases."
#: What an entry takes, by the start of pydantic's name for the error.
_EXPECTED = {
    ("string_type",): "text",
    ("int_",): "a whole number",
    ("float_",): "a number",
    ("bool_",): "true or false",
    ("list_type", "tuple_type"): "a list",
    ("dict_type", "model_type"): "`name: value` entries",
}

_M = TypeVar("_M", bound=pydantic.BaseModel)


def _check_format_version(given: object) -> int:
    if str(given) != str(FORMAT_VERSION):
        raise ValueError(
            f"this release reads format {FORMAT_VERSION}, not {brief(given)}. "
            "Correct it, or upgrade Shardwright"
        )
    return FORMAT_VERSION


#: The type of a `format_version` entry.
FormatVersion = Annotated[int, pydantic.PlainValidator(_check_format_version)]


class _EntryError(ValueError):
    """A mistake in the name of one of a model's entries."""

    def __init__(self, key: object, problem: str) -> None:
        super().__init__(problem)
        self.key = str(key)


class Model(pydantic.BaseModel):
    """A mapping with known entries, whose names may have capitals, and `-` for `_`.

    A validator reports a mistake by raising ValueError with the cause and the fix.
    """

    model_config = pydantic.ConfigDict(frozen=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _match_names(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        # An entry with an alias may be written under either name.
        names = {name: field.alias or name for name, field in cls.model_fields.items()}
        names |= {alias: alias for alias in names.values()}
        entries = {}
        for key, value in given.items():
            name = names.get(_normalize(key))
            if name is None:
                close = get_close_matches(_normalize(key), names, 1)
                known = ", ".join(dict.fromkeys(names.values()))
                fix = f"Did you mean `{close[0]}`?" if close else f"The entries are {known}."
                raise _EntryError(key, f"there is no such entry. {fix}")
            if name in entries:
                raise _EntryError(key, "it is there twice, in two spellings. Keep one.")
            entries[name] = value
        return entries


@dataclass(frozen=True)
class Document:
    """A parsed file. A place in it is a path of keys and list indices, as in `"datasets", 0`."""

    name: str
    #: Dicts, lists and scalars. None if the file is empty.
    value: Any
    _root: yaml.Node | None
    _error_type: type[ShardwrightError]

    def validate(self, model: type[_M], *place: str | int, context: Any = None) -> _M:
        """Check the document, or the part at `place`, against a model."""
        value = {} if self.value is None else self.value
        for step in place:
            value = value[step]
        try:
            return model.model_validate(value, context=context)
        except pydantic.ValidationError as error:
            problem, inner_place = _explain(error)
            raise self.error(problem, *place, *inner_place) from None

    def error(self, problem: str, *place: str | int) -> ShardwrightError:
        """Make an error that names the file, and the line and entry at `place`."""
        line, entry = self._locate(place)
        where = f"{self.name}, line {line}" + (f", in {entry}" if entry else "")
        return self._error_type(f"{where}: {problem}{'' if problem.endswith(('.', '?')) else '.'}")

    def line(self, *place: str | int) -> int:
        """Find the number of the line on which the entry at `place` starts."""
        return self._locate(place)[0]

    def _locate(self, place: tuple[str | int, ...]) -> tuple[int, str]:
        node = self._root
        line = node.start_mark.line if node else 0
        names = []
        # A step that matches nothing is passed over: pydantic adds one for a member of a union.
        for step in place:
            if isinstance(node, yaml.SequenceNode) and step in range(len(node.value)):
                node = node.value[step]
                line = node.start_mark.line
                names.append(f"entry {int(step) + 1}")
            elif isinstance(node, yaml.MappingNode):
                exact = [pair for pair in node.value if pair[0].value == str(step)]
                alike = [p for p in node.value if _normalize(p[0].value) == _normalize(step)]
                if exact or alike:
                    key, node = (exact or alike)[-1]
                    line = key.start_mark.line
                    names.append(f"`{key.value[:80]}`")
        return line + 1, " of ".join(reversed(names))


def read(
    path: Path, *, typed: bool = False, error: type[ShardwrightError] = UsageError
) -> Document:
    """Parse a file on this machine. See `parse` for the arguments."""
    if not path.exists():
        raise error(f"There is no file {path} on this machine. Check the path.")
    if not path.is_file():  # Opening a named pipe would wait for a writer.
        raise error(f"{path} is a folder, a pipe or a device. Name a YAML file.")
    with path.open("rb") as file:
        return parse(file.read(MAX_BYTES + 1), str(path), typed=typed, error=error)


def parse(
    data: bytes, name: str, *, typed: bool = False, error: type[ShardwrightError] = UsageError
) -> Document:
    """Parse the bytes of the file `name`, and raise `error` for any mistake in it.

    Scalars stay text, so `no` and `1.10` are kept; only an entry with no value becomes None.
    With `typed`, plain numbers, `true`, `false` and `null` are converted, and `<<` merges.
    """
    if len(data) > MAX_BYTES:
        raise error(f"{name} is larger than the {MAX_BYTES:,} bytes allowed. Check the path.")
    try:
        root = _compose(_tidy(_decode(data)))
        if root is None:
            return Document(name, None, None, error)
        _check_size_and_keys(root)
        return Document(name, _typed_value(root) if typed else _text_value(root), root, error)
    except _LineError as mistake:
        raise error(f"{name}, line {mistake.line + 1}: {mistake}") from None


class _LineError(Exception):
    """A mistake on a line, which is counted from 0 as PyYAML does."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


class _Loader(yaml.SafeLoader):
    """Types as in YAML 1.2: `no`, `010` and `1:30` are text, and `1e-3` is a number."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [
            (f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{pattern})$"))
            for tag, pattern in [
                ("bool", r"true|True|TRUE|false|False|FALSE"),
                ("null", r"~|null|Null|NULL|"),
                ("int", r"[-+]?(0|[1-9][0-9_]*)"),
                ("float", r"[-+]?((0|[1-9][0-9_]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?"),
                ("float", r"[-+]?\.(inf|Inf|INF)"),
                ("merge", r"<<"),
            ]
        ]
    }


def _decode(data: bytes) -> str:
    try:
        return str(yaml.reader.Reader(data).prefix(len(data))).rstrip("\0")
    except yaml.reader.ReaderError as error:
        # For a control character, PyYAML's position counts characters and not bytes.
        is_control = error.encoding == "unicode"
        offset = data.find(chr(error.character).encode()) if is_control else error.position
        problem = "it holds a control character" if is_control else "it is not UTF-8 text"
        line = data.count(b"\n", 0, offset)
        raise _LineError(line, f"{problem}. Save the file as plain text in UTF-8.") from None


def _tidy(text: str) -> str:
    """Mend white space that no editor shows: at line ends, and no-break spaces from web pages."""
    text = "\n".join(line.rstrip(" \t") for line in re.split(r"\r\n?|\n", text))
    return re.sub(r"(?m)(?:^|(?<=[:-]))[ \xa0]+", lambda run: " " * len(run[0]), text)


def _compose(text: str) -> yaml.Node | None:
    loader = _Loader(text)
    documents = []
    try:
        while loader.check_node():
            if (node := loader.get_node()) and not _is_empty(node):
                documents.append(node)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        fix = _syntax_fix("".join(text.splitlines()[line : line + 1]))
        raise _LineError(line, f"it is not valid YAML: {error.problem}. {fix}.") from None
    except (ValueError, OverflowError):
        raise _LineError(loader.line, "it has a bad `\\` escape. Use single quotes.") from None
    except RecursionError:
        raise _LineError(loader.line, _TOO_DEEP) from None
    if len(documents) > 1:
        problem = "a second YAML document starts here. Remove the `---` above it."
        raise _LineError(documents[1].start_mark.line, problem)
    return documents[0] if documents else None


def _syntax_fix(line: str) -> str:
    if "\t" in line:
        return "Use spaces, not tabs"
    if "```" in line:
        return "Remove the Markdown fences"
    if "*" in line:
        return "Put a value that starts with * in quotes"
    return "Check the indentation, and put a value with `: ` or symbols in it in single quotes"


def _check_size_and_keys(root: yaml.Node) -> None:
    characters = 0
    for values, node in enumerate(_walk(root, 0), 1):
        if isinstance(node, yaml.ScalarNode):
            characters += len(node.value)
        elif isinstance(node, yaml.MappingNode):
            _check_keys(node)
        if values > MAX_VALUES or characters > MAX_CHARACTERS:
            raise _LineError(
                node.start_mark.line,
                f"with its aliases written out, the file has more than {MAX_VALUES:,} values or "
                f"{MAX_CHARACTERS:,} characters. Use fewer aliases, or shorter lists.",
            )


def _walk(node: yaml.Node, depth: int) -> Iterator[yaml.Node]:
    if depth > MAX_DEPTH:
        raise _LineError(node.start_mark.line, _TOO_DEEP)
    yield node
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _walk(item, depth + 1)
    elif isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield key
            yield from _walk(value, depth + 1)


def _check_keys(mapping: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            problem = "an entry needs a plain name. Put a value that has brackets in quotes."
            raise _LineError(key.start_mark.line, problem)
        if key.value in seen:
            problem = "Keep one, or start a new entry of a list with a dash."
            raise _LineError(key.start_mark.line, f"`{key.value[:80]}` is there twice. {problem}")
        seen.add(key.value)


def _is_empty(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("", "~", "null")


def _text_value(node: yaml.Node) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_text_value(item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return {k.value: None if _is_empty(v) else _text_value(v) for k, v in node.value}
    return node.value


def _typed_value(root: yaml.Node) -> Any:
    try:
        return _Loader("").construct_document(root)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:
        # PyYAML lets Python's own errors through for a value that does not fit its `!!` tag.
        mark = getattr(error, "problem_mark", None) or root.start_mark
        cause = brief(getattr(error, "problem", None) or str(error))
        problem = f"a value here or below cannot be read ({cause}). Put it in quotes."
        raise _LineError(mark.line, problem) from None


def _normalize(key: object) -> str:
    return str(key).strip().lower().replace("-", "_")


def _explain(error: pydantic.ValidationError) -> tuple[str, tuple[str | int, ...]]:
    """Word the first of pydantic's errors, and give its place."""
    first = error.errors()[0]
    kind, place, given = first["type"], first["loc"], first["input"]
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, _EntryError):
        return str(cause), (*place, cause.key)
    if isinstance(cause, ValueError):
        return str(cause), place
    if kind == "missing":
        return f"`{place[-1]}` is missing. Add it.", place[:-1]
    if given is None:
        return "it has no value. Give it one, or remove the line.", place
    for kinds, expected in _EXPECTED.items():
        if kind.startswith(kinds):
            return f"it takes {expected}, not {brief(given)}.", place
    return f"{brief(given)} does not fit. {first['msg']}.", place
