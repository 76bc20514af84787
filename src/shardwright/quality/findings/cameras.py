"""An episode's cameras that show nothing, or the same frame while the robot moves."""

from collections.abc import Sequence

import numpy as np

from shardwright.quality.episodes.fields import Fields, fields_of
from shardwright.quality.episodes.steps import read_steps
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.findings.flags import Flags, add_count, add_flags
from shardwright.quality.media.kinds import Medium
from shardwright.quality.media.measures import Measures
from shardwright.quality.profile import Profile
from shardwright.quality.report.blocks import Text, plural

COLUMNS = {
    "dataset": ["unused_cameras"],
    "splits": [
        *("blank_cameras", "blank_cameras_share", "frozen_cameras", "frozen_cameras_share"),
        *("stuck_cameras", "stuck_cameras_share"),
    ],
}
REMEDIES = {
    "unused_cameras": "Unless this is padding, find its frames. Do not train on it.",
    "blank_cameras": "Export this camera again, or remove these episodes.",
    **dict.fromkeys(
        ("frozen_cameras", "stuck_cameras"),
        "Export this camera again, or remove these episodes.",
    ),
}
FAULTS = {"blank_cameras": ["blank_cameras"], "frozen_cameras": ["frozen_cameras", "stuck_cameras"]}

#: A camera is frozen for at least so many steps, and this share of its episode.
_LEAST_STEPS, _LEAST_SHARE = 8, 0.25
#: For this share, it is stuck.
_NEARLY_ALL = 0.9
#: What the `lerobot` layout writes. LeRobot has no padding, so a black camera there has failed.
_OF_LEROBOT = {"episode_metadata/episode_index", "episode_metadata/fps"}


def find(inputs: Inputs) -> Result:
    """Name the episodes with such a camera, and say which cameras are only padding."""
    result, profile = Result("Episodes"), inputs.profile
    if not (fields := fields_of(profile.slots)) or not (measures := inputs.measures):
        return result
    if cameras := [medium for medium in measures.media if medium.is_camera]:
        _add_blank(result, profile, measures, cameras)
        _add_frozen(result, profile, measures, cameras, fields)
    return result


def _add_blank(
    result: Result, profile: Profile, measures: Measures, cameras: Sequence[Medium]
) -> None:
    """Open X fills the place of an absent camera with zeros. That is no fault beside a real one."""
    blanks = [measures.is_mostly(camera, "blank") for camera in cameras]
    has_view, faulty, unused = ~np.all(blanks, 0), [], []
    may_pad = not _OF_LEROBOT.issubset(slot.path for slot in profile.slots)
    for camera, is_blank in zip(cameras, blanks, strict=True):
        is_zero = measures.column(camera, "high") == 0
        is_padding = is_blank & is_zero & has_view
        is_absent = _stated_absent(profile, camera)
        if may_pad and is_zero.all() and (is_padding & ~is_absent).any():
            unused.append(camera.path)
        else:
            is_padding &= is_absent
        faulty.append(is_blank & ~is_padding)
        _describe(result, camera, "padded with zeros", is_padding)
        _describe(result, camera, "blank", faulty[-1])
    result.add((), "unused_cameras", len(unused), unused)
    add_flags(result, profile, "Blank cameras", "blank_cameras", np.any(faulty, 0))


def _stated_absent(profile: Profile, camera: Medium) -> Flags:
    """Tell which episodes say that they lack a camera, as with `has_image_2`."""
    name = f"has_{camera.path.rpartition('/')[2]}"
    for slot in profile.slots:
        column = f"{slot.path}:{'max' if slot.lengths else 'value'}"
        if slot.path.rpartition("/")[2] == name and column in slot.columns():
            tables = (table for s in profile.sizes for _, table in profile.batches(s, [column]))
            return np.asarray(np.concatenate([table[column].to_numpy() for table in tables]) == 0)
    return np.zeros(sum(profile.sizes.values()), bool)


def _add_frozen(
    result: Result, profile: Profile, measures: Measures, cameras: Sequence[Medium], fields: Fields
) -> None:
    """A robot at rest gives equal frames too, so the actions of each long stretch decide."""
    items, starts, lengths = (
        np.array([measures.column(camera, name) for camera in cameras])
        for name in ("items", "still_from", "still")
    )
    is_frozen = lengths >= np.maximum(_LEAST_STEPS, _LEAST_SHARE * items)
    is_throughout = lengths >= _NEARLY_ALL * items
    if not fields.actions:
        is_frozen &= is_throughout
    elif is_frozen.any():
        for place, steps in enumerate(read_steps(profile, fields)):
            for camera in np.flatnonzero(is_frozen[:, place]):
                start = starts[camera, place]
                is_frozen[camera, place] = steps.moves(start, start + lengths[camera, place])
    for medium, flags in zip(cameras, is_frozen, strict=True):
        _describe(result, medium, "frozen", flags)
    add_flags(result, profile, "Frozen cameras", "frozen_cameras", is_frozen.any(0))
    add_count(result, profile, "stuck_cameras", (is_frozen & is_throughout).any(0))


def _describe(result: Result, camera: Medium, state: str, flags: Flags) -> None:
    if count := int(flags.sum()):
        result.blocks.append(Text(f"{camera.path} is {state} in {plural(count, 'episode')}."))
