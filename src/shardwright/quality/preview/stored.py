"""Cards of a version's examples, for which only those records are read."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from shardwright.errors import DamagedError, NotFoundError
from shardwright.features import Image
from shardwright.features.decoder import SlotDecoder
from shardwright.formats import example
from shardwright.quality.episodes.fields import fields_of
from shardwright.quality.preview.cards import CardMaker, Style
from shardwright.quality.profile import Profile
from shardwright.quality.report.blocks import Card
from shardwright.read.records.pieces import pieces_of
from shardwright.read.records.reader import Records
from shardwright.versions.version import Version

#: An example's split, and its position there.
Place = tuple[str, int]


class StoredCards:
    """Makes cards by position. With no `style`, or once `budget` bytes are read, of keys alone."""

    def __init__(
        self,
        version: Version,
        profile: Profile | None,
        style: Style | None,
        budget: float = float("inf"),
    ) -> None:
        self._version, self._profile, self._budget = version, profile, budget
        slots = list(version.features.slots())
        leaves = {slot.path: slot.leaf for slot in slots}
        self._maker = CardMaker(leaves, style, fields_of(slots)) if style else None
        # Pictures stay files, which decode faster at a small scale.
        self._decoders = {
            slot.path: SlotDecoder(
                slot, slot.leaf.undecoded if isinstance(slot.leaf, Image) else None
            )
            for slot in slots
        }
        self._records: dict[str, Records] = {}

    def at(self, places: Iterable[Place]) -> dict[Place, Card]:
        """Make the cards of these examples."""
        by_split = defaultdict(list)
        cards: dict[Place, Card] = {}
        for split, row in places:
            by_split[split].append(row)
        for split, rows in by_split.items():
            # TFDS stores no keys.
            keys = self._profile.keys(split, rows) if self._profile else {n: str(n) for n in rows}
            cards |= {(split, row): self._card(split, row, keys[row]) for row in rows}
        return cards

    def _card(self, split: str, row: int, key: str) -> Card:
        if self._maker is None or self._budget <= 0:
            return Card(split, key)
        if split not in self._records:
            version = self._version
            self._records[split] = Records(pieces_of(version.folder, version.info, split))
        try:
            (record,) = self._records[split].at(row).records
            parsed = example.parse(record)
        except (DamagedError, NotFoundError):
            return Card(split, key, facts="its record is damaged")
        self._budget -= len(record)
        values: dict[str, Any] = dict.fromkeys(self._decoders)
        for path, decoder in self._decoders.items():
            with suppress(DamagedError):
                values[path] = decoder.decode(parsed)
        return self._maker.card(split, key, values)
