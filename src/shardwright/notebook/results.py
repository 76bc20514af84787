"""What `build`, `validate` and `publish` give, and how each shows itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from shardwright.builds.result import OUTCOME_WORDS, BuildResult
from shardwright.definition import Dataset
from shardwright.errors import GateError
from shardwright.parameter_names import with_parameter_names
from shardwright.quality import Report
from shardwright.quality.report.blocks import plural
from shardwright.sizes import format_size
from shardwright.versions.version import Version


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A built version, with all that the next step needs. As a path, it is the version's folder."""

    version: Version
    #: What the first step was given: a name, a path or a definition.
    source: Any
    options: Mapping[str, Any]
    definition: Dataset | None

    @property
    def dataset(self) -> str:
        """The version's name, as `name[/config]:version`."""
        return str(self.version.reference)

    @property
    def location(self) -> str:
        """The folder that it was built in."""
        return self.version.folder

    @property
    def splits(self) -> dict[str, int]:
        """The number of examples in each split."""
        return self.version.sizes

    def __fspath__(self) -> str:
        return self.location

    def _notes(self, split: str) -> str:
        """Count the examples that were repaired, set aside or dropped."""
        notes = self.version.manifest.splits[split].notes if self.version.manifest else {}
        return escape(", ".join(f"{n:,} {kind.replace('_', ' ')}" for kind, n in notes.items()))

    def _html(self, title: str, line: str) -> str:
        rows = [
            (
                escape(name),
                f"{split.num_examples:,}",
                format_size(split.num_bytes),
                self._notes(name),
            )
            for name, split in self.version.info.splits.items()
        ]
        body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
        table = (
            f"<table><tr><th>Split</th><th>Examples</th><th>Size</th><th></th></tr>{body}</table>"
        )
        text = escape(line)
        return (
            f'<p><b>{escape(title)}</b></p>{table}<pre style="white-space: pre-wrap">{text}</pre>'
        )


@dataclass(frozen=True, repr=False, eq=False)
class Built(Result):
    """The result of `build`."""

    version: BuildResult

    @property
    def outcome(self) -> str:
        """One of built, reused and pulled."""
        return self.version.outcome

    def __repr__(self) -> str:
        examples = plural(sum(self.splits.values()), "example")
        return f"<Built {self.dataset}: {examples}, {self.outcome}>"

    def _repr_html_(self) -> str:
        return self._html(f"{OUTCOME_WORDS[self.outcome]} {self.dataset}", self.location)


@dataclass(frozen=True, repr=False, eq=False)
class Validated(Result):
    """The result of `validate`. It shows as the quality report."""

    report: Report

    @property
    def passed(self) -> bool:
        return self.report.passed

    @property
    def warnings(self) -> list[str]:
        """A line for each warning, and each failure that was accepted."""
        return self.report.warnings

    @property
    def report_location(self) -> str:
        """The report as an HTML file."""
        return self.report.html_location

    def raise_if_failed(self) -> None:
        """Raise the error that names each blocking failure, if there is one."""
        try:
            self.report.raise_if_failed()
        except GateError as error:
            raise GateError(with_parameter_names(str(error))) from None

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Validated {self.dataset}: {self.report.verdict}, {self.report.tally}>"

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


@dataclass(frozen=True, repr=False, eq=False)
class Published(Result):
    """The result of `publish`."""

    #: The version's folder in the bucket.
    published: str
    #: The bucket had this content already.
    was_there: bool

    def __repr__(self) -> str:
        return f"<Published {self.dataset} at {self.published}>"

    def _repr_html_(self) -> str:
        title = f"{self.dataset} {'was already' if self.was_there else 'is'} published"
        data_dir = self.published.removesuffix(f"/{self.version.reference.path}")
        return self._html(title, f"shardwright.load({self.dataset!r}, data_dir={data_dir!r})")
