"""Statistics, findings, the gate and the report. The heavy libraries load on first use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from shardwright.definition import Dataset
from shardwright.engine.budget import Budget
from shardwright.options import GateOptions
from shardwright.progress import Progress, console
from shardwright.quality.report import Report
from shardwright.settings import location
from shardwright.versions.bucket import Bucket
from shardwright.versions.version import Version

if TYPE_CHECKING:
    from shardwright.quality.summary import Statistics

__all__ = [
    "Report",
    "check_fault_names",
    "check_suites",
    "compute_statistics",
    "preload",
    "validate",
]


def compute_statistics(folder: str, progress: Progress = console) -> "Statistics":
    """Summarise a version, and write its `statistics` and `schema` into dataset_info.json."""
    from shardwright.quality import adoption, statistics, summary

    profile = adoption.open_profile(Version(location(folder)), progress)
    computed = summary.summarise(profile, progress)
    statistics.write_statistics(profile, computed.splits, progress)
    return computed


def validate(
    folder: str,
    bucket: Bucket | None,
    options: GateOptions | None = None,
    progress: Progress = console,
    *,
    definition: Dataset | None = None,
    deep: bool = False,
    statistics: "Statistics | None" = None,
    again: bool = False,
    budget: Budget | None = None,
) -> Report:
    """Run the gate, and write the report and the verdict. A failed gate returns its report too.

    Without `definition`, the version's copy of the definition's suite applies. `statistics` is
    what `compute_statistics` returned; without it, they are computed and written here. `again`
    applies the suites that the last validation was given, as is always done after a failure.
    `budget` bounds the workers and the memory that decode the media.
    """
    from shardwright.quality.validation import Validation

    version, options = Version(location(folder)), options or GateOptions()
    return Validation(
        version, bucket, options, progress, definition, deep, statistics, again, budget
    ).run()


def check_suites(locations: Sequence[str]) -> None:
    """Raise UsageError for any mistake in these suites that shows without the data."""
    if locations:
        from shardwright.quality.gate import engine, suites

        for rule in suites.load(None, locations):
            engine.make_expectation(rule)


def check_fault_names(names: Sequence[str]) -> None:
    """Raise UsageError for a name that `--drop` does not know."""
    from shardwright.quality import dropping

    dropping.check_names(names)


def preload() -> None:
    """Import Great Expectations and all else that `validate` needs, which takes seconds."""
    import shardwright.quality.validation  # noqa: F401
