"""Files that are images, audio or video, going by their names."""

from typing import Any

from shardwright import features

_SUFFIXES = {
    "image": "jpg jpeg jpe jfif png gif bmp webp tif tiff ppm pgm pbm pnm avif heic heif jp2 j2k",
    "audio": "wav flac mp3 ogg oga opus m4a aac aif aiff wma",
    "video": "mp4 m4v mov mkv webm avi mpg mpeg wmv",
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def kind_of(name: str) -> str | None:
    """Say whether a name is that of an "image", "audio" or "video" file."""
    _, dot, suffix = name.rpartition(".")
    return _KINDS.get(suffix.lower()) if dot else None


def feature_for(kind: str) -> Any:
    """Make the feature that stores files of a kind."""
    return getattr(features, "AudioFile" if kind == "audio" else kind.title())()
