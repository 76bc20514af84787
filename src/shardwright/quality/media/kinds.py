"""Which features hold media, and of what kind."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from shardwright.features import Audio, AudioFile, Image, Video, VideoFrames
from shardwright.features.base import Feature, Slot
from shardwright.features.containers import FeaturesDict, Sequence
from shardwright.quality.episodes.fields import fields_of

#: "frames" are the pictures of a video that is stored as TFDS stores it.
Kind = Literal["picture", "mask", "frames", "sound", "video"]

_MASK_NAME = re.compile(
    r"(?<![a-z])(?:segment|ground_?truth|(?:mask|seg|label|annot|annotation|gt|trimap|semantic"
    r"|instance|depth|disparity|alpha|matte)(?:map)?s?(?![a-z]))",
    re.IGNORECASE,
)


class Medium(NamedTuple):
    """A feature that holds pictures, sound or video."""

    slot: Slot
    kind: Kind
    #: It is the picture of each step of an episode.
    is_camera: bool = False

    @property
    def path(self) -> str:
        return self.slot.path


def media_of(features: Feature) -> list[Medium]:
    """List the features that the pass decodes, in the order of their slots."""
    fields = fields_of(features.slots())
    cameras = {slot.path for slot in fields.cameras} if fields else set()
    return [
        Medium(slot, kind, kind == "picture" and slot.path in cameras)
        for slot, is_frame in zip(features.slots(), _are_frames(features), strict=True)
        if (kind := _kind(slot, is_frame))
    ]


def _kind(slot: Slot, is_frame: bool) -> Kind | None:
    leaf = slot.leaf
    if isinstance(leaf, Image):
        # TFDS's masks are often plain images, which only their names give away.
        if leaf.use_colormap or _MASK_NAME.search(slot.path.rpartition("/")[2]):
            return "mask"
        return "frames" if is_frame else "picture"
    if isinstance(leaf, Audio | AudioFile):
        return "sound"
    return "video" if isinstance(leaf, Video) else None


def _are_frames(feature: Feature) -> Iterator[bool]:
    """Tell for each slot whether it holds the frames of a video."""
    if isinstance(feature, FeaturesDict):
        for child in feature.values():
            yield from _are_frames(child)
    elif isinstance(feature, Sequence) and not isinstance(feature, VideoFrames):
        yield from _are_frames(feature.feature)
    else:
        yield from (isinstance(feature, VideoFrames) for _ in feature.slots())
