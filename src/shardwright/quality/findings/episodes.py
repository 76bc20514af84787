"""Episodes whose actions, clock, length, instruction or flags are wrong."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.formats.profile import OF_THE_METADATA
from shardwright.quality.episodes.fields import Fields, fields_of
from shardwright.quality.episodes.steps import Steps, read_steps
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.flags import Flags, add_flags, add_limit
from shardwright.quality.profile import Profile
from shardwright.quality.public_notes import public_note
from shardwright.quality.report.blocks import Table, Text, format_range, format_value, plural

_TITLES = {
    "non_finite_actions": "Actions that are not finite",
    "constant_actions": "Actions that never change",
    "time_gaps": "Gaps in time",
    "short_episodes": "Very short episodes",
    "empty_instructions": "Episodes without an instruction",
    "wrong_flags": "Wrong first and last flags",
}
COLUMNS = {
    "splits": [*(name + end for name in _TITLES for end in ("", "_share")), "idle_episodes_share"]
}
REMEDIES = {
    "non_finite_actions": "One such action makes the loss NaN. Mend or remove these episodes.",
    **dict.fromkeys(
        ("constant_actions", "idle_episodes"),
        "Check that the actions were recorded, or remove these episodes.",
    ),
    "time_gaps": "Steps are missing or out of order. Cut these episodes there, or remove them.",
    "short_episodes": "Remove the recordings that were broken off.",
    "empty_instructions": "Write an instruction for these episodes, or remove them.",
    "wrong_flags": "Set `is_first` on the first step alone, and `is_last` on the last alone.",
}
FAULTS = {name: [name] for name in _TITLES}
FAULTS["constant_actions"].append("idle_episodes")

#: An episode is very short at a tenth of the usual length, and with few steps at a quarter.
_FEW_STEPS = 10


def find(inputs: Inputs) -> Result:
    """Read the steps of each episode, and name those with each fault."""
    result, profile = Result("Episodes"), inputs.profile
    total = sum(profile.sizes.values())
    if not (fields := fields_of(profile.slots)) or not total:
        return result
    counts, faults = np.zeros(total, np.int64), np.zeros(total, [(name, "?") for name in _TITLES])
    with inputs.progress("Checking steps", total, "episodes") as advance:
        for place, steps in enumerate(read_steps(profile, fields)):
            counts[place] = steps.count
            for name, has_it in _faults_of(steps).items():
                faults[name][place] = has_it
            advance(1)
    faults["short_episodes"] = _are_short(counts)
    for name, applies in _applying(fields).items():
        if applies:
            add_flags(result, profile, _TITLES[name], name, faults[name])
    if fields.actions:
        add_limit(result, profile, "idle_episodes_share", faults["constant_actions"])
    result.blocks += [_summary(counts, fields), _flaws(profile)]
    return result


def _faults_of(steps: Steps) -> dict[str, bool]:
    return {
        "non_finite_actions": steps.non_finite().size > 0,
        "constant_actions": steps.is_constant(),
        "time_gaps": steps.time_gaps().size > 0,
        "empty_instructions": steps.lacks_instruction(),
        "wrong_flags": bool(steps.wrong_flags()),
    }


def _applying(fields: Fields) -> dict[str, object]:
    """Give for each fault what it is judged by, so that no check passes for lack of it."""
    return {
        "non_finite_actions": fields.actions,
        "constant_actions": fields.actions,
        "time_gaps": fields.clock,
        "short_episodes": fields.counted,
        "empty_instructions": fields.instructions,
        "wrong_flags": fields.flags,
    }


def _are_short(counts: NDArray[Any]) -> Flags:
    usual = float(np.median(counts))
    return np.asarray(counts <= max(1, usual / 10, min(usual / 4, _FEW_STEPS)))


def _summary(counts: NDArray[Any], fields: Fields) -> Text:
    text = f"{plural(len(counts), 'episode')} with {plural(int(counts.sum()), 'step')}: "
    text += f"{format_range(counts.min(), counts.max())} each"
    text += f", with a median of {format_value(np.median(counts))}" * bool(np.ptp(counts))
    parts = {"action": fields.actions, "instruction": fields.instructions, "clock": fields.clock}
    if absent := [name for name, found in parts.items() if not found]:
        text += f". There is no {' or '.join(absent)} to check"
    return Text(f"{text}.")


def _flaws(profile: Profile) -> Table:
    """List what the layout found wrong with the input's metadata."""
    splits = [name for name, split in profile.manifest.splits.items() if split.notes.get("flagged")]
    notes = (n for split in splits for n in profile.notes(split) if n.feature == OF_THE_METADATA)
    rows = [[shown.reason] for note in notes if (shown := public_note(note))]
    return Table(("Flaw of the metadata",), rows)
