"""Read sentences, with their glosses and mouthings, from the corpus's ELAN files."""

import unicodedata
from bisect import bisect_left, bisect_right
from operator import itemgetter
from typing import Any, NamedTuple
from xml.etree import ElementTree

from shardwright.errors import SetAside, brief
from shardwright.stores import store_for

#: Tiers that give another name for each gloss.
GLOSS_NAMES = ("Lexeme_Sign", "Gebärde", "Sign")
_LATEST = 2**31 - 1
_START = itemgetter("start")


class _Annotation(NamedTuple):
    id: str
    start: int
    end: int
    text: str


def read_sentences(location: str) -> list[dict[str, Any]]:
    """Read both signers' sentences, in the order of their start. Times are in milliseconds."""
    try:
        with store_for(location).open(location) as file:
            root = ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise SetAside(f"the ELAN file is not well-formed XML: {error}") from None
    if root.tag != "ANNOTATION_DOCUMENT":
        raise SetAside(f"the ELAN file holds {brief(root.tag)}, not an ANNOTATION_DOCUMENT")
    tiers = _Tiers(root)
    sentences = sorted([*_sentences(tiers, "A"), *_sentences(tiers, "B")], key=_START)
    if len({sentence["id"] for sentence in sentences}) < len(sentences):
        raise SetAside("the ELAN file gives two sentences the same id")
    return sentences


def _sentences(tiers: "_Tiers", signer: str) -> list[dict[str, Any]]:
    translations = tiers.aligned(f"Translation_into_English_{signer}")
    english = {(item.start, item.end): item.text for item in reversed(translations)}
    glosses = sorted([*_glosses(tiers, "r", signer), *_glosses(tiers, "l", signer)], key=_START)
    mouthings = [
        {"start": item.start, "end": item.end, "mouthing": item.text}
        for item in tiers.aligned(f"Mundbild_Mundgestik_{signer}")
    ]
    mouthings.sort(key=_START)
    return [
        {
            "id": item.id,
            "participant": signer,
            "start": item.start,
            "end": item.end,
            "german": item.text,
            "english": english.get((item.start, item.end), ""),
            "glosses": _within(item, glosses),
            "mouthings": _within(item, mouthings),
        }
        for item in tiers.aligned(f"Deutsche_Übersetzung_{signer}")
    ]


def _glosses(tiers: "_Tiers", hand: str, signer: str) -> list[dict[str, Any]]:
    names = {name: tiers.referring(f"{name}_{hand}_{signer}") for name in GLOSS_NAMES}
    return [
        {"start": item.start, "end": item.end, "gloss": item.text, "hand": hand}
        | {name: texts.get(item.id, "") for name, texts in names.items()}
        for item in tiers.aligned(f"Lexem_Gebärde_{hand}_{signer}")
    ]


def _within(sentence: _Annotation, items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    first = bisect_left(items, sentence.start, key=_START)
    last = bisect_right(items, sentence.end, key=_START)
    return [item for item in items[first:last] if item["end"] <= sentence.end]


class _Tiers:
    """The tiers of an ELAN file, by name. An absent tier is empty."""

    def __init__(self, root: ElementTree.Element) -> None:
        self._tiers = {
            unicodedata.normalize("NFC", tier.get("TIER_ID", "")): tier
            for tier in root.iter("TIER")
        }
        self._times: dict[str | None, int] = {}
        time = "0"
        for slot in root.iter("TIME_SLOT"):
            # Slots are in order, and one with no time of its own follows the last that has.
            time = slot.get("TIME_VALUE", time)
            if not (time.isdecimal() and len(time) < 11 and int(time) <= _LATEST):
                raise SetAside(f"the ELAN file has the time {brief(time)}")
            self._times[slot.get("TIME_SLOT_ID")] = int(time)

    def aligned(self, tier: str) -> list[_Annotation]:
        try:
            return [
                _Annotation(
                    item.attrib["ANNOTATION_ID"],
                    self._times[item.attrib["TIME_SLOT_REF1"]],
                    self._times[item.attrib["TIME_SLOT_REF2"]],
                    item.findtext("ANNOTATION_VALUE", ""),
                )
                for item in self._items(tier, "ALIGNABLE_ANNOTATION")
            ]
        except KeyError as error:
            raise SetAside(f"the ELAN tier {tier} lacks {brief(error.args[0])}") from None

    def referring(self, tier: str) -> dict[str | None, str]:
        return {
            item.get("ANNOTATION_REF"): item.findtext("ANNOTATION_VALUE", "")
            for item in self._items(tier, "REF_ANNOTATION")
        }

    def _items(self, tier: str, tag: str) -> list[ElementTree.Element]:
        return list(self._tiers[tier].iter(tag)) if tier in self._tiers else []
