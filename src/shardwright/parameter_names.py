"""Rewords a message that names flags, for those who pass parameters: in the UI or from Python."""

import json
import re
import shlex
from dataclasses import Field, fields
from typing import Any

from shardwright.options import GateOptions, Options

_OPTIONS = {
    option.metadata["flag"] or f"--{option.name.replace('_', '-')}": option
    for group in (Options, GateOptions)
    for option in fields(group)
}
_FLAG = r"--[a-z][a-z-]*[a-z]"
# In running text, a plain word after a flag is more often a verb than the flag's value.
_VALUE = r"""'[^']*'|(?![a-z]+\b(?![=:_/@]|[,.]\w))[\w/<][^\s`;()]*(?<![.,:])"""
# These flags do take plain words, as in "Add --drop leaks, which ...".
_WORD = r"(?:(?<=--drop )|(?<=--split )|(?<=--executor )|(?<=--exclude ))[a-z]+(?=[,.;]|$)"
_PARTS = re.compile(
    r"(?P<command>`shardwright [^`]*`|^[ $]*shardwright .*|(?<=  )shardwright .*)"
    rf"|`(?P<quoted>{_FLAG}[^`]*)`"
    rf"|(?<![^\s(])(?P<flag>{_FLAG})(?![\w=/-]|\.\w)(?: (?P<value>{_VALUE}|{_WORD}))?",
    re.MULTILINE,
)


def with_parameter_names(message: str) -> str:
    """Turn `--manual-dir` into `manual_dir`, and so on. A whole command stays as it is."""
    return _PARTS.sub(_reword, message)


def _reword(match: re.Match[str]) -> str:
    if match["command"]:
        return match[0]
    words, rest = match["quoted"] or match[0], ""
    option = _OPTIONS.get(match["flag"] or "")
    if match["value"] and (option is None or option.type is bool):
        words, rest = match["flag"], f" {match['value']}"
    try:
        return f"`{_parameters(shlex.split(words))}`{rest}"
    except (KeyError, ValueError):  # A flag that is no parameter, or a quote that is not closed.
        return match[0]


def _parameters(words: list[str]) -> str:
    given: dict[Field[Any], list[Any]] = {}
    while words:
        flag = words.pop(0)
        option = _OPTIONS[flag.replace("--no-", "--")]
        values = given.setdefault(option, [])
        if option.type is bool:
            values.append(not flag.startswith("--no-"))
        elif words and not words[0].startswith("--"):
            values.append(words.pop(0))
    return ", ".join(_parameter(option, values) for option, values in given.items())


def _parameter(option: Field[Any], values: list[Any]) -> str:
    if not values:
        return option.name
    if option.type is bool:
        return f"{option.name}={values[0]}"
    value: Any = values if len(values) > 1 else values[0]
    if option.name == "option":
        value = dict(pair.split("=", 1) for pair in values)
    elif option.type == int | None and value.isdigit():
        value = int(value)
    return f"{option.name}={json.dumps(value, ensure_ascii=False)}"
