"""Option values, which the command line can only give as text."""

import json
from collections.abc import Mapping
from typing import Any

from shardwright.errors import UsageError, brief

_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_WANTED = {bool: "true or false", int: "a whole number", float: "a number", dict: "a JSON object"}


def converted(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Convert options given as text to the types of their defaults."""
    options = {}
    for written, value in given.items():
        name = written if written in defaults else written.replace("-", "_")
        if name == "config":
            raise UsageError("The config is not an option. Write it as name/config.")
        default = defaults.get(name)
        try:
            options[name] = _like(default, value)
        except (ValueError, KeyError):
            wanted = _WANTED.get(type(default), f"values like {brief(default)}, joined by commas")
            raise UsageError(f"The option {name} takes {wanted}, not {brief(value)}.") from None
    return options


def _like(default: Any, value: Any) -> Any:
    if isinstance(default, list | tuple):
        if isinstance(value, str):
            value = [part.strip() for part in value.split(",") if part.strip()]
        if isinstance(value, list | tuple):
            return type(default)(_like(next(iter(default), None), part) for part in value)
    if not isinstance(value, str):
        return value
    if isinstance(default, bool):
        return _TRUTH[value.strip().lower()]
    if isinstance(default, int | float):
        return type(default)(value)
    if isinstance(default, Mapping):
        if not isinstance(parsed := json.loads(value), dict):
            raise ValueError(value)
        return parsed
    return value
