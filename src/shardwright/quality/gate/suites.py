"""Reading suites: the defaults, the dataset's own, then the user's. Each entry gives a rule."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import Field, PrivateAttr, field_validator, model_validator

from shardwright import expectations, settings
from shardwright.errors import NotFoundError, ShardwrightError, UsageError, brief
from shardwright.formats import yaml_file
from shardwright.quality.report.blocks import join_first
from shardwright.quality.tables import COLUMNS
from shardwright.stores import store_for

#: The table that has a row for each example. The others are in `tables.COLUMNS`.
EXAMPLES = "examples"
SEVERITIES = ["critical", "warning", "info"]
CONDITIONS = ["official", "whole", "payload"]

_BUILT_IN = Path(expectations.__file__).parent
_DEFAULTS = _BUILT_IN / "defaults.yaml"
_BOUNDS = ("min_value", "max_value", "mostly", "threshold")
#: What Great Expectations adds to a suite that it exports, and to each entry.
_IGNORED = ("id", "meta", "notes")


class Rule(yaml_file.Model):
    """One entry of a suite: an expectation, and what it applies to."""

    name: str = ""
    type: str = ""
    description: str = ""
    table: str = EXAMPLES
    severity: str = "critical"
    kwargs: dict[Any, Any] = Field(default_factory=dict)
    split: tuple[str, ...] = ()
    feature: tuple[str, ...] = ()
    #: Patterns, one of which the name of the config must fit.
    config: tuple[str, ...] = ()
    when: tuple[str, ...] = ()
    #: Skip the rule where its split, feature or column is absent.
    optional: bool = False
    _document: yaml_file.Document = PrivateAttr()
    _place: tuple[str | int, ...] = PrivateAttr()

    @property
    def suite(self) -> str:
        """The file's name without its folder, which a report must not show."""
        return Path(self._document.name).name

    @property
    def columns(self) -> list[str]:
        """The columns that its arguments name."""
        named = [self.kwargs.get(key) for key in ("column", "column_A", "column_B")]
        listed = self.kwargs.get("column_list") if "table_columns" not in self.type else None
        return [str(name) for name in (*named, *_as_list(listed or [])) if name is not None]

    def with_kwargs(self, **changes: Any) -> "Rule":
        """Copy the rule with some arguments replaced."""
        return self.model_copy(update={"kwargs": self.kwargs | changes})

    def error(self, problem: str) -> ShardwrightError:
        """Make an error that names the rule's file, line and entry."""
        return self._document.error(problem, *self._place)

    def require(self, what: str, given: object, choices: Collection[str], fix: str = "") -> None:
        """Raise an error that lists the choices, unless `given` is one of them."""
        if given in choices:
            return
        close = get_close_matches(str(given), choices, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        if choices and (len(choices) <= 30 or not close):
            hint += f" Choose from: {join_first(list(choices), 30)}."
        raise self.error(f"there is no {what} {brief(given)}.{hint} {fix}".strip())

    @model_validator(mode="before")
    @classmethod
    def _drop_ignored(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if misplaced := given.keys() & {"column", "value_set", *_BOUNDS}:
            raise ValueError(f"`{min(misplaced)}` is an argument, and goes under `kwargs:`")
        return {key: value for key, value in given.items() if key not in _IGNORED}

    @field_validator("name", "description")
    @classmethod
    def _one_line(cls, text: str) -> str:
        return " ".join(text.split())

    @field_validator("type", "table", "severity")
    @classmethod
    def _lower_case(cls, text: str) -> str:
        """Also turn the class names of Great Expectations' documentation into snake case."""
        return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", text.strip()).lower()

    @field_validator("split", "feature", "config", "when", mode="before")
    @classmethod
    def _one_or_more(cls, given: Any) -> list[str]:
        if given in ([], "") or any(type(item) not in (str, int) for item in _as_list(given)):
            raise ValueError(f"it takes a name or a list of names, not {brief(given)}")
        return [str(item).strip() for item in _as_list(given)]

    @field_validator("kwargs")
    @classmethod
    def _arguments(cls, given: dict[Any, Any]) -> dict[str, Any]:
        return {key: _argument(key, value) for key, value in given.items()}


class _Suite(yaml_file.Model):
    format_version: yaml_file.FormatVersion = yaml_file.FORMAT_VERSION
    expectations: Any = None
    name: Any = None
    description: Any = None
    id: Any = None
    meta: Any = None
    notes: Any = None


def is_built_in(definition: str) -> bool:
    """Tell whether a dataset of this name comes with Shardwright. Each of those has a suite."""
    return any(path.stem == definition for path in _BUILT_IN.glob("*.yaml") if path != _DEFAULTS)


def load(definition: str | None, suites: Sequence[str]) -> list[Rule]:
    """Read the defaults, the built-in suite of `definition` (None for all of them), then `suites`.

    An entry with the name of an earlier one replaces it, or amends it if it has no `type`.
    """
    own = [path for path in sorted(_BUILT_IN.glob("*.yaml")) if definition in (None, path.stem)]
    locations = [settings.location(str(path)) for path in (_DEFAULTS, *own, *suites)]
    rules: dict[object, Rule] = {}
    for location in dict.fromkeys(locations):
        named_here = set()
        for rule in read(location):
            if rule.name and rule.name in named_here:
                raise rule.error(f"an earlier entry is named {rule.name} too. Rename one.")
            named_here.add(rule.name)
            if not rule.type:
                rule = _amend({r.name: r for r in rules.values() if r.name}, rule)
            _check_names(rule)
            rules[rule.name or len(rules)] = rule
    return list(rules.values())


def read(location: str) -> list[Rule]:
    """Read the entries of one suite, as they are written."""
    try:
        document = yaml_file.parse(store_for(location).read(location), location, typed=True)
    except (NotFoundError, IsADirectoryError):
        raise UsageError(f"There is no suite file {location}. Check the path.") from None
    entries, place = document.value, []
    if isinstance(entries, dict):
        document.validate(_Suite)
        entries, place = entries.get("expectations"), ["expectations"]
    if not entries or not isinstance(entries, list):
        raise UsageError(
            f"{location} lists no expectations. Write `expectations:` and, below it, a list "
            "whose entries each start with a dash."
        )
    rules = [document.validate(Rule, *place, number) for number in range(len(entries))]
    for number, rule in enumerate(rules):
        rule._document, rule._place = document, (*place, number)
    return rules


def _amend(earlier: dict[str, Rule], change: Rule) -> Rule:
    if not change.name:
        raise change.error("it needs a `type:`, or the `name:` of an entry to amend.")
    change.require("entry to amend named", change.name, earlier, "A new entry needs a `type:`.")
    if change.model_fields_set == {"name"}:
        raise change.error("it changes nothing. Give it `kwargs:` or `severity:`.")
    base = earlier[change.name]
    kept = {key: value for key, value in base if key not in change.model_fields_set}
    return change.model_copy(update=kept | {"kwargs": base.kwargs | change.kwargs})


def _check_names(rule: Rule) -> None:
    rule.require("severity", rule.severity, SEVERITIES)
    rule.require("table", rule.table, [EXAMPLES, *COLUMNS])
    for condition in rule.when:
        rule.require("condition", condition, CONDITIONS)
    for key in ("split", "feature"):
        if getattr(rule, key) and key not in COLUMNS.get(rule.table, ["split"]):
            raise rule.error(f"`{key}:` does not apply to the table {rule.table}. Remove it.")
    for column in rule.columns if rule.table != EXAMPLES else ():
        if "*" not in column:
            rule.require(f"column of the table {rule.table} named", column, COLUMNS[rule.table])
        if column.endswith("share") and (rule.kwargs.get("max_value") or 0) > 1:
            raise rule.error(f"{column} lies between 0 and 1. Write 5% or 0.05 for five in 100.")


def _argument(key: Any, value: Any) -> Any:
    if not isinstance(key, str) or key.isdigit():
        raise ValueError(f"{brief(key)} is no argument. Write numbers with no comma in them")
    if key in ("severity", "description"):
        raise ValueError(f"`{key}:` goes beside `kwargs:`, not under it")
    if key not in _BOUNDS or value is None or type(value) in (int, float):
        return value
    if match := re.fullmatch(r"\s*([-+]?\d*\.?\d+)\s*(%?)\s*", str(value)):
        number = float(match[1]) / (100 if match[2] else 1)
        return int(number) if number.is_integer() else number
    raise ValueError(f"{key} takes a number, as in 1000, 0.05 or 5%, not {brief(value)}")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
