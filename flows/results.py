"""How a scheduled flow ends: a table in the UI, and a notification if anything failed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from prefect.runtime import flow_run

from shardwright.errors import ShardwrightError
from shardwright.tasks import artifacts, scheduled
from shardwright.tasks.cancellation import RunCancelled
from shardwright.tasks.text import escape_markdown

FAILED = "failed"
_MAX_DETAIL = 2000


@dataclass(frozen=True)
class Outcome:
    """What a scheduled flow did or found, for one dataset, version or bucket."""

    subject: str
    result: str
    detail: str = ""


class Outcomes(list[Outcome]):
    """The outcomes of one run."""

    def add(self, subject: str, result: str, detail: str = "") -> None:
        """Record an outcome."""
        self.append(Outcome(subject, result, detail[:_MAX_DETAIL]))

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
        """Post the table. If anything failed, notify the block named `notify`, and raise."""
        name = str(flow_run.flow_name)
        failures = self._failures()
        verdict = f"{len(failures)} of {len(self)} failed" if failures else "all is well"
        title = f"{name.capitalize()}: {verdict}"
        lines = [f"# {title}", "", "| Dataset | Result | Detail |", "|---|---|---|"]
        for each in sorted(self, key=lambda each: each.result != FAILED):
            cells = map(escape_markdown, (each.subject, each.result, each.detail))
            lines.append(f"| {' | '.join(cells)} |")
        artifacts.post_markdown(name, "\n".join(lines), title)
        if not failures:
            return list(self)
        if notify:
            with self.catch_failure("Nobody was notified"):
                scheduled.notify(notify, f"Shardwright {name}: {verdict}", failures)
        raise ShardwrightError("\n".join([f"{title}.", *self._failures()]))

    def _failures(self) -> list[str]:
        return [f"{each.subject}: {each.detail}" for each in self if each.result == FAILED]
