"""Great Expectations, on data frames in memory, with nothing stored and nothing sent."""

import threading
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import great_expectations as gx
from great_expectations.data_context.types import base

from shardwright.quality.gate.suites import Rule
from shardwright.quality.profile import MAX_NAMED

#: Great Expectations keeps one current context for the whole process.
LOCK = threading.RLock()

_NEED_SQL = ("like_pattern", "query_results", "other_table", "unexpected_rows")
_NOT_ARGUMENTS = {"id", "meta", "notes", "description", "severity", "rendered_content", "windows"}
_FORMAT = {"result_format": "SUMMARY", "partial_unexpected_count": MAX_NAMED}


def new_context(**settings: Any) -> Any:
    """Make a context that lives in memory, with analytics and progress bars off."""
    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars={"globally": False},
        analytics_enabled=False,
        **settings,
    )
    return gx.get_context(project_config=config, mode="ephemeral")


def make_expectation(rule: Rule, number: int = 0) -> Any:
    """Make a rule's expectation, or raise UsageError if it is wrong or could never fail."""
    if any(word in rule.type for word in _NEED_SQL):
        raise rule.error(f"{rule.type} needs an SQL database. Choose another expectation.")
    classes = _expectation_classes(gx.expectations.Expectation)
    rule.require("expectation", rule.type, classes)
    arguments = [name for name in classes[rule.type].__fields__ if name not in _NOT_ARGUMENTS]
    for name, value in rule.kwargs.items():
        if isinstance(value, dict) and "$PARAMETER" in value:
            raise rule.error(f"{name} is a suite parameter, which nothing sets. Give its value.")
        rule.require(f"argument of {rule.type} named", name, arguments)
    kwargs = {name: value for name, value in rule.kwargs.items() if name != "result_format"}
    if isinstance(kwargs.get("row_condition"), str):
        kwargs.setdefault("condition_parser", "pandas")
    low, high = kwargs.get("min_value"), kwargs.get("max_value")
    is_range = rule.type.endswith("_between") and "quantile" not in rule.type
    if is_range and low is None and high is None:
        raise rule.error("it could never fail. Give it min_value or max_value under `kwargs:`.")
    if low is not None and high is not None and low > high:
        raise rule.error(f"min_value ({low}) is above max_value ({high}). Swap them.")
    if "kl_divergence" in rule.type and kwargs.get("threshold") is None:
        raise rule.error("it could never fail. Give it a threshold under `kwargs:`.")
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return classes[rule.type](**kwargs, severity=rule.severity, meta={"number": number})
    except Exception as error:  # Its validators raise many kinds.
        cause = str(error)
        if hasattr(error, "errors"):
            fault = error.errors()[0]
            cause = f"{fault['loc'][0]}: {fault['msg']}".removeprefix("__root__: ")
        raise rule.error(f"{rule.type} refuses its `kwargs:` ({cause}).") from None


def evaluate(rules: Sequence[Rule], frame: Any) -> list[Any]:
    """Give each rule's ExpectationValidationResult on a data frame."""
    if not rules:
        return []
    expectations = [make_expectation(rule, number) for number, rule in enumerate(rules)]
    with LOCK, warnings.catch_warnings(action="ignore"):
        batch = _batch_definition().get_batch({"dataframe": frame})
        outcome = batch.validate(gx.ExpectationSuite("gate", expectations), result_format=_FORMAT)
    results = sorted(outcome.results, key=lambda result: result.expectation_config.meta["number"])
    for rule, result in zip(rules, results, strict=True):
        raised = result.exception_info or {}
        for account in (raised, *(part for part in raised.values() if hasattr(part, "get"))):
            if account.get("raised_exception"):
                cause = " ".join(str(account.get("exception_message")).split())[:300].rstrip(".")
                raise rule.error(f"it cannot be evaluated: {cause}. Check its `kwargs:`.")
    return results


def _expectation_classes(parent: Any) -> dict[str, Any]:
    """Find the subclasses by their type. Abstract ones have none."""
    found = {parent.expectation_type: parent} if getattr(parent, "expectation_type", "") else {}
    for child in parent.__subclasses__():
        found |= _expectation_classes(child)
    return found


@cache
def _batch_definition() -> Any:
    asset = new_context().data_sources.add_pandas("shardwright").add_dataframe_asset("table")
    return asset.add_batch_definition_whole_dataframe("whole")
