"""Great Expectations' own site about one run of the gate."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import great_expectations as gx
from great_expectations.core import ExpectationSuiteValidationResult, ExpectationValidationResult
from great_expectations.data_context.types.resource_identifiers import ValidationResultIdentifier

from shardwright.quality.gate import engine
from shardwright.quality.gate.suites import Rule
from shardwright.quality.report import Check
from shardwright.quality.report.blocks import join_offenders, one_line
from shardwright.stores import store_for

#: Data Docs put text into Markdown, templates and HTML as it comes, so markup is replaced by
#: characters that look the same.
_LOOKALIKES = str.maketrans(
    "<>&\"'`$[]*{}", "\uff1c\uff1e\uff06\u201d\u2019\u2018\uff04\uff3b\uff3d\uff0a\uff5b\uff5d"
)


def write_data_docs(dataset: str, checked: Sequence[tuple[Rule, Check]], target: str) -> None:
    """Write the site into the folder `target`."""
    results = [_result(rule, check) for rule, check in checked if check.status != "skipped"]
    name = "".join(c if c.isalnum() else "_" for c in dataset)
    held = sum(result.success for result in results)
    statistics = {
        "evaluated_expectations": len(results),
        "successful_expectations": held,
        "unsuccessful_expectations": len(results) - held,
        "success_percent": 100 * held / len(results) if results else None,
    }
    run = gx.RunIdentifier(run_name="gate")
    outcome = ExpectationSuiteValidationResult(
        success=all(check.status != "failed" for _, check in checked),
        results=results,
        suite_name=name,
        statistics=statistics,
        meta={
            "great_expectations_version": gx.__version__,
            "expectation_suite_name": name,
            "run_id": run,
            "batch_spec": {"data_asset_name": name},
        },
    )
    key = ValidationResultIdentifier.from_tuple((name, *run.to_tuple(), "data"))
    with engine.LOCK, tempfile.TemporaryDirectory(prefix="shardwright-") as scratch:
        site = {
            "class_name": "SiteBuilder",
            "show_how_to_buttons": False,
            "store_backend": {
                "class_name": "TupleFilesystemStoreBackend",
                "base_directory": scratch,
            },
            "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
        }
        context = engine.new_context(data_docs_sites={"site": site})
        context.validation_results_store.set(key, outcome)
        context.build_data_docs()
        # Built elsewhere, since Great Expectations deletes the pages that it does not know.
        for path in Path(scratch).rglob("*"):
            if path.is_file():
                location = f"{target}/{path.relative_to(scratch)}"
                store_for(target).write(location, path.read_bytes(), durable=False)


def _result(rule: Rule, check: Check) -> Any:
    configuration = engine.make_expectation(rule).configuration
    kept = {name: _defuse(value) for name, value in configuration.kwargs.items()}
    title = check.title if check.title == check.expected else f"{check.title}: {check.expected}"
    observed = check.observed
    if check.offenders:
        observed += f", such as {join_offenders(check.offenders, 5)}"
    result = {"observed_value": _defuse(observed)}
    if "quantile" in rule.type or "kl_divergence" in rule.type:  # Their cells take no text.
        title, result = f"{title}. Found: {observed}", {}
    configuration = type(configuration)(
        type=configuration.type,
        kwargs={name: value for name, value in kept.items() if "condition" not in name},
        description=_defuse(title),
        severity=rule.severity,
    )
    return ExpectationValidationResult(
        success=check.status == "passed", expectation_config=configuration, result=result
    )


def _defuse(value: Any) -> Any:
    """Replace the markup in all text of a value."""
    if isinstance(value, list):
        return [_defuse(item) for item in value]
    if isinstance(value, dict):
        return {name: _defuse(item) for name, item in value.items()}
    return one_line(value).translate(_LOOKALIKES) if isinstance(value, str) else value
