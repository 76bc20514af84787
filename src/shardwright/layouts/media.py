"""Files that are images, audio or video, going by their names."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from shardwright import features
from shardwright.features.media.content import Content
from shardwright.features.media.streams import is_sound_only
from shardwright.layouts.listing import File, Listing
from shardwright.sources import archives

_SUFFIXES = {
    "image": "jpg jpeg jpe jfif png gif bmp webp tif tiff ppm pgm pbm pnm avif heic heif jp2 j2k",
    "audio": "wav flac mp3 ogg oga opus m4a aac aif aiff wma",
    "video": "mp4 m4v mov mkv webm avi mpg mpeg wmv",
}
_SAMPLED = 8
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def kind_of(name: str) -> str | None:
    """Say whether a name is that of an "image", "audio" or "video" file."""
    _, dot, suffix = name.rpartition(".")
    return _KINDS.get(suffix.lower()) if dot else None


def kinds_in(listing: Listing) -> list[str | None]:
    """Give each file's kind. Files named as video are audio if those sampled hold only sound."""
    kinds = [kind_of(file.name) for file in listing.files]
    if "video" not in kinds:
        return kinds
    videos = [f for f, kind in zip(listing.files, kinds, strict=True) if kind == "video" and f.size]
    if videos and hold_only_sound(_sample(listing, videos)):
        return ["audio" if kind == "video" else kind for kind in kinds]
    return kinds


def hold_only_sound(contents: Iterable[Content | None]) -> bool:
    """Tell whether the first files that look like video have none, as a browser's recordings do."""
    sample = list(islice(filter(None, contents), _SAMPLED))
    return bool(sample) and all(map(is_sound_only, sample))


def _sample(listing: Listing, files: list[File]) -> Iterator[Content]:
    if listing.form == "stream":
        names = {file.name for file in files}
        return (data for name, data in archives.stream(listing.location) if name in names)
    return map(listing.span_of, files[:: len(files) // _SAMPLED + 1])


def feature_for(kind: str) -> Any:
    """Make the feature that stores files of a kind."""
    return getattr(features, "AudioFile" if kind == "audio" else kind.title())()
