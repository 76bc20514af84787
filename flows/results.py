"""How a scheduled flow ends: a table in the UI, and a notification of failures and warnings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from prefect.runtime import flow_run

from shardwright.errors import ShardwrightError
from shardwright.parameter_names import with_parameter_names
from shardwright.quality.report.blocks import plural
from shardwright.tasks import artifacts, scheduled
from shardwright.tasks.cancellation import RunCancelled
from shardwright.tasks.privacy import WITHHELD, may_share_examples, shorten_paths
from shardwright.tasks.text import escape_markdown

FAILED, WITHDRAWN = "failed", "withdrawn"
_MAX_DETAIL = 2000


@dataclass(frozen=True)
class Outcome:
    """What a scheduled flow did or found, for one dataset, version or bucket."""

    subject: str
    result: str
    detail: str = ""
    #: What the gate warned of, in a version that this run published.
    warnings: Sequence[str] = ()


class Outcomes(list[Outcome]):
    """The outcomes of one run."""

    def add(
        self, subject: str, result: str, detail: str = "", warnings: Sequence[str] = ()
    ) -> None:
        """Record an outcome."""
        self.append(Outcome(subject, result, detail[:_MAX_DETAIL], tuple(warnings)))

    @contextmanager
    def catch_failure(self, subject: str) -> Iterator[None]:
        """Record an error in the block, so that one failure does not stop the other datasets."""
        try:
            yield
        except RunCancelled:
            raise
        except Exception as error:
            is_ours = isinstance(error, ShardwrightError)
            self.add(subject, FAILED, str(error) if is_ours else f"{type(error).__name__}: {error}")

    def report(self, notify: str | None) -> list[Outcome]:
        """Post the table. Notify of failures and warnings, and raise if anything failed."""
        name = str(flow_run.flow_name)
        failures = self._failures()
        warnings = [f"{each.subject}: {warning}" for each in self for warning in each.warnings]
        counts = [f"{len(failures)} of {len(self)} failed"] if failures else []
        counts += [plural(len(warnings), "warning")] if warnings else []
        verdict = ", ".join(counts) or "all is well"
        title = f"{name.capitalize()}: {verdict}"
        lines = [f"# {title}", "", "| Dataset | Result | Detail |", "|---|---|---|"]
        for each in sorted(self, key=lambda each: each.result != FAILED):
            cells = (escape_markdown(shorten_paths(cell)) for cell in _cells(each))
            lines.append(f"| {' | '.join(cells)} |")
        artifacts.post_markdown(name, "\n".join(lines), title)
        if notify and (failures or warnings):
            with self.catch_failure("Nobody was notified"):
                scheduled.notify(notify, f"Shardwright {name}: {verdict}", failures + warnings)
        if failures := self._failures():
            raise ShardwrightError("\n".join([f"{title}.", *failures]))
        return list(self)

    def _failures(self) -> list[str]:
        return [f"{each.subject}: {each.detail}" for each in self if each.result == FAILED]


def _cells(outcome: Outcome) -> list[str]:
    detail = with_parameter_names(" ".join([outcome.detail, *outcome.warnings]))
    may_name_examples = outcome.result in (FAILED, WITHDRAWN) or outcome.warnings
    is_withheld = may_name_examples and not may_share_examples()
    return [outcome.subject, outcome.result, WITHHELD if is_withheld else detail]
