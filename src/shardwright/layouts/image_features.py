"""Choose the `Image` feature for a set of files from their headers, so that no bits are lost.

A sample is read, and a file named as a JPEG is taken for an 8-bit photo unread. If a file that was
not read does not fit, the feature sets it aside.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from shardwright.errors import NotFoundError, SetAside, SourceError, brief
from shardwright.features import FeaturesDict, Image, LabeledImage
from shardwright.features.image import is_opaque
from shardwright.features.images.base import MOST_PIXELS, Header
from shardwright.features.images.header import header_of, read_header
from shardwright.features.media.content import Content, read_all, read_at
from shardwright.layouts.listing import File, Listing
from shardwright.sources import archives
from shardwright.stores import is_remote
from shardwright.stores.span import Span
from shardwright.stores.transfer import in_parallel

_T = TypeVar("_T")

_JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif")
_MASK_WORDS = re.compile(
    r"(?<![a-z])(?:segment|ground_?truth|(?:mask|seg|label|annot|annotation|gt|trimap|target"
    r"|semantic|instance)(?:map)?s?(?![a-z]))",
    re.IGNORECASE,
)
_SAMPLE = 128
_MOST_DECODED = 4
_HEAD_BYTES = 4096
#: An archive that can only be read in order is sampled from its start.
_MOST_STREAMED = 8 << 20
#: Deeper files up to this share are strays. They are set aside, and do not retype all the others.
_STRAY_SHARE = 0.01


class _Picture(NamedTuple):
    name: str
    content: Content
    header: Header


def for_listing(listing: Listing, files: Sequence[File]) -> Image:
    """Choose the feature for some files of a folder or an archive."""
    others = [file for file in files if not _is_jpeg(file.name)]
    jpeg = next((file.name for file in files if _is_jpeg(file.name)), None)
    if listing.form == "stream":
        sample = _streamed(listing.location, {file.name for file in others})
    else:
        sample = ((file.name, listing.span_of(file)) for file in _spread(others))
    return _choose(_with_headers(sample), len(others) / max(len(files), 1), jpeg)


def for_column(column: str, cells: Sequence[object], locate: Callable[[str], Span | None]) -> Image:
    """Choose the feature for a table's column, from a sample of its paths or its contents."""
    jpegs = [cell for cell in cells if isinstance(cell, str) and _is_jpeg(cell.strip())]
    sample: list[tuple[str, Content]] = []
    for cell in _spread(cells):
        if isinstance(cell, bytes):
            sample.append((f"a file in {column}", cell))
        elif cell not in jpegs and (span := locate(str(cell))):
            sample.append((str(cell), span))
    pictures = _with_headers(sample)
    if not jpegs and _are_masks(column, pictures):
        is_deep = any(picture.header.bits > 8 for picture in pictures)
        return LabeledImage(labels=None, dtype=np.uint16 if is_deep else np.uint8)
    return _choose(pictures, 1 - len(jpegs) / max(len(cells), 1), next(iter(jpegs), None))


def describe(feature: Image) -> str:
    """Say how a feature differs from the usual 8-bit RGB, if it does."""
    if isinstance(feature, LabeledImage):
        return f"class numbers, {feature.dtype.name}"
    colours = {1: "grey", 3: "RGB", 4: "RGBA"}[feature.shape[2] or 3]
    words = f"{colours}, {feature.dtype.name}"
    return "" if words == "RGB, uint8" else words


def keep_locations(features: Mapping[str, Any]) -> None:
    """Have every image among some features keep its GPS position."""
    for slot in FeaturesDict(features).slots():
        if isinstance(slot.leaf, Image):
            slot.leaf.keep_location = True


def _choose(pictures: list[_Picture], share: float, jpeg: str | None) -> Image:
    """Choose from a sample that stands for a `share` of the files. `jpeg` names one of the rest."""
    weight = share / max(len(pictures), 1)

    def having(*dtypes: type) -> list[_Picture]:
        found = [picture for picture in pictures if picture.header.dtype in dtypes]
        return found if len(found) * weight > _STRAY_SHARE else []

    if floats := having(np.float32):
        # Any integer of 16 bits is a float32 too, but an 8-bit picture is on another scale.
        plain = [picture.name for picture in having(np.uint8)]
        if jpeg and 1 - share > _STRAY_SHARE:
            plain.append(jpeg)
        if plain:
            raise SourceError(
                f"{brief(floats[0].name)} holds {floats[0].header.value_type} values, and "
                f"{brief(plain[0])} holds 8-bit ones. No one image type suits both. Save all "
                "with one type of value, or build them as two datasets."
            )
        return Image(shape=(None, None, 1), dtype=np.float32)
    is_deep = bool(having(np.uint16))
    with_alpha = [picture for picture in pictures if picture.header.has_alpha]
    if len(with_alpha) * weight >= 0.5 and any(
        map(_uses_alpha, _spread(with_alpha, _MOST_DECODED))
    ):
        channels = 4
    elif is_deep and not jpeg and all(picture.header.is_grey for picture in pictures):
        channels = 1
    else:
        channels = 3
    return Image(shape=(None, None, channels), dtype=np.uint16 if is_deep else np.uint8)


def _are_masks(column: str, pictures: list[_Picture]) -> bool:
    """Tell masks whose numbers a picture's decoder would change, by their kind and their names."""
    headers = [picture.header for picture in pictures]
    if not all(header.mode in ("L", "P") and header.dtype.kind == "u" for header in headers):
        return False
    has_palette = any(header.mode == "P" for header in headers)
    has_two_depths = len({header.dtype for header in headers}) > 1
    endings = ("/".join(re.split(r"[/\\]", picture.name)[-2:]) for picture in pictures)
    is_named = _MASK_WORDS.search(column) or all(map(_MASK_WORDS.search, endings))
    return bool(is_named) and (has_palette or has_two_depths)


def _uses_alpha(picture: _Picture) -> bool:
    from shardwright.features.images import lossless

    with suppress(SetAside):
        if picture.header.height * picture.header.width <= MOST_PIXELS:
            pixels = lossless.decode(read_all(picture.content), picture.header)
            return pixels.shape[2] % 2 == 0 and not is_opaque(pixels)
    return False


def _with_headers(files: Iterable[tuple[str, Content]]) -> list[_Picture]:
    listed = list(files)
    if not any(isinstance(content, Span) and is_remote(content.location) for _, content in listed):
        return list(filter(None, map(_with_header, listed)))
    # Reading a header changes the warning filters for a moment, which threads may not undo.
    with warnings.catch_warnings():
        found = in_parallel(lambda file, _: _with_header(file), listed, lambda _: None)
    return list(filter(None, found))


def _with_header(file: tuple[str, Content]) -> _Picture | None:
    name, content = file
    with suppress(SetAside, NotFoundError):  # The build accounts for such a file.
        head = read_at(content, 0, _HEAD_BYTES)  # It spares reading a PNG whole.
        header = read_header(partial(read_at, head), len(head)) or header_of(content)
        return _Picture(name, content, header)
    return None


def _is_jpeg(name: str) -> bool:
    return name.lower().endswith(_JPEG_SUFFIXES)


def _spread(items: Sequence[_T], most: int = _SAMPLE) -> Sequence[_T]:
    """Pick at most so many items, evenly from first to last."""
    return items if len(items) <= most else [items[n * len(items) // most] for n in range(most)]


def _streamed(location: str, names: set[str]) -> Iterator[tuple[str, Content]]:
    wanted, size = min(len(names), _SAMPLE), 0
    for name, data in archives.stream(location) if names else ():
        if name in names:
            wanted -= 1
            yield name, data
        size += len(data)
        if not wanted or size > _MOST_STREAMED:
            return
