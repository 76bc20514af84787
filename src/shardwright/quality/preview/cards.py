"""From the values of one example to its card."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image as Pillow

from shardwright.errors import DamagedError, UsageError
from shardwright.features import Audio, BBoxFeature, ClassLabel, Image, Video
from shardwright.features.audio_file import StoredAudio
from shardwright.features.base import Leaf, Slot
from shardwright.features.decoder import FAULTS
from shardwright.features.file import StoredFile
from shardwright.features.pose import StoredPose
from shardwright.features.video import StoredVideo
from shardwright.quality.annotations import is_mask
from shardwright.quality.episodes.fields import Fields
from shardwright.quality.episodes.steps import Steps
from shardwright.quality.preview import episodes, pictures, recordings
from shardwright.quality.preview.class_names import word_for
from shardwright.quality.report.blocks import Card, format_value, join_first, one_line, plural

_DECODE_ERRORS = (*FAULTS, DamagedError, Pillow.DecompressionBombError)
_MAX_TEXT = 300
#: How many other features a card lists, and how many characters of each.
_ALONE, _BESIDE_A_PICTURE = (8, _MAX_TEXT), (3, 100)


@dataclass(frozen=True)
class Style:
    """How cards are drawn."""

    #: The longer side of a thumbnail, in pixels.
    side: int = 224
    with_sound: bool = False
    #: The feature to draw. By default it is the first that can be drawn.
    image_key: str | None = None


class CardMaker:
    """Makes the cards of one dataset. `leaves` has the features by path, as far as known."""

    def __init__(
        self, leaves: Mapping[str, Leaf], style: Style, episode: Fields | None = None
    ) -> None:
        self._leaves, self._style, self._episode = leaves, style, episode
        self._names = {p: leaf.names for p, leaf in leaves.items() if isinstance(leaf, ClassLabel)}

    def card(self, split: str, key: str, values: Mapping[str, Any]) -> Card:
        """Make a card from an example's values by path. A picture may still be its file."""
        chosen = self._style.image_key
        if chosen is not None and chosen not in values:
            raise UsageError(f"There is no feature {chosen!r}. Choose from: {', '.join(values)}.")
        values = {path: value for path, value in values.items() if value is not None}
        if self._episode and (card := self._of_episode(Card(split, key), self._episode, values)):
            return card
        label = next(iter(self._classes(values)), None)
        card = Card(split, key, self._caption(label, values[label]) if label else "")
        for path in [chosen] if chosen else sorted(values, key=self._rank):
            try:
                drawn = self._drawn(path, values) if path in values else None
            except _DECODE_ERRORS:
                return card._replace(facts="it does not decode")
            if drawn:
                image, facts, sound = drawn
                card = card._replace(jpeg=pictures.to_jpeg(image), facts=facts, sound=sound)
                break
        else:
            path = ""
        most, longest = _BESIDE_A_PICTURE if card.jpeg else _ALONE
        fields = (
            (name, one_line(self._describe(name, value), longest))
            for name, value in values.items()
            if name not in (path, label)
            if not card.jpeg or self._is_worth_listing(name, value, label)
        )
        kept = [(name, text) for name, text in fields if not _repeats(key, name, text)]
        more = [("…", f"{len(kept) - most:,} more")] * (len(kept) > most)
        return card._replace(fields=kept[:most] + more)

    def _of_episode(self, card: Card, fields: Fields, values: Mapping[str, Any]) -> Card | None:
        """Draw an episode. Gives None if nothing can be, or if another feature was asked for."""
        chosen = self._style.image_key
        paths = [slot.path for slot in fields.cameras if chosen in (None, slot.path)]
        if (chosen and not paths) or any(
            s.lengths and s.path not in values for s in fields.measured
        ):
            return None
        paths = sorted((path for path in paths if len(values.get(path, ()))), key=self._is_mask)
        steps, side = Steps(fields, values), self._style.side * 4 // 7
        if not paths and not steps.actions.size:
            return None
        try:
            strips = [
                [
                    self._picture(p, values[p][at], side)[0]
                    for at in episodes.shown_steps(len(values[p]))
                ]
                for p in paths[: episodes.MAX_CAMERAS]
            ]
        except _DECODE_ERRORS:
            return None
        names = join_first([posixpath.basename(path) for path in paths], episodes.MAX_CAMERAS)
        label = join_first(list(dict.fromkeys(steps.texts)), 3)
        facts = [plural(steps.count, "step"), names]
        if steps.actions.size:
            drawn, every = len(episodes.shown_dimensions(steps)), steps.actions.shape[1]
            facts.append("action" if drawn == every else f"{drawn} of {every} action dimensions")
        return card._replace(
            label=one_line(label, _MAX_TEXT) or "no instruction" * bool(fields.instructions),
            facts=" · ".join(filter(None, facts)),
            fields=list(episodes.remarks(steps)),
            jpeg=pictures.to_jpeg(episodes.draw(strips, steps, side)),
            is_wide=True,
        )

    def _rank(self, path: str) -> tuple[bool, bool]:
        """Order the features that might be drawn: pictures and videos first, and masks last."""
        return self._is_mask(path), not isinstance(self._leaves.get(path), Image | Video)

    def _is_mask(self, path: str) -> bool:
        leaf = self._leaves.get(path)
        return leaf is not None and is_mask(Slot(path, leaf, ()))

    def _is_worth_listing(self, path: str, value: Any, label: str | None) -> bool:
        """Beside a picture, leave out other pictures, ids, and what its boxes already say."""
        group = posixpath.dirname(label or "")
        has_same_classes = self._names.get(path, ()) == self._names.get(label or "")
        is_of_objects = bool(group) and (posixpath.dirname(path) == group or has_same_classes)
        is_drawn = isinstance(self._leaves.get(path), Image | BBoxFeature)
        return not (is_drawn or is_of_objects or path.endswith("/id") or pictures.is_picture(value))

    def _classes(self, values: Mapping[str, Any]) -> list[str]:
        """List the class labels, those of boxes first."""
        boxes = [p for p, leaf in self._leaves.items() if isinstance(leaf, BBoxFeature)]
        groups = {posixpath.dirname(path) for path in boxes}
        return sorted(
            (path for path in self._names if path in values),
            key=lambda path: (posixpath.dirname(path) not in groups, not path.endswith("label")),
        )

    def _name(self, path: str, number: int) -> str:
        names = self._names[path]
        if 0 <= number < len(names):
            return word_for(names[number])
        return "no label" if number == -1 else str(number)

    def _caption(self, path: str, value: Any) -> str:
        counts = Counter(self._name(path, int(number)) for number in _flat(value))
        named = [name + f" \u00d7{count}" * (count > 1) for name, count in counts.most_common()]
        return one_line(join_first(named, 6), _MAX_TEXT)

    def _describe(self, path: str, value: Any) -> str:
        return self._caption(path, value) if path in self._names else _in_words(value)

    def _drawn(
        self, path: str, values: Mapping[str, Any]
    ) -> tuple[Pillow.Image, str, bytes] | None:
        """Draw a feature if it can be drawn. Give a few facts about it too, and its sound."""
        leaf, value, side = self._leaves.get(path), values[path], self._style.side
        while isinstance(value, list) and value and isinstance(value[0], list):
            value = [item for inner in value for item in inner]
        if isinstance(value, list) and value and isinstance(value[0], StoredFile):
            value = value[0]
        if isinstance(value, StoredVideo):
            facts = f"{_size(value.shape[2], value.shape[1])}, {value.duration:.3g} s"
            return recordings.video_frames(value, side), facts, b""
        if isinstance(value, StoredPose):
            return recordings.pose_frames(value, side), f"{value.duration:.3g} s", b""
        if isinstance(value, StoredAudio):
            return self._sound(value.read(0, recordings.DRAWN), value.sample_rate, value.duration)
        if isinstance(leaf, Audio) and isinstance(value, np.ndarray):
            rate = leaf.sample_rate
            return self._sound(value, rate, len(value) / rate if rate else None)
        is_image = isinstance(leaf, Image)
        if is_image and (isinstance(value, list) or np.ndim(value) in (1, 4)):
            if not len(value):
                return None
            picked = dict.fromkeys(len(value) * quarter // 4 for quarter in range(4))
            frames = [self._picture(path, value[at], side // 2)[0] for at in picked]
            return pictures.mosaic(frames), plural(len(value), "picture"), b""
        if is_image and np.ndim(value) == 3 and len(value) <= 4 < value.shape[2]:
            value = value.transpose(1, 2, 0)  # Channels first, as PyTorch has them.
        if not is_image and not pictures.is_picture(value):
            return None
        image, size = self._picture(path, value, side)
        facts = _size(*size)
        for other in filter(self._is_mask, values):
            mask = None if other == path else self._array(other, values[other])
            if isinstance(mask, np.ndarray) and mask.ndim == 3:
                image = pictures.with_mask(image, mask)  # One of another size is stretched.
                facts += f", mask {_size(*mask.shape[1::-1])}" * (mask.shape[1::-1] != size)
                break
        pictures.draw_boxes(image, list(self._boxes(values, *size)))
        return image, facts, b""

    def _sound(
        self, samples: Any, rate: int | None, duration: float | None
    ) -> tuple[Pillow.Image, str, bytes]:
        scaled = recordings.full_scale(samples)
        facts = plural(len(samples), "sample") if duration is None else f"{duration:.3g} s"
        sound = recordings.to_wav(scaled, rate) if rate and self._style.with_sound else b""
        return recordings.waveform(scaled, self._style.side), facts, sound

    def _array(self, path: str, value: Any) -> Any:
        return self._leaves[path].decode(value) if isinstance(value, bytes) else value

    def _picture(self, path: str, value: Any, side: int) -> tuple[Pillow.Image, tuple[int, int]]:
        is_plain = isinstance(value, bytes) and self._leaves[path].dtype == np.uint8
        if is_plain and not self._is_mask(path):
            return pictures.from_file(value, side)
        array = self._array(path, value)
        image = pictures.from_array(array, side)
        if self._is_mask(path):
            image = pictures.with_mask(image, array)
        return image, (array.shape[1], array.shape[0])

    def _boxes(self, values: Mapping[str, Any], width: int, height: int) -> Iterator[pictures.Box]:
        for path, leaf in self._leaves.items():
            if not isinstance(leaf, BBoxFeature) or not isinstance(values.get(path), np.ndarray):
                continue
            edges, form = np.nan_to_num(values[path]).reshape(-1, 4), leaf.bbox_format or "REL_YXYX"
            edges = edges[:, [1, 0, 3, 2] if form.endswith("YXYX") else [0, 1, 2, 3]]
            if form == "XYWH":
                edges[:, 2:] += edges[:, :2]
            if not form.startswith("REL"):
                edges = edges / (width, height, width, height)
            beside = [
                label
                for label in self._classes(values)
                if posixpath.dirname(label) == posixpath.dirname(path)
                if np.size(values[label]) == len(edges)
            ]
            numbers = np.ravel(values[beside[0]]).tolist() if beside else [0] * len(edges)
            for (left, top, right, bottom), number in zip(edges.tolist(), numbers, strict=True):
                name = self._name(beside[0], number) if beside else ""
                yield pictures.Box(left, top, right, bottom, number, name)


def _repeats(key: str, path: str, text: str) -> bool:
    """Tell whether a feature says little more than the key, as a file's name or an id does."""
    is_name = path.lower().endswith(("name", "path", "file", "id", "key"))
    return is_name and (
        key in (text, text.rpartition(".")[0])
        or text.endswith(f"/{key}")
        or key.endswith(f"/{text}")
    )


def _size(width: int, height: int) -> str:
    return f"{width}\u00d7{height}"


def _flat(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _flat(item)
    else:
        yield from np.ravel(value).tolist()


def _in_words(value: Any) -> str:
    """Write any value briefly."""
    if isinstance(value, bytes):
        text = value[: 8 * _MAX_TEXT].decode(errors="replace")
        is_binary = "\0" in text or text.count("\ufffd") > len(text) / 8
        return plural(len(value), "byte") if is_binary else " ".join(text.split())
    if isinstance(value, StoredFile):
        return f"a file of {plural(value.size, 'byte')}"
    if isinstance(value, np.ndarray) and value.ndim > 1:
        return f"{value.dtype} {value.shape}"
    if isinstance(value, list) or np.ndim(value):
        items = [f"“{_in_words(v)}”" if isinstance(v, bytes) else _in_words(v) for v in value[:9]]
        return join_first(items, 8) or "empty"
    value = value.item() if isinstance(value, np.generic | np.ndarray) else value
    if isinstance(value, bytes):
        return _in_words(value)
    return format_value(value) if isinstance(value, float) else str(value)
