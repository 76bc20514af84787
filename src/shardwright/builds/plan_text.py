"""A plan as `shardwright plan` prints it, for people and for programs."""

import textwrap
from typing import Any

from shardwright.builds.decide import Action
from shardwright.builds.estimates import Estimate
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan
from shardwright.builds.preflight import PlannedSource, Preflight
from shardwright.features import ClassLabel
from shardwright.sizes import format_size

_MOST_SOURCES_SHOWN = 12
_MOST_CLASSES_SHOWN = 20
#: Each action's word in JSON, and its wording for people.
_ACTIONS = {
    Action.KEEP: ("keep", "already built"),
    Action.BUILD: ("build", "to build"),
    Action.PULL: ("pull", "to take from the bucket"),
    Action.COMPARE: ("check again", "built, but its input has changed: to build aside and compare"),
    Action.REPAIR: ("build", "files are lost and its input has changed: to build and compare"),
    Action.LEAVE_OUT: ("leave out", "left out, as its manual files are not there"),
}


def to_json(plan: Plan, needs: Preflight) -> dict[str, Any]:
    """Give what `plan --json` prints."""
    job, actions = plan.job, plan.decision.actions if plan.knows_splits else {}
    return {
        "dataset": str(job.dataset.reference),
        "location": plan.existing.folder if plan.existing and plan.decision.is_done else job.folder,
        "license": job.dataset.license,
        **_contents(job),
        "workers": job.budget.workers,
        "memory_bytes": needs.memory,
        "actions": {split: _ACTIONS[action][0] for split, action in actions.items()},
        "dropped": _dropped(plan),
        "estimates": [
            {"split": e.split, "num_examples": e.num_examples, "num_bytes": e.num_bytes}
            for e in needs.estimates
        ],
        "sources": [
            {"name": s.name, "state": s.state, "where": s.where, "bytes_to_fetch": s.remaining}
            for s in needs.sources
        ],
        "mounts": [
            {"path": m.path, "free_bytes": m.free, "needed_bytes": m.needed} for m in needs.mounts
        ],
        "remarks": needs.remarks,
        "problems": needs.problems,
    }


def _dropped(plan: Plan) -> dict[str, int | None]:
    """Give each reason to drop examples, with their number if the version is built."""
    manifest = plan.existing.manifest if plan.existing and plan.decision.is_done else None
    return {**manifest.dropped} if manifest else dict.fromkeys(plan.job.mending.reasons)


def _contents(job: Job) -> dict[str, Any]:
    """Give what a layout found. A definition in Python states these itself."""
    if job.hooks.layout is None:
        return {}
    slots = list(job.features.slots())
    labels = {slot.path: slot.leaf for slot in slots if isinstance(slot.leaf, ClassLabel)}
    return {
        "layout": job.hooks.layout,
        "features": {
            path: "Sequence(" * len(lengths) + repr(leaf) + ")" * len(lengths)
            for path, leaf, lengths in slots
        },
        "splits": {name: split.num_examples for name, split in job.dataset.splits.items()},
        "classes": {path: list(label.names) for path, label in labels.items()},
    }


def describe(plan: Plan, needs: Preflight) -> str:
    """Give what `plan` prints."""
    shown = to_json(plan, needs)
    sizes = {each.split: _size(each) for each in needs.estimates}
    memory = f"at most about {format_size(needs.memory)}, with {shown['workers']} workers"
    sections = {
        "Layout": [shown["layout"]] if "layout" in shown else [],
        "Features": [f"{_printable(name)}: {t}" for name, t in shown.get("features", {}).items()],
        "Classes": [_classes(*each) for each in shown.get("classes", {}).items()],
        "Splits": [
            f"{split}: {_ACTIONS[plan.decision.actions[split]][1]}{sizes.get(split, '')}"
            for split in shown["actions"]
        ],
        "Dropped": [
            f"{reason}: {'counted during the build' if count is None else f'{count:,}'}"
            for reason, count in shown["dropped"].items()
        ],
        "Sources": _sources(needs.sources),
        "Disk": [
            f"{mount.path}: needs {format_size(mount.needed)} of {format_size(mount.free)} free ("
            + "; ".join(f"{format_size(size)} of {what}" for what, size in mount.needs.items())
            + ")"
            for mount in needs.mounts
        ],
        "Memory": [memory] if needs.memory else [],
        "Good to know": needs.remarks,
        "Terms of use": textwrap.wrap(
            shown["license"], 96, break_long_words=False, break_on_hyphens=False
        ),
        "It cannot go ahead": [line for text in needs.problems for line in text.splitlines()],
    }
    lines = [f"{shown['dataset']} in {shown['location']}"]
    for title, body in sections.items():
        lines += ["", title, *(f"  {line}" for line in body)] if body else []
    return "\n".join(lines)


def _classes(feature: str, names: list[str]) -> str:
    hidden = len(names) - _MOST_CLASSES_SHOWN
    more = f" and {hidden:,} more (--json lists them all)" if hidden > 0 else ""
    return _printable(f"{feature}: {', '.join(names[:_MOST_CLASSES_SHOWN])}{more}")


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)


def _size(estimate: Estimate) -> str:
    count = f", {estimate.num_examples:,} examples" if estimate.num_examples else ""
    if estimate.num_bytes is None:
        return f"{count}, of unknown size"
    about = "about" if estimate.is_firm else "very roughly"
    return f"{count}, {about} {format_size(estimate.num_bytes)} (from {estimate.basis})"


def _sources(sources: list[PlannedSource]) -> list[str]:
    lines = [f"{source.name}: {_state(source)}" for source in sources[:_MOST_SOURCES_SHOWN]]
    if len(sources) > len(lines):
        lines.append(f"and {len(sources) - len(lines):,} more (--json lists them all)")
    to_fetch = [source.remaining for source in sources if source.state == "fetch"]
    if len(to_fetch) > 1:
        unknown = f", and {to_fetch.count(None):,} of unknown size" if None in to_fetch else ""
        total = format_size(sum(size or 0 for size in to_fetch))
        lines.append(f"In all, {len(to_fetch):,} files to fetch: {total}{unknown}")
    return lines


def _state(source: PlannedSource) -> str:
    if source.state == "here":
        return f"at hand, in {source.where}"
    if source.state == "supply":
        return f"you must supply it, in {source.where}"
    size = "" if source.remaining is None else f" ({format_size(source.remaining)})"
    return f"to fetch{size} from {source.where}"
