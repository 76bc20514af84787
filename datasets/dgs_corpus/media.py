"""One document's videos and poses, for the document or for each of its sentences."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from shardwright.datasets.dgs_corpus import openpose
from shardwright.errors import SetAside
from shardwright.features import Clip, File, Pose
from shardwright.features.base import Context, Encoded
from shardwright.features.file import content_of
from shardwright.features.media import pose_files, video_files
from shardwright.features.media.content import UnreadableError, examined


class FlaggedPoses(NamedTuple):
    """A signer's poses, with what the quality report should say about them."""

    poses: Any
    flags: tuple[str, ...]

    def during(self, start: float, end: float) -> "FlaggedPoses":
        """Cut out a time range. The flags are dropped, or each sentence would repeat them."""
        return FlaggedPoses(Clip(self.poses, start, end), ())


class SignerPose(Pose):
    """A pose feature that reports the flags of `FlaggedPoses`."""

    def encode(self, value: Any, context: Context) -> Encoded:
        if isinstance(value, FlaggedPoses):
            for flag in value.flags:
                context.flagged(flag)
            value = value.poses
        return super().encode(value, context)


class SourceFile(File):
    """A file of the corpus, always beside the shards so that it has a path."""

    # Sentences share their document's files, and are no duplicates for that.
    is_payload = False

    def __init__(self, suffix: str, *, optional: bool = False) -> None:
        super().__init__(suffix=suffix, inline_limit=0, optional=optional)

    def _entries(self, value: Any, context: Context) -> dict[str, Any]:
        if self.suffix == ".mp4":
            examined(video_files.survey, content_of(value))
        return super()._entries(value, context)


class DocumentPoses:
    """A document's poses, converted once however many sentences use them."""

    def __init__(self) -> None:
        self._outcome: dict[str, FlaggedPoses] | str | None = None

    def by_signer(self, files: Mapping[str, str]) -> dict[str, FlaggedPoses]:
        """Give the poses of signers a and b, or raise SetAside."""
        if self._outcome is None:
            try:
                self._outcome = _by_signer(files)
            except SetAside as error:
                self._outcome = str(error)
        if isinstance(self._outcome, str):
            raise SetAside(self._outcome)
        return self._outcome


def _by_signer(files: Mapping[str, str]) -> dict[str, FlaggedPoses]:
    converted = openpose.convert(files["openpose"]) if "openpose" in files else {}
    holistic = {s: files[f"holistic_{s}"] for s in "ab" if f"holistic_{s}" in files}
    poses: dict[str, Any] = {**converted, **holistic}
    flags: dict[str, list[str]] = {signer: [] for signer in poses}
    for signer, file in converted.items():
        if file.crowded:
            flags[signer].append(
                f"OpenPose saw several people in {file.crowded:,} frames; the first is kept"
            )
    a, b = (_frames(poses.get(signer)) for signer in "ab")
    if a and b and a != b:
        flags["b"].append(f"the signers' poses differ in length: a has {a:,} frames, b has {b:,}")
    return {signer: FlaggedPoses(poses[signer], tuple(flags[signer])) for signer in poses}


def _frames(file: Any) -> int | None:
    try:
        return None if file is None else examined(pose_files.read_layout, content_of(file)).shape[0]
    except UnreadableError:
        return None  # The feature will say why.
