"""What each feature of an RLDS dataset is, told by its usual names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from shardwright.features import ClassLabel, Image, Tensor
from shardwright.features.base import Slot
from shardwright.features.dtypes import STRING

_FLAGS = ("is_first", "is_last", "is_terminal")
_ACTIONS = ("actions?", "action_dict")
_CLOCKS = (r"time_?stamps?(_[a-z]+)?", "time", "frame_index")
_INSTRUCTION = (
    r"((natural_)?language_|task_)?instructions?(_\d+)?|task(_description)?|prompt|language"
)
#: A picture of the goal is the same in every step.
_NO_CAMERA = re.compile(r"(?i)(?<![a-z])(goal|target|first|initial|reference)(?![a-z])")


@dataclass(frozen=True)
class Fields:
    """The features of an episode that have a meaning. Any of them may be absent."""

    #: One whose number of items is the number of steps.
    counted: Slot
    #: The one vector, or the parts of a dict.
    actions: list[Slot]
    cameras: list[Slot]
    #: Several are other wordings of one instruction.
    instructions: list[Slot]
    clock: Slot | None
    flags: dict[str, Slot]

    @property
    def measured(self) -> list[Slot]:
        """Those that are read to judge an episode's steps."""
        clock = [self.clock] if self.clock else []
        return [*self.actions, *self.instructions, *clock, *self.flags.values()]


def fields_of(slots: Iterable[Slot]) -> Fields | None:
    """Find the fields of an episode. Gives None unless the features are those of RLDS."""
    slots = list(slots)
    steps = [slot for slot in slots if slot.path.startswith("steps/") and len(slot.lengths) == 1]
    numbers = [slot for slot in steps if _holds_numbers(slot)]
    scalars = [slot for slot in numbers if slot.leaf.shape in ((), (1,))]
    flags = {name: slot for name in _FLAGS for slot in scalars if slot.path == f"steps/{name}"}
    actions = _first_match(numbers, [f"steps/{name}(/.*)?" for name in _ACTIONS])
    # RT-1's flag for the end of an episode changes even if the robot never moves.
    actions = [slot for slot in actions if "terminate" not in slot.path]
    if not flags and not (actions and any(s.path.startswith("steps/observation") for s in steps)):
        return None
    clocks = _first_match(scalars, [f"steps/(observation/)?{name}" for name in _CLOCKS])
    pictures = (slot for slot in steps if isinstance(slot.leaf, Image))
    return Fields(
        counted=[*flags.values(), *actions][0],
        actions=actions,
        cameras=[slot for slot in pictures if not _NO_CAMERA.search(slot.path)],
        instructions=[slot for slot in slots if _is_instruction(slot)],
        clock=clocks[0] if clocks else None,
        flags=flags,
    )


def is_of_robot(path: str) -> bool:
    """Tell whether a path is that of a step's action or observation, or of a part of one."""
    return path.startswith(("steps/action", "steps/observation"))


def _first_match(slots: Sequence[Slot], patterns: Iterable[str]) -> list[Slot]:
    matches = ([s for s in slots if re.fullmatch(pattern, s.path)] for pattern in patterns)
    return next(filter(None, matches), [])


def _holds_numbers(slot: Slot) -> bool:
    leaf = slot.leaf
    is_numeric = isinstance(leaf, Tensor | ClassLabel) and leaf.dtype.kind in "biuf"
    return is_numeric and all(leaf.shape)


def _is_instruction(slot: Slot) -> bool:
    leaf, name = slot.leaf, slot.path.rpartition("/")[2]
    if not isinstance(leaf, Tensor) or len(slot.lengths) > 1:
        return False
    # Language Table has the text's bytes as numbers, padded with zeros.
    is_coded = name == "instruction" and leaf.dtype.kind in "iu" and len(leaf.shape) == 1
    is_text = leaf.dtype == STRING or (is_coded and all(leaf.shape))
    return is_text and bool(re.fullmatch(_INSTRUCTION, name))
