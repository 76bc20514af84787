"""Opens the video or audio stream of a file with PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from shardwright import installed
from shardwright.features.media.content import Content, UnreadableError, opened, size_of

# A playlist names other files and URLs, and FFmpeg would fetch them.
_NOTHING_ELSE = {"protocol_whitelist": "none"}
_SUFFIXES = {"mov": ".mp4", "matroska": ".mkv", "mpegts": ".ts"}


@contextmanager
def first_stream(content: Content, kind: Literal["video", "audio"]) -> Iterator[Any]:
    """Open a file's first stream of a kind. FFmpeg's errors become UnreadableError."""
    installed.require_extra("video", f"Decoding {kind} files")
    import av

    if not size_of(content):
        raise UnreadableError("the file is empty")
    try:
        with (
            opened(content) as file,
            av.open(file, "r", container_options=_NOTHING_ELSE, metadata_errors="ignore") as box,
        ):
            cover_art = av.stream.Disposition.attached_pic
            streams = [s for s in getattr(box.streams, kind) if not s.disposition & cover_art]
            if not streams or streams[0].codec_context is None:
                raise UnreadableError(f"the file holds no {kind} that can be decoded")
            yield streams[0]
    except av.FFmpegError as error:
        raise UnreadableError(f"the {kind} cannot be decoded ({error.strerror})") from None


def is_sound_only(content: Content) -> bool:
    """Tell whether a file holds audio and no video, as a WebM or MP4 file may, despite its name."""
    return _holds(content, "audio") and not _holds(content, "video")


def _holds(content: Content, kind: Literal["video", "audio"]) -> bool:
    try:
        with first_stream(content, kind):
            return True
    except UnreadableError:
        return False


def format_of(stream: Any) -> str:
    """Give FFmpeg's name for the container format."""
    return str(stream.container.format.name.partition(",")[0])


def suffix_of(stream: Any) -> str:
    """Give the usual file ending of the container format."""
    name = format_of(stream)
    return _SUFFIXES.get(name, f".{name.partition('_')[0]}")
