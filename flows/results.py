"""How a scheduled flow ends: a table in the UI, and an alarm if anything failed."""

from dataclasses import dataclass
from typing import Any

from prefect.client.schemas.objects import State
from prefect.runtime import flow_run

from shardwright.errors import ShardwrightError
from shardwright.tasks import artifacts, scheduled
from shardwright.tasks.text import plain

FAILED = "failed"
_LONGEST_DETAIL = 2000


@dataclass(frozen=True)
class Finding:
    subject: str
    result: str
    detail: str = ""


def failure(subject: str, state: State[Any]) -> Finding | None:
    """None for a run that completed."""
    if state.is_completed():
        return None
    error = state.result(raise_on_failure=False) if state.is_failed() else None
    detail = str(error) if isinstance(error, ShardwrightError) else state.message
    return Finding(subject, FAILED, detail or f"The run ended as {state.name}.")


def conclude(findings: list[Finding], notify: str | None) -> list[Finding]:
    name = str(flow_run.flow_name)
    failed = [each for each in findings if each.result == FAILED]
    verdict = f"{len(failed)} of {len(findings)} failed" if failed else "all is well"
    rows = [
        f"| {plain(each.subject)} | {each.result} | {plain(each.detail[:_LONGEST_DETAIL])} |"
        for each in sorted(findings, key=lambda each: each.result != FAILED)
    ]
    table = ["| Dataset | Result | Detail |", "|---|---|---|", *rows]
    title = f"{name.capitalize()}: {verdict}"
    artifacts.post_markdown(name, "\n".join([f"# {title}", "", *table]), title)
    if not failed:
        return findings
    lines = [f"{each.subject}: {each.detail[:_LONGEST_DETAIL]}" for each in failed]
    if notify:
        sent = scheduled.notify(notify, f"Shardwright {name}: {verdict}", lines, return_state=True)
        if unsent := failure("Nobody was notified", sent):
            lines.append(f"{unsent.subject}: {unsent.detail}")
    raise ShardwrightError("\n".join([f"{title}.", *lines]))
